"""The limit over point masses, against closed forms, dense grids and its own other starts."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from infmf import Activation, Huber, Loss, Problem, point_mass_optimum
from infmf.experiments.figure_one import experiment_data, experiment_problem
from infmf.training import point_masses

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SOFTSIGN = Activation(lambda u: u / (1 + abs(u)), lambda u: (1 + abs(u)) ** -2)


class Doubled(Loss):
    smoothness = 2.0

    def value(self, z, y):
        return (z - y) ** 2

    def derivative(self, z, y):
        return 2 * (z - y)

    def conjugate(self, g, y):
        return g**2 / 4 + g * y


def noisy(n_modes=1, **settings):
    rng = np.random.default_rng(7)
    x = rng.uniform(-1, 1, (12, n_modes))
    y = np.sign(0.5 * np.sign(x[:, 0]) + rng.standard_normal(12))
    defaults = {"spectrum": [0.7] + [3.0] * n_modes, "lambda1": 0.5, "lambda2": 1e-3}
    return Problem(x, y, **defaults | settings)


def neurons(theta, problem):
    return problem.outer_activation(theta[:, :1]) * problem.activation(theta[:, 1:] @ problem.x.T)


@pytest.mark.parametrize(
    "settings",
    [
        *({"loss": loss} for loss in ("squared", "logistic", "smoothed_hinge", Huber(0.3))),
        *({"activation": name} for name in ("sigmoid", "sine", "relu", "gelu")),
        {"loss": Doubled(), "activation": SOFTSIGN},
        {"activation": "tanh", "outer_activation": "relu"},
        {"lambda2": 1e-6},
    ],
    ids=lambda settings: "-".join(str(getattr(v, "name", v)) for v in settings.values()),
)
def test_no_node_of_a_dense_grid_improves_on_the_atoms(settings):
    problem = noisy(**settings)
    found = point_mass_optimum(problem, rng=0)
    theta, weights = found.network.theta, found.network.weights
    slope = problem.loss.derivative(found.train_prediction, problem.y)

    def penalty(theta):
        return problem.lambda2 * np.sum(theta**2 / problem.prior.variance, axis=1) / 2

    def tangent(theta):
        return neurons(theta, problem) @ slope / problem.n + penalty(theta)

    axis = np.sinh(np.linspace(-7, 7, 401))
    nodes = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    assert weights @ tangent(theta) - tangent(nodes).min() <= found.slack + 1e-7
    assert 0 <= found.slack < 1e-5
    np.testing.assert_allclose(weights @ neurons(theta, problem), found.train_prediction, atol=1e-9)
    risk = problem.risk(found.train_prediction)
    assert found.objective == pytest.approx(risk + weights @ penalty(theta))


def test_a_label_beyond_reach_gets_one_atom_on_the_diagonal():
    problem = Problem([[1.0]], [2.0], spectrum=[1, 1], lambda1=1, lambda2=1e-3)
    best = minimize_scalar(lambda t: (np.tanh(t) ** 2 - 2) ** 2 / 2 + 1e-3 * t**2, bounds=(0, 9))
    found = point_mass_optimum(problem, rng=0)
    np.testing.assert_allclose(np.abs(found.network.theta), [[best.x, best.x]], rtol=1e-4)
    assert found.objective == pytest.approx(best.fun)


@pytest.mark.parametrize("seed", [3, 9])
def test_starts_agree_on_the_papers_problem_and_leave_distinct_atoms(seed):
    problem = experiment_problem(experiment_data(seed, 100, 1, 150)[0])
    first, second = (point_mass_optimum(problem, rng=rng) for rng in (0, 1))
    np.testing.assert_allclose(first.train_prediction, second.train_prediction, atol=1e-4)
    np.testing.assert_allclose(first.network.weights, second.network.weights, atol=1e-4)
    np.testing.assert_allclose(first.network.predict(problem.x), first.train_prediction, atol=1e-9)
    assert len(first.network.weights) > 1 and first.network.weights.min() > 1e-3
    for one, other in combinations(first.network.features(problem.x), 2):
        assert np.abs(one - other).max() > 0.1


def test_single_precision_only_rounds_the_inputs():
    single = noisy(2, dtype="float32")
    double = noisy(2, dtype="float32")
    double.dtype = np.float64
    found = point_mass_optimum(single, rng=0)
    assert found.objective == point_mass_optimum(double, rng=0).objective
    assert (found.network.theta.dtype, single.x.dtype) == (np.float64, np.float32)


@pytest.mark.parametrize(("x", "lambda2"), [(0.0, 1e-5), (1.0, 100.0)])
def test_one_atom_stays_at_the_origin_when_moving_cannot_pay(x, lambda2):
    problem = Problem([[x], [-x]], [1, -1], spectrum=[1, 1], lambda1=1, lambda2=lambda2)
    found = point_mass_optimum(problem, rng=0)
    assert (found.network.theta.tolist(), found.objective) == ([[0, 0]], 0.5)


def test_an_early_stop_warns_and_its_slack_covers_its_error(monkeypatch):
    problem = noisy(3)
    best = point_mass_optimum(problem, rng=0)
    monkeypatch.setattr(point_masses, "_SEARCHES", 2)
    with pytest.warns(RuntimeWarning, match="slack"):
        early = point_mass_optimum(problem, rng=0)
    assert 0 < early.objective - best.objective < early.slack
