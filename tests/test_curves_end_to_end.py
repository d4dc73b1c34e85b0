"""What is promised about curves holds through the estimators and their plots."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from infmf.estimators.meanfield import MeanFieldClassifier, MeanFieldRegressor
from infmf.estimators.plots import importance, plot_convergence, plot_importance, plot_weights

SMALL = {"n_particles": 16, "n_steps": 4, "cv": 2, "random_state": 0}
COEFFICIENTS = np.random.default_rng(0).standard_normal((120, 3))
T = np.linspace(0, 1, 25) ** 1.5
Y = COEFFICIENTS[:, 0] + np.tanh(COEFFICIENTS[:, 1])


def curves(t):
    return COEFFICIENTS @ np.cos(np.pi * np.outer([0, 1, 2], t))


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.fixture(scope="module")
def model():
    return MeanFieldRegressor(grid=T, **SMALL).fit(curves(T)[:90], Y[:90])


def test_units_and_direction_of_the_grid_do_not_matter(model):
    x = 1e-6 * curves(T)[:, ::-1] + 1e-5
    other = MeanFieldRegressor(grid=850 + 200 * T[::-1], **SMALL).fit(x[:90], Y[:90])
    assert rmse(model.predict(curves(T)[90:]), Y[90:]) < 0.1
    assert rmse(other.predict(x), model.predict(curves(T))) < 0.01


@pytest.mark.parametrize("grid", [np.linspace(1, 0, 9), np.linspace(0.1, 0.9, 200)])
def test_another_grid(model, grid):
    assert rmse(model.predict(curves(grid), grid=grid), model.predict(curves(T))) < 0.01
    intervals = model.predict_interval(curves(grid), grid=grid)
    assert rmse(intervals, model.predict_interval(curves(T))) < 0.01


def test_a_gap_touches_only_its_row(model):
    x = curves(T)
    x[5, 3:15] = np.nan
    change = model.predict(x) - model.predict(curves(T))
    assert abs(change[5]) < 0.01 and not np.delete(change, 5).any()


def test_each_curve_has_its_own_points():
    times = np.random.default_rng(1).uniform(size=(120, 10))
    times[0, :2] = 0, 1
    rows = [pd.Series(curves(t)[i], index=t) for i, t in enumerate(times)]
    train, test = pd.DataFrame(rows[:90]), pd.DataFrame(rows[90:])
    assert rmse(MeanFieldRegressor(**SMALL).fit(train, Y[:90]).predict(test), Y[90:]) < 0.25


def test_channels_and_covariates_each_contribute():
    other, dose = np.random.default_rng(2).standard_normal((2, 120))
    labels = np.where(COEFFICIENTS[:, 1] + other + dose > 0, "high", "low")

    def table(t, s):
        return np.column_stack([1e6 * dose, curves(t), 1e-6 * np.outer(other, np.sqrt(s))])

    grid, new = {"a": T, "b": np.arange(10, 17)}, {"a": T[::3], "b": np.array([16, 12.5, 10])}
    model = MeanFieldClassifier(grid=grid, covariates=[0], **SMALL)
    model.fit(table(*grid.values())[:90], labels[:90])
    assert np.mean(model.predict(table(*new.values())[90:], grid=new) == labels[90:]) >= 0.9

    shares = importance(model, table(*new.values()), new).groupby("part").share.sum()
    assert shares.sum() == pytest.approx(1) and shares.min() > 0.1
    figures = (
        plot_importance(model, table(*grid.values())),
        plot_weights(model),
        plot_convergence(model),
    )
    assert [len(figure.axes) for figure in figures] == [3, 2, 1]
    plt.close("all")


def test_errors_name_the_row_or_position(model):
    x = curves(T)
    with pytest.raises(ValueError, match=r"position 1\.5 is outside"):
        model.predict(x, grid=np.r_[T[:-1], 1.5])
    with pytest.raises(ValueError, match="position 0 twice"):
        MeanFieldRegressor(grid=np.r_[T[:-1], 0]).fit(x, Y)
    with pytest.raises(ValueError, match="row 8 has an infinite target"):
        MeanFieldRegressor().fit(x, np.where(np.arange(len(x)) == 8, np.inf, Y))
    x[17, 1:] = np.nan
    with pytest.raises(ValueError, match="row 17 has too few points"):
        model.predict(x)
