"""How `make` sets up `.venv`, with stand-ins for Python and pip, and which pins hold where."""

import os
import shutil
import subprocess

import pytest
from packaging.requirements import Requirement

from tests.checkout import ROOT

# Says what it is, and makes environments whose programs log their calls.
PYTHON = """#!/bin/sh
[ "$1" = -c ] && echo "{identity}" && exit
echo venv >> log
mkdir -p .venv/bin && touch .venv/pyvenv.cfg
ln -s "$0" .venv/bin/python
[ -e no-ensurepip ] && exit 1
cat > .venv/bin/pip <<END
#!/bin/sh
[ "\\$1" = --version ] && echo "pip from $(pwd -P)/.venv/lib/pip" && exit
echo install >> log
[ ! -e no-network ]
END
printf '#!/bin/sh\\necho figures >> log\\n' > .venv/bin/infmf
chmod +x .venv/bin/pip .venv/bin/infmf
"""
AFRESH = ["venv", "install", "figures"]

needs_make = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def python(folder, identity="CPython 3.11.7 on Linux x86_64"):
    file = folder.parent / "stand-in"
    file.write_text(PYTHON.format(identity=identity))
    file.chmod(0o755)
    return file


def make(folder, interpreter, target="figures"):
    """The steps that ran, and the error message if make failed."""
    (folder / "log").write_text("")
    # The tests may themselves run under make, which hands its options down.
    environment = {"PATH": os.environ["PATH"]}
    command = ["make", target, f"PYTHON={interpreter}"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return (folder / "log").read_text().split(), done.stderr if done.returncode else None


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "a clone"
    folder.mkdir()
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    return folder


@needs_make
@pytest.mark.parametrize(
    "identity",
    [
        "CPython 3.11.2 on Linux aarch64",
        "CPython 3.15.0 on Darwin arm64",
        "CPython 3.13.1 on Darwin x86_64",
    ],
)
def test_a_sound_environment_is_made_once(clone, identity):
    assert make(clone, python(clone, identity)) == (AFRESH, None)
    assert make(clone, "absent") == (["figures"], None)
    assert make(clone, "absent", ".venv/has-dev") == (["install"], None)


@needs_make
@pytest.mark.parametrize(
    ("identity", "newest"),
    [
        ("CPython 3.10.13 on Linux x86_64", "3.15"),
        ("CPython 3.1.5 on Linux x86_64", "3.15"),
        ("CPython 3.16.0 on Linux x86_64", "3.15"),
        ("PyPy 3.11.11 on Linux x86_64", "3.15"),
        ("CPython 3.14.0 on Darwin x86_64", "3.13"),
    ],
)
def test_a_wrong_python_is_named_first(clone, identity, newest):
    steps, error = make(clone, python(clone, identity))
    assert f"is {identity}; make needs CPython 3.11 to {newest}" in error
    assert not steps and not (clone / ".venv").exists()


@needs_make
def test_a_missing_python_is_named(clone):
    assert "absent is not a working Python" in make(clone, "absent")[1]


@needs_make
@pytest.mark.parametrize("fault", ["no-ensurepip", "no-network"])
def test_a_half_made_environment_is_not_reused(clone, fault):
    (clone / fault).touch()
    assert make(clone, python(clone))[1]
    (clone / fault).unlink()
    assert make(clone, python(clone)) == (AFRESH, None)


@needs_make
@pytest.mark.parametrize("fault", ["python", "pip", "copy", "later install"])
def test_an_environment_that_broke_is_not_reused(clone, fault):
    assert make(clone, python(clone)) == (AFRESH, None)
    if fault == "copy":
        clone = shutil.copytree(clone, clone.with_name("a copy"), symlinks=True)
    elif fault == "later install":
        (clone / "no-network").touch()
        assert make(clone, python(clone), ".venv/has-dev")[1]
        (clone / "no-network").unlink()
    else:
        (clone / ".venv" / "bin" / fault).unlink()
    assert make(clone, python(clone)) == (AFRESH, None)


@pytest.mark.parametrize("version", ["3.11", "3.13", "3.14", "3.15"])
@pytest.mark.parametrize("system", ["linux x86_64", "darwin arm64", "darwin x86_64"])
def test_every_package_has_one_pin_on_every_system(version, system):
    platform, machine = system.split()
    where = {"sys_platform": platform, "platform_machine": machine, "python_version": version}
    where["python_full_version"] = f"{version}.7"
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    holding = [pin.name for pin in pins if not pin.marker or pin.marker.evaluate(where)]
    assert sorted(holding) == sorted({pin.name for pin in pins})
