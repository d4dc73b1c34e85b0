"""The exact optimum and duality, against independent values and on awkward problems."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infmf.experiments.small_problem import small_problem
from infmf.model.duality import certified_error
from infmf.model.problem import Problem
from infmf.training.quadrature import Quadrature, exact_optimum, grid_optimum
from tests.reference_optima import CASES

LOSSES = ["squared", "logistic", "smoothed_hinge"]


def make(x, y, **changes):
    defaults = {"spectrum": np.ones(np.shape(x)[1] + 1), "lambda1": 1.0, "lambda2": 0.1}
    return Problem(x, y, **(defaults | changes))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_matches_the_reference(case):
    optimum = exact_optimum(case.problem)
    for name in ("dual", "train_prediction", "kl", "objective"):
        assert_allclose(getattr(optimum, name), getattr(case, name), rtol=0, atol=1e-6)
    assert_allclose(optimum.predict(case.x_test), case.test_prediction, rtol=0, atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    seed=st.integers(0, 10_000),
    n=st.integers(1, 20),
    n_modes=st.integers(1, 2),
    loss=st.sampled_from(LOSSES),
    activation=st.sampled_from(["tanh", "sigmoid"]),
    lambda2=st.sampled_from([1e-4, 1e-3, 1e-2, 1.0, 1e3]),
)
def test_newton_closes_the_gap_and_nothing_beats_it(seed, n, n_modes, loss, activation, lambda2):
    rng = np.random.default_rng(seed)
    x, y = rng.standard_normal((n, n_modes)), rng.choice([-1.0, 1.0], n)
    problem = make(x, y, loss=loss, activation=activation, lambda2=lambda2)
    grid = Quadrature(problem, 21, 6.0)
    best = grid_optimum(grid)
    assert best.objective == pytest.approx(best.dual_objective, abs=1e-9)
    other = grid.gibbs(problem.loss.derivative(rng.uniform(-1, 1, n), y))
    assert other.dual_objective - 1e-9 <= best.objective <= other.objective + 1e-9
    gap = problem.gap(other.dual, other.train_prediction)
    assert np.abs(other.predict(x) - best.predict(x)).max() <= certified_error(problem, gap + 1e-9)


@pytest.mark.parametrize("loss", LOSSES)
def test_repeating_every_row_changes_nothing(loss):
    x, y = np.array([[1.0], [-0.3], [0.5]]), np.array([1.0, -1.0, -1.0])
    once = exact_optimum(make(x, y, loss=loss))
    often = exact_optimum(make(np.tile(x, (700, 1)), np.tile(y, 700), loss=loss))
    assert often.objective == pytest.approx(once.objective, abs=1e-8)


def test_inputs_that_say_nothing_leave_the_prior():
    optimum = exact_optimum(make(np.zeros((2, 2)), [0.5, -1.0]))
    assert_allclose(optimum.dual, [-0.5, 1.0])
    assert optimum.kl == pytest.approx(0, abs=1e-12)


def test_a_steep_new_input_gets_a_finer_grid():
    problem, steep = make([[0.5], [-1.0]], [0.4, -0.6]), [[25.0]]
    optimum = exact_optimum(problem)
    truth = Quadrature(problem, 2001, 9.0).gibbs(optimum.dual).predict(steep)
    assert abs(optimum.measure.predict(steep) - truth) > 1e-4
    assert_allclose(optimum.predict(steep), truth, atol=1e-6)


def test_an_unresolved_measure_is_reported():
    with pytest.raises(ValueError, match="cannot resolve the measure"):
        exact_optimum(make([[2000.0]], [0.9]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda grid: exact_optimum(make(np.eye(3), np.ones(3))), "at most 3 parameters"),
        (lambda grid: exact_optimum(grid.problem, tolerance=0), "tolerance must be"),
        (lambda grid: Quadrature(grid.problem, 10**6), "use fewer"),
        (lambda grid: Quadrature(grid.problem, 2), "points must be"),
        (lambda grid: grid.gibbs([1.0]), "one value for each"),
        (lambda grid: grid.gibbs(np.full(12, np.nan)), "NaN"),
        (lambda grid: grid.gibbs(np.zeros(12)).predict([[1.0]]), "2 columns"),
        (lambda grid: certified_error(grid.problem, -1.0), "at least 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(Quadrature(small_problem(), 5))
