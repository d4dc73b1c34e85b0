"""What `solve` costs, beside the other trainers and JAX, and what the test of convergence costs.

A row's `work` starts with the name of its table, and a colon.
"""

import statistics
import subprocess
import sys
import warnings
from functools import cache, partial

import numpy as np

import infmf
from infmf.experiments.figure_one import experiment_problem
from infmf.experiments.small_problem import small_problem
from infmf.experiments.teacher_student import TeacherStudent
from infmf.training.convergence import assess
from infmf.training.mfld import _proximal_gap
from tests.benchmarks import time_to_error
from tests.benchmarks.known_optima import LOSS_NAMES, paper_problem
from tests.benchmarks.timing import Row, peak_memory, timed

COLD = 1e-4
LAMBDA2S = (1e-2, 1e-3, 1e-4, 1e-5)
PARTICLES = 1000
ONE_SOLVE = """
import infmf
from infmf.experiments.figure_one import experiment_data, experiment_problem
infmf.solve(experiment_problem(experiment_data(0, {n}, 1, 150)[0]), rng=0)
"""
# A child's peak starts from its parent's size, so a small process stands between the two.
PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-c", sys.argv[1]], check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(unit * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def median_solve(problem, seeds, **settings):
    """The median seconds of `solve`, and a note that says so, and whether any run failed."""
    runs = [timed(partial(infmf.solve, problem, rng=seed, **settings)) for seed in seeds]
    seconds = statistics.median(seconds for _, seconds in runs)
    failed = sum(not fit.converged for fit, _ in runs)
    return seconds, f"{seconds:.2g} s" + f" ({failed} of {len(runs)} not converged)" * bool(failed)


@cache
def default_run(method, make, smoke, n_particles):
    """A trainer's fit without the test, and its seconds."""
    train = partial(getattr(infmf, method), make(), n_particles=n_particles, check=False, rng=0)
    first = timed(partial(train, **{time_to_error.LENGTHS[method]: 4}))  # compiles
    return first if smoke else timed(train)


@cache
def small(loss, lambda2):
    """A maker of the small problem: always the same one, so that `default_run` knows it again."""
    return partial(small_problem, loss, lambda2)


def psdca_row(loss, n_particles, seeds, smoke):
    make = small(loss, COLD)
    theirs = default_run("psdca", make, smoke, n_particles)[1]
    ours, note = median_solve(make(), seeds, n_particles=n_particles)
    work = f"defaults: {loss}, M={n_particles:,}"
    return Row("speed", work, "psdca", theirs / ours, 20.0, f"{note} against {theirs:.3g} s")


def cooling_row(title, make, lambda2s, seeds):
    seconds, notes = zip(*(median_solve(make(lambda2=v), seeds) for v in lambda2s), strict=True)
    detail = "; ".join(f"{v:.0e}: {note}" for v, note in zip(lambda2s, notes, strict=True))
    return Row("cost", f"cooling: {title}", "the warmest", seconds[-1] / seconds[0], 3.0, detail)


def paper_task(n=100, N=150):
    """The paper's problem, with a teacher that has enough modes for any `N` here."""
    sample = TeacherStudent(0, n_modes=1500).sample(n, 1)
    return experiment_problem(sample._replace(x=sample.x[:, :N]))


def flat_task(N, n=500, lambda2=1e-3):
    """All modes have one variance and the teacher uses them all, so that none can be dropped."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, N))
    y = np.tanh(2 * x.sum(axis=1) / np.sqrt(N)) + 0.1 * rng.standard_normal(n)
    return infmf.Problem(x, y, spectrum=[1, *[1 / N] * N], lambda1=1, lambda2=lambda2)


def growth_rows(smoke):
    @cache
    def cost(make, seeds=3, M=PARTICLES, **sizes):
        problem = make(**sizes)
        peak = peak_memory(partial(infmf.solve, problem, n_particles=M, rng=0))
        return *median_solve(problem, range(seeds), n_particles=M), peak

    paper, flat = partial(cost, paper_task), partial(cost, flat_task)
    pairs = {
        "n from 100 to 1,000": (paper, partial(paper, n=1000)),
        "n from 1,000 to 10,000": (partial(paper, n=1000), partial(paper, n=10_000, seeds=1)),
        "M from 1,000 to 10,000": (paper, partial(paper, M=10_000, seeds=1)),
        "N from 150 to 1,500": (paper, partial(paper, N=1500)),
        "N from 20 to 200, flat spectrum": (partial(flat, N=20), partial(flat, N=200, seeds=1)),
    }
    if smoke:
        pairs = {"N from 1 to 10": [partial(flat, N=N, n=10, M=100, seeds=1) for N in (1, 10)]}
    for size, pair in pairs.items():
        seconds, notes, peaks = zip(*(measure() for measure in pair), strict=True)
        megabytes = " to ".join(f"{peak / 1e6:.0f} MB" for peak in peaks)
        yield Row("time", "growth: solve", size, seconds[1] / seconds[0], 15.0, " to ".join(notes))
        yield Row("memory", "growth: solve", size, peaks[1] / peaks[0], 15.0, megabytes)


def process_row(n):
    command = [sys.executable, "-c", PEAK_OF_CHILD, ONE_SOLVE.format(n=n)]
    peak = int(subprocess.check_output(command))
    return Row("usage", "process: peak resident memory", "MB", peak / 1e6, 500.0)


def check_row(title, method, make, smoke):
    fit, training = default_run(method, make, smoke, PARTICLES)
    problem = make()

    def check():
        if method == "mfld":  # its check=True also measures a gap
            fit.history["gap"] = _proximal_gap(problem, fit)
        return assess(problem, fit, True)

    with warnings.catch_warnings(action="ignore", category=infmf.ConvergenceWarning):
        check()  # compiles
        checked, seconds = timed(check)
    detail = f"{seconds:.2g} s on {training:.3g} s" + ", not converged" * (not checked.converged)
    return Row("cost", f"check: {title}", method, seconds / training, 0.2, detail)


def rows(smoke):
    warm, cold = small("squared", 0.05), small("squared", COLD)
    for loss in LOSS_NAMES[: 1 if smoke else None]:
        infmf.solve(small_problem(loss, 1e-3), rng=0)  # compiles
    if smoke:
        yield from time_to_error.rows_for("small", warm(), 0.03, 0.05, [0], n_particles=100)
        yield psdca_row("squared", 100, [0], smoke)
        yield cooling_row("small", small_problem, LAMBDA2S[:2], [0])
        yield from growth_rows(smoke)
        yield process_row(10)
        yield check_row("small", "mfld", warm, smoke)
        return

    seeds = range(5)
    yield from time_to_error.rows_for("small", cold(), 0.003, 3, seeds)
    for teacher in range(3):
        title = f"paper, teacher {teacher}"
        yield from time_to_error.rows_for(title, paper_problem(teacher), 0.015, 5, [0])
    for loss in LOSS_NAMES:
        yield psdca_row(loss, PARTICLES, seeds, smoke)
    yield psdca_row("squared", 2 * PARTICLES, seeds, smoke)
    yield cooling_row("small", small_problem, LAMBDA2S, seeds)
    yield cooling_row("paper", paper_problem, LAMBDA2S, seeds)
    yield from growth_rows(smoke)
    yield process_row(100)
    makers = {
        "small, λ₂=0.05": warm,
        "small": cold,
        "flat, N=10, n=100, λ₂=0.1": partial(flat_task, 10, 100, 0.1),
        "paper": paper_problem,
    }
    for title, make in makers.items():
        for method in time_to_error.LENGTHS:
            yield check_row(title, method, make, smoke)
