"""Sweeps: the same numbers anywhere, and finished runs that survive but never go stale."""

import importlib
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from infmf.reproduce.fingerprint import code_fingerprint
from infmf.reproduce.sweeps import connect, run_files, sweep

EXPERIMENT = '''
import os, time
from pathlib import Path
import numpy as np
from threadpoolctl import threadpool_info
import sweep_constants

def draw(seed, log=None, size=120, hold_from=None):
    """Logs that it ran; seeds from `hold_from` on wait until a file `go` appears."""
    if log:
        Path(log, f"{seed}-{os.getpid()}-{time.time_ns()}.ran").touch()
    while hold_from is not None and seed >= hold_from and not Path(log, "go").exists():
        time.sleep(0.02)
    noise = np.random.default_rng(seed).standard_normal((size, size))
    return sweep_constants.SCALE * float(np.linalg.eigvalsh(noise @ noise.T)[-1])

def threads():
    return {pool["num_threads"] for pool in threadpool_info()}

def echo(value):
    return value
'''


def write_experiment(folder, scale=1):
    (folder / "sweep_experiment.py").write_text(EXPERIMENT)
    (folder / "sweep_constants.py").write_text(f"SCALE = {scale}\n")


def environment(folder):
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}


def runs(log):
    """The (seed, process) of every run that has started."""
    return sorted(tuple(map(int, file.stem.split("-")[:2])) for file in log.glob("*.ran"))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    write_experiment(folder)
    return folder


@pytest.fixture(scope="module")
def experiment(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("sweep_experiment")


def test_numbers_and_order_do_not_depend_on_jobs(experiment, tmp_path):
    cases = [{"seed": s, "size": size, "log": tmp_path} for s, size in enumerate([400, 9, 200, 50])]
    serial = sweep(experiment.draw, cases, jobs=1)
    assert {pid for _, pid in runs(tmp_path)} == {os.getpid()}
    assert sweep(experiment.draw, cases, jobs=2) == serial
    assert {pid for _, pid in runs(tmp_path)} != {os.getpid()}
    np.testing.assert_allclose(serial, [experiment.draw(**case) for case in cases])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_run_has_one_blas_thread(experiment, jobs):
    from threadpoolctl import threadpool_limits

    with threadpool_limits(2):
        assert sweep(experiment.threads, [{}, {}], jobs=jobs) == [{1}, {1}]


@pytest.mark.parametrize("jobs", [0, 1.5, "2", True, None])
def test_bad_jobs_are_refused(jobs):
    with pytest.raises(ValueError, match="jobs must be"):
        sweep(dict, [{}], jobs=jobs)


def test_an_empty_sweep_is_empty():
    assert sweep(dict, []) == []


def test_changed_arguments_are_never_reused(experiment, tmp_path):
    big = np.zeros(5000)
    other = np.where(np.arange(5000) == 2500, 1.0, big)  # prints just like `big`
    for value in [1, 1.0, True, "1", big, other, big.astype(np.float32)]:
        [result] = sweep(experiment.echo, [{"value": value}], jobs=1, store=tmp_path)
        assert type(result) is type(value)
        np.testing.assert_array_equal(result, value, strict=True)


@pytest.mark.parametrize("damage", ["emptied", "cut", "one bit"])
def test_a_damaged_run_is_made_again(experiment, tmp_path, damage):
    cases = [{"seed": seed, "log": tmp_path, "size": 5} for seed in range(2)]
    store = tmp_path / "store"
    first = sweep(experiment.draw, cases, jobs=1, store=store)
    file = run_files(experiment.draw, cases, store)[1]
    data = file.read_bytes()
    number = struct.pack(">d", first[1])
    wrong = number[:-1] + bytes([number[-1] ^ 1])  # the file is still a valid pickle
    damaged = {"emptied": b"", "cut": data[:15], "one bit": data.replace(number, wrong)}
    file.write_bytes(damaged[damage])
    for _ in range(2):
        assert sweep(experiment.draw, cases, jobs=1, store=store) == first
    assert [seed for seed, _ in runs(tmp_path)] == [0, 1, 1]


def test_an_unwritable_store_fails_before_any_run(experiment, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="cannot write"):
        sweep(experiment.draw, [{"seed": 0, "log": tmp_path}], jobs=1, store=tmp_path / "file")
    assert not runs(tmp_path)


def test_a_closure_is_run_but_never_stored(tmp_path):
    for scale in (1, 2):
        assert sweep(lambda n, k=scale: k * n, [{"n": 3}], jobs=1, store=tmp_path) == [3 * scale]
    assert not list(tmp_path.iterdir())


def test_the_code_of_an_argument_counts(experiment):
    assert code_fingerprint(experiment.echo, sweep) != code_fingerprint(experiment.echo)


def test_a_killed_sweep_resumes_unless_its_code_changed(tmp_path):
    script = (
        "from infmf.reproduce.sweeps import sweep; from sweep_experiment import draw;"
        "cases = [dict(seed=s, log='.', hold_from=2) for s in range(4)];"
        "print(*sweep(draw, cases, jobs=1, store='store'))"
    )
    command, where = [sys.executable, "-c", script], {"cwd": tmp_path, "env": environment(tmp_path)}

    def finish():
        return np.array(subprocess.check_output(command, **where).split(), dtype=float)

    write_experiment(tmp_path)
    with subprocess.Popen(command, **where) as process:
        try:
            wait_until(lambda: len(runs(tmp_path)) == 3)
        finally:
            process.kill()
    (tmp_path / "go").touch()
    resumed = finish()
    assert [seed for seed, _ in runs(tmp_path)] == [0, 1, 2, 2, 3]

    write_experiment(tmp_path, scale=2)  # only a module that the function imports changes
    np.testing.assert_array_equal(finish(), 2 * resumed)


@pytest.fixture
def cluster(folder, tmp_path):
    """The address of a real scheduler on loopback, with two worker processes."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "n_workers": 0, "dashboard_address": None}
    # Even without a dashboard the scheduler serves health checks; keep them on a free local port.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**local, protocol="tcp://", scheduler_kwargs=quiet) as scheduler:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--local-directory", str(tmp_path)]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(command, env=environment(folder)) for _ in range(2)]
        try:
            wait_until(lambda: len(scheduler.scheduler.workers) == 2)
            yield address, {worker.pid for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_dask_gives_the_local_numbers_and_survives_a_killed_worker(experiment, cluster, tmp_path):
    address, workers = cluster
    local = sweep(experiment.draw, [{"seed": seed} for seed in range(8)], jobs=1)
    assert sweep(experiment.draw, [{"seed": s} for s in range(8)], scheduler=address) == local
    assert sweep(experiment.echo, [{"value": (len, "ab")}], scheduler=address) == [(len, "ab")]

    cases = [{"seed": seed, "log": tmp_path, "hold_from": 0} for seed in range(8)]
    with ThreadPoolExecutor(1) as background:
        results = background.submit(sweep, experiment.draw, cases, scheduler=address)
        try:
            wait_until(lambda: {pid for _, pid in runs(tmp_path)} == workers)
            seed, victim = runs(tmp_path)[0]
            os.kill(victim, signal.SIGKILL)
        finally:
            (tmp_path / "go").touch()
        assert results.result(120) == local
    assert {pid for s, pid in runs(tmp_path) if s == seed} == workers


def test_a_worker_with_other_code_refuses(experiment):
    from infmf.reproduce.sweeps import _call_remotely

    with pytest.raises(RuntimeError, match="other code"):
        _call_remotely(experiment.threads, code_fingerprint(sweep))


def test_an_unreachable_scheduler_is_a_clear_error():
    pytest.importorskip("distributed")
    with socket.socket() as reserved:  # bound but not listening, so nothing else can answer
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"no Dask scheduler answered at {address}"):
            sweep(dict, [{}], scheduler=address)


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match="`cluster` extra"):
        connect("unused")
