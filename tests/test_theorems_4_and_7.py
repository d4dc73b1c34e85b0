"""The report on the assumptions, and the two rate theorems on losses that A2 leaves out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infmf.experiments.small_problem import small_problem
from infmf.model.problem import Problem
from infmf.sampling.interface import Quadratic
from infmf.space.spectrum import Spectrum
from infmf.theory.assumptions import check_assumptions
from infmf.theory.pda_rate import ExactSampler, exact_monitor, pda_excess, rate_grid
from infmf.theory.psdca_rate import ascent_step, contraction
from infmf.training.quadrature import Quadrature

SPECTRUM = Spectrum.power_law(40)


def report(x, y=(0.5,), spectrum=SPECTRUM, **options):
    problem = Problem(x, y, spectrum=spectrum, lambda1=1.0, lambda2=1.0)
    return check_assumptions(problem, **options)


@pytest.mark.parametrize(
    ("decay", "status"), [(1.9, "doubtful"), (2.0, "undecided"), (2.1, "plausible")]
)
def test_the_border_of_a4(decay, status):
    assert report([np.arange(1, 41) ** -decay]).a4.status == status


@pytest.mark.parametrize(("nonzero", "status"), [([0, 1], "plausible"), ([0, 39], "undecided")])
def test_sparse_inputs(nonzero, status):
    assert report(np.eye(40)[nonzero], [0, 0]).a4.status == status


def test_the_order_of_the_modes_does_not_matter():
    rng = np.random.default_rng(0)
    x, order = SPECTRUM.power(rng.standard_normal((1, 40)), 1.5), rng.permutation(40)
    shuffled = report(x[:, order], spectrum=np.append(1, SPECTRUM.values[1:][order]))
    for first, second in zip(report(x), shuffled, strict=True):
        assert first.status == second.status
        assert first.constants == pytest.approx(second.constants)


@pytest.mark.parametrize(("label", "status"), [(-1.0, "holds"), (-1.001, "fails")])
def test_the_border_of_a2(label, status):
    assert report(np.ones((1, 40)), [label]).a2.status == status


@pytest.mark.parametrize("gamma", [0.5, 2, np.nan, "one"])
def test_gamma_is_checked(gamma):
    with pytest.raises(ValueError, match="gamma must"):
        report(np.ones((1, 40)), gamma=gamma)


@pytest.mark.parametrize("loss", ["logistic", "smoothed_hinge"])
def test_pda_converges_below_its_bound(loss):
    problem = small_problem(loss, 0.5)
    run = pda_excess(problem, None, n_steps=200, n_particles=200, batch_size=6, seed=0)
    assert (run.mean_excess <= run.bound).all()
    assert 0 < run.mean_excess[200] < run.mean_excess[10] / 5


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(
    seed=st.integers(0, 10_000),
    loss=st.sampled_from(["squared", "logistic", "smoothed_hinge"]),
    activation=st.sampled_from(["tanh", "sigmoid"]),
    lambda2=st.floats(1e-3, 10),
)
def test_an_exact_step_gains_its_share_of_the_gap(seed, loss, activation, lambda2):
    problem = small_problem(loss, lambda2, 4, activation)
    dual = problem.loss.derivative(np.random.default_rng(seed).uniform(-1, 1, 4), problem.y)
    old = Quadrature(problem, 9, 4.0).gibbs(dual)
    new = [ascent_step(old, i, f, 4 * lambda2) for i, f in enumerate(old.train_prediction)]
    rise = np.mean([measure.dual_objective for measure in new]) - old.dual_objective
    assert rise >= contraction(problem) * problem.gap(dual, old.train_prediction) - 1e-12


def test_the_exact_sampler_refuses_another_potential():
    problem = small_problem()
    with pytest.raises(ValueError, match="its grid's problem"):
        ExactSampler(rate_grid(problem)).run(Quadratic(np.ones(3)), problem.prior, np.eye(3), 1)


def test_a_measure_off_the_grid_is_refused():
    with pytest.raises(ValueError, match="leaves the grid"):
        exact_monitor(rate_grid(small_problem("logistic", 0.002)))
