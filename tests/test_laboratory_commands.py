"""Groups, several targets, flags, corrections and the report, from the command line."""

import base64
import html.parser
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import infmf
from infmf.cli import main
from tests.test_laboratory import FAT, SCAN, SPECTRA, other_instrument, scans

MARKUP = "<script>alert('&')</script>"


def table(x, **columns):
    return pd.DataFrame(x, columns=np.arange(x.shape[1]) * 2 + 850).assign(**columns)


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    "A working folder with `meat.csv` and its model `meat.infmf`, in which networks are small."
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("laboratory"))
        defaults = infmf.MeanFieldRegressor.__init__.__kwdefaults__
        patch.setitem(defaults, "n_particles", 16)
        patch.setitem(defaults, "n_steps", 2)
        table(SPECTRA[:70], fat=FAT[:70]).to_csv("meat.csv", index=False)
        assert main(["fit", "meat.csv", "--target", "fat", "--model", "meat.infmf"]) == 0
        yield


@pytest.fixture
def run(capsys):
    def run(command, frame=None, status=0):
        "The output and the messages of a command, whose `t.csv` holds `frame`."
        if frame is not None:
            frame.to_csv("t.csv", index=False)
        capsys.readouterr()
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def frame_of(output):
    return pd.read_csv(io.StringIO(output))


def test_a_group_column_gives_the_grouped_error(run):
    x, y, _, _ = scans(0)
    frame = table(x, y=y, sample=[f"s{k}" for k in SCAN])
    assert "near-copies" in run("fit t.csv --target y --model m", frame).err
    out, err = run("fit t.csv --target y --model m --group sample")
    by_hand = infmf.MeanFieldRegressor(random_state=0).fit(table(x), y, groups=SCAN)
    assert not err and "groups: 40\n" in out and f"RMSE: {by_hand.cv_error_:.4g}" in out


def test_several_targets_and_a_text_covariate(run):
    site = np.where(np.arange(70) % 2, "north", "south")
    frame = table(SPECTRA[:70], fat=FAT[:70], water=7000 - 80 * FAT[:70] + 900 * (site == "north"))
    gappy = frame.assign(site=site)
    gappy.loc[3, ["fat", "water"]] = gappy.loc[5, "water"] = np.nan
    out = run("fit t.csv --target fat --target water --covariate site --model m", gappy).out
    assert "skipped: 1 with no target, on line 5\n" in out and "covariates: site (text)" in out
    assert re.search("RMSE of water: .*no value in 1 of the rows", out)
    result = frame_of(run("predict m t.csv --interval 0.9", table(SPECTRA[:70], site=site)).out)
    kinds = "prediction", "lower", "upper"
    assert list(result) == [f"{kind}_{name}" for name in ("fat", "water") for kind in kinds]
    for name in "fat", "water":
        assert np.std(result[f"prediction_{name}"] - frame[name]) < 0.3 * frame[name].std()
        assert frame[name].between(result[f"lower_{name}"], result[f"upper_{name}"]).mean() > 0.8
    message = run("fit t.csv --target fat --target site --model m", gappy, 2).err
    assert "'site' is read as classes" in message


def test_a_foreign_row_is_named_once_by_its_line(run):
    batch = SPECTRA[:10].copy()
    assert not run("predict meat.infmf t.csv --interval 0.9", table(batch)).err
    batch[4] = 100 * 10 ** -batch[4]
    out, err = run("predict meat.infmf t.csv", table(batch))
    assert list(frame_of(out)) == ["prediction"]
    assert err.startswith("infmf: warning: t.csv: line 6: far outside")
    out, again = run("predict meat.infmf t.csv --flags --interval 0.9")
    assert again == err and np.flatnonzero(frame_of(out).outside_domain).tolist() == [4]


def test_a_first_release_model_has_no_flags(run):
    Path("old").write_bytes((Path(__file__).with_name("data") / "regressor_v1.infmf").read_bytes())
    assert "old holds no domain test" in run("predict old meat.csv --flags", status=2).err


def test_a_corrected_model_serves_another_instrument(run):
    rows = np.random.default_rng(0).permutation(np.arange(70, 172))
    frame = table(other_instrument(SPECTRA[rows]), fat=FAT[rows])
    out = run("correct meat.infmf t.csv --target fat --model other --bias-only", frame[:12]).out
    assert ", slope 1\n" in out
    before, after = (run(f"predict {name} t.csv", frame[12:]) for name in ("meat.infmf", "other"))
    assert "infmf correct" in before.err and not after.err
    biases = [abs(np.mean(frame_of(r.out).prediction - FAT[rows[12:]])) for r in (before, after)]
    assert biases[1] < biases[0] / 2
    assert "not a model file" in run("correct other t.csv --target fat --model t.csv", None, 2).err


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts += [data] if data.strip() else []

    def after(self, text, count):
        return self.texts[self.texts.index(text) + 1 :][:count]


def test_the_report_has_the_errors_and_the_flagged_rows(run):
    x = SPECTRA[:70].copy()
    x[5, 20] += 1
    frame = table(x, fat=FAT[:70], name=[f"{MARKUP}{k}" for k in range(70)])
    frame.loc[0, "fat"] = np.nan
    assert "line 7: " in run("fit t.csv --target fat --model m --report r.html", frame).err
    page, model = Page("r.html"), infmf.load_model("m")
    truth = FAT[1:70][model.cv_rows_]
    errors = model.cv_predictions_ - truth
    expected = [np.sqrt(np.mean(errors**2)), 1 - np.mean(errors**2) / truth.var(), errors.mean()]
    assert list(map(float, page.after("held-out rows", 3))) == pytest.approx(expected, rel=0.01)
    assert page.after("skipped", 1) == ["1 with no target, on line 2"]
    assert page.after("reason", 2) == ["7", f"{MARKUP}5"]
    assert not page.tags & {"script", "link"}
    assert [source[:5] for source in page.sources] == ["data:"] * 2


def test_the_report_of_classes_keeps_their_text(run):
    kind = np.where(FAT[:70] < 15, MARKUP, "$fat_$")
    frame = table(SPECTRA[:70], kind=kind, site=[MARKUP, "$_$"] * 35)
    run("fit t.csv --target kind --covariate site --model m --report r.html", frame)
    page, model = Page("r.html"), infmf.load_model("m")
    counts = pd.crosstab(kind[model.cv_rows_], model.cv_predictions_)
    shown = page.after("true class (down), held-out prediction (across)", 8)
    assert shown == [*counts, *(str(cell) for row in counts.itertuples() for cell in row)]
    pictures = [base64.b64decode(source.partition(",")[2]) for source in page.sources]
    assert "script" not in page.tags and not any(b"<script" in picture for picture in pictures)


@pytest.mark.parametrize("name", ["meat.csv", "meat.infmf", "new", ".", "meat.csv/r.html"])
def test_a_report_replaces_only_a_page(run, name, monkeypatch):
    monkeypatch.setattr(infmf.MeanFieldRegressor, "fit", lambda *_: pytest.fail("it began to fit"))
    assert name in run(f"fit meat.csv --target fat --model new --report {name}", status=2).err
