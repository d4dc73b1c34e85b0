"""The cache of compiled loops: it follows the code, and it may be absent."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.checkout import ROOT

PROGRAM = """
import infmf
from infmf.model import activations, network
print(infmf.Network([[20.0, 1.0]]).predict([[0.5]])[0])
print(sum(network._activate(activations._tanh_scalar).stats.cache_hits.values()))
"""


@pytest.fixture
def package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "infmf", tmp_path / "infmf", ignore=ignore)


def run(package, **variables):
    """The prediction, and whether its loop came from the cache."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "XDG"))}
    command = [sys.executable, "-B", "-c", PROGRAM]
    text = subprocess.check_output(command, cwd=package.parent, env=environment | variables)
    value, hits = text.split()
    return round(float(value), 6), int(hits)


def test_the_cache_follows_an_inlined_function(package):
    assert run(package) == (0.462117, 0)
    assert run(package) == (0.462117, 1)
    file = package / "base/elementary.py"
    file.write_text(file.read_text().replace("return p / q", "return -p / q"))
    assert run(package) == (-0.462117, 0)


def test_loops_run_where_nothing_can_be_written(package):
    # A file in the place of each folder stops the superuser too.
    for folder in package.glob("*/"):
        (folder / "__pycache__").touch()
    assert run(package, HOME=str(package / "py.typed")) == (0.462117, 0)
    assert not list(package.parent.rglob("*.nbi"))
