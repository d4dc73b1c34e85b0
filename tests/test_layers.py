"""The architecture: imports point only down, and `import infmf` is light."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "infmf"
LAYERS = "base space curves model sampling training curse theory estimators io experiments"
LEVELS = {layer: k for k, layer in enumerate([*LAYERS.split(), "reproduce", "cli"])}
FOR_ALL = ("infmf.reproduce.evidence.", "infmf.reproduce.style.")
HEAVY = {"matplotlib", "nbdev", "papermill", "sklearn"}
DEVELOPMENT = {"execnb", "fastcore", "hypothesis", "nbdev", "pytest", "tests", "tools"}
MODULES = sorted(
    path.relative_to(PACKAGE).as_posix()
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.name.startswith("_")
)


def imported(module, source):
    """The full name of all that `source` imports, inside functions too."""
    package = ".".join(["infmf", *module.split("/")[:-1]])
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def is_allowed(layer, name):
    top, _, rest = name.partition(".")
    if top != "infmf":
        is_core = LEVELS[layer] <= LEVELS["theory"] and layer != "curves"
        return top not in DEVELOPMENT and not (is_core and top in HEAVY)
    other = rest.partition(".")[0]
    if other not in LEVELS:  # the package itself, which offers the layers up to io
        return other == "__version__" or LEVELS[layer] > LEVELS["io"]
    if (layer, other) == ("sampling", "model"):  # a sampler sees a potential, never a network
        return False
    if layer == "curse":  # the second paper shares only the activations with the first
        return other in ("curse", "base") or rest.startswith("model.activations.")
    if layer == "experiments" and name.startswith(FOR_ALL):
        return True
    return other == layer or LEVELS[other] < LEVELS[layer]


def forbidden(module, source):
    layer = module.removesuffix(".py").split("/")[0]
    return [name for name in imported(module, source) if not is_allowed(layer, name)]


@pytest.mark.parametrize("module", MODULES)
def test_imports_point_down(module):
    assert forbidden(module, (PACKAGE / module).read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("space/a.py", "from ..model.losses import LOSSES"),
        ("model/a.py", "def f():\n    import infmf.training.pda"),
        ("sampling/a.py", "from infmf.model import network"),
        ("curse/a.py", "from .. import estimators"),
        ("curse/a.py", "from ..model.losses import LOSSES"),
        ("estimators/a.py", "from ..io.tables import read_table"),
        ("training/a.py", "from ..theory.pda_rate import pda_bound"),
        ("experiments/a.py", "from ..reproduce.record import Run"),
        ("training/a.py", "from infmf import pda"),
        ("training/a.py", "import matplotlib.pyplot as plt"),
        ("cli.py", "from fastcore.script import call_parse"),
    ],
)
def test_a_forbidden_import_is_found(module, source):
    assert len(forbidden(module, source)) == 1


def test_import_is_light():
    code = "import sys, infmf; infmf.pda, infmf.Problem; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert HEAVY & set(loaded.split()) == set()
