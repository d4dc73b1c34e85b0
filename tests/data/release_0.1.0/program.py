"""A program written against release 0.1.0, which made the two files beside it. Never change it.

It prints its results as JSON. With a path as its argument, it also pickles its objects there.
"""

import json
import pickle
import sys

import infmf.model.assumptions
import numpy as np
from infmf.estimators.tables import read_table
from infmf.reproduce.ridge import Ridge
from infmf.space.grids import parse_header, trapezoid_weights
from infmf.training.exact import exact_optimum, small_problem
from infmf.training.pda_rate import pda_bound

import infmf.curse
from infmf import GLD, MeanFieldClassifier, MeanFieldRegressor, Network, Problem, Spectrum
from infmf.model.activations import Activation
from infmf.sampling.metropolis import Metropolised

X = np.cos(np.outer(np.arange(1, 25), [0.7, 1.9]))
T = np.linspace(0, 1, 6)
CURVES = X @ [np.sin(3 * T), T**2]


class Exponential(Metropolised):
    def move(self, prior):
        keep = np.full_like(prior.std, np.exp(-self.step_size))
        return np.array([keep, (1 - keep) * prior.variance, np.sqrt(1 - keep**2) * prior.std])


def make():
    """Everything that a user may have pickled."""
    problem, y = small_problem("logistic", activation="sigmoid"), np.tanh(X[:, 0])
    steep = Activation("steep", offset=0.1, gain=1.0, rate=2.0)
    sizes = {"n_particles": 6, "rng": 0}
    small = {"grid": T, "n_particles": 4, "n_steps": 2, "cv": 2, "random_state": 0}
    flow = {"m": 5, "n": 20, "n_test": 20, "times": 1.0, "dtype": np.float64}
    sine = infmf.curse.LipschitzActivation(value=np.sin, derivative=np.cos)
    return {
        "problem": problem,
        "pda": infmf.pda(problem, n_steps=4, batch_size=5, output="random", **sizes),
        "psdca": infmf.psdca(problem, n_refreshes=3, sampler=GLD(0.01), **sizes),
        "mfld": infmf.mfld(small_problem(), n_steps=9, **sizes),
        "gram": infmf.fit_gram(X @ X.T, y, lambda1=1, lambda2=0.1, n_refreshes=2, **sizes),
        "steep": Network(problem.prior.sample(5, 0), activation=steep),
        "optimum": exact_optimum(small_problem(lambda2=1.0).truncate(1), 1e-2),
        "regressor": MeanFieldRegressor(**small).fit(CURVES, y),
        "classifier": MeanFieldClassifier(**small).fit(CURVES, y > 0),
        "relu_flow": infmf.curse.gradient_flow("cone", 2, **flow),
        "sine_flow": infmf.curse.gradient_flow("cone", 2, activation=sine, **flow),
    }


def use(made):
    """Numbers from each of the objects."""
    predictors = "pda", "psdca", "mfld", "steep", "relu_flow", "sine_flow"
    problem = made["problem"]
    own = infmf.pda(problem, n_steps=3, n_particles=6, sampler=Exponential(), rng=0)
    steep = Problem(
        X,
        X[:, 0],
        spectrum=Spectrum.brownian(2),
        lambda1=1,
        lambda2=1,
        activation=made["steep"].activation,
    )
    results = {name: made[name].predict(X[:4]) for name in predictors} | {
        "history": made["psdca"].history,
        "gram": made["gram"].predict(X[:4] @ X.T, np.sum(X[:4] ** 2, axis=1)),
        "own_sampler": own.dual,
        "steep_optimum": infmf.exact_optimum(steep, 1e-3).objective,
        "optimum": made["optimum"].predict(X[:4, :1]),
        "regressor": made["regressor"].predict_interval(CURVES[:4], 0.8),
        "classifier": made["classifier"].predict_proba(CURVES[:4]),
        "slope": infmf.model.assumptions.check_assumptions(problem).a2.constants["slope"],
        "bound": pda_bound(problem, 1.0, 10, 0.0),
        "ridge": Ridge(X, np.tanh(X[:, 0])).predict(X[:4]),
        "grid": [*trapezoid_weights(T), parse_header("850 nm").position],
        "table": read_table(infmf.tecator_path(), "fat").y[:4],
    }
    return {name: np.ravel(value).tolist() for name, value in results.items()}


if __name__ == "__main__":
    objects = make()
    print(json.dumps(use(objects), indent=1))
    for path in sys.argv[1:]:
        with open(path, "wb") as file:
            pickle.dump(objects, file)
