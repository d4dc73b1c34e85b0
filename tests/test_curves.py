"""Curves of any shape become the right coordinates, or an error that says where they are wrong."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from sklearn.base import BaseEstimator

from infmf.curves.coordinates import CurveSpace
from infmf.curves.grids import trapezoid_weights
from infmf.estimators.inputs import check_target, learn_curves, read_curves
from infmf.io.datasets import load_tecator

T = np.linspace(0, 1, 21) ** 2
X = np.random.default_rng(0).standard_normal((40, 3)) @ np.cos(np.outer([1, 3, 5], T))
AGE = np.linspace(20, 60, 40)


class Inputs(BaseEstimator):
    "The input half of an estimator."

    def __init__(self, grid=None, covariates=None):
        self.grid, self.covariates = grid, covariates

    def fit(self, x):
        self.z_ = learn_curves(self, x)
        return self


def close(a, b, tolerance=1e-9):
    np.testing.assert_allclose(a, b, atol=tolerance, rtol=0, equal_nan=False)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=20, unique=True))
def test_weights_are_the_trapezoid_rule(points):
    grid = np.sort(points).astype(float)
    close(trapezoid_weights(grid) @ np.sin(grid), np.trapezoid(np.sin(grid), grid) / np.ptp(grid))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(-150, 150), st.integers(-150, 150), st.permutations(range(len(T))))
def test_units_and_column_order_do_not_matter(grid_power, value_power, order):
    x = np.where(np.random.default_rng(1).uniform(size=X.shape) < 0.2, np.nan, X)
    moved = Inputs(10.0**grid_power * (T[order] - 7)).fit(10.0**value_power * (x[:, order] + 3))
    close(moved.z_, Inputs(T).fit(x).z_, 1e-7)


def test_frames_give_their_grid_and_covariates():
    expected = Inputs(T, covariates=[-1]).fit(np.column_stack([X, AGE])).z_
    for headers in T, [f"{t:.17g} s" for t in T]:
        frame = pd.DataFrame(X, columns=headers).assign(age=AGE)
        model = Inputs().fit(frame)
        close(model.z_, expected)
        close(read_curves(model, frame.iloc[:, ::-1]), expected)
        close(read_curves(model, frame.iloc[:, ::2].assign(age=AGE)), expected, 1e-4)
        with pytest.raises(ValueError, match="covariate 'age' is not"):
            read_curves(model, frame.drop(columns="age"))


def test_numbered_columns_are_not_positions():
    model = Inputs().fit(pd.DataFrame(X))
    close(model.z_, Inputs().fit(X).z_)
    with pytest.raises(ValueError, match="X has 15 features"):
        read_curves(model, pd.DataFrame(X[:, :15]))


def test_other_spellings_of_gaps():
    mask = np.arange(X.size).reshape(X.shape) % 11 == 0
    gappy = np.where(mask, np.nan, X)
    for x in np.ma.array(X, mask=mask), pd.DataFrame(gappy).astype("Float64"), gappy.tolist():
        close(Inputs(T).fit(x).z_, Inputs(T).fit(gappy).z_)


def test_three_axes_are_channels():
    cube = np.stack([X, X**2], axis=1)
    model = Inputs(T).fit(cube)
    close(model.z_, Inputs([T, T]).fit(np.hstack([X, X**2])).z_)
    close(read_curves(model, cube), model.z_)
    close(read_curves(model, cube[:, :, ::-1], T[::-1]), model.z_)
    with pytest.raises(ValueError, match="curves, channels, grid points"):
        read_curves(model, cube.transpose(0, 2, 1))


@pytest.mark.parametrize("place", [0, 1, 2])
def test_covariates_keep_their_place_on_another_grid(place):
    def table(step):
        parts = [X[:, ::step], 2 * X[::-1, ::step]]
        return np.column_stack([*parts[:place], AGE, *parts[place:]])

    model = Inputs({"a": T, "b": T}, covariates=[place * len(T)]).fit(table(1))
    close(read_curves(model, table(2), {"a": T[::2], "b": T[::2]}), model.z_, 1e-4)
    with pytest.raises(ValueError, match="in this order"):
        read_curves(model, table(1), {"b": T, "a": T})


def test_constant_parts_and_missing_covariates_give_zeros():
    x = np.column_stack([X, np.full((40, 5), 0.1), np.full(40, 0.7), AGE])
    x[3, 22] = x[5, -1] = np.nan
    z = Inputs([T, range(5)], covariates=[-2, -1]).fit(x).z_
    assert not z[:, 21:-1].any() and z[5, -1] == 0 and z[:, -1].std() > 0.9


@pytest.mark.parametrize("kept", [2, 3, 5])
def test_very_sparse_curves_stay_bounded(kept):
    rng = np.random.default_rng(2)
    noisy = X + 0.1 * rng.standard_normal(X.shape)
    sparse = np.where(rng.uniform(size=X.shape).argsort(axis=1) < kept, noisy, np.nan)
    (channel,) = CurveSpace.fit(sparse, T).channels
    lines = [np.interp(T, T[~np.isnan(x)], x[~np.isnan(x)]) for x in sparse]
    assert np.linalg.norm(channel.complete(sparse, T) - X) < 1.1 * np.linalg.norm(lines - X)


def test_gaps_in_real_spectra_are_filled_better_than_by_splines():
    (train, _, grid), (test, _, _) = load_tecator("train"), load_tecator("test")
    (channel,) = CurveSpace.fit(train, grid).channels
    known = (grid < 915) | (grid > 945)
    filled = channel.complete(np.where(known, test, np.nan), grid)
    spline = CubicSpline(grid[known], test[:, known], axis=1)(grid)
    assert np.linalg.norm(filled - test) < 0.5 * np.linalg.norm(spline - test)


def spoiled(row, columns, value):
    x = X.copy()
    x[row, columns] = value
    return x


@pytest.mark.parametrize(
    ("options", "x", "cause"),
    [
        ({"grid": T}, spoiled(6, slice(1, None), np.nan), "row 6 has too few points"),
        ({"grid": T}, spoiled(2, 10, np.inf), "row 2 is infinite at position 0.25"),
        ({"grid": {"a": T[:9], "b": T[9:]}}, spoiled(1, slice(9), np.nan), "of channel 'a'"),
        ({"grid": np.r_[T[:-1], 0.25]}, X, "0.25 twice, at indices 10 and 20"),
        ({"grid": np.r_[T[:-1], np.nan]}, X, r"grid\[20\] is NaN"),
        ({"grid": T[1:]}, X, "X has 21 columns, but the grid has 20"),
        ({"grid": "auto"}, X, "grid must be an array of real numbers"),
        ({"covariates": [21]}, X, "covariate 21 is not"),
        ({"covariates": [20, -1]}, X, "listed twice"),
        ({"covariates": range(21)}, X, "no curve"),
        ({"covariates": [0]}, spoiled(slice(None), 0, np.nan), "no value in any row"),
        ({"covariates": [0]}, spoiled(4, 0, np.inf), "row 4 is infinite in covariate"),
        ({}, [[1, 2, 3], [1, 2]], "row 1 has 2 values"),
        ({}, pd.DataFrame(X).assign(age=["?", *range(len(X) - 1)]), "'age' does not hold numbers"),
        ({}, np.broadcast_to(0.0, (10**6, 10**6)), "over the limit"),
    ],
)
def test_errors_say_where(options, x, cause):
    with pytest.raises(ValueError, match=cause):
        Inputs(**options).fit(x)


def test_a_new_grid_must_lie_in_the_fitted_range():
    model = Inputs(100 * T).fit(X)
    close(read_curves(model, X, 100 * T * (1 + 1e-9)), model.z_, 1e-6)
    with pytest.raises(ValueError, match="position 101 is outside the fitted range, 0 to 100"):
        read_curves(model, X, 101 * T)
    with pytest.warns(UserWarning, match="are its units the same"):
        read_curves(model, X, T)


@pytest.mark.parametrize(
    "y", [[1.0, np.nan], [1.0, -np.inf], ["a", None], pd.Series(["a", pd.NA], dtype="string")]
)
def test_a_bad_target_names_its_row(y):
    with pytest.raises(ValueError, match=r"row 1 has .* target"):
        check_target(y)
