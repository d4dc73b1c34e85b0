"""The three training methods: accuracy with defaults, reproducibility and bad input."""

import numpy as np
import pytest

import infmf
from tests.reference_optima import CASES

METHODS = [infmf.pda, infmf.psdca, infmf.mfld]
SHORT = {infmf.pda: {"n_steps": 6}, infmf.psdca: {"n_refreshes": 6}, infmf.mfld: {"n_steps": 6}}
SAMPLERS = [infmf.GLD(0.02), infmf.PreconditionedLangevin(0.02), infmf.PCN(), infmf.InfMALA()]
EASY = CASES[0]


def short(method, problem=EASY.problem, **settings):
    return method(problem, check=False, **{"n_particles": 50, "rng": 0} | SHORT[method] | settings)


def variant(**changes):
    easy = EASY.problem
    settings = {"x": easy.x, "y": easy.y, "spectrum": easy.spectrum, "lambda1": 1, "lambda2": 0.1}
    return infmf.Problem(**{**settings, **changes})


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("method", METHODS)
def test_defaults_reach_the_reference_optima(method, case):
    fit = method(case.problem, n_particles=4000, rng=0)
    assert fit.converged
    np.testing.assert_allclose(fit.predict(case.x_test), case.test_prediction, atol=0.03)
    np.testing.assert_allclose(fit.predict(case.problem.x), case.train_prediction, atol=0.03)


@pytest.fixture(scope="module")
def valleys():
    """A problem whose optimum has mass in valleys that local steps do not connect."""
    angle = np.linspace(0.1, 3.0, 14)
    x = 1.5 * np.column_stack([np.cos(angle), np.sin(angle)])
    y = np.sign(np.sin(3 * angle + 0.4))
    problem = variant(x=x, y=y, lambda1=0.3, lambda2=0.003, loss="logistic")
    return problem, infmf.exact_optimum(problem, tolerance=1e-3).predict(x)


@pytest.mark.parametrize("method", METHODS)
def test_defaults_share_mass_between_valleys(method, valleys):
    problem, exact = valleys
    fit = method(problem, rng=0)
    assert fit.converged
    np.testing.assert_allclose(fit.predict(problem.x), exact, atol=0.03)


@pytest.mark.parametrize("sampler", SAMPLERS, ids=lambda sampler: type(sampler).__name__)
@pytest.mark.parametrize("method", METHODS[:2])
def test_every_sampler_serves_in_single_precision(method, sampler):
    fit = method(variant(dtype=np.float32), n_particles=1000, sampler=sampler, rng=0)
    assert fit.converged and fit.network.theta.dtype == np.float32
    np.testing.assert_allclose(fit.predict(EASY.x_test), EASY.test_prediction, atol=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_alone_fixes_a_run(method):
    first, again = short(method), short(method, record_every=4, monitor=lambda *_: {"one": 1})
    np.testing.assert_array_equal(first.network.theta, again.network.theta)
    assert not np.array_equal(first.network.theta, short(method, rng=1).network.theta)
    assert again.history.step.tolist() == [4, 6] and again.history.one.tolist() == [1, 1]


def test_random_output_follows_the_papers_odds():
    def step_returned(seed):
        seen = []
        fit = short(
            infmf.pda,
            n_particles=1,
            n_steps=3,
            inner_steps=1,
            sampler=infmf.GLD(0.01),
            output="random",
            monitor=lambda network, _: seen.append(network.theta[0, 0]) or {},
            rng=seed,
        )
        return seen.index(fit.network.theta[0, 0])

    odds, draws = np.array([2, 3, 4]) / 9, 900
    shares = np.bincount([step_returned(seed) for seed in range(draws)]) / draws
    assert np.all(np.abs(shares - odds) < 4 * np.sqrt(odds * (1 - odds) / draws))


def test_a_stream_of_the_whole_sample_is_full_batch_pda():
    batches = [(EASY.problem.x, EASY.problem.y)] * 6
    fixed = short(infmf.pda, sampler=infmf.GLD(0.01))
    online = short(infmf.pda, sampler=infmf.GLD(0.01), stream=batches)
    np.testing.assert_allclose(online.network.theta, fixed.network.theta, atol=1e-10)


def test_a_falling_sample_size_brings_the_refresh_forward():
    sharp = variant(lambda2=1e-3)
    paper = short(infmf.psdca, sharp, refresh_every=500, min_ess=0).history
    early = short(infmf.psdca, sharp, refresh_every=500, min_ess=0.5).history
    assert paper.coordinate_steps.tolist() == [500, 1000, 1500, 2000, 2500, 3000]
    assert early.coordinate_steps[0] < 500 and paper.ess[0] < early.ess[0] < 25


@pytest.mark.parametrize("method", METHODS)
def test_a_diverging_run_names_the_setting(method):
    whole_cycles = {"min_ess": 0} if method is infmf.psdca else {}
    with pytest.raises(infmf.DivergenceError, match="Lower step_size"):
        short(method, variant(lambda1=1e-2, lambda2=1e-5), sampler=infmf.GLD(10.0), **whole_cycles)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": np.full((12, 2), np.nan)}, r"x\[0, 0\] is NaN"),
        ({"y": np.full(12, np.inf)}, r"y\[0\] is infinite"),
        ({"y": np.zeros(5)}, "x has 12 rows but y has 5"),
        ({"x": np.zeros((12, 3))}, "needs 4 eigenvalues"),
        ({"spectrum": [1, -1, 1]}, "spectrum must be positive"),
        ({"lambda1": 0}, "lambda1 must be a positive"),
        ({"lambda2": float("nan")}, "lambda2 must be a positive"),
        ({"loss": "smoothed_hinge"}, r"labels -1 and \+1"),
        ({"loss": "absolute"}, "unknown loss"),
        ({"activation": "swish"}, "unknown activation"),
        ({"dtype": int}, "float32 or float64"),
    ],
)
def test_a_bad_problem_names_its_fault(changes, message):
    with pytest.raises(ValueError, match=message):
        variant(**changes)


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        (infmf.pda, {"n_particles": 0}, "n_particles must be"),
        (infmf.pda, {"batch_size": 13}, "only 12 examples"),
        (infmf.pda, {"stream": [([[1.0, 2.0]], [0.5])]}, "ended after 1 batches"),
        (infmf.pda, {"stream": [([[1.0, np.nan]], [0.5])]}, "is NaN"),
        (infmf.pda, {"sampler": "gld"}, "sampler must be"),
        (infmf.psdca, {"min_ess": 20}, "min_ess is a share"),
        (infmf.psdca, {"output": "random"}, "unknown output"),
        (infmf.mfld, {"n_steps": 2.5}, "n_steps must be"),
    ],
)
def test_a_bad_setting_names_its_fault(method, settings, message):
    with pytest.raises(ValueError, match=message):
        short(method, **settings)
