"""What a user's editor shows: the docstrings, examples and types of every public name."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from types import UnionType
from typing import Any, Union, get_args, get_origin

import matplotlib.pyplot as plt
import pytest

import infmf
import infmf.curse
from tests.checkout import ROOT

PUBLIC = {
    f"{package.__name__}.{name}": item
    for package in (infmf, infmf.curse)
    for name in package.__all__
    if not inspect.ismodule(item := getattr(package, name))
}
# A subclass that only inherits a method adds no case.
METHODS = {
    function.__qualname__: function
    for item in filter(inspect.isclass, PUBLIC.values())
    for key, member in inspect.getmembers(item, inspect.isroutine)
    if key == "__call__" or not key.startswith("_")
    if inspect.isfunction(function := inspect.unwrap(getattr(member, "__func__", member)))
    if function.__module__.startswith("infmf.")
}
CALLABLES = PUBLIC | METHODS


def has_no_state(item):
    """Whether `item` is an exception or a protocol, which need no parameters or attributes."""
    is_exception = inspect.isclass(item) and issubclass(item, Exception)
    return is_exception or getattr(item, "_is_protocol", False)


def parameters(item):
    if has_no_state(item):
        return []
    return [p for p in inspect.signature(item).parameters.values() if p.name not in ("self", "cls")]


def docstring_faults(item, is_method=False):
    text = inspect.getdoc(item) if is_method else inspect.cleandoc(item.__doc__ or "")
    if is_method and text and "\n" not in text and len(parameters(item)) <= 2:
        return []  # a short method says it in one line
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", text or "", flags=re.MULTILINE)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    if hasattr(item, "__match_args__"):  # a record's fields need not be listed twice
        sections.setdefault("Parameters", sections.get("Attributes", ""))
    entries = re.findall(r"^(\S.*?)(?: : .*)?\n +\S", sections.get("Parameters", ""), re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(entries)))
    needed = {p.name: p.name in described for p in parameters(item)}
    needed["a summary"] = bool(summary.strip())
    if not is_method:
        needed["an example"] = ">>> " in sections.get("Examples", "")
    if inspect.isclass(item):
        needed["Attributes"] = has_no_state(item) or "Attributes" in sections
    elif parameters(item) and inspect.signature(item).return_annotation is not None:
        needed["Returns"] = bool({"Returns", "Yields"} & sections.keys())
    return [part for part, found in needed.items() if not found]


def is_any(annotation):
    if get_origin(annotation) in (Union, UnionType):
        return any(map(is_any, get_args(annotation)))
    if isinstance(annotation, str):
        return "Any" in annotation.split(" | ")
    return annotation is Any or annotation is inspect.Parameter.empty


def untyped(item):
    return [p.name for p in parameters(item) if is_any(p.annotation)]


@pytest.mark.parametrize("name", CALLABLES)
def test_the_docstring_lacks_nothing(name):
    assert docstring_faults(CALLABLES[name], is_method=name in METHODS) == []


@pytest.mark.parametrize("name", CALLABLES)
def test_no_argument_is_any(name):
    assert untyped(CALLABLES[name]) == []


def test_faults_are_found():
    def careless(a: int, b: Any | None, c, *, d: "Any", **options: Any) -> int:
        """Parameters
        ----------
        a, c : int
            Like b.
        d : int
        """

    assert {"infmf.pda", "infmf.curse.Flow", "Spectrum.brownian"} <= CALLABLES.keys()
    assert untyped(careless) == ["b", "c", "d", "options"]
    assert docstring_faults(careless) == ["b", "d", "options", "a summary", "an example", "Returns"]


@pytest.mark.filterwarnings("error::infmf.ConvergenceWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(examples)
    plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0


def python(*arguments, folder):
    """Run Python in `folder`, where this checkout counts as an installed package."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_a_bare_import_loads_no_numpy_and_reaches_curse(tmp_path):
    code = "import sys, infmf; print('numpy' in sys.modules, infmf.curse.Flow.__name__)"
    result = python("-c", code, folder=tmp_path)
    assert result.stdout.split() == ["False", "Flow"], result.stderr


RIGHT = """
from pathlib import Path
from typing import Any, assert_type

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import infmf

spectrum = infmf.Spectrum.brownian(2)
assert_type(spectrum, infmf.Spectrum)
problem = infmf.Problem(np.eye(2), [0.5, -0.5], spectrum=spectrum, lambda1=1, lambda2=0.1)
fit = infmf.pda(problem, n_particles=8, n_steps=2, sampler=infmf.GLD(0.1), rng=0)
assert_type(fit, infmf.Fit)
assert_type(fit.network, infmf.Network)
assert_type(fit.converged, bool | None)
assert_type(infmf.solve(problem, init=fit).kl.standard_error, float)
assert_type(fit.predict(np.eye(2)), NDArray[Any])


class Doubled(infmf.Loss):
    smoothness = 2.0

    def value(self, z: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
        return np.asarray((z - y) ** 2)

    def derivative(self, z: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(2 * (z - y))

    def conjugate(self, g: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(g**2 / 4 + g * y)


own = infmf.Activation(np.arctan, lambda u: 1 / (1 + u**2))
problem = infmf.Problem(
    [[1.0]], [1.0], spectrum=[1, 1], lambda1=1, lambda2=1, loss=Doubled(), activation=own
)
problem.lambda2 = 0.5
fit = infmf.psdca(problem, init=fit, inner_steps=lambda t: 2 * t, monitor=lambda net, g: None)
infmf.save_model(infmf.mfld(problem, init=fit.network.theta, step_size=lambda t: 1 / t), "fit")
assert_type(infmf.exact_optimum(problem).objective, float)

integrator = infmf.curse.Chebyshev()
flow = infmf.curse.gradient_flow("barron", d=2, m=4, n=8, times=1, integrator=integrator)
assert_type(flow, infmf.curse.Flow)

assert_type(infmf.tecator_path(), Path)
table = infmf.read_table(infmf.tecator_path(), "fat")
assert_type(table.grid, dict[str, NDArray[Any]])
X, y, grid = infmf.load_tecator()
model = infmf.MeanFieldRegressor(grid=table.grid, covariates=table.covariates).fit(X, y)
assert_type(model, infmf.MeanFieldRegressor)
error: float = model.cv_error_
assert_type(model.predict_interval(list(X), grid=grid), NDArray[Any])
assert_type(infmf.plot_importance(model, X, ax=Figure().subplots()), Figure)

channels = {"force": [0.0, 0.5], "angle": [0.0]}
classifier = infmf.MeanFieldClassifier(grid=channels, random_state=np.random.RandomState(0))
gappy: list[list[float | None]] = [[1.0, None, 2.0], [2.0, 1.0, 0.0]]
classifier.fit(gappy, ["a", "b"])
assert_type(classifier.classes_, NDArray[Any])
assert_type(classifier.predict(((1, 2, 3),), grid=[range(2), np.zeros(1)]), NDArray[Any])
"""
# Each line, and the code of the error that it must get.
WRONG = {
    "infmf.no_such_name": "attr-defined",
    "infmf.curse.no_such_name": "attr-defined",
    "infmf.Spectrum.brownian('many')": "arg-type",
    "infmf.curse.Chebyshev('tight')": "arg-type",
    "infmf.Activation(abs, 1.0)": "arg-type",
    "infmf.MeanFieldRegressor(folds=3)": "call-arg",
    "infmf.MeanFieldRegressor(random_state='seed')": "arg-type",
    "infmf.MeanFieldClassifier(grid={1.0, 2.0})": "arg-type",
    "infmf.MeanFieldRegressor().predict(infmf.tecator_path())": "arg-type",
    "infmf.plot_weights(infmf.Spectrum.brownian(2))": "arg-type",
    "infmf.read_table('fat.csv').target": "attr-defined",
}


def test_mypy_accepts_a_right_script_and_rejects_each_wrong_line(tmp_path):
    (tmp_path / "right.py").write_text(RIGHT)
    (tmp_path / "wrong.py").write_text("\n".join(["import infmf", *WRONG]))
    options = ["--strict", "--config-file=", f"--cache-dir={os.devnull}"]
    result = python("-m", "mypy", *options, "right.py", "wrong.py", folder=tmp_path)
    errors = re.findall(r"^(.+?):(\d+): error: .*\[([\w-]+)\]$", result.stdout, re.MULTILINE)
    expected = [("wrong.py", str(line), code) for line, code in enumerate(WRONG.values(), 2)]
    assert errors == expected, result.stdout + result.stderr
