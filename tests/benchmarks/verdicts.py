"""Is `fit.converged` right, and do the standard errors hold? Nothing here is timed.

Every problem of `known_optima` is run by every trainer, well and badly. A row can be run again:

    from tests.benchmarks.verdicts import PROBLEMS, run
    fit = run(PROBLEMS["drawn 5"](), "pda", "brief", seed=12)
"""

import math
import warnings

import numpy as np
import pandas as pd

import infmf
from infmf.reproduce.sweeps import sweep
from infmf.training.landscape import rms
from tests.benchmarks.known_optima import NAMED, PROBLEMS, optimum

NEAR, FAR = 0.01, 0.04
WARM = 1e-3  # from this lambda2 up, default runs are cheap
SHORTENED = {"pda": ("n_steps", 300), "psdca": ("n_refreshes", 30), "mfld": ("n_steps", 1500)}
FEW_PARTICLES = 50


def run(problem, method, effort, seed):
    """A run with this `effort`: "default", "shortened", "few particles" or "brief"."""
    settings = {"n_particles": FEW_PARTICLES} if effort == "few particles" else {}
    if method in SHORTENED and effort != "default":
        length, steps = SHORTENED[method]
        share = np.random.default_rng(seed).uniform(0.02, 0.2) if effort == "brief" else 1
        settings[length] = math.ceil(share * steps)
    return getattr(infmf, method)(problem, rng=seed, **settings)


def plan(name, problem):
    """The method and the effort of each run."""
    yield from [("solve", "default"), ("solve", "few particles")]
    longest = "default" if problem.lambda2 >= WARM or name in NAMED else "shortened"
    for method in SHORTENED:
        yield from [(method, longest), (method, "few particles"), (method, "brief")]


def errors(fit, truth):
    """The errors of the estimates, which are NaN where the fit gives none."""
    row = {}
    for name in "kl", "objective":
        estimate = getattr(fit, name)
        row[f"{name}_error"] = estimate - getattr(truth, name)
        row[f"{name}_standard_error"] = estimate.standard_error
    return row


def judge(name, seed):
    """A row for each run on the problem `name`."""
    problem = PROBLEMS[name]()
    truth = optimum(problem)
    about = {
        "problem": name,
        "parameters": problem.spectrum.n_modes + 1,
        "loss": problem.loss.name,
        "activation": problem.activation.name,
        "lambda2": problem.lambda2,
    }
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", infmf.ConvergenceWarning)
        warnings.filterwarnings("ignore", ".* cannot be estimated")
        for method, effort in plan(name, problem):
            fit = run(problem, method, effort, seed)
            distance = rms(fit.predict(problem.x) - truth.train_prediction)
            row = about | {"method": method, "effort": effort, "seed": seed}
            row |= {"distance": distance, "converged": fit.converged}
            # The estimates are of the particles' own law, and only the optimum's are known.
            if hasattr(truth, "kl") and (method == "solve" or distance <= NEAR):
                row |= errors(fit, truth)
            rows.append(row)
    return rows


def study(smoke, jobs):
    """All runs, one a row."""
    names = ["drawn 40"] if smoke else PROBLEMS
    cases = [{"name": name, "seed": seed} for seed, name in enumerate(names)]
    results = sweep(judge, cases, jobs=jobs, progress=None if smoke else "verdicts")
    return pd.DataFrame([row for rows in results for row in rows])


def report(runs):
    """The counts, and the runs that miss a target."""
    near, far = runs.distance <= NEAR, runs.distance > FAR
    solved = (runs.method == "solve") & (runs.effort == "default")
    allowed = np.where(runs.parameters <= 3, 0.003, 0.015)
    misses = {
        f"beyond {FAR}, yet converged": (far, runs.converged),
        f"within {NEAR}, yet not converged": (near, ~runs.converged),
        "default solve, too far": (solved, runs.distance > allowed),
        "default solve, KL off by over 0.5": (solved, runs.kl_error.abs() > 0.5),
    }
    shown = ["problem", "method", "effort", "seed", "distance", "converged", "kl_error"]
    for title, (among, wrong) in misses.items():
        missed = runs.loc[among & wrong, shown]
        yield f"{title}: {len(missed)} of {among.sum()}"
        if len(missed):
            yield missed.to_string(index=False)
