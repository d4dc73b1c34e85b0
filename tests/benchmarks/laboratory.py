"""The estimators' safeguards, measured: replicates, a new instrument, and false alarms.

    python -m tests.benchmarks.laboratory [FOLDER] [--out DIR] [--only STUDY] [--smoke]

The study `replicates` simulates its scans. The others read public data that
are not shipped, as CSV files with one curve a row and positions as headers:

    honey        FOLDER/lab/honey.csv.gz, with the columns mixture and percent
    instruments  FOLDER/lab/corn_{m5,mp5}_{train,test}.csv.gz, with the column oil
    alarms       FOLDER/curves/NAME_{train,test}.csv.gz, with the column target and perhaps group

Each study writes DIR/laboratory_STUDY.csv.
"""

import argparse
import tempfile
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

import infmf
from infmf.base.files import atomic_write

SMOKE = dict(n_particles=8, n_steps=1, cv=2)


@contextmanager
def doubts():
    """A list that gets the text of each `DataWarning`."""
    found = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield found
    found += [str(w.message) for w in caught if w.category is infmf.DataWarning]


def scores(model, x, y):
    with doubts():
        errors, (low, high) = model.predict(x) - y, model.predict_interval(x).T
    return {
        "test_error": np.sqrt(np.mean(errors**2)),
        "coverage": np.mean((low <= y) & (y <= high)),
        "width": np.mean(high - low),
    }


def mixtures(rng):
    """Spectra of five overlapping bands. The target is one's amount, with an error of 0.5."""
    amounts, t = rng.uniform(0, 1, (550, 5)), np.linspace(0, 1, 100)
    bands = np.exp(-(((t - np.linspace(0.2, 0.8, 5)[:, None]) / 0.12) ** 2))
    faint = 1e-3 * rng.normal(size=(550, 100)).cumsum(axis=1)  # what else is in a sample
    return amounts @ bands + faint, 20 * amounts[:, 2] + 0.5 * rng.normal(size=550)


def tecator(rng):
    """The 193 distinct Tecator samples."""
    (x, y, _), (x_test, y_test, _) = map(infmf.load_tecator, ["train", "test"])
    x, first = np.unique(np.vstack([x, x_test]), axis=0, return_index=True)
    order = rng.permutation(len(x))
    return x[order], np.append(y, y_test)[first[order]]


def replicates(folder, options):
    """50 samples are scanned three times for training, and the others once."""
    sample = np.repeat(np.arange(50), 3)
    ways = {
        "groups": (slice(None), {}, sample),
        "groups, cv=10": (slice(None), {"cv": 10}, sample),
        "one scan each": (slice(None, None, 3), {}, None),
        "grouped folds only": (
            slice(None),
            {"cv": [*GroupKFold().split(sample, None, sample)]},
            None,
        ),
        "no groups": (slice(None), {}, None),
    }
    for seed in range(1 if options else 24):
        for make, noise in (mixtures, 1e-4), (tecator, 1e-4), (tecator, 1e-3):
            rng = np.random.default_rng(seed)
            x, y = make(rng)
            scans, new = (v + noise * rng.normal(size=v.shape) for v in (x[sample], x[50:]))
            for way, (rows, folds, groups) in ways.items():
                model = infmf.MeanFieldRegressor(random_state=seed, **options | folds)
                with doubts() as said:
                    model.fit(scans[rows], y[sample][rows], groups=groups)
                yield {
                    "curves": make.__name__,
                    "noise": noise,
                    "way": way,
                    "seed": seed,
                    "cv_error": model.cv_error_,
                    "fit_warns": bool(said),
                    **scores(model, new, y[50:]),
                }


def curves_of(table):
    return table[[name for name in table if name[0].isdigit()]]


def honey(folder, options):
    """`cv_error_`, against an outer cross-validation that holds out whole mixtures."""
    table = pd.read_csv(folder / "lab/honey.csv.gz")
    x, y, mixture = curves_of(table), table.percent.to_numpy(), table.mixture.to_numpy()
    for seed in range(5):
        make = partial(infmf.MeanFieldRegressor, random_state=seed, **options)
        for way in "groups", "no groups":
            groups, outer = mixture if way == "groups" else None, []
            with doubts() as said:
                reported = make().fit(x, y, groups=groups).cv_error_
            for train, test in GroupKFold(5, shuffle=True, random_state=seed).split(x, y, mixture):
                with doubts():
                    inner = None if groups is None else groups[train]
                    model = make().fit(x.iloc[train], y[train], groups=inner)
                outer += [scores(model, x.iloc[test], y[test])] * len(test)
            outer = pd.DataFrame(outer)
            yield {
                "way": way,
                "seed": seed,
                "cv_error": reported,
                "outer_error": np.sqrt(np.mean(outer.test_error**2)),
                "coverage": outer.coverage.mean(),
                "fit_warns": bool(said),
            }


def instruments(folder, options):
    """A model of one instrument on the test samples of another, before and after a correction."""
    read = {
        (name, split): pd.read_csv(folder / f"lab/corn_{name}_{split}.csv.gz")
        for name in ("m5", "mp5")
        for split in ("train", "test")
    }

    def row(case, n_samples, seed, model, table):
        x = curves_of(table)
        found = scores(model, x, table.oil) | {"flagged": model.outside_domain(x).mean()}
        return {"case": case, "n_samples": n_samples, "seed": seed, **found}

    for seed in range(20):
        # The reference samples are kept out of training, as new ones would be.
        spare, kept = np.split(np.random.default_rng(seed).permutation(60), [10])
        train, references = read["m5", "train"].iloc[kept], read["mp5", "train"].iloc[spare]
        model = infmf.MeanFieldRegressor(random_state=seed, **options)
        model.fit(curves_of(train), train.oil)
        yield row("same instrument", 0, seed, model, read["m5", "test"])
        yield row("other instrument", 0, seed, model, read["mp5", "test"])
        for m in 5, 10:
            for case, slope in ("bias corrected", False), ("bias and slope corrected", True):
                with doubts():
                    x, y = curves_of(references[:m]), references.oil[:m]
                    corrected = model.correct_bias(x, y, slope=slope)
                yield row(case, m, seed, corrected, read["mp5", "test"])


def alarms(folder, options):
    """The warnings on each task's training rows, and the share of its test rows flagged."""
    for path in sorted(folder.glob("curves/*_train.csv.gz")):
        name = path.name.removesuffix("_train.csv.gz")
        train, test = pd.read_csv(path), pd.read_csv(path.with_name(f"{name}_test.csv.gz"))
        classes = train.target.dtype.kind != "f" or (train.target % 1 == 0).all()
        make = infmf.MeanFieldClassifier if classes else infmf.MeanFieldRegressor
        with doubts() as fitting:
            model = make(random_state=0, **options)
            model.fit(curves_of(train), train.target, groups=train.get("group"))
        with doubts() as predicting:
            model.predict(curves_of(test))
        yield {
            "task": name,
            "n_test": len(test),
            "flagged": model.outside_domain(curves_of(test)).mean(),
            "predict_warns": bool(predicting),
            "fit_warnings": " | ".join(fitting),
        }


STUDIES = {study.__name__: study for study in [replicates, honey, instruments, alarms]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--out", type=Path, help="default: a temporary folder")
    parser.add_argument("--only", choices=STUDIES, action="append")
    parser.add_argument("--smoke", action="store_true", help="tiny fits, to see that it runs")
    args = parser.parse_args()
    names = args.only or (list(STUDIES) if args.folder else ["replicates"])
    if not args.folder and names != ["replicates"]:
        parser.error("this study needs FOLDER")
    out = args.out or Path(tempfile.mkdtemp())
    for name in names:
        table = pd.DataFrame(STUDIES[name](args.folder, SMOKE if args.smoke else {}))
        with atomic_write(path := out / f"laboratory_{name}.csv") as file:
            file.write(table.to_csv(index=False, float_format="%.4g").encode())
        print(f"{name}: {len(table)} rows in {path}")


if __name__ == "__main__":
    main()
