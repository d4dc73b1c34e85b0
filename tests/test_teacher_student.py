"""The baselines against peers and invariances, and the experiment's table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import neighbors

from infmf import ConvergenceWarning, Spectrum, point_mass_optimum
from infmf.experiments.figure_one import (
    errors_for_seed,
    experiment_data,
    experiment_problem,
    final_rows,
    paper_pda,
    paper_psdca,
)
from infmf.experiments.nadaraya_watson import NadarayaWatson
from infmf.experiments.optimum import _timed, optimum_study
from infmf.experiments.ridge import Ridge
from infmf.experiments.teacher_student import TeacherStudent

quick = settings(max_examples=15, derandomize=True, deadline=None)
shapes = given(st.integers(2, 30), st.integers(1, 12), st.floats(0.05, 5))
BASELINES = pytest.mark.parametrize("baseline", [Ridge, NadarayaWatson])
SMALL = {"n_test": 50, "n_particles": 20, "n_steps": 7, "n_refreshes": 3, "refresh_every": 50}


def data(n, columns):
    rng = np.random.default_rng([n, columns])
    x, fresh = rng.standard_normal((2, n, columns))
    return x, x[:, 0] + rng.standard_normal(n), fresh


@quick
@shapes
def test_ridge_solves_the_normal_equations(n, columns, penalty):
    x, y, fresh = data(n, columns)
    coefficients = np.linalg.solve(x.T @ x / n + penalty * np.eye(columns), x.T @ y / n)
    np.testing.assert_allclose(Ridge(x, y, penalty).predict(fresh), fresh @ coefficients, atol=1e-9)


@quick
@shapes
def test_nadaraya_watson_equals_weighted_radius_neighbours(n, columns, h):
    x, y, fresh = data(n, columns)
    distances, rows = neighbors.NearestNeighbors(radius=h).fit(x).radius_neighbors(fresh)
    expected = [
        np.average(y[near], weights=1 - (distance / h) ** 2) if len(near) else y.mean()
        for distance, near in zip(distances, rows, strict=True)
    ]
    np.testing.assert_allclose(NadarayaWatson(x, y, h).predict(fresh), expected, atol=1e-9)


@BASELINES
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_tuning_does_not_depend_on_units(baseline, unit):
    x, y, fresh = data(40, 3)
    scaled = baseline(unit * x, y).predict(unit * fresh)
    np.testing.assert_allclose(scaled, baseline(x, y).predict(fresh))


@pytest.mark.parametrize(("baseline", "expected"), [(Ridge, 0), (NadarayaWatson, 2)])
def test_inputs_that_are_all_zero(baseline, expected):
    assert baseline(np.zeros((3, 2)), [1, 2, 3]).predict([[0, 0]]) == pytest.approx([expected])


@BASELINES
def test_baselines_name_what_is_wrong(baseline):
    x, y, _ = data(5, 2)
    for call, cause in [
        (lambda: baseline(x, y[:4]), "have 5 and 4"),
        (lambda: baseline(x * np.nan, y), "NaN"),
        (lambda: baseline(x, y, 0), "positive"),
        (lambda: baseline(x, y).predict(x[:, :1]), "the fit had 2"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_tight_bound_is_kept():
    x = TeacherStudent(0, bound=0.4).sample(1500, 1).x
    mu = ((np.arange(1, 301) - 0.5) * np.pi) ** -2
    assert x.shape == (1500, 300)
    assert 0.39 < np.linalg.norm(x / mu, axis=1).max() < 0.4


def test_the_default_spectrum_is_brownian_to_the_last_bit():
    np.testing.assert_array_equal(TeacherStudent(0).spectrum.values, Spectrum.brownian(300).values)


@pytest.mark.parametrize("decay", [1.01, 3, 20.0])
def test_decay_rescales_the_same_draws_and_the_prior(decay):
    frequency = (np.arange(1, 11) - 0.5) * np.pi
    paper, _ = experiment_data(0, 50, 1, 10)
    train, _ = experiment_data(0, 50, 1, 10, decay=decay)
    np.testing.assert_allclose(train.x, paper.x * frequency ** (1.5 * (2 - decay)))
    np.testing.assert_allclose(train.y - train.clean, paper.y - paper.clean)
    prior = experiment_problem(train, lambda1=0.5, decay=decay).prior
    np.testing.assert_allclose(prior.variance, 2 * np.append(1, frequency**-decay))


def test_the_bound_is_on_the_norm_of_the_given_decay():
    x = TeacherStudent(0, bound=0.8, decay=1.5).sample(1500, 1).x
    mu = ((np.arange(1, 301) - 0.5) * np.pi) ** -1.5
    assert 0.79 < np.linalg.norm(x / mu, axis=1).max() < 0.8


@pytest.mark.parametrize(
    ("decay", "cause"),
    [(1, "trace class"), (0.5, "trace class"), (np.nan, "finite"), (200, "too large")],
)
def test_a_bad_decay_is_refused(decay, cause):
    with pytest.raises(ValueError, match=f"decay.*{cause}"):
        errors_for_seed(0, decay=decay, **SMALL)


def test_the_separate_runs_are_those_of_the_table():
    train, test = experiment_data(2, 100, 50, 150, decay=1.5)
    problem = experiment_problem(train, decay=1.5, dtype="float32")
    pda_rng, psdca_rng = np.random.default_rng([2, 1]).spawn(2)

    def monitor(network, dual):
        return {"error": np.mean((network.predict(test.x) - test.clean) ** 2)}

    fits = {
        "pda": paper_pda(problem, n_steps=7, monitor=monitor, check=False, rng=pda_rng),
        "psdca": paper_psdca(problem, n_refreshes=3, monitor=monitor, check=False, rng=psdca_rng),
    }
    table = errors_for_seed(2, decay=1.5, n_test=50, n_steps=7, n_refreshes=3)
    for method, fit in fits.items():
        np.testing.assert_array_equal(fit.history.error, table[table.method == method].excess_mse)


def test_the_table_depends_on_the_seed_alone():
    table = errors_for_seed(3, **SMALL)
    assert list(table.columns[:5]) == ["method", "seed", "step", "test_mse", "excess_mse"]
    assert table.iloc[:, :5].notna().all(axis=None)
    last = final_rows(table).set_index("method").step
    assert (last["pda"], last["psdca"], len(last)) == (7, 3, 11)
    pd.testing.assert_frame_equal(errors_for_seed(3, **SMALL), table, check_exact=True)
    assert not np.allclose(errors_for_seed(4, **SMALL).excess_mse, table.excess_mse)


@pytest.mark.filterwarnings("error")
def test_the_optimum_adds_one_row_and_changes_no_other():
    table = errors_for_seed(2, optimum=True, **SMALL)
    is_optimum = table.method == "optimum"
    others = table[~is_optimum].drop(columns="converged").reset_index(drop=True)
    without = errors_for_seed(2, **SMALL).reset_index(drop=True)
    pd.testing.assert_frame_equal(others, without, check_exact=True)

    train, test = experiment_data(2, 100, SMALL["n_test"], 150)
    f = point_mass_optimum(experiment_problem(train), rng=0).network.predict(test.x)
    [row] = table[is_optimum].itertuples()
    assert row.converged
    assert row.excess_mse == pytest.approx(np.mean((f - test.clean) ** 2), abs=0.005)


@pytest.mark.parametrize(
    ("trainer", "length"), [(paper_pda, "n_steps"), (paper_psdca, "n_refreshes")]
)
def test_the_paper_runs_are_tested_unless_told_not_to(trainer, length):
    problem = experiment_problem(experiment_data(0, 50, 1, 2)[0], lambda2=1e-2)
    short = {length: 1, "n_particles": 5, "rng": 0}
    assert trainer(problem, check=False, **short).converged is None
    with pytest.warns(ConvergenceWarning):
        assert trainer(problem, **short).converged is False


def test_the_study_of_the_optimum_names_an_unknown_method():
    with pytest.raises(ValueError, match=r"method.*sgd"):
        optimum_study(0, methods=["sgd"])


def test_the_clock_counts_neither_the_monitor_nor_the_compiler(monkeypatch):
    costs = []
    monkeypatch.setattr("time.thread_time", lambda: sum(costs))
    problem = experiment_problem(experiment_data(0, 50, 1, 2)[0])

    def train(monitor, rng):
        def step_then_monitor(network, dual):
            costs.append(1 if costs else 5000)
            return monitor(network, dual)

        fit = paper_pda(problem, n_steps=3, monitor=step_then_monitor, check=False, rng=rng)
        costs.append(0.5)
        return fit

    def distance(network):
        costs.append(100)
        return 0.0

    fit, seconds = _timed(train, distance, np.random.default_rng(0))
    assert (list(fit.history.seconds), seconds) == ([1, 2, 3], 3.5)


def test_the_step_follows_lambda2_unless_it_is_given():
    def pda_error(**step):
        table = errors_for_seed(0, lambda2=1e-3, **SMALL | {"n_steps": 60}, **step)
        return final_rows(table).set_index("method").excess_mse["pda"]

    linear_floor = 1 - 2 / np.pi
    assert pda_error() == pda_error(step_size=1e-3) < linear_floor < pda_error(step_size=1e-5)


def test_both_precisions_follow_one_path():
    single, double = (errors_for_seed(0, dtype=d, **SMALL) for d in ("float32", "float64"))
    assert 0 < (single.excess_mse - double.excess_mse).abs().max() < 1e-4


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_modes", 301), ("n_train", 1), ("lambda2", 0), ("dtype", "half"), ("batch_size", 101)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        errors_for_seed(0, **SMALL, **{name: value})
