"""The bounds of Theorems 1, 3 and 5 and the regression bound, away from their pages' examples."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from infmf.experiments.small_problem import small_problem
from infmf.model.problem import Problem
from infmf.theory.complexity import rademacher_bound
from infmf.theory.gaussian_chain import GaussianChain
from infmf.theory.generalisation import classification_bound, informative_size
from infmf.theory.particle_error import particle_bound, weight_moments
from infmf.theory.regression_bound import regression_bound
from infmf.theory.shifted_teacher import ShiftedTeacher
from infmf.training.quadrature import Quadrature

seeded = settings(derandomize=True, deadline=None, max_examples=30)


@seeded
@given(st.integers(1, 5), st.floats(0.01, 3), st.integers(0, 999))
def test_the_complexity_of_a_finite_prior_is_within_the_bound(n, kl, seed):
    h = np.random.default_rng(seed).choice([-1.0, 1.0], (40, n))

    def supremum(signs):
        def dual(log_s):
            return (kl + logsumexp(np.exp(log_s) * h @ signs / n, b=1 / 40)) / np.exp(log_s)

        return minimize_scalar(dual, bounds=(-5, 8), options={"xatol": 1e-2}).fun

    values = [supremum(np.array(signs)) for signs in itertools.product([-1, 1], repeat=n)]
    assert np.mean(values) <= rademacher_bound(kl, n)


def test_the_bounds_have_the_stated_constants():
    # With B = 2, n = 100 and log(1 / delta) = 2, the three terms are 2 lambda2, 8/5 and c/10.
    delta = np.exp(-2)
    assert classification_bound(2, 100, 0.01, delta) == pytest.approx(0.02 + 1.6 + 0.5)
    assert classification_bound(2, 100, 0.01, delta, printed=False) == pytest.approx(1.72)
    assert regression_bound(2, 100, 0.1, 0.5, delta) == pytest.approx(0.3 + 0.5)


@seeded
@given(st.floats(0.01, 1e3), st.floats(1e-9, 0.99), st.booleans())
def test_the_informative_size_is_where_the_bound_crosses_one_half(kl, delta, printed):
    n = informative_size(kl, delta, printed=printed)
    before, at = (classification_bound(kl, m, m**-0.5, delta, printed=printed) for m in (n - 1, n))
    assert at < 0.5 <= before


@seeded
@given(st.integers(1, 2000), st.floats(-6, 2), st.integers(1, 10**7))
def test_the_gaussian_weak_error_is_within_its_bound(n_modes, log_step, n_steps):
    chain, step = GaussianChain(n_modes), 10**log_step
    assert 0 < chain.error(step, n_steps) <= chain.error_bound(step, n_steps)


@seeded
@given(st.sampled_from(["tanh", "sigmoid"]), st.floats(-3, 0), st.integers(0, 999))
def test_the_moments_of_any_gibbs_measure_are_within_the_lemma(activation, log_size, seed):
    problem = small_problem(activation=activation)
    dual = 10**log_size * np.random.default_rng(seed).standard_normal(problem.n)
    measure = Quadrature(problem, points=41, reach=6.0).gibbs(dual)
    moments = np.sqrt(measure.mass.sum(1) @ measure.grid.w**2)
    assert (moments <= weight_moments(problem, dual)).all()


def test_the_particle_bound_has_the_stated_constants():
    # With no potential m^2 = 4^2 * 4 / 16, and log(2 / delta) = 2.
    problem = Problem([[1.0]], [0], spectrum=[1, 4], lambda1=16, lambda2=1)
    bound = particle_bound(problem, np.zeros(1), 100, radius=3, delta=2 * np.exp(-2))
    assert bound == pytest.approx((2 * 3 * 2 + 2) / 10)


@pytest.mark.parametrize("n_modes", [1, 2, 40])
def test_the_teacher_keeps_its_margin(n_modes):
    teacher = ShiftedTeacher(n_modes)
    x, y = teacher.classification(50, rng=0)
    assert x.shape == (50, n_modes) and (y * teacher.predict(x)).min() >= 0.5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: classification_bound(-1, 10, 0.1), "kl"),
        (lambda: classification_bound(1, 0, 0.1), "n must"),
        (lambda: classification_bound(1, 10, 0.1, delta=1), "below 1"),
        (lambda: regression_bound(1, 10, 0, 1), "lambda2"),
        (lambda: regression_bound(1, 10, 0.1, np.nan), "noise"),
        (lambda: particle_bound(small_problem(), np.zeros(12), 10, radius=0), "radius"),
        (lambda: ShiftedTeacher(1000), "at most 64"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
