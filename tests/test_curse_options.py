"""`gradient_flow` with a given start, a user's integrator and minibatches."""

import tracemalloc
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from infmf.base.checks import DivergenceError
from infmf.curse import (
    SGD,
    Chebyshev,
    GradientDescent,
    Integrator,
    LipschitzActivation,
    State,
    gradient_flow,
)
from infmf.curse.integrators import trajectory
from infmf.curse.network import RELU, initial_neurons, risk_and_velocity
from infmf.curse.sgd import TrainingSet

SMALL = {"target": "cone", "d": 3, "n": 60, "n_test": 50, "times": [1, 2]}
TANH = LipschitzActivation(np.tanh, lambda u: 1 - np.tanh(u) ** 2)
START = initial_neurons(6, 3, 7)


def run(**changes):
    return gradient_flow(**SMALL | {"init": START} | changes)


def watched(**changes):
    """A run on the target `x[:, 0]`, and each set of points that it labelled."""
    seen = []

    def target(x):
        seen.append(x)
        return x[:, 0]

    return run(target=target, dtype=np.float64, **changes), seen


def test_a_run_starts_at_init_on_the_same_data():
    start = START.copy()
    flow, seen = watched(init=start, times=[0.5], integrator=GradientDescent(0.5))
    _, without = watched(init=None, m=4)
    assert all(np.array_equal(a, b) for a, b in zip(seen, without, strict=True))
    risk, velocity = risk_and_velocity(START, seen[0], seen[0][:, 0])
    assert flow.history.empirical_risk[0] == pytest.approx(risk)
    np.testing.assert_allclose(flow.theta, START + 0.5 * velocity)
    np.testing.assert_array_equal(start, START)


def test_a_flow_goes_on_with_its_width_and_activation():
    descent = GradientDescent(0.25)
    first = run(activation=TANH, integrator=descent)
    second = run(init=first, integrator=descent)
    whole = run(activation=TANH, integrator=descent, times=[4])
    np.testing.assert_array_equal(second.theta, whole.theta)
    assert second.history.t.tolist() == [0, 1, 2]
    assert run(init=first, m=6, activation=RELU).activation == RELU


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"m": 1500}, "init has 6 neurons, but m is 1500"),
        ({"d": 4}, "init has 5 columns, but with d = 4"),
        ({"init": START[0]}, "init must be 2-dimensional"),
        ({"init": START * np.nan}, "init must be finite"),
        ({"init": "last"}, "init must be an array"),
        ({"integrator": Chebyshev}, "not the class Chebyshev"),
        ({"integrator": SimpleNamespace(step=0.1)}, r"step\(field, state, until\)"),
        ({"integrator": SimpleNamespace(step=lambda state: state)}, r"step\(field, state, until\)"),
        ({"integrator": SGD(0.1, 61)}, "batch_size is 61, but there are n = 60"),
    ],
)
def test_bad_options_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        run(**changes)


@dataclass
class Euler:
    """It counts nothing, and its sums of 0.1 miss the recorded times by rounding."""

    def step(self, field, state, until):
        theta = state.theta + 0.1 * state.velocity
        risk, velocity = field(theta)
        return replace(state, t=state.t + 0.1, theta=theta, risk=risk, velocity=velocity)


class InPlace:
    """It overwrites the neurons, and never renews the state's risk."""

    def step(self, field, state, until, rounding):
        theta = state.theta
        theta += 0.1 * field(theta)[1]
        return replace(state, t=state.t + 0.1)


@pytest.mark.parametrize("integrator", [Euler(), InPlace()])
def test_a_users_descent_has_the_history_of_ours(integrator):
    own, ours = (run(integrator=i, dtype=float) for i in (integrator, GradientDescent(0.1)))
    np.testing.assert_allclose(own.history, ours.history, rtol=1e-9)


@pytest.mark.parametrize("inner", [Chebyshev(), SGD(0.1, 8)])
def test_a_users_integrator_can_wrap_ours(inner):
    own = run(integrator=SimpleNamespace(step=inner.step))
    ours = run(integrator=inner)
    np.testing.assert_allclose(own.history, ours.history, rtol=1e-12)


def test_the_protocol_knows_an_integrator():
    for integrator in Chebyshev(), GradientDescent(1), SGD(1, 1), Euler():
        assert isinstance(integrator, Integrator)
    assert not isinstance(0.1, Integrator)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda f, s, u: s, "no progress"),
        (lambda f, s, u: s.moved(f, s.t - 1, s.theta), "no progress"),
        (lambda f, s, u: s.moved(f, np.nan, s.theta), "no progress"),
        (lambda f, s, u: s.moved(f, (s.t + 0.5) / 2, s.theta), "no progress"),
        (lambda f, s, u: s.moved(f, u + 1e-6, s.theta), "overshot"),
        (lambda f, s, u: None, "must return a State, not NoneType"),
        (lambda f, s, u: s.theta, "must return a State, not ndarray"),
        (lambda f, s, u: replace(s, t=u, step="long"), "State of numbers"),
        (lambda f, s, u: s.moved(f, u, s.theta[1:]), "must keep the shape"),
        (lambda f, s, u: replace(s, t=u, theta=s.theta + s.velocity), "old velocity"),
    ],
)
def test_a_faulty_step_is_named(step, message):
    with pytest.raises(ValueError, match=message):
        run(integrator=SimpleNamespace(step=step))


@pytest.mark.parametrize(
    "integrator",
    [SGD(1e30, 8), SimpleNamespace(step=lambda f, s, u: s.moved(f, u, s.theta * 1e99))],
)
def test_a_blow_up_is_reported(integrator):
    with pytest.raises(DivergenceError, match="blew up"):
        run(integrator=integrator, times=[1e31])


def test_sgd_on_all_the_points_is_gradient_descent():
    sgd, descent = (run(integrator=method) for method in (SGD(0.1, 60), GradientDescent(0.1)))
    assert sgd.history.equals(descent.history)


@pytest.mark.parametrize("train_inner", [True, False])
def test_sgd_on_fresh_points_against_a_plain_loop(train_inner):
    flow, (x, _, *batches) = watched(integrator=SGD(0.25, 70, fresh=True), train_inner=train_inner)
    assert len(np.unique(np.concatenate([x, *batches]), axis=0)) == 60 + 8 * 70
    theta, dissipated = START, 0
    for batch in batches:
        velocity = risk_and_velocity(theta, batch, batch[:, 0])[1]
        velocity[:, 1:] *= train_inner
        theta = theta + 0.25 * velocity
        dissipated += 0.25 * np.sum(velocity**2) / len(theta)
    np.testing.assert_allclose(flow.theta, theta)
    last = flow.history.iloc[-1]
    assert last.empirical_risk == pytest.approx(risk_and_velocity(theta, x, x[:, 0])[0])
    assert (last.dissipated, last.evaluations, last.stiffness) == pytest.approx((dissipated, 9, 0))


def test_each_step_of_sgd_follows_one_of_the_training_points():
    theta, used = START, []
    for t in 0.25 * np.arange(1, 9):
        flow, (x, _) = watched(integrator=SGD(0.25, 1), times=[t], activation=TANH)
        ends = [theta + 0.25 * risk_and_velocity(theta, p[None], p[:1], TANH)[1] for p in x]
        (point,) = [i for i, end in enumerate(ends) if np.allclose(end, flow.theta, 0, 1e-12)]
        theta = flow.theta
        used.append(point)
    assert len(set(used)) > 4


def test_rng_seeds_the_batches():
    x = np.random.default_rng(0).uniform(-1, 1, (60, 3))
    same_data = {"inputs": lambda *_: x, "n_test": 60, "integrator": SGD(0.1, 4)}
    one, again, other = (run(rng=seed, **same_data).theta for seed in (1, 1, 2))
    assert np.array_equal(one, again) and not np.allclose(one, other)


def test_a_step_of_sgd_makes_no_array_of_the_size_of_the_data():
    n = 100_000
    data = np.ones((n, 3)), np.ones(n)
    train = TrainingSet(lambda *_: data, n, 0, activation=RELU, dtype="f4", train_inner=True)
    state = State.start(train, START)
    tracemalloc.start()
    SGD(0.1, 8).step(train, state, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * n


def test_bad_settings_of_sgd_are_named():
    for settings, message in ((0, 1), "step_size"), ((1, 0.5), "batch_size"), ((1, 1, 0), "fresh"):
        with pytest.raises(ValueError, match=message):
            SGD(*settings)
    with pytest.raises(ValueError, match="pass it to gradient_flow"):
        trajectory(SGD(0.1, 1), lambda u: (0.0, u), START, 1)
