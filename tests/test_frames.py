"""Frames share the files' header reader. A warning that no test names is a failure."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import infmf
from infmf import DataWarning
from tests.test_estimators import regressor, rmse
from tests.test_laboratory import saved

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
T = np.arange(850, 890, 2)
X = RNG.normal(size=(60, 3)) @ np.cos(np.outer([1, 2, 3], T - 850) / 15)
Y = X[:, 3] + X[:, 15]
FRAME = pd.DataFrame(X, columns=T.astype(str))
SITE = np.array(["north", "south", "west"])[np.arange(60) % 3]


@pytest.fixture(scope="module")
def plain():
    return regressor().fit(FRAME, Y)


def named(form, positions=T):
    return pd.DataFrame(X, columns=[form.format(t) for t in positions])


@pytest.mark.parametrize(
    "headers",
    [
        ["850", "852", "855"],
        ["X850", "X854", "X858"],
        ["850 nm", "852,5 nm", "855 NM"],
        ["23:30", "23:45", "00:15"],
        ["a 1", "b 1", "a 2", "b 2", "A 3", "b 3"],
    ],
)
def test_a_frame_and_its_file_have_one_grid(headers, tmp_path):
    frame = pd.DataFrame(RNG.normal(size=(60, len(headers))), columns=headers).assign(dose=X[:, 0])
    frame.assign(y=Y).to_csv(tmp_path / "table.csv", index=False)
    table = infmf.read_table(tmp_path / "table.csv", "y", covariates=["dose"])
    space = regressor().fit(frame, Y).curves_
    np.testing.assert_equal({c.name: c.grid for c in space.channels}, table.grid)
    assert [covariate.name for covariate in space.covariates] == ["dose"]


def test_only_a_count_from_zero_is_numbering(plain):
    ranged = pd.DataFrame(X, columns=pd.RangeIndex(850, 890, 2))
    assert np.array_equal(regressor().fit(ranged, Y).curves_.channels[0].grid, T)
    backwards = pd.DataFrame(X[:, ::-1], columns=pd.RangeIndex(888, 848, -2))
    assert np.allclose(plain.predict(backwards), plain.predict(FRAME))
    assert not regressor().fit(pd.DataFrame(X), Y).curves_.from_headers


def test_a_last_axis_of_one_is_one_curve():
    model = regressor().fit(X[:, :, None], Y)
    assert np.array_equal(model.predict(X[:, :, None]), regressor().fit(X, Y).predict(X))


def test_units_are_remembered(tmp_path):
    model = saved(regressor().fit(named("{} min"), Y), tmp_path)
    assert np.array_equal(model.predict(named("{} minutes")), model.predict(FRAME))
    with pytest.raises(ValueError, match=r"are in 's', but .* in 'min'"):
        model.predict(named("{} s"))


def test_rounded_headers_are_the_training_positions():
    exact = np.linspace(850, 926.8, 20)
    model = regressor().fit(named("{:.2f}", exact), Y)
    assert np.allclose(model.predict(named("{:.0f}", exact)), model.predict(named("{:.2f}", exact)))


def test_a_repeated_header_that_pandas_renamed_is_refused(plain):
    with pytest.raises(ValueError, match="pandas has renamed"):
        plain.predict(FRAME.assign(**{"854.1": 0.0}))
    text = FRAME.rename(columns={"856": "854"}).to_csv(index=False)
    with pytest.raises(ValueError, match=r"'854\.1' looks like a repeated '854'"):
        regressor().fit(pd.read_csv(io.StringIO(text)), Y)


def test_a_saved_index_is_left_out():
    order = np.argsort(Y)
    clean = FRAME.iloc[order].reset_index(drop=True)
    reread = pd.read_csv(io.StringIO(clean.to_csv()), float_precision="round_trip")
    with pytest.warns(DataWarning, match="left out: 'Unnamed: 0'"):
        model = regressor().fit(reread, Y[order])
    assert np.array_equal(model.predict(reread), regressor().fit(clean, Y[order]).predict(clean))


def test_laboratory_values_that_look_like_a_channel_get_a_warning():
    acids = {f"C{k}": RNG.normal(size=60) for k in (16, 18, 20)}
    with pytest.warns(DataWarning, match="C16, C18, C20 are used as a channel"):
        regressor().fit(FRAME.assign(**acids), Y)


def test_positions_that_training_never_saw_are_ignored(tmp_path):
    dead = T // 10 == 86
    model = saved(regressor().fit(np.where(dead, np.nan, X), Y), tmp_path)
    assert np.array_equal(model.predict(X + 5 * dead), model.predict(np.where(dead, np.nan, X)))


def test_a_text_covariate_is_learned_level_by_level(tmp_path):
    y = Y + 3 * (SITE == "south")  # the middle level, so that no order of the codes would do
    frame = FRAME.assign(site=SITE)
    model = saved(regressor().fit(frame[:45], y[:45]), tmp_path)
    without = regressor().fit(FRAME[:45], y[:45])
    assert 5 * rmse(model.predict(frame[45:]), y[45:]) < rmse(without.predict(FRAME[45:]), y[45:])
    one = frame[46:47]
    assert model.predict(one.astype({"site": "category"})) == pytest.approx(
        model.predict(frame)[46]
    )
    with pytest.warns(DataWarning, match="^row 0: .*'east'"):
        assert model.predict(one.assign(site="east")) == model.predict(one.assign(site=None))
    assert "site = south" in infmf.importance(model, frame).part.tolist()


def test_sample_names_are_not_a_covariate(plain):
    with pytest.warns(DataWarning, match="left out: 'name'"):
        model = regressor().fit(FRAME.assign(name=[f"s{k}" for k in range(60)]), Y)
    assert np.array_equal(model.predict(FRAME), plain.predict(FRAME))


def test_importance_looks_through_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(np.negative), regressor()).fit(X, Y)
    pd.testing.assert_frame_equal(infmf.importance(pipeline, X), infmf.importance(pipeline[-1], -X))
    with pytest.raises(ValueError, match="but got a FunctionTransformer"):
        infmf.importance(pipeline[:1], X)


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        (sorted(f"{hour}:00" for hour in range(20)), "'1:00' is out of order"),
        ([f"{(hour + 2) % 12 + 1}:00" for hour in range(12)], "'1:00' is out of order"),
    ],
)
def test_clock_times_do_not_invent_days(headers, cause):
    with pytest.raises(ValueError, match=cause):
        regressor().fit(named("{}", [*headers, *range(20 - len(headers))])[headers], Y)


@pytest.mark.parametrize("headers", ["0 15 30 1h 2h 3h 4h", "B1 B2 B8 B8A B9", "X.2 X.1 X0 X1 X2"])
def test_headers_that_make_no_grid_keep_their_order(headers):
    x = X[:, : len(headers.split())]
    with pytest.warns(DataWarning, match="numbered 0, 1, 2"):
        model = regressor().fit(frame := pd.DataFrame(x, columns=headers.split()), Y)
    assert np.allclose(model.predict(frame), regressor().fit(x, Y).predict(x))


def test_a_name_or_a_position_in_doubt_is_only_a_warning_and_only_in_training():
    hours = named("{}", range(1, 21)).assign(PM21=RNG.normal(size=60))
    masses = named("{}", [41, 43, 43.1, *np.arange(7, 24) ** 2])
    for frame, cause in (hours, "'PM21' is not read as a position"), (masses, "pandas has renamed"):
        with pytest.warns(DataWarning, match=cause):
            model = regressor().fit(frame, Y)
        assert model.score(frame, Y) > 0.9


def test_headers_that_only_count_must_all_be_there():
    frame = named("V{}", range(1, 21))
    with pytest.raises(ValueError, match="V15"):
        regressor().fit(frame, Y).predict(frame.iloc[:, :14])


def test_a_category_of_many_numbers_is_a_number():
    model = regressor().fit(FRAME.assign(dose=pd.Categorical(np.arange(60) % 15)), Y)
    assert [covariate.label for covariate in model.curves_.covariates] == ["dose"]
