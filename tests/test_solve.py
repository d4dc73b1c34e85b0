"""`solve` against references that share no code with it, and as a user calls it."""

import pickle
from copy import copy

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

import infmf
from infmf.experiments.figure_one import experiment_data, experiment_problem
from infmf.experiments.small_problem import small_problem, two_valleys
from infmf.training.landscape import rms
from infmf.training.quadrature import Quadrature, grid_optimum
from tests.reference_optima import CASES

pytestmark = pytest.mark.filterwarnings("error")


def changed(problem, **settings):
    problem = copy(problem)
    for name, value in settings.items():
        setattr(problem, name, value)
    return problem


def assert_optimal(problem, fit, exact):
    assert fit.converged is True
    assert rms(fit.predict(problem.x) - exact.train_prediction) < 0.003
    assert abs(fit.kl - exact.kl) < min(0.5, 0.01 + 5 * fit.kl.standard_error)
    grid_error = min(0.1 * problem.lambda2, 1e-5)
    assert abs(fit.objective - exact.objective) < 5 * fit.objective.standard_error + grid_error
    assert fit.objective.standard_error < 5e-3


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_it_reaches_the_stored_optima_at_new_inputs_too(case):
    fit = infmf.solve(case.problem, rng=0)
    assert_optimal(case.problem, fit, case)
    assert rms(fit.predict(case.x_test) - case.test_prediction) < 0.005


@pytest.mark.parametrize("loss", ["squared", "huber", "logistic", "smoothed_hinge"])
@pytest.mark.parametrize("lambda2", [10, 1e-1, 1e-3, 3e-5])
def test_every_loss_from_warm_to_cold(loss, lambda2):
    problem = changed(two_valleys(lambda2), loss=loss)
    fit = infmf.solve(problem, rng=1)
    # The grid has one optimum, so starting from the fit only saves time.
    exact = grid_optimum(Quadrature(problem, 3001 if lambda2 < 1e-3 else 1001, 33), fit.dual)
    assert exact.edge_mass < 1e-6
    assert_optimal(problem, fit, exact)


SOFTPLUS = infmf.Activation(lambda u: np.logaddexp(0, u), lambda u: 0.5 + 0.5 * np.tanh(u / 2))


@pytest.mark.parametrize("activation", ["sigmoid", "sine", "relu", "gelu", SOFTPLUS], ids=str)
def test_every_activation(activation):
    problem = changed(two_valleys(2e-3), loss="squared", activation=activation)
    assert_optimal(problem, infmf.solve(problem, rng=2), infmf.exact_optimum(problem))


def test_a_formula_that_overflows_far_out():
    naive = infmf.Activation(lambda u: np.log(1 + np.exp(u)), SOFTPLUS.derivative)
    y = np.array([0.5, -0.2, 0.4, 0.9])
    settings = {"spectrum": [1, 1], "lambda1": 1, "lambda2": 1e-4, "activation": naive}
    problem = infmf.Problem([[-8], [-1], [2], [9]], y, **settings)
    stable = changed(problem, activation=SOFTPLUS)
    fit = infmf.solve(problem, rng=0)
    assert_optimal(problem, fit, grid_optimum(Quadrature(stable, 2001, 15), fit.dual))


@pytest.mark.parametrize("seed", [10, 11, 12])
def test_the_papers_problem(seed):
    problem = experiment_problem(experiment_data(seed, 100, 1, 150)[0], dtype="float32")
    fit, limit = infmf.solve(problem, rng=seed), infmf.point_mass_optimum(problem, rng=0)
    assert fit.converged and fit.network.theta.dtype == np.float32
    assert rms(fit.predict(problem.x) - limit.train_prediction) < 0.005
    assert 0 < fit.objective - limit.objective < 50 * problem.lambda2  # the entropy's share


def test_many_examples():
    problem = small_problem(lambda2=1e-3, n=600)
    assert_optimal(problem, infmf.solve(problem, rng=0), infmf.exact_optimum(problem, 1e-4))


def orthogonal_optimum(n, length, target, lambda2):
    """The prediction and the KL for `n` orthogonal inputs with one target, under a unit prior.

    Given the outer weight the inner ones are independent, and by symmetry `alpha` is one number.
    """
    nodes = np.linspace(-10, 10, 601)
    prior = -(nodes**2) / 2 - logsumexp(-(nodes**2) / 2)
    h = np.outer(np.tanh(nodes), np.tanh(length * nodes))

    def gibbs(alpha):
        outer = prior + n * logsumexp(prior - alpha * h, axis=1)
        f = softmax(outer) @ np.vecdot(softmax(prior - alpha * h, axis=1), h)
        return f, -n * alpha * f - logsumexp(outer)

    return gibbs(brentq(lambda alpha: gibbs(alpha)[0] - target - n * lambda2 * alpha, -20, 0))


def test_sixty_strong_axes_through_a_gram_matrix():
    f, kl = orthogonal_optimum(60, 3, 0.7, 1e-4)
    settings = {"lambda1": 1, "lambda2": 1e-4, "method": infmf.solve}
    model = None
    for seed in range(2):  # the second run must inherit the error of the first
        model = infmf.fit_gram(9 * np.eye(60), np.full(60, 0.7), init=model, rng=seed, **settings)
        assert model.fit.converged
        assert rms(model.predict(9 * np.eye(60), np.full(60, 9)) - f) < 0.003
        assert abs(model.fit.kl - kl) < 3 * model.fit.kl.standard_error < kl


@pytest.mark.parametrize("seed", range(3))
def test_a_rotation_into_more_modes_changes_nothing(seed):
    flat = changed(small_problem(lambda2=1e-3), spectrum=[1, 0.5, 0.5])
    rng = np.random.default_rng(seed)
    rows = np.linalg.qr(rng.standard_normal((40, 2)))[0].T
    wide = infmf.Problem(flat.x @ rows, flat.y, spectrum=[1] + [0.5] * 40, lambda1=1, lambda2=1e-3)
    assert_optimal(wide, infmf.solve(wide, rng=rng), infmf.exact_optimum(flat, 1e-4))


@pytest.mark.parametrize(
    "x, y, lambda2",
    [([[1.0]], [0.5], 1e-3), ([[0.0], [0.0]], [1, -1], 1e-3), ([[1.0], [2]], [0, 0], 1e-4)],
    ids=["one example", "no inputs", "no targets"],
)
def test_degenerate_data(x, y, lambda2):
    problem = infmf.Problem(x, y, spectrum=[1, 1], lambda1=1, lambda2=lambda2)
    fit = infmf.solve(problem, rng=0)
    assert fit.converged
    assert rms(fit.predict(x) - infmf.exact_optimum(problem).train_prediction) < 0.003


def test_it_goes_on_from_a_warmer_fit_and_from_one_that_gave_up():
    problem = two_valleys(1e-4)
    exact = infmf.exact_optimum(problem, 1e-3)
    with pytest.warns(infmf.ConvergenceWarning, match="cooled only to lambda2=.*init=fit"):
        short = infmf.solve(problem, max_rounds=8, n_particles=600, rng=0)
    assert short.converged is False and short.gap is None
    with pytest.warns(RuntimeWarning, match="kl cannot be estimated: the run has not converged"):
        assert np.isnan(short.kl)
    for earlier in short, infmf.solve(two_valleys(1e-3), rng=0):
        fit = infmf.solve(problem, init=earlier, rng=1)
        assert_optimal(problem, fit, exact)
        assert fit.history.step[0] == earlier.history.step.max() + 1
        assert fit.history.lambda2[0] <= earlier.history.lambda2.min()
        assert len(fit.state.theta) == len(earlier.state.theta)


def test_no_other_start_misleads_it():
    problem = two_valleys()
    stranded = infmf.pda(problem, n_steps=200, check=False, rng=0)
    colder = infmf.solve(two_valleys(1e-4), rng=0)
    for init in stranded, colder, np.full((3, 2), 50.0):
        assert_optimal(
            problem, infmf.solve(problem, init=init, rng=0), infmf.exact_optimum(problem)
        )


@pytest.mark.parametrize("train", [infmf.pda, infmf.mfld])
def test_the_other_trainers_go_on_from_it(train):
    problem = two_valleys()
    assert train(problem, init=infmf.solve(problem, rng=0), n_steps=100, rng=0).converged


def test_a_seed_fixes_the_run_and_a_monitor_leaves_it_alone():
    problem = two_valleys()

    def monitor(network, dual):
        return {"seen": problem.risk(network.predict(problem.x))}

    plain, watched = infmf.solve(problem, rng=3), infmf.solve(problem, monitor=monitor, rng=3)
    assert np.array_equal(plain.network.theta, watched.network.theta)
    np.testing.assert_allclose(watched.history.seen, watched.history.risk, atol=0.03)
    copied = pickle.loads(pickle.dumps(plain))
    assert copied.converged and repr(copied.kl) == repr(pickle.loads(pickle.dumps(plain.kl)))


def test_a_monitor_can_stop_it():
    seen = []

    def monitor(network, dual):
        seen.append(network)
        if len(seen) == 3:
            raise StopIteration

    with pytest.warns(infmf.ConvergenceWarning):
        fit = infmf.solve(two_valleys(), monitor=monitor, rng=0)
    assert fit.network is seen[-1] and len(fit.history) == 3


@pytest.mark.parametrize(
    "options, message",
    [
        ({"n_particles": 10}, "n_particles must be an integer of at least 50"),
        ({"max_rounds": 0}, "max_rounds must be"),
        ({"init": np.zeros((5, 7))}, "the particles of init have 7 coefficients"),
        ({"monitor": 3}, "monitor must be a function"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        infmf.solve(two_valleys(), **options)
