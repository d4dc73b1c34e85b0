"""Test errors of the estimators and their peers, on the same splits.

    python -m tests.benchmarks.accuracy [FOLDER] [--out DIR] [--seeds N] [--again] [--smoke]

FOLDER holds further sets: NAME_train.csv with NAME_test.csv, or one NAME.csv, of which each seed
holds out a third. The first column is the target and the other headers are grid positions.
Each finished fit is kept in DIR, and a second run fits only what is missing there. To measure a
change to the estimators, pass `--again`, which refits them and keeps the peers.
"""

import argparse
import json
import platform
import tempfile
import time
import warnings
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from infmf.base.files import atomic_write
from infmf.estimators.meanfield import MeanFieldClassifier, MeanFieldRegressor
from infmf.io.datasets import load_tecator
from tests.benchmarks.peers import PEERS, Split
from tests.benchmarks.timing import peak_memory, race

OURS = "infmf"
SOLVERS = ["two_time_scale", "pda", "psdca", "mfld"]
AEON = {
    "gunpoint": "GunPoint",
    "italy_power": "ItalyPowerDemand",
    "osuleaf": "OSULeaf",
    "basic_motions": "BasicMotions",
    "covid3month": "Covid3Month",
}


def tecator(seed):
    (x, y, grid), (x_test, y_test, _) = load_tecator("train"), load_tecator("test")
    return Split(x[:, None], y, x_test[:, None], y_test, grid, False)


def from_aeon(name, seed):
    from aeon import datasets

    folder = Path(datasets.__file__).parent / "data" / name
    (x, y), (x_test, y_test) = (
        datasets.load_from_ts_file(str(folder / f"{name}_{part}.ts")) for part in ("TRAIN", "TEST")
    )
    return Split(x, y, x_test, y_test, np.arange(x.shape[2], dtype=float), y.dtype.kind != "f")


def from_csv(path, seed):
    train = pd.read_csv(path)
    target = train.iloc[:, 0]
    numeric = pd.api.types.is_numeric_dtype(target)
    classify = not numeric or ((target % 1 == 0).all() and target.nunique() ** 2 <= len(target))
    if path.stem.endswith("_train"):
        test = pd.read_csv(path.with_stem(path.stem.removesuffix("train") + "test"))
    else:
        strata = target if classify else None
        train, test = train_test_split(train, test_size=1 / 3, random_state=seed, stratify=strata)
    parts = [
        part
        for table in (train, test)
        for part in (
            table.iloc[:, 1:].to_numpy(float)[:, None],
            np.array(table.iloc[:, 0].tolist()),
        )
    ]
    return Split(*parts, train.columns[1:].to_numpy(float), bool(classify))


def data_sets(folder):
    """A loader for each set, by name. A set in `folder` replaces a bundled one of its name."""
    sets = {"tecator": tecator} | {
        name: partial(from_aeon, source) for name, source in AEON.items()
    }
    for path in sorted(folder.glob("*.csv")) if folder else []:
        if not path.stem.endswith("_test"):
            sets[path.stem.removesuffix("_train")] = partial(from_csv, path)
    return sets


def fit_ours(split, seed, **settings):
    kind = MeanFieldClassifier if split.classify else MeanFieldRegressor
    return kind(grid=split.grid, random_state=seed, **settings).fit(split.x, split.y)


def held_out_error(sets, settings, set, method, seed):
    split, extra = sets[set](seed), {}
    start = time.process_time()
    if method == OURS:
        model = fit_ours(split, seed, **settings)
        predicted, extra["cv_error"] = model.predict(split.x_test), model.cv_error_
    else:
        with warnings.catch_warnings(action="ignore"):  # some settings of a search do not converge
            predicted = PEERS[method](split, seed)
    seconds = time.process_time() - start
    if method == OURS and not split.classify:
        low, high = model.predict_interval(split.x_test, coverage=0.9).T
        extra["coverage"] = np.mean((low <= split.y_test) & (split.y_test <= high))
        extra["width"] = np.mean(high - low)
    return {
        "metric": "error rate" if split.classify else "RMSE",
        "n_test": len(split.y_test),
        "error": split.error(predicted),
        "seconds": seconds,
        **extra,
    }


def solver_error(sets, settings, set, solver):
    """Solvers are compared on the training rows alone."""
    split, start = sets[set](0), time.process_time()
    model = fit_ours(split, 0, solver=solver, **settings)
    return {"cv_error": model.cv_error_, "seconds": time.process_time() - start}


def save(path, text):
    with atomic_write(path) as file:
        file.write(text.encode())


def complete(path, cases, measure, stale=lambda row: False):
    """The table at `path`, after measuring the `cases` that it lacks."""
    rows = pd.read_csv(path, dtype={"set": str}).to_dict("records") if path.exists() else []
    rows = [row for row in rows if not stale(row)]
    for case in cases:
        if not any(case.items() <= row.items() for row in rows):
            rows.append(case | measure(**case))
            save(path, pd.DataFrame(rows).to_csv(index=False, float_format="%.5g"))
            print(*case.values(), flush=True)
    return pd.DataFrame(rows)


def costs(sizes, repeats, settings):
    """The fit time on Tecator beside the network search's, and the growth with the sample."""
    split = tecator(0)
    if sizes[0] < len(split.y):
        split = split._replace(x=split.x[: sizes[0]], y=split.y[: sizes[0]])
    contenders = {
        OURS: lambda: fit_ours(split, 0, **settings),
        "PCA + MLP": lambda: PEERS["PCA + MLP"](split, 0),
    }
    with warnings.catch_warnings(action="ignore"):
        result = {"tecator_seconds": race(contenders, repeats), "growth": []}
    rng = np.random.default_rng(0)
    paths = rng.normal(size=(sizes[-1] + 2000, 100)).cumsum(axis=1) / 10
    truth = np.sin(3 * (paths[:, 60] - paths[:, 30])) + np.abs(paths.mean(axis=1))
    noisy = truth + rng.normal(0, 0.2, len(truth))
    for n in sizes:
        model, start = MeanFieldRegressor(random_state=0, **settings), time.process_time()
        peak = peak_memory(partial(model.fit, paths[:n], noisy[:n]))
        seconds = time.process_time() - start
        error = np.sqrt(np.mean((model.predict(paths[-2000:]) - truth[-2000:]) ** 2))
        result["growth"].append(dict(n=n, seconds=seconds, megabytes=peak / 1e6, error=error))
    packages = ["numpy", "scikit-learn"] + (["scikit-fda", "aeon"] if not settings else [])
    return result | {"machine": platform.machine(), "versions": {p: version(p) for p in packages}}


def run(folder, out, n_seeds, again, smoke):
    sets, methods, compared = data_sets(folder), [*PEERS, OURS], ["tecator", "gunpoint"]
    settings, sizes, repeats = {}, (2000, 20_000), 3
    if smoke:  # needs neither scikit-fda nor aeon
        sets = {name: load for name, load in sets.items() if name not in AEON}
        methods, compared, n_seeds = ["PLS / logistic", OURS], ["tecator"], 1
        settings, sizes, repeats = dict(n_particles=8, n_steps=2, cv=2), (15, 150), 1
    cases = [dict(set=s, method=m, seed=k) for k in range(n_seeds) for s in sets for m in methods]
    measure = partial(held_out_error, sets, settings)
    table = complete(out / "accuracy.csv", cases, measure, lambda r: again and r["method"] == OURS)
    cases = [dict(set=name, solver=solver) for name in compared for solver in SOLVERS]
    measure = partial(solver_error, sets, settings)
    solvers = complete(out / "accuracy_solvers.csv", cases, measure, lambda row: again)
    if again or not (out / "accuracy_costs.json").exists():
        save(
            out / "accuracy_costs.json",
            json.dumps(costs(sizes, repeats, settings), indent=1) + "\n",
        )
    medians = table.pivot_table("error", "method", "set", aggfunc="median")
    medians["mean rank"] = medians.drop("MiniRocket", errors="ignore").rank().mean(axis=1)
    print(medians.sort_values("mean rank").round(3).to_string())
    print(solvers.round(3).to_string(index=False))
    print((out / "accuracy_costs.json").read_text())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, help="further sets, as CSV files")
    parser.add_argument("--out", type=Path, help="where results are kept (default: results/)")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--again", action="store_true", help="refit the estimators")
    parser.add_argument("--smoke", action="store_true", help="a run of seconds that keeps nothing")
    args = parser.parse_args()
    if args.folder and not any(args.folder.glob("*.csv")):
        parser.error(f"{args.folder} has no CSV files")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) if args.smoke else args.out or Path(__file__).parent / "results"
        run(args.folder, out, args.seeds, args.again, args.smoke)


if __name__ == "__main__":
    main()
