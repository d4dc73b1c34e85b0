"""The CPU time until the training predictions first come within a fixed distance of the optimum."""

import itertools
import statistics
import time
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np

import infmf
from infmf.training.landscape import rms
from tests.benchmarks import jax_mfld
from tests.benchmarks.known_optima import optimum
from tests.benchmarks.timing import Row, timed

N_MODES = 16  # for the rivals; the paper's further modes move a prediction by under 1e-5
RECORD_EVERY = {"psdca": 1, "pda": 5, "mfld": 25}
LENGTHS = {"psdca": "n_refreshes", "pda": "n_steps", "mfld": "n_steps"}
POOLED = 16  # networks, as in a trainer's output
JAX_STEPS = [2**k for k in range(15)]  # in units of lambda2
PILOTS = [(1 / 16, 6), (1 / 4, 2)]  # the share of the budget, and how many settings go on


class Outcome(NamedTuple):
    """Where a run ended. Outcomes sort from the best to the worst."""

    shortfall: float  # the error if it is above the goal, else 0
    seconds: float

    def __str__(self):
        if self.shortfall:
            return f"{self.shortfall:.2g} away after {self.seconds:.2g} s"
        return f"{self.seconds:.2g} s"


class Course(NamedTuple):
    """What all contenders share."""

    truth: np.ndarray
    goal: float
    budget: float  # seconds
    n_particles: int

    def outcome(self, seconds, prediction):
        error = np.nan_to_num(rms(prediction - self.truth), nan=np.inf)
        return Outcome(error if error > self.goal else 0, seconds)

    def is_over(self, outcome):
        return not outcome.shortfall or outcome.seconds > self.budget


def whole_solve(course, problem, seed, **settings):
    run = partial(infmf.solve, problem, n_particles=course.n_particles, rng=seed, **settings)
    with warnings.catch_warnings(action="ignore", category=infmf.ConvergenceWarning):
        fit, seconds = timed(run)
    return course.outcome(seconds, fit.predict(problem.x)), len(fit.history)


def stopped_solve(course, problem, seed):
    """Runs of more and more rounds; only the last is on the clock."""
    limit = 2
    while True:
        outcome, rounds = whole_solve(course, problem, seed, max_rounds=limit)
        if course.is_over(outcome) or rounds < limit:
            return outcome
        limit += 1 + limit // 5


def trainer(method, course, problem, seed):
    """One run, judged at each record by the output that it would give if it ended there."""
    predictions, outcomes = [], []
    excluded = time.process_time()

    def monitor(network, dual):
        nonlocal excluded
        entered = time.process_time()
        predictions.append(network.predict(problem.x))
        late = np.linspace(len(predictions) - 1, len(predictions) // 2, POOLED).round()
        pooled = np.mean([predictions[int(k)] for k in set(late)], axis=0)
        outcomes.append(course.outcome(entered - excluded, pooled))
        if course.is_over(outcomes[-1]):
            raise StopIteration
        excluded += time.process_time() - entered

    settings = {LENGTHS[method]: 10**9, "record_every": RECORD_EVERY[method], "check": False}
    train = getattr(infmf, method)
    train(problem, n_particles=course.n_particles, monitor=monitor, rng=seed, **settings)
    return outcomes[-1]


def langevin(setting, generator, course, problem, seed):
    step, preconditioned = setting
    trace = jax_mfld.trace(
        problem, course.n_particles, step * problem.lambda2, preconditioned, generator, seed
    )
    return next(filter(course.is_over, itertools.starmap(course.outcome, trace)))


def median(contender, course, problem, seeds):
    contender(course._replace(budget=0), problem, 0)  # compiles
    return statistics.median_low(contender(course, problem, seed) for seed in seeds)


def best_langevin(course, problem, seeds):
    """The best outcome over the grid of steps, with and without the preconditioner."""
    generator = jax_mfld.fastest_generator(problem, course.n_particles)
    contenders = {
        setting: partial(langevin, setting, generator)
        for setting in itertools.product(JAX_STEPS, [True, False])
    }
    for share, kept in PILOTS:
        pilot = course._replace(budget=share * course.budget)
        outcomes = {setting: run(pilot, problem, 0) for setting, run in contenders.items()}
        contenders = {key: contenders[key] for key in sorted(outcomes, key=outcomes.get)[:kept]}
    return min((median(run, course, problem, seeds), key) for key, run in contenders.items())


def rows_for(title, problem, goal, budget, seeds, n_particles=1000):
    """Each contender's median outcome, with its time over that of `solve`."""
    course = Course(optimum(problem).train_prediction, goal, budget, n_particles)
    lighter = problem.truncate(min(N_MODES, problem.spectrum.n_modes))
    lighter.dtype = np.float32
    outcomes = {
        "solve": median(stopped_solve, course, problem, seeds),
        "solve, left to stop by itself": median(
            lambda *arguments: whole_solve(*arguments)[0], course, problem, seeds
        ),
        **{name: median(partial(trainer, name), course, lighter, seeds) for name in LENGTHS},
    }
    details = {name: str(outcome) for name, outcome in outcomes.items()}
    outcomes["JAX"], (step, preconditioned) = best_langevin(course, lighter, seeds)
    details["JAX"] = f"{outcomes['JAX']}; step {step} λ₂{', preconditioned' * preconditioned}"
    for name, outcome in outcomes.items():
        ratio = outcome.seconds / outcomes["solve"].seconds
        kind = "bound" if outcome.shortfall else "speed"
        yield Row(kind, f"time to error: {title}, to {goal:g}", name, ratio, detail=details[name])
