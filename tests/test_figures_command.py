"""`infmf figures`, on small figures made for the purpose."""

import json
import os
import platform
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest

from infmf.cli import main
from infmf.reproduce import catalogue, runner
from infmf.reproduce.record import Run

PARAMETERS = """preset = "quick"
out_dir = "figures"
jobs = -1
scheduler = None
seed = 0
rate = 2.0"""

LINE = """import matplotlib.pyplot as plt, pandas as pd
from infmf.base.checks import positive
from infmf.reproduce.record import Run
run = Run("line", preset=preset, out_dir=out_dir, jobs=jobs, scheduler=scheduler, seed=seed)
y = run.sweep(positive, [dict(name="rate", value=rate * k) for k in (1, 2)])
fig, ax = plt.subplots(figsize=(1, 1))
run.save(fig, pd.DataFrame({"y": y}), parameters={"rate": rate}, findings={"y": (y[1], 0.1)})"""

# Leaves a record without loading any library, which keeps these tests quick.
BARE = """import json, os
record = {"findings": {"y": {"value": 2 * rate, "tolerance": 99}}}
with open(f"{out_dir}/new", "w") as file: json.dump(record, file)
os.replace(f"{out_dir}/new", f"{out_dir}/bare.json")"""

# Each of two workers leaves its process id and its parent's, and then waits.
WAITING = """from infmf.reproduce.sweeps import sweep
def wait():
    import os, time
    for pid in (os.getppid(), os.getpid()):
        open(f"{pid}.pid", "w").close()
    time.sleep(200)
sweep(wait, [{}, {}], jobs=2, progress="waiting")"""

# Notes which processes it ran in, as a line of the file `pids`.
PIDS = """import os
from infmf.reproduce.sweeps import sweep
with open("pids", "a") as file: print(os.getpid(), *sweep(os.getpid, [{}, {}], jobs=2), file=file)
"""


def write_figure(folder, name, code):
    new = nbformat.v4
    cells = [
        new.new_markdown_cell(f"# The {name}"),
        new.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new.new_code_cell(code),
    ]
    kernel = {"name": "python3", "display_name": "python3", "language": "python"}
    notebook = new.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, folder / f"{name}.ipynb")


def commit(folder, name, value):
    folder.mkdir(parents=True, exist_ok=True)
    findings = {"y": {"value": value, "tolerance": 0.1}}
    (folder / f"{name}.json").write_text(json.dumps({"findings": findings}))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def gone(pids):
    """Whether these processes end long before a worker would by itself."""

    def running(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(running, pids))


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """A folder of figures that stands in for `paper_figures/`."""
    folder = tmp_path / "shelf {of} figures"
    folder.mkdir()
    write_figure(folder, "line", LINE)
    write_figure(folder, "bare", BARE)
    monkeypatch.setattr(catalogue, "_figure_folder", lambda: folder)
    monkeypatch.chdir(tmp_path)
    return folder


def test_a_figure_writes_five_files_and_a_failure_leaves_them_whole(
    shelf, tmp_path, monkeypatch, capfd
):
    # Neither a foreign `python3` kernel nor a file in the working directory may get in the way.
    foreign = tmp_path / "jupyter" / "kernels" / "python3"
    foreign.mkdir(parents=True)
    (foreign / "kernel.json").write_text('{"argv": ["false"], "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    (tmp_path / "pandas.py").write_text("raise ImportError")

    out = tmp_path / "out {here}"
    command = ["figures", "line", "--out", str(out), "--jobs", "1"]
    assert main([*command, "--preset", "paper", "-p", "rate", "3"]) == 0
    shown, before = capfd.readouterr().err, contents(out)
    assert "2/2" in shown and "warning" not in shown.lower()
    assert set(before) == {f"line.{kind}" for kind in ("png", "pdf", "csv", "json", "ipynb")}
    assert list(pd.read_csv(out / "line.csv").y) == [3, 6]
    cells = json.loads(before["line.ipynb"])["cells"]
    assert all(output.get("name") != "stderr" for output in cells[-1]["outputs"])
    assert not list(out.rglob("*.pickle"))
    record = json.loads(before["line.json"])
    assert (record["preset"], record["parameters"]["rate"], record["seeds"]) == ("paper", 3, [0])
    assert record["seconds"] > 0 and record["versions"]["python"] == platform.python_version()
    assert b"/" not in before["line.json"]

    assert main([*command, "-p", "rate", "-1"]) == 1
    shown, after = capfd.readouterr().err, contents(out)
    assert "rate must be a positive" in shown and "Traceback" not in shown
    assert b"Traceback" in after.pop("line.failed.ipynb")
    assert after == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lime"], "unknown figure 'lime' (did you mean line?)"),
        (["line", "-p", "rat", "1"], "unknown parameter 'rat'"),
        (["line", "-p", "rate", "fast"], "rate must be a value like 2.0"),
        (["line", "--jobs", "0"], "jobs must be"),
        (["line", "--check"], "no committed results"),
        (["line", "--scheduler", ""], "not a scheduler's address"),
        (["line", "--out", "shelf {of} figures/line.ipynb"], "Not a directory"),
        (["line", "--out", "shelf {of} figures/line.ipynb/deeper"], "Not a directory"),
        (["line", "--out", "figures/" + "n" * 300], "too long"),
    ],
)
def test_bad_input_is_refused_in_one_line(shelf, tmp_path, capsys, arguments, cause):
    assert main(["figures", *arguments]) == 2
    message = capsys.readouterr().err
    assert cause in message and message.count("\n") == 1
    assert not (tmp_path / "figures").exists()


def test_an_unreachable_scheduler_stops_the_command_before_any_figure(shelf, capsys):
    pytest.importorskip("distributed")
    with socket.socket() as reserved:  # bound but not listening, so nothing else can answer
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert main(["figures", "--scheduler", address]) == 2
    shown = capsys.readouterr()
    assert f"no Dask scheduler answered at {address}" in shown.err and not shown.out


def test_check_compares_with_the_same_preset_and_can_fail(shelf, tmp_path, capsys):
    commit(shelf / "results" / "quick", "bare", 4.05)
    commit(shelf / "results", "bare", 4.2)
    assert main(["figures", "bare", "--check"]) == 0
    assert main(["figures", "bare", "--check", "--preset", "paper"]) == 1
    assert "MISMATCH y = 4, committed 4.2" in capsys.readouterr().out
    assert not (tmp_path / "figures").exists()


def test_check_is_not_satisfied_by_an_earlier_record(shelf, tmp_path, capsys):
    write_figure(shelf, "bare", "pass")
    commit(shelf / "results" / "quick", "bare", 4)
    commit(tmp_path / "out", "bare", 4)
    assert main(["figures", "bare", "--check", "--out", "out"]) == 1
    assert "saved no results" in capsys.readouterr().err


def test_figures_share_processes_but_no_state_until_the_kernel_dies(shelf, tmp_path, capfd):
    mess = "import matplotlib; matplotlib.rcParams['font.size'] = 99; left = 1; os.chdir('..')"
    tidy = """import matplotlib, threadpoolctl
assert matplotlib.rcParams["font.size"] != 99 and "left" not in globals()
assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
from infmf.reproduce.fingerprint import _FIRST_SEEN
assert "infmf.reproduce.sweeps" in _FIRST_SEEN  # so an edit of it would now void stored runs
"""
    write_figure(shelf, "messy", f"{PIDS}{BARE.replace('bare', 'messy')}\n{mess}")
    write_figure(shelf, "tidy", PIDS + tidy + BARE.replace("bare", "tidy"))
    write_figure(shelf, "crash", PIDS + "os._exit(1)")
    assert main(["figures", "messy", "tidy", "crash", "bare"]) == 1
    assert capfd.readouterr().err.splitlines() == [
        "infmf: crash failed: its kernel died; if memory ran out, lower --jobs",
        "infmf: not made: crash",
    ]
    assert (tmp_path / "figures" / "bare.json").exists()
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 9 and len(set(pids)) <= 3
    assert gone(pids)


def test_a_kernel_that_dies_at_its_start_costs_one_figure(shelf, tmp_path, monkeypatch, capfd):
    once = "import os; os.path.exists('died') or (open('died', 'w'), exit('no libzmq'))"
    monkeypatch.setattr(runner, "_IMPORT", f"{once}; {runner._IMPORT}")
    assert main(["figures", "line", "bare"]) == 1
    assert capfd.readouterr().err.splitlines() == [
        "infmf: line failed: its kernel did not start: no libzmq",
        "infmf: not made: line",
    ]
    assert (tmp_path / "figures" / "bare.json").exists()


def test_no_setting_of_ipython_reaches_a_figure(shelf, tmp_path, monkeypatch):
    meddle = f"open({str(tmp_path / 'meddled')!r}, 'w'); import os; os.chdir({str(shelf)!r})"
    profile = tmp_path / "ipython" / "profile_default"
    (profile / "startup").mkdir(parents=True)
    for file in (profile / "startup" / "first.py", profile / "ipython_config.py"):
        file.write_text(meddle)
    (tmp_path / "ipython_config.py").write_text(meddle)
    monkeypatch.setenv("IPYTHONDIR", str(profile.parent))
    monkeypatch.setenv("PYTHONSTARTUP", str(profile / "startup" / "first.py"))
    assert main(["figures", "bare"]) == 0
    assert not (tmp_path / "meddled").exists()


def test_a_figure_refuses_a_file_that_it_cannot_write_before_its_work(tmp_path):
    (tmp_path / "line.pdf").mkdir()
    with pytest.raises(OSError, match=r"cannot write .*line\.pdf"):
        Run("line", out_dir=tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupt_prints_one_line_and_leaves_nothing(shelf, tmp_path, stop):
    write_figure(shelf, "slow", WAITING)
    (scratch := tmp_path / "t").mkdir()
    script = (
        "import pathlib, signal, sys, infmf.cli, infmf.reproduce.catalogue as catalogue;"
        f"signal.signal(signal.{stop}, signal.SIG_DFL);"  # the tests may run in the background
        f"catalogue._figure_folder = lambda: pathlib.Path({str(shelf)!r});"
        "sys.exit(infmf.cli.main(['figures', 'slow', 'bare']))"
    )
    environment = os.environ | {"TMPDIR": str(scratch)}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment) as process:
        while len(list(tmp_path.glob("*.pid"))) < 3:
            assert process.poll() is None
            time.sleep(0.05)
        family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        for _ in range(2):  # an impatient user
            process.send_signal(getattr(signal, stop))
            time.sleep(0.005)
        message = process.communicate(timeout=60)[1].decode()
    lines = [line for line in message.splitlines() if line and not line.startswith("waiting:")]
    assert (process.returncode, lines) == (130, ["infmf: interrupted"])
    assert len(family) >= 3 and gone(family)
    assert not list(scratch.iterdir()) and not list(Path("figures").iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_command_under_nohup_outlives_its_terminal(monkeypatch):
    monkeypatch.setattr("infmf.cli.regenerate", lambda *_, **__: signal.raise_signal(signal.SIGHUP))
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert main(["figures"]) == 0
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_help_and_list_load_no_heavy_library():
    script = "import sys, infmf.cli; infmf.cli.main(['figures', '--list']); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "teacher_student:" in words
    assert not words & {"matplotlib", "numba", "pandas", "papermill", "sklearn"}


@pytest.mark.parametrize("figure", catalogue.find_figures(), ids=lambda figure: figure.name)
def test_every_figure_takes_the_common_parameters_and_has_results(figure):
    assert figure.defaults.keys() >= {"preset", "out_dir", "jobs", "scheduler", "seed"}
    for preset in ("quick", "paper"):
        record = json.loads(figure.committed(preset).read_text())
        assert (record["figure"], record["preset"]) == (figure.name, preset)
        assert record["findings"]
