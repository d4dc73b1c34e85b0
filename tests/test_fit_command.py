"""`infmf fit` and `infmf predict`, from a CSV file to a CSV file."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from infmf.cli import main
from infmf.estimators.meanfield import MeanFieldRegressor
from infmf.io.model_files import load_model

T = np.arange(850, 1051, 25)
RNG = np.random.default_rng(0)
X = (RNG.standard_normal((40, 2)) @ [np.sin(T / 50), T / 1000]).round(5)
AGE = RNG.integers(20, 60, 40)
TABLE = pd.DataFrame(X, columns=T.astype(str)).assign(
    id=[f"{k:03d}" for k in range(40)], age=AGE, fat=(X[:, 3] + AGE / 10).round(5)
)
FIT = ["fit", "train.csv", "--target", "fat", "--model"]


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    "A working folder with `train.csv` and `fat.infmf`, in which networks are small."
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("tables"))
        defaults = MeanFieldRegressor.__init__.__kwdefaults__
        patch.setitem(defaults, "n_particles", 8)
        patch.setitem(defaults, "n_steps", 2)
        TABLE.to_csv("train.csv", index=False)
        assert main([*FIT, "fat.infmf", "--covariate", "age"]) == 0
        yield


@pytest.fixture
def predict(capsys):
    def predict(table, *options, model="fat.infmf"):
        table.to_csv("new.csv", index=False)
        capsys.readouterr()
        assert main(["predict", model, "new.csv", *options]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"id": str})

    return predict


def test_a_european_file_gives_the_same_model_and_reports_its_error(capsys):
    body = TABLE.rename(columns=lambda c: f"{c} nm" if c.isdigit() else c)
    text = "\ufeffMeat, batch 7\n\n" + body.to_csv(sep=";", decimal=",", index=False) + ";;\n"
    Path("messy.csv").write_text(text, encoding="utf-8")
    assert main(["fit", "messy.csv", *FIT[2:], "messy.infmf", "--covariate", "age"]) == 0
    messy, clean = load_model("messy.infmf"), load_model("fat.infmf")
    np.testing.assert_array_equal(messy.cv_predictions_, clean.cv_predictions_)
    report = capsys.readouterr().out
    assert f"cross-validated RMSE: {clean.cv_error_:.4g}" in report and "not used: id" in report


def test_predictions_follow_their_rows_on_any_grid(predict):
    result = predict(TABLE, "--interval", "0.9")
    assert list(result) == ["id", "fat", "prediction", "lower", "upper"]
    assert result.id.tolist() == TABLE.id.tolist()
    np.testing.assert_allclose(result.prediction, TABLE.fat, atol=0.02)
    assert (result.lower < result.upper).all()
    other = TABLE.iloc[::-1, ::-1].drop(columns=["fat", "875", "975"])
    other.loc[3, "900"] = np.nan
    np.testing.assert_allclose(predict(other).prediction[::-1], result.prediction, atol=1e-3)


def test_identifiers_stay_text(predict):
    result = predict(TABLE[:3].assign(id=["=1+1", "1e5", 'a,"b"\nc'], prediction="old"))
    assert result.id.tolist() == ["'=1+1", "1e5", 'a,"b"\nc']
    assert result.input_prediction.tolist() == ["old"] * 3


def test_classes_keep_their_spelling(predict):
    labels = np.where(X[:, 3] > 0, "01", "-1")
    TABLE.assign(kind=labels).to_csv("kinds.csv", index=False)
    assert main(["fit", "kinds.csv", "--target", "kind", "--model", "new/kind.infmf"]) == 0
    result = predict(TABLE, "--probabilities", model="new/kind.infmf")
    assert load_model("new/kind.infmf").classes_.tolist() == ["-1", "01"]
    assert np.mean(result.prediction == labels.astype(int)) > 0.9
    assert ((result["probability_01"] > 0.5) == (result.prediction == 1)).all()


def test_a_model_replaces_only_a_model(capsys):
    before = Path("train.csv").read_bytes()
    os.symlink("train.csv", "link")
    Path("copy.csv").write_bytes(before)
    for name in ["train.csv", "./train.csv", "link", "copy.csv", ".", "train.csv/model"]:
        assert main([*FIT, name]) == 2
    assert Path("train.csv").read_bytes() == Path("copy.csv").read_bytes() == before

    Path("again.infmf").write_bytes(old := Path("fat.infmf").read_bytes())
    assert main([*FIT, "again.infmf", "--covariate", "missing"]) == 2
    assert Path("again.infmf").read_bytes() == old
    assert main([*FIT, "again.infmf", "--covariate", "age", "--seed", "1"]) == 0
    assert load_model("again.infmf").random_state == 1


ONE_POINT = TABLE.copy()
ONE_POINT.iloc[4, 1 : len(T)] = np.nan
REFIT, PREDICT = ["fit", "bad.csv", *FIT[2:], "bad.infmf"], ["predict", "fat.infmf", "bad.csv"]


@pytest.mark.parametrize(
    ("argv", "table", "cause"),
    [
        (REFIT, ONE_POINT, "bad.csv: line 6 has too few points"),
        (PREDICT, ONE_POINT, "bad.csv: line 6 has too few points"),
        (REFIT, TABLE.assign(fat=["a", "b"] * 19 + ["a", "Total"]), "line 41 is the only one"),
        (REFIT, TABLE[:1], "at least 2 rows"),
        ([*REFIT, "--seed", "-1"], TABLE, "at least 0"),
        (PREDICT, TABLE.rename(columns={"1050": "1100"}), "position 1100 is outside"),
        (PREDICT, TABLE.drop(columns="age"), "no column 'age'"),
        ([*PREDICT, "--interval", "90"], TABLE, "between 0 and 1"),
        ([*PREDICT, "--probabilities"], TABLE, "predicts numbers"),
        (["predict", "bad.csv", "fat.infmf"], TABLE, "not an infmf model file"),
        (["predict", "fat.infmf", "absent.csv"], TABLE, "absent.csv"),
    ],
)
def test_bad_input_ends_in_one_line(argv, table, cause, capsys):
    table.to_csv("bad.csv", index=False)
    assert main(argv) == 2
    out, err = capsys.readouterr()
    assert cause in err and err.count("\n") == 1 and not out
    assert not Path("bad.infmf").exists()


def test_output_is_utf8_in_any_locale():
    TABLE[:1].assign(id="Müller").to_csv("name.csv", index=False)
    command = [sys.executable, "-c", "import sys, infmf.cli; sys.exit(infmf.cli.main())"]
    root = str(Path(__file__).parents[1])
    env = os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPATH": root}
    output = subprocess.check_output([*command, *PREDICT[:2], "name.csv"], env=env)
    assert output.decode("utf-8").splitlines()[1].startswith("Müller,")


def test_an_unwritable_model_is_refused_before_the_fit(monkeypatch, capsys):
    monkeypatch.setattr(MeanFieldRegressor, "fit", lambda *_: pytest.fail("it began to fit"))
    os.symlink("train.csv/model", "astray")
    os.symlink("loop", "loop")
    for name in ["astray", "loop", "new folder/" + "n" * 300]:
        assert main([*FIT, name]) == 2
        assert f"cannot write {name}" in capsys.readouterr().err
    assert not Path("new folder").exists()


def test_a_file_without_an_estimator_is_refused(capsys):
    shutil.copy(Path(__file__).with_name("data") / "fit_v2.infmf", "fit.infmf")
    assert main(["predict", "fit.infmf", "train.csv"]) == 2
    out, err = capsys.readouterr()
    assert "fit.infmf holds a Fit, not an estimator" in err and err.count("\n") == 1 and not out


def run(arguments, before="", unbuffered="1", **streams):
    "The exit status and the messages of the command in a process of its own."
    script = f"import sys, infmf.cli\n{before}\nsys.exit(infmf.cli.main())"
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, env=env, stderr=subprocess.PIPE, text=True, **streams)
    return done.returncode, done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize(
    ("arguments", "unbuffered"),
    [(["predict", "fat.infmf", "train.csv"], "1"), (["--help"], "1"), (["figures", "--list"], "")],
)
def test_output_that_is_cut_short_is_an_error(arguments, unbuffered):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    with open("cut.txt", "w") as file:
        status, message = run(arguments, limit, unbuffered, stdout=file)
    assert os.path.getsize("cut.txt") == 100
    assert status == 2 and message.endswith("File too large: 'standard output'\n")
    assert message.count("\n") == 1


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor in the child")
def test_an_unusable_output_is_refused_before_the_work():
    arguments = ["predict", "absent.infmf", "absent.csv"]
    assert run(arguments, preexec_fn=lambda: os.close(1)) == (
        2,
        "infmf: standard output is closed\n",
    )
    with open("train.csv") as only_for_reading:
        status, message = run(arguments, stdout=only_for_reading)
    assert status == 2 and "standard output" in message


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_a_reader_that_left_gets_no_message(unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        assert run(["figures", "--list"], unbuffered=unbuffered, stdout=pipe) == (141, "")
