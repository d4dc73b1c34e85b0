"""The ReLU gradient, the integrators and `gradient_flow`: properties, edges and bad input."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from infmf.base.checks import DivergenceError
from infmf.curse import Chebyshev, GradientDescent, LipschitzActivation, gradient_flow
from infmf.curse.gradient import Risk
from infmf.curse.integrators import trajectory
from infmf.curse.network import RELU, initial_neurons, risk_and_velocity
from infmf.curse.subset_sums import ActiveSums

SMALL = {"m": 20, "n": 200, "n_test": 200, "times": 5}
TANH = LipschitzActivation(np.tanh, lambda u: 1 - np.tanh(u) ** 2)
quick = settings(derandomize=True, deadline=None, max_examples=25)


@quick
@given(
    m=st.integers(1, 70),
    n=st.sampled_from([1, 31, 32, 33, 511, 512, 513, 1100]),
    d=st.sampled_from([1, 2, 30, 31, 32, 63, 70]),
    activation=st.sampled_from([RELU, TANH]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_blocked_gradient_equals_the_plain_one(m, n, d, activation, dtype):
    rng = np.random.default_rng([m, n, d])
    theta, x, y = rng.normal(size=(m, d + 2)), rng.uniform(-1, 1, (n, d)), rng.normal(size=n)
    value, velocity = Risk(x, y, activation=activation, dtype=dtype)(theta)
    plain_value, plain = risk_and_velocity(theta, x, y, activation)
    tolerance = 1000 * float(np.finfo(dtype).eps)
    assert value == pytest.approx(plain_value, rel=tolerance)
    np.testing.assert_allclose(velocity, plain, atol=tolerance * max(np.abs(plain).max(), 1))


def test_a_nan_neuron_reaches_the_risk():
    theta = initial_neurons(40, 3, 0)
    theta[7, 2] = np.nan
    assert np.isnan(Risk(np.ones((5, 3)), np.ones(5))(theta)[0])


def test_compiled_sums_refuse_ragged_blocks():
    with pytest.raises(ValueError, match="do not fit"):
        ActiveSums(3, 32, np.dtype(float)).add(np.ones((8, 3)), np.ones(8), np.ones((8, 32)))


def test_relu_keeps_its_fast_path_in_another_process():
    assert pickle.loads(pickle.dumps(RELU)) == RELU


@quick
@given(stiffness=st.floats(1, 1e4), seed=st.integers(0, 100))
def test_chebyshev_follows_a_stiff_quadratic_downhill(stiffness, seed):
    rates = np.geomspace(0.1, stiffness, 6)[None]
    start = np.random.default_rng(seed).uniform(0.5, 1, rates.shape)
    states = trajectory(
        Chebyshev(1e-4), lambda u: (np.sum(rates * u**2) / 2, -rates * u), start, 10
    )
    np.testing.assert_allclose(states[-1].theta, start * np.exp(-10 * rates), atol=2e-3)
    assert np.all(np.diff([state.risk for state in states]) <= 0)
    assert states[-1].stiffness == pytest.approx(stiffness, rel=0.1)
    assert states[-1].evaluations < 500 + 100 * np.sqrt(stiffness)


def fixed_problem(**changes):
    """A flow on known points, with the neurons that it started from."""
    x = np.random.default_rng(5).uniform(-1, 1, (60, 2))
    same = {"m": 5, "n": 60, "n_test": 60, "inputs": lambda *_: x, "dtype": np.float64}
    start = gradient_flow(lambda x: x[:, 0], 2, times=1e-14, **same).theta
    flow = gradient_flow(
        lambda x: x[:, 0], 2, times=8, integrator=Chebyshev(1e-6), **same | changes
    )
    return x, start, flow


def test_the_whole_flow_against_scipy():
    x, start, flow = fixed_problem(activation=TANH)

    def velocity(t, u):
        return risk_and_velocity(u.reshape(start.shape), x, x[:, 0], TANH)[1].ravel()

    exact = solve_ivp(velocity, (0, 8), start.ravel(), rtol=1e-9, atol=1e-11).y[:, -1]
    np.testing.assert_allclose(flow.theta.ravel(), exact, atol=2e-4)
    history = flow.history
    np.testing.assert_allclose(history.population_risk, history.empirical_risk)
    fall = history.empirical_risk[0] - history.empirical_risk
    np.testing.assert_allclose(history.dissipated, fall, rtol=1e-3)


def test_random_features_against_the_matrix_exponential():
    x, start, flow = fixed_problem(train_inner=False)
    features = np.maximum(x @ start[:, 1:-1].T + start[:, -1], 0) / len(start)
    pull = len(start) * features.T / len(x)
    generator = np.vstack([np.column_stack([-pull @ features, pull @ x[:, 0]]), np.zeros(6)])
    np.testing.assert_allclose(
        flow.theta[:, 0], (expm(8 * generator) @ [*start[:, 0], 1])[:5], atol=1e-4
    )
    np.testing.assert_allclose(flow.theta[:, 1:], start[:, 1:], atol=1e-12)


def test_speeds_split_the_displacement():
    sizes = SMALL | {"integrator": GradientDescent(0.25)}
    old, new = (gradient_flow("cone", 4, **sizes | {"times": times}) for times in ([1], [1, 3]))
    r, s = (np.linalg.norm(flow.theta, axis=1) for flow in (old, new))
    turn = np.linalg.norm(new.theta / s[:, None] - old.theta / r[:, None], axis=1)
    last = new.history.iloc[-1]
    assert last.radial_speed == pytest.approx(np.sqrt(np.mean((s - r) ** 2)) / 2)
    assert last.angular_speed == pytest.approx(np.sqrt(np.mean(r * s * turn**2)) / 2)
    assert last.evaluations == 13


def test_single_precision_follows_double():
    single, double = (gradient_flow("barron", 10, dtype=t, **SMALL) for t in ("float32", "float64"))
    np.testing.assert_allclose(single.history.population_risk, double.history.population_risk, 2e-3)


@quick
@given(m=st.integers(1, 12), n=st.integers(1, 12), d=st.integers(1, 4), seed=st.integers(0, 99))
def test_tiny_problems_finish_and_never_rise(m, n, d, seed):
    """These slide along kinks, lose all their neurons, or interpolate to rounding level."""
    history = gradient_flow("lipschitz", d, m=m, n=n, n_test=5, times=10, rng=seed).history
    assert history.t.iloc[-1] == 10 and history.empirical_risk.is_monotonic_decreasing
    assert np.isfinite(history[1:]).all(axis=None)


@pytest.mark.parametrize("target", [lambda x: np.zeros(len(x)), "barron"])
@pytest.mark.parametrize("tolerance", [2e-3, 4e-4])
def test_rounding_does_not_stall_a_run_that_interpolates(target, tolerance):
    sizes = {"m": 50, "n": 5, "n_test": 5, "times": 1000}
    history = gradient_flow(target, 20, integrator=Chebyshev(tolerance), **sizes).history
    assert history.empirical_risk.is_monotonic_decreasing
    assert history.empirical_risk.iloc[-1] < 1e-7 and history.evaluations.iloc[-1] < 10_000


def test_the_test_points_do_not_steer_the_run():
    few, many = (gradient_flow("cone", 3, **SMALL | {"n_test": n}) for n in (1, 50))
    np.testing.assert_array_equal(few.theta, many.theta)


def test_descent_reports_a_blow_up():
    with pytest.raises(DivergenceError, match="lower step_size"):
        gradient_flow("barron", 5, **SMALL | {"times": [1e4]}, integrator=GradientDescent(100))


def test_progress_is_shown_only_on_request(capsys):
    gradient_flow("barron", 3, **SMALL)
    assert capsys.readouterr().err == ""
    gradient_flow("barron", 3, progress=True, **SMALL)
    assert "t = 5 of 5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": "smooth"}, "unknown target"),
        ({"target": lambda x: x}, r"target\(x\) must be 1-dimensional"),
        ({"target": lambda x: x[0]}, "one value for each row"),
        ({"target": lambda x: np.full(len(x), np.nan)}, r"target\(x\) must be finite"),
        ({"target": lambda x: np.full(len(x), 1e38)}, "overflows"),
        ({"target": "cone", "d": 1}, "at least 2"),
        ({"d": 0}, "d must be"),
        ({"m": 2.5}, "m must be"),
        ({"n_test": 0}, "n_test must be"),
        ({"times": -1}, "times must be"),
        ({"times": np.inf}, "times must be"),
        ({"times": [2, 1]}, "increasing"),
        ({"inputs": lambda rng, n, d: np.ones((d, n))}, "must have shape"),
        ({"inputs": "gaussian"}, "inputs must be"),
        ({"activation": np.tanh}, "needs its derivative"),
        ({"integrator": 0.1}, "integrator must be"),
        ({"dtype": np.float16}, "float32 or float64"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        gradient_flow(**{"target": "barron", "d": 3} | SMALL | changes)


def test_bad_settings_and_predictions_are_named():
    with pytest.raises(ValueError, match="tolerance must be between"):
        Chebyshev(1)
    with pytest.raises(ValueError, match="step_size"):
        GradientDescent(0)
    with pytest.raises(ValueError, match="x has 4 columns"):
        gradient_flow("barron", 3, **SMALL).predict(np.ones((2, 4)))
