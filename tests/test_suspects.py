"""Mistakes in the training data are named, and honest oddities are not."""

import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from infmf import DataWarning, load_tecator
from infmf.curves.coordinates import CurveSpace
from infmf.estimators.copies import check_copies
from infmf.estimators.suspects import check_cells, check_columns, check_targets

pytestmark = pytest.mark.filterwarnings("error")
T = np.linspace(0, 1, 40)
SPECTRA, FAT, _ = load_tecator("train")
DISTINCT = np.sort(np.unique(SPECTRA, axis=0, return_index=True)[1])
X, Y = SPECTRA[DISTINCT[:70]], FAT[DISTINCT[:70]]
CLASS = np.digitize(Y, [10, 25])
SIGNS = np.where(CLASS[:, None] == np.arange(3), 1.0, -1.0)


def caught(check, *arguments):
    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as found:
        check(*arguments)
    return [warning.message for warning in found]


def cells(x, **layout):
    space = CurveSpace.fit(x, **layout)
    return caught(check_cells, space.transform(x), space, np.arange(len(x)))


def columns(x, y, names=None, **layout):
    space = CurveSpace.fit(x, **layout)
    return caught(check_columns, space.transform(x), y.reshape(len(y), -1), space, names)


def targets(y, predicted):
    return caught(check_targets, y, predicted, np.arange(len(y)), "fat")


def copies(x, y, group=None):
    rows, z = np.arange(len(x)), CurveSpace.fit(x).transform(x)
    return caught(check_copies, z, y.reshape(len(y), -1), rows if group is None else group, rows)


def smooth(rng, n, dimension):
    coefficients = rng.standard_normal((n, dimension))
    return coefficients @ np.sin(np.pi * np.outer(1 + np.arange(dimension), T)), coefficients


def is_rare(alarms, rate):
    return sum(map(bool, alarms)) <= binom.ppf(0.999, len(alarms), rate)


@pytest.mark.parametrize("n", [70, len(DISTINCT)])
def test_tecator_is_quiet(n):
    x, y = SPECTRA[DISTINCT[:n]], FAT[DISTINCT[:n]]
    assert cells(x) + columns(x, y) + copies(x, y) == []


@pytest.mark.parametrize("column", [0, 1, 20, 99])
@pytest.mark.parametrize("value", [-9999, 1e30, 0, 0.31, 31])
def test_a_cell_is_named(column, value):
    x = X.copy()
    x[5, column] = value
    (warning,) = cells(x, grid=1000 - np.arange(100))
    assert warning.rows == [5]
    assert f"({value:g} at position {1000 - column})" in str(warning)


@pytest.mark.parametrize(
    ("rows", "where"),
    [(range(0, 70, 3), 20), (range(50), 20), (range(20), range(0, 100, 5)), ([9], range(30, 50))],
)
def test_a_sentinel_in_many_cells(rows, where):
    x = X.copy()
    x[rows, where] = -9999
    (warning,) = cells(x)
    assert warning.rows == list(rows)


def test_channels_covariates_and_the_users_row_numbers():
    heat = np.random.default_rng(0).normal(20, 1, 70)
    x = np.column_stack([heat, X, np.arange(70) == 3, 10.0 ** (np.arange(70) % 5)])
    x[[2, 4, 6], 0] = 203, np.nan, -9999
    x[8, 61] = 99
    grid = {"a": np.arange(50), "b": np.arange(50)}
    space = CurveSpace.fit(x, grid, {0: "heat", 101: "rare level", 102: "dilution"})
    (warning,) = caught(check_cells, space.transform(x), space, 100 + np.arange(70))
    assert warning.rows == [102, 106, 108]
    assert "203 in covariate 'heat'" in str(warning)
    assert "99 at position 10 of channel 'b'" in str(warning)


@pytest.mark.parametrize("curve", [100 * 10 ** -X[7], np.zeros(100), 1000 * X[7]])
def test_a_wholly_wrong_curve(curve):
    x = X.copy()
    x[7] = curve
    (warning,) = cells(x)
    assert warning.rows == [7] and "the curve" in str(warning)


def test_honest_spikes_pass():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(15):
        noise = rng.normal(0, 0.01, (60, 40))
        spikes = rng.exponential(5, (60, 40)) * (rng.random((60, 40)) < 0.02)
        peak = np.outer(rng.random(60) < 0.3, np.exp(-(((T - 0.5) / 0.02) ** 2)))
        tables = [noise + spikes, noise + peak, rng.poisson(0.1, (60, 40)).astype(float)]
        alarms += [cells(x) for x in [*tables, rng.standard_t(3, (60, 40))]]
    assert is_rare(alarms, 0.01)


@pytest.mark.parametrize("copy", [Y, Y / 100, 100 - Y, Y.round(), (Y / 5).round(), np.log(Y)])
@pytest.mark.parametrize("column", [0, 50, 100])
def test_a_copy_of_the_target(copy, column):
    x = np.insert(X, column, copy, axis=1)
    names = [f"x{j}" for j in range(101)]
    (warning,) = columns(x, Y, names, grid=-np.arange(101))
    assert f"column 'x{column}'" in str(warning)
    assert f"position {column}" in str(columns(x, Y)[0])
    assert "covariate 'lab'" in str(columns(x, Y, covariates={column: "lab"})[0])


def test_a_copy_with_gaps_or_of_a_second_target():
    x = np.column_stack([X, np.where(np.arange(70) % 4, Y, np.nan)])
    assert columns(x, Y, covariates={100: "lab"})
    assert columns(x, np.column_stack([np.arange(70), Y]), covariates={100: "lab"})


@pytest.mark.parametrize("code", [CLASS, np.array([7, 2, 4])[CLASS], CLASS == 1])
def test_a_class_code(code):
    x = np.column_stack([X, code])
    assert columns(x, SIGNS) and columns(x, SIGNS, covariates={100: "code"})
    assert not columns(X, SIGNS)


@pytest.mark.parametrize("noise", [0, 1e-3, 1e-2])
def test_beers_law_is_not_accused(noise):
    rng = np.random.default_rng(0)
    for amount in [rng.random(50), rng.integers(5, size=50) / 4]:
        x = np.outer(amount, np.exp(-(((T - T[20]) / 0.06) ** 2))) + rng.normal(0, noise, (50, 40))
        assert not columns(x, amount)
        assert not columns(x + np.outer(rng.random(50), T - T[20]), amount)


def test_a_good_covariate_or_a_lucky_one_is_not_accused():
    water = 75 - 0.8 * Y + np.random.default_rng(0).normal(0, 1.4, 70)
    assert not columns(np.column_stack([X, water]), Y, covariates={100: "water"})
    assert not columns(np.column_stack([X[:4], [1, 1, 0, 0]]), np.array([1.0, 1, -1, -1]))


def test_a_target_ten_times_too_large_in_any_row():
    predicted = Y + np.random.default_rng(0).normal(0, 0.7, 70)
    assert not targets(Y, predicted)
    for row in range(70):
        y = np.where(np.arange(70) == row, 10 * Y, Y)
        (warning,) = targets(y, predicted)
        assert warning.rows == [row] and f"'fat' ({y[row]:g} where" in str(warning)
        if Y[row] > 25:
            assert targets(y, np.full(70, y.mean()))[0].rows == [row]


def test_sentinel_targets_need_no_prediction():
    y = np.where(np.arange(70) % 4, Y, -9999)
    (warning,) = targets(y, np.full(70, np.nan))
    assert warning.rows == list(range(0, 70, 4))


def test_honest_targets_mostly_pass():
    rng, normal, heavy = np.random.default_rng(0), [], []
    for n in [20, 70, 500] * 100:
        signal, noise = rng.standard_normal((2, n))
        normal += [targets(signal + 0.2 * noise, signal), targets(signal, signal + 1e-9 * noise**9)]
        heavy.append(targets(np.exp(signal + 0.3 * noise), np.exp(signal)))
    assert is_rare(normal, 0.005) and is_rare(heavy, 0.1)


@pytest.mark.parametrize("scans", [2, 3, 8])
@pytest.mark.parametrize(("noise", "baseline"), [(1e-4, 0), (1e-2, 0), (1e-4, 0.03)])
@pytest.mark.parametrize("y", [Y, SIGNS], ids=["amounts", "classes"])
def test_replicates_need_their_groups(scans, noise, baseline, y):
    rng = np.random.default_rng(0)
    sample = rng.permutation(np.arange(50).repeat(scans))
    x = X[sample] + rng.normal(0, noise, (len(sample), 100))
    x += rng.normal(0, baseline, (len(sample), 1))
    (warning,) = copies(x, y[sample])
    assert "groups=" in str(warning) and "--group" in str(warning)
    assert copies(x, y[sample], np.arange(len(x)) % 7)
    assert not copies(x, y[sample], sample)


def test_exact_copies_with_one_target_off():
    x, y = np.vstack([X, X]), np.append(Y, Y + 0.01 * (np.arange(70) == 3))
    assert copies(x, y)
    merged = [*range(70), 73]
    assert copies(x[merged], y[merged])[0].rows == [3, 70]
    assert not copies(x[merged], y[merged], np.array(merged) % 70)


def test_replicates_in_a_large_table():
    rng = np.random.default_rng(0)
    x, coefficients = smooth(rng, 4_000, 6)
    scans = np.vstack([x, x]) + rng.normal(0, 0.01, (8_000, 40))
    assert copies(scans, np.tile(coefficients[:, 0], 2))


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_smooth_curves_and_standard_levels_are_not_copies(dimension):
    rng, alarms = np.random.default_rng(0), []
    for n in [15, 40, 200] * 4:
        x, coefficients = smooth(rng, n, dimension)
        y, level = np.sin(coefficients[:, 0]), rng.integers(5, size=n).astype(float)
        alarms += [copies(x, target) for target in (y, np.sign(y), np.round(10 * y))]
        alarms.append(copies(np.outer(level, T**2) + 0.03 * x, level))
    assert is_rare(alarms, 0.01)


def test_tiny_and_degenerate_tables():
    rng = np.random.default_rng(0)
    for n, p, scale in itertools.product([2, 3, 12], [1, 2, 5], [0, 1e-200, 1e200]):
        x = scale * rng.standard_normal((n, p))
        for y in [np.zeros(n), np.ones(n), scale * rng.standard_normal(n)]:
            assert cells(x) + columns(x, y) + copies(x, y) + targets(y, 0 * y) == []
    assert caught(check_cells, X, None, np.arange(70)) == []
    assert caught(check_columns, X, Y[:, None], None, None) == []


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(-100, 100), st.floats(-100, 100), st.permutations(range(70)))
def test_findings_depend_on_neither_units_nor_order(exponent, offset, order):
    x, y, unit = X.copy(), Y.copy(), 10.0**exponent
    x[5, 20], y[31] = -9999, 10 * y[31]
    assert [w.rows for w in cells(unit * (x[order] + offset))] == [[order.index(5)]]
    assert [w.rows for w in targets(unit * y[order], unit * Y[order])] == [[order.index(31)]]
    assert columns(unit * (np.column_stack([X, Y])[order] + offset), Y[order] / unit)
    assert not copies(unit * (X[order] + offset), Y[order] / unit)
