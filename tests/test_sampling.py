"""Samplers as a user writes and misuses them, and the diagnostics of their draws."""

import pickle
import warnings
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal, stats

import infmf
from infmf import Chain, Sampler
from infmf.reproduce.evidence import assert_mean
from infmf.sampling.interface import Quadratic
from infmf.sampling.metropolis import Metropolised

PRIOR = infmf.GaussianMeasure([1.0, 0.5, 0.1])
BOWL = Quadratic(np.array([4.0, 1.0, 0.0]), centre=1.0)
START = PRIOR.sample(6, rng=0)


@dataclass(frozen=True)
class Kinetic(Sampler):
    momentum: np.ndarray | float = 0.0

    def step(self, potential, prior, theta, rng):
        h, c = self.step_size, np.exp(-self.step_size)
        gradient = potential.value_and_gradient(theta)[1]
        kicked = self.momentum - h * (prior.std * gradient + theta / prior.std)
        fresh = c * kicked + np.sqrt(1 - c**2) * rng.standard_normal(theta.shape)
        theta += h * prior.std * (kicked + fresh) / 2
        return Chain(theta, 1.0, replace(self, momentum=fresh))


def stepping(transition):
    """A sampler whose step returns `transition(sampler, theta)`."""

    class Own(Sampler):
        def step(self, potential, prior, theta, rng):
            return transition(self, theta)

    return Own(0.1)


def name(thing):
    return type(thing).__name__


BUILT_IN = [infmf.GLD(0.1), infmf.PreconditionedLangevin(0.1), infmf.PCN(), infmf.InfMALA()]
every_sampler = pytest.mark.parametrize("sampler", [*BUILT_IN, Kinetic(0.1)], ids=name)


@every_sampler
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_run_in_pieces_is_the_whole_run(sampler, dtype):
    whole = sampler.run(BOWL, PRIOR, START.astype(dtype), 25, rng=1)
    piece, rng, total = Chain(START.astype(dtype), 1.0, sampler), np.random.default_rng(1), 0
    for n_steps in (1, 3, 21):
        restored = pickle.loads(pickle.dumps(piece.sampler))
        piece = restored.run(BOWL, PRIOR, piece.theta, n_steps, rng)
        total += n_steps * piece.acceptance
    assert whole.theta.dtype == dtype
    assert np.array_equal(piece.theta, whole.theta)
    assert whole.acceptance == pytest.approx(total / 25)


@pytest.mark.parametrize("sampler", BUILT_IN, ids=name)
def test_a_built_in_step_can_be_wrapped(sampler):
    class Twice(type(sampler)):
        def step(self, potential, prior, theta, rng):
            theta, _, halfway = super().step(potential, prior, theta, rng)
            return super(Twice, halfway).step(potential, prior, theta, rng)

    wrapped = Twice(sampler.step_size).run(BOWL, PRIOR, START, 4, rng=1)
    assert np.array_equal(wrapped.theta, sampler.run(BOWL, PRIOR, START, 8, rng=1).theta)


def test_a_step_is_observed_and_its_acceptance_averaged():
    rates, seen, start = iter([0.0, 0.25, 1.0, 0.75]), [], START.copy()
    sampler = stepping(lambda self, theta: Chain(np.add(theta, 1, out=theta), next(rates), self))
    assert sampler.run(BOWL, PRIOR, start, 4, observe=seen.append).acceptance == 0.5
    assert np.allclose(seen, [START + k for k in range(1, 5)])
    assert np.array_equal(start, START)
    with pytest.raises(ValueError, match="observe must be a function"):
        sampler.run(BOWL, PRIOR, start, 4, observe=seen)


@pytest.mark.parametrize(
    ("transition", "error", "message"),
    [
        (lambda self, theta: theta, TypeError, "Own.step must return a Chain"),
        (lambda self, theta: None, TypeError, "not NoneType"),
        (lambda self, theta: (theta, 1.0, self), TypeError, "not tuple"),
        (lambda self, theta: Chain(theta, 1.0, theta), TypeError, "Sampler in Chain.sampler"),
        (lambda self, theta: Chain(theta.T, 1.0, self), ValueError, r"must have shape \(6, 3\)"),
        (lambda self, theta: Chain(theta + 0j, 1.0, self), ValueError, "real numbers"),
        (lambda self, theta: Chain(theta, theta[:, 0], self), ValueError, "acceptance.*shape"),
        (lambda self, theta: Chain(theta, 65, self), ValueError, r"lie in \[0, 1\]"),
        (lambda self, theta: Chain(theta, np.nan, self), ValueError, r"lie in \[0, 1\]"),
        (lambda self, theta: Chain(theta * np.nan, 1, self), infmf.DivergenceError, "diverged"),
    ],
)
def test_a_wrong_step_is_named(transition, error, message):
    with pytest.raises(error, match=message):
        stepping(transition).run(BOWL, PRIOR, START, 3)


@pytest.mark.parametrize("base", [Sampler, Metropolised])
def test_a_missing_or_wrong_move_is_named(base):
    class Idle(base):
        pass

    class Narrow(base):
        def move(self, prior):
            return np.ones((3, 1))

    with pytest.raises(TypeError, match=r"Idle defines no transition.*move.*step"):
        Idle(0.1)
    with pytest.raises(ValueError, match=r"move has shape \(3, 1\), but must have shape \(3, 3\)"):
        Narrow(0.1).run(BOWL, PRIOR, START, 1)


def test_a_subclass_may_replace_the_whole_loop():
    class OwnRun(Sampler):
        def run(self, potential, prior, theta, n_steps, rng=None, observe=None):
            return Chain(theta + n_steps, 1.0, self)

    class OwnSteps(Sampler):
        def step(self, theta):  # a helper of its own, not the hook
            return theta + 1

        def _steps(self, potential, prior, start, n_steps, rng):
            for _ in range(n_steps):
                start = self.step(start)
                yield Chain(start, 1.0, self)

    for kind in (OwnRun, OwnSteps):
        assert np.allclose(kind(0.1).run(np.sum, PRIOR, START, 2).theta, START + 2)


@every_sampler
def test_a_step_size_that_is_set_stays(sampler):
    changed = sampler.with_step_size(0.03)
    assert type(changed) is type(sampler)
    assert sampler.step_size == 0.1
    assert changed.run(BOWL, PRIOR, START, 5, rng=0).sampler.step_size == 0.03
    for bad in (0, np.nan, np.inf, "0.1"):
        with pytest.raises(ValueError, match="step_size must be a positive"):
            sampler.with_step_size(bad)


def test_a_new_step_size_keeps_the_state_and_the_checks():
    class Damped(infmf.GLD):
        def __init__(self, step_size, friction=1.0):
            self.friction = friction
            super().__init__(step_size)

        def __post_init__(self):
            if self.step_size * self.friction > 1:
                raise ValueError("overdamped")

    moving = Kinetic(0.1).run(BOWL, PRIOR, START, 3, rng=0).sampler
    assert np.array_equal(moving.with_step_size(0.2).momentum, moving.momentum)
    assert Damped(0.1, friction=4.0).with_step_size(0.2).friction == 4.0
    with pytest.raises(ValueError, match="overdamped"):
        Damped(0.1, friction=4.0).with_step_size(0.3)


@pytest.mark.parametrize("bound", [np.inf, np.nan, None])
@pytest.mark.parametrize(
    "sampler", [infmf.GLD(0.75), infmf.PreconditionedLangevin(0.55), Kinetic(0.91)], ids=name
)
def test_a_slow_blow_up_is_caught_without_a_finite_bound(sampler, bound):
    potential = SimpleNamespace(value_and_gradient=BOWL.value_and_gradient, bound=bound)
    sampler.with_step_size(0.2).run(potential, PRIOR, START, 300, rng=0)
    with pytest.raises(infmf.DivergenceError, match="Lower step_size"):
        sampler.run(potential, PRIOR, START, 300, rng=0)
    chain, rng = Chain(START, 1.0, sampler), np.random.default_rng(0)
    with pytest.raises(infmf.DivergenceError, match="Lower step_size"):
        for _ in range(300):
            chain = chain.sampler.run(potential, PRIOR, chain.theta, 1, rng)


def test_a_far_start_may_come_home():
    theta = infmf.PreconditionedLangevin(0.2).run(BOWL, PRIOR, 1e20 * START, 300, rng=0).theta
    assert np.abs(theta).max() < 5


def small_problem():
    x = np.linspace(-2, 2, 8)[:, None]
    spectrum = infmf.Spectrum([1.0, 0.5])
    return infmf.Problem(x, 0.5 * np.tanh(x[:, 0]), spectrum=spectrum, lambda1=1.0, lambda2=0.1)


@pytest.mark.parametrize("method", [infmf.pda, infmf.psdca, infmf.mfld])
def test_a_sampler_with_momentum_trains(method):
    problem = small_problem()
    fit = method(problem, n_particles=1000, sampler=Kinetic(0.3), rng=0)
    exact = infmf.exact_optimum(problem).predict(problem.x)
    assert np.abs(fit.network.predict(problem.x) - exact).max() < 0.03 < np.abs(exact).max() / 5
    assert fit.converged and fit.sampler.momentum.shape == (1000, 2)


@every_sampler
@pytest.mark.parametrize("potential", [BOWL.value, None, START, PRIOR, Quadratic, small_problem()])
def test_what_is_no_potential_is_refused(sampler, potential):
    with pytest.raises(ValueError, match="potential must have a method value"):
        sampler.run(potential, PRIOR, START, 1)


@every_sampler
@pytest.mark.parametrize(
    "prior", [PRIOR.variance, None, BOWL, infmf.Spectrum([1, 1, 1]), infmf.GaussianMeasure]
)
def test_what_is_no_prior_is_refused(sampler, prior):
    with pytest.raises(ValueError, match="prior must be a GaussianMeasure"):
        sampler.run(BOWL, prior, START, 1)


@pytest.mark.parametrize("sampler", [infmf.GLD(0.1), infmf.InfMALA()], ids=name)
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda theta: theta, r"must return \(values, gradients\)"),
        (lambda theta: (theta[:, 0], theta.T), "gradient has shape"),
        (lambda theta: (theta[:, 0], None), "gradient must be an array of real numbers"),
    ],
)
def test_a_wrong_gradient_is_named(sampler, answer, message):
    with pytest.raises(ValueError, match=message):
        sampler.run(SimpleNamespace(value_and_gradient=answer), PRIOR, START, 1)


@pytest.mark.parametrize("sampler", [infmf.PCN(), infmf.InfMALA()], ids=name)
@pytest.mark.parametrize("value", [0.0, None, START[:, :1], START[:, 0] * 1j])
def test_a_wrong_value_is_named(sampler, value):
    potential = SimpleNamespace(value=lambda _: value, value_and_gradient=lambda t: (value, t))
    with pytest.raises(ValueError, match="the potential's value"):
        sampler.run(potential, PRIOR, START, 1)


def test_a_potential_needs_only_the_method_that_is_called():
    slope = np.array([1.0, 0.0, -2.0])
    values = SimpleNamespace(value=lambda theta: theta @ slope)
    gradients = SimpleNamespace(
        value_and_gradient=lambda theta: (theta @ slope, np.broadcast_to(slope, theta.shape))
    )
    for sampler in BUILT_IN:
        enough, other = (values, gradients) if name(sampler) == "PCN" else (gradients, values)
        theta = sampler.run(enough, PRIOR, PRIOR.sample(1000, rng=0), 100, rng=1).theta
        assert_mean(theta, -slope * PRIOR.variance)
        with pytest.raises(ValueError, match="potential must have a method"):
            sampler.run(other, PRIOR, START, 1)


def autoregressive(rho, n_steps, n_chains, seed, start=None):
    """Chains with standard normal draws and autocorrelations `rho**k`."""
    noise = np.random.default_rng(seed).standard_normal((n_steps, n_chains))
    noise[1:] *= np.sqrt(1 - rho**2)
    if start is not None:
        noise[0] = start
    return signal.lfilter([1], [1, -rho], noise, axis=0)


@pytest.mark.parametrize(
    ("rho", "n_steps", "n_chains"),
    [(0.99, 100, 500), (0.999, 51, 200), (0.9, 10, 1000), (0.5, 4, 1000), (0.9, 4000, 4)],
)
def test_the_effective_size_gives_the_variance_of_the_mean(rho, n_steps, n_chains):
    lags = np.arange(n_steps)
    covariance_sum = np.sum((2 - (lags == 0)) * (n_steps - lags) * rho**lags)
    sets = [autoregressive(rho, n_steps, n_chains, seed) for seed in range(20)]
    variances = [1 / infmf.effective_sample_size(draws) for draws in sets]
    assert_mean(variances, covariance_sum / n_steps**2 / n_chains)


def test_chains_that_never_move_count_once_each():
    frozen = np.tile(np.linspace(0.1, 1, 300), (51, 1))
    assert infmf.effective_sample_size(frozen) == pytest.approx(300)
    assert infmf.r_hat(frozen) == np.inf


def test_r_hat_sees_spreads_and_heavy_tails():
    normal = autoregressive(0, 1000, 4, seed=0)
    cauchy = stats.cauchy.ppf(stats.norm.cdf(normal))
    coin = np.sign(normal - np.median(normal))  # all equally far from their median
    assert max(map(infmf.r_hat, (normal, cauchy, coin))) < 1.01
    assert infmf.r_hat(normal * [1, 1, 1, 0]) > 1.4
    assert infmf.r_hat(normal * [1, 1, 1, 3]) > 1.1
    assert infmf.r_hat(cauchy + np.array([0, 0, 0, 3])) > 1.05


def test_r_hat_agrees_with_arviz():
    # The expected values are arviz.rhat(draws.T), from ArviZ 0.23.4.
    waves = np.sin(np.arange(4 * 101) ** 2).reshape(101, 4)
    assert infmf.r_hat(waves + np.arange(4) / 2) == pytest.approx(1.29328766)
    assert infmf.r_hat(waves * np.arange(4)) == pytest.approx(1.88281319)
    assert infmf.r_hat(np.round(waves * np.arange(1, 5))) == pytest.approx(1.25347018)


every_diagnostic = pytest.mark.parametrize("diagnostic", [infmf.effective_sample_size, infmf.r_hat])


@every_diagnostic
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_diagnostic_has_no_unit(diagnostic, scale):
    draws = autoregressive(0.9, 200, 4, seed=0)
    assert diagnostic(scale * draws) == pytest.approx(diagnostic(draws), rel=1e-3)


@every_diagnostic
@pytest.mark.parametrize(
    ("rho", "n_steps", "n_chains"), [(0.995, 5000, 4), (0.3, 1000, 4), (0.99, 100, 500)]
)
def test_swapped_axes_get_a_warning(diagnostic, rho, n_steps, n_chains):
    with pytest.warns(UserWarning, match="axes of draws look swapped") as caught:
        diagnostic(autoregressive(rho, n_steps, n_chains, seed=0).T)
    assert caught[0].filename == __file__


@every_diagnostic
def test_two_chains_in_rows_get_an_error(diagnostic):
    with pytest.raises(ValueError, match="pass the transpose"):
        diagnostic(autoregressive(0.5, 100, 2, seed=0).T)


@pytest.mark.parametrize(
    "start",
    [None, 0.0, np.linspace(-10, 10, 1000), np.repeat(np.sin(np.arange(100)), 10)],
    ids=["stationary", "one point", "in order", "resampled"],
)
def test_many_short_chains_get_no_warning(start):
    with warnings.catch_warnings(action="error"):
        for rho in (0, 0.9, 0.9999):
            for n_steps in (4, 30):
                draws = autoregressive(rho, n_steps, 1000, seed=0, start=start)
                drifting = draws + np.arange(n_steps)[:, None]
                for output in (draws, drifting, np.tanh(draws), draws > 0.5, np.exp(3 * draws)):
                    if output.min() < output.max():
                        infmf.effective_sample_size(output)
