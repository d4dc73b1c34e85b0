"""Gram coordinates, and training from a Gram matrix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infmf.space.kernels import GramCoordinates
from infmf.training.gram import fit_gram
from infmf.training.mfld import mfld

QUICK = dict(lambda1=1.0, lambda2=0.05, method=mfld, n_steps=200, n_particles=100, check=False)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 12), st.integers(1, 12), st.integers(-40, 40), st.integers(0, 999))
def test_unseen_variance_is_the_squared_distance_to_the_span(n, d, exponent, seed):
    rng, scale = np.random.default_rng(seed), 10.0**exponent
    x, new = rng.standard_normal((n, d)), rng.standard_normal((5, d))
    coordinates = GramCoordinates(scale * x @ x.T)
    z, unseen = coordinates.project(scale * new @ x.T, scale * (new**2).sum(1))
    residual = new - new @ np.linalg.pinv(x) @ x
    np.testing.assert_allclose(unseen / scale, (residual**2).sum(1), atol=1e-6)
    np.testing.assert_allclose(z @ coordinates.train.T / scale, new @ x.T, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_nearly_singular_kernel_is_accepted(dtype):
    t = np.random.default_rng(0).uniform(size=260)
    kernel = np.exp(-(np.subtract.outer(t, t) ** 2) * 5).astype(dtype)
    coordinates = GramCoordinates(kernel[:200, :200])
    z, unseen = coordinates.project(kernel[200:, :200], np.ones(60))
    np.testing.assert_allclose(z @ z.T, kernel[200:, 200:], atol=1e-4)
    assert coordinates.train.shape[1] < 40 and 0 <= unseen.min() <= unseen.max() < 1e-4


@pytest.mark.parametrize(
    ("gram", "cause"),
    [
        (np.ones(3), "2-dimensional"),
        (np.ones((2, 3)), "square"),
        (np.zeros((2, 2)), "zero everywhere"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
        ([[1, 0.2], [0.3, 1]], "symmetric"),
        ([[1, 2], [2, 1]], "positive semi-definite"),
        (-np.eye(2), "positive semi-definite"),
        (-np.ones((2, 2)), "positive semi-definite"),
    ],
)
def test_a_bad_gram_matrix_is_refused(gram, cause):
    with pytest.raises(ValueError, match=cause):
        GramCoordinates(gram)


@pytest.mark.parametrize(
    ("cross", "diagonal", "cause"),
    [
        ([[1, 0, 0]], [1], "a column for each of the 2"),
        ([[1, 0]], [1, 1], "2 values for 1 rows"),
        ([[0, 0]], [-1], "needs at least"),
        ([[1, 0]], None, "diagonal must hold"),
    ],
)
def test_bad_new_inputs_are_refused(cross, diagonal, cause):
    model = fit_gram(np.eye(2), [0.5, -0.5], rng=0, **{**QUICK, "n_steps": 2})
    with pytest.raises(ValueError, match=cause):
        model.predict(cross, diagonal)


def test_bad_training_arguments_are_refused():
    with pytest.raises(ValueError, match="gram has 2 rows but y has 3"):
        fit_gram(np.eye(2), [1, 2, 3], **QUICK)
    with pytest.raises(ValueError, match="method must be a function"):
        fit_gram(np.eye(2), [1, 2], **{**QUICK, "method": "pda"})


def test_strings_are_classified_from_their_kernel_alone():
    words = ["".join(row) for row in np.random.default_rng(0).choice(list("abc"), (90, 9))]
    words = [word for word in words if word.count("a") != word.count("b")]
    labels = np.sign([word.count("a") - word.count("b") for word in words])
    gram = np.array([[sum(p == q for p in u for q in v) for v in words] for u in words]) / 9
    model = fit_gram(gram[:40, :40], labels[:40], loss="smoothed_hinge", rng=0, **QUICK)
    predicted = np.sign(model.predict(gram[40:, :40], gram.diagonal()[40:]))
    assert np.mean(predicted == labels[40:]) > 0.9


def test_an_input_unlike_any_training_input_is_predicted_as_zero():
    model = fit_gram(np.eye(2), [0.8, -0.8], rng=0, **QUICK)
    seen, unseen = model.predict([[1, 0], [0, 0]], [1, 1])
    assert seen > 0.2 and abs(unseen) < 1e-9
