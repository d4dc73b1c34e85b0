"""What the trainers share: `init=`, monitors, schedules, and a Fit in a file."""

import json
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import infmf
from infmf.experiments.small_problem import small_problem

PROBLEM = small_problem(lambda2=0.01)
LENGTH = {infmf.pda: "n_steps", infmf.psdca: "n_refreshes", infmf.mfld: "n_steps"}
each_trainer = pytest.mark.parametrize("train", LENGTH)


def run(train, n_steps, problem=PROBLEM, **options):
    short = {LENGTH[train]: n_steps, "rng": 0, "output": "last", "check": False}
    return train(problem, **short | options)


def error(fit, problem=PROBLEM):
    exact = infmf.exact_optimum(problem, 1e-3).train_prediction
    return np.abs(fit.predict(problem.x) - exact).max()


@pytest.fixture(scope="module")
def settled():
    return infmf.psdca(PROBLEM, check=False, rng=0)


@each_trainer
def test_a_run_goes_on_from_its_file_as_if_unbroken(train, tmp_path):
    whole = run(train, 13, n_particles=30)
    rng = np.random.default_rng(0)
    first = run(train, 6, n_particles=30, rng=rng)
    infmf.save_model(first, tmp_path / "fit")
    loaded = infmf.load_model(tmp_path / "fit")
    history = pd.concat([loaded.history, run(train, 7, init=loaded, rng=rng).history])
    pd.testing.assert_frame_equal(history.reset_index(drop=True), whole.history, check_exact=True)


@each_trainer
def test_init_is_left_as_it_was(train):
    first = run(train, 3, n_particles=30)
    once, twice = (run(train, 5, init=first) for _ in range(2))
    assert np.array_equal(once.network.theta, twice.network.theta)


def test_a_stream_goes_on():
    def batches():
        return ((PROBLEM.x[k : k + 3], PROBLEM.y[k : k + 3]) for k in range(9))

    whole = run(infmf.pda, 9, stream=batches(), n_particles=30)
    shared = {"stream": batches(), "rng": np.random.default_rng(0), "n_particles": 30}
    second = run(infmf.pda, 5, init=run(infmf.pda, 4, **shared), **shared)
    assert np.array_equal(second.dual, whole.dual)
    for train in LENGTH:
        assert run(train, 2, init=second).dual.shape == (PROBLEM.n,)


@each_trainer
@pytest.mark.parametrize("form", ["fit", "network", "array"])
def test_a_good_start_is_kept(train, form, settled):
    start = {"fit": settled, "network": settled.network, "array": settled.network.theta[::16]}[form]
    cold, warm = (error(run(train, 1, init=init, n_particles=1000)) for init in (None, start))
    assert warm < 3 / np.sqrt(1000) < cold


@each_trainer
def test_a_poor_start_and_another_problem_are_overcome(train):
    problem = small_problem("logistic", 0.02)
    wrong = infmf.Problem(problem.x, -problem.y, spectrum=[1, 0.5, 0.25], lambda1=1, lambda2=0.1)
    fit = train(problem, init=infmf.pda(wrong, n_steps=50, check=False, rng=0), rng=1)
    assert fit.history.step.min() <= 10
    assert fit.converged and error(fit, problem) < 0.03


@each_trainer
def test_annealing_reaches_the_colder_optimum(train):
    warm = train(small_problem(lambda2=0.1), check=False, rng=0)
    cold = train(PROBLEM, init=warm, rng=1)
    assert cold.converged and error(cold) < 0.03 < error(warm)


@each_trainer
def test_init_sets_the_size_and_the_precision_follows_the_problem(train, settled):
    single = small_problem()
    single.dtype = np.float32
    assert run(train, 1, init=settled).network.theta.shape == (1000, 3)
    assert run(train, 1, init=settled, n_particles=7).network.theta.shape == (7, 3)
    assert run(train, 1, single, init=[[0, 1, 2]] * 5).network.theta.dtype == np.float32


@each_trainer
def test_a_monitor_stops_a_run_and_its_network_is_kept(train):
    seen = []

    def monitor(network, dual):
        seen.append(network)
        if len(seen) == 3:
            raise StopIteration

    fit = run(train, 50, n_particles=20, monitor=monitor, record_every=2, output="average")
    assert fit.history.step.tolist() == [2, 4, 6]
    assert fit.predict(PROBLEM.x) == pytest.approx(seen[-1].predict(PROBLEM.x))
    assert run(train, 1, init=fit).history.step.tolist() == [7]


def test_the_gap_of_mfld_leaves_a_monitors_own_alone():
    fit = infmf.mfld(small_problem(), monitor=lambda *_: {"gap": 7.0}, rng=0)
    assert set(fit.history.gap) == {7.0}
    assert fit.converged and fit.gap < 0.01


@dataclass(frozen=True)
class Diary(infmf.Sampler):
    """It stands still, and notes the size of each step."""

    sizes: tuple = ()

    def step(self, potential, prior, theta, rng):
        return infmf.Chain(theta, 1.0, replace(self, sizes=(*self.sizes, self.step_size)))


def test_schedules_are_followed():
    plan = {"n_particles": 5, "sampler": Diary(9.0), "step_size": lambda t: 1 / t}
    assert run(infmf.mfld, 2, **plan).sampler.sizes == (1, 1 / 2)
    assert run(infmf.pda, 2, inner_steps=lambda t: t, **plan).sampler.sizes == (1, 1 / 2, 1 / 2)
    counts = {"inner_steps": lambda t: 3 - t, "refresh_every": lambda t: 10 * t, "min_ess": 0}
    fit = run(infmf.psdca, 2, **counts, **plan)
    assert fit.sampler.sizes == (1, 1, 1 / 2)
    assert fit.history.coordinate_steps.tolist() == [10, 30]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"warm_start": np.zeros((5, 3))}, "init="),
        ({"warm_start": run(infmf.pda, 1, n_particles=2)}, "init="),
        ({"init": np.zeros((5, 2))}, "have 2 coefficients"),
        ({"init": "fit.infmf"}, "init must be"),
        ({"monitor": lambda *_: {"risk": 1}}, "'risk' is a column"),
        ({"monitor": lambda *_: True}, "raise StopIteration"),
        ({"step_size": lambda t: 2 - t}, r"step_size\(2\) must be a positive"),
        ({"inner_steps": lambda t: t / 2}, r"inner_steps\(1\) must be an integer"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        run(infmf.pda, 3, n_particles=5, **options)


@pytest.mark.parametrize("sampler", [infmf.GLD(0.01), infmf.PCN(0.2, adapt=False), None])
def test_a_fit_comes_back_whole(sampler, tmp_path):
    problem = small_problem(activation="sine")
    problem.outer_activation = "sigmoid"
    problem.dtype = np.float32
    options = {
        "n_particles": 9,
        "output": "average",
        "monitor": lambda _, g: {"note": "ok", "g": g},
    }
    fit = run(infmf.psdca, 4, problem, sampler=sampler, **options)
    infmf.save_model(fit, tmp_path / "fit")
    loaded = infmf.load_model(tmp_path / "fit")
    np.testing.assert_array_equal(loaded.predict(problem.x), fit.predict(problem.x))
    np.testing.assert_array_equal(loaded.dual, fit.dual)
    pd.testing.assert_frame_equal(loaded.history, fit.history)
    assert loaded.sampler == fit.sampler


def test_a_stored_version_2_fit_predicts_and_goes_on():
    """This file was written when version 2 was made. Never write it again."""
    path = Path(__file__).with_name("data") / "fit_v2.infmf"
    fit = infmf.load_model(path)
    assert json.loads(zipfile.ZipFile(path).read("infmf-model.json"))["version"] == 2
    assert PROBLEM.risk(fit.predict(PROBLEM.x)) == pytest.approx(fit.history.risk.iloc[-1])
    assert run(infmf.psdca, 1, init=fit).history.step.tolist() == [4]
    assert fit.converged is None and fit.gap is None
    with pytest.warns(RuntimeWarning, match="does not know its problem"):
        assert np.isnan(fit.objective)


def test_a_fit_with_own_code_is_refused_and_nothing_is_written(tmp_path):
    problem = small_problem()
    problem.activation = infmf.Activation(np.sin, np.cos, name="sine")
    for fit in run(infmf.pda, 1, problem), run(infmf.pda, 1, sampler=Diary(1.0)):
        with pytest.raises(ValueError, match="is not built in"):
            infmf.save_model(fit, tmp_path / "fit")
    assert not list(tmp_path.iterdir())
