"""Longer horizons, users' integrators and SGD with checkpoints; folders that cannot be written."""

import errno
import functools
import hashlib
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from infmf.curse import (
    SGD,
    Chebyshev,
    CheckpointError,
    GradientDescent,
    LipschitzActivation,
    gradient_flow,
)
from infmf.curse.history import record_times
from infmf.curse.identity import identity
from infmf.experiments.curse_runs import Study

TINY = {"target": "barron", "d": 2, "m": 4, "n": 40, "n_test": 40}
FIRST_RELEASE = Path(__file__).with_name("data") / "flow_format_1.npz"
SPEEDS = ["radial_speed", "angular_speed"]


class Meter:
    """Runs flows, counts their gradients, and interrupts the one that reaches `limit`."""

    def __init__(self, **settings):
        self.activation = LipschitzActivation(np.tanh, self.slope)
        self.settings = TINY | {"activation": self.activation} | settings

    def slope(self, u):
        if u.ndim == 2:
            self.gradients += 1
            if self.gradients == self.limit:
                raise KeyboardInterrupt
        return 1 - np.tanh(u) ** 2

    def run(self, times, folder=None, limit=None):
        self.gradients, self.limit = 0, limit
        every = 1e-9 if limit else 30
        return gradient_flow(
            **self.settings, times=times, checkpoint_dir=folder, checkpoint_every=every
        )

    def interrupt(self, times, folder, limit):
        with pytest.raises(KeyboardInterrupt):
            self.run(times, folder, limit)


def assert_same(flow, other):
    assert flow.history.equals(other.history)
    np.testing.assert_array_equal(flow.theta, other.theta)


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("integrator", [Chebyshev(), SGD(0.5, 8), SGD(0.5, 8, fresh=True)])
def test_a_horizon_on_the_grid_extends_bit_for_bit(tmp_path, integrator):
    meter = Meter(integrator=integrator)
    meter.run(0.5, tmp_path)
    done = meter.run(5, tmp_path).history.evaluations.iloc[-1]
    longer = meter.run(20, tmp_path)
    assert meter.gradients == longer.history.evaluations.iloc[-1] - done
    assert_same(longer, meter.run(20))


@pytest.mark.parametrize(("short", "long"), [(2, 7), (2, 2.05), ([3], [7]), ([1, 2], [1, 4, 6])])
def test_a_horizon_off_the_grid_extends_and_loses_its_row(tmp_path, short, long):
    meter = Meter()
    first = meter.run(short, tmp_path).history
    longer = meter.run(long, tmp_path)
    assert meter.gradients == longer.history.evaluations.iloc[-1] - first.evaluations.iloc[-1]
    with_stop = meter.run(np.union1d(first.t, record_times(long)))
    expected = with_stop.history.drop(index=len(first) - 1).reset_index(drop=True)
    assert longer.history.drop(columns=SPEEDS).equals(expected.drop(columns=SPEEDS))
    np.testing.assert_array_equal(longer.theta, with_stop.theta)


def test_the_speeds_span_a_dropped_row(tmp_path):
    meter = Meter(integrator=GradientDescent(0.25))  # one more stop changes none of its steps
    for times in [1, 2], [1, 3], [1, 5, 6]:
        extended = meter.run(times, tmp_path)
    assert meter.gradients == 12
    assert_same(extended, meter.run([1, 5, 6]))


def test_times_that_agree_up_to_rounding_extend(tmp_path):
    short, long = np.linspace(0, 0.3, 4), np.linspace(0, 0.9, 10)
    assert not np.array_equal(short, long[:4])
    meter = Meter(integrator=GradientDescent(0.1))
    meter.run(short, tmp_path)
    assert meter.run(long, tmp_path).history.t.tolist() == long.tolist()
    assert meter.gradients == 6


@pytest.mark.parametrize("times", [[1], [1, 2], [1, 2.5], [2, 4, 8], [1, 1.5, 8], [1, 4], 3])
def test_other_times_give_a_new_run_and_keep_the_stored_one(tmp_path, times):
    meter = Meter()
    meter.run([1, 2, 4], tmp_path)
    before = contents(tmp_path)
    assert_same(meter.run(times, tmp_path), meter.run(times))
    assert before.items() < contents(tmp_path).items()


def test_another_problem_or_its_damaged_file_is_not_extended(tmp_path):
    Meter(rng=1).run([1], tmp_path)
    (tmp_path / "flow-0.npz").write_text("cut short")
    assert_same(Meter().run([1, 2], tmp_path), Meter().run([1, 2]))


@pytest.mark.parametrize("integrator", [Chebyshev(), SGD(0.1, 8), SGD(0.1, 8, fresh=True)])
@pytest.mark.parametrize("times", [[1, 5], [1, 5, 7]])
def test_an_interrupted_run_resumes_or_extends_bit_for_bit(tmp_path, integrator, times):
    meter = Meter(integrator=integrator)
    unbroken = meter.run(times)
    whole = meter.gradients
    meter.interrupt([1, 5], tmp_path, limit=unbroken.history.evaluations[2] - 2)
    assert_same(meter.run(times, tmp_path), unbroken)
    assert meter.gradients < 0.6 * whole


def as_in_the_first_release(folder):
    (path,) = folder.iterdir()
    with np.load(path) as archive, np.load(FIRST_RELEASE) as old:
        kept = {name: archive[name] for name in old.files}
    np.savez(path, **kept)


@pytest.mark.parametrize(
    ("limit", "times", "gradients"),
    [(None, [1, 2, 3], 4), (None, [1, 3], 4), (8, [1, 2], 2), (8, [1, 2, 3], 6)],
)
def test_a_run_of_the_first_release_extends(tmp_path, limit, times, gradients):
    meter = Meter(integrator=GradientDescent(0.25))
    if limit:
        meter.interrupt([1, 2], tmp_path, limit)
    else:
        meter.run([1, 2], tmp_path)
    as_in_the_first_release(tmp_path)
    history = meter.run(times, tmp_path).history
    assert meter.gradients == gradients
    assert history.drop(columns=SPEEDS).equals(meter.run(times).history.drop(columns=SPEEDS))
    with_stop = meter.run(np.union1d(times, [2])).history
    np.testing.assert_array_equal(history[SPEEDS][-1:], with_stop[SPEEDS][-1:])


def test_a_file_has_the_name_that_the_first_release_gave_it(tmp_path):
    x, theta = np.full((32, 31), 0.5), np.ones((1, 33))
    settings = {"n": 32, "n_test": 32, "init": theta, "inputs": lambda *_: x, "times": [0.01]}
    gradient_flow(lambda x: x[:, 0], 31, checkpoint_dir=tmp_path, **settings)
    samples = np.column_stack([x, np.ones(32)]).astype("f4"), x[:, 0].astype("f4")
    far = np.geomspace(1e-6, 1e4, 500)
    u = np.concatenate([-far, np.linspace(-10, 10, 20_001), far])
    relu = np.array([np.maximum(u, 0), u > 0])
    digest = hashlib.sha256()
    for part in *samples, *samples, theta, [0, 0.01], relu, ["Chebyshev(tolerance=0.002) True"]:
        array = np.array(part)
        digest.update(f"{array.dtype.str}{array.shape}".encode() + array.tobytes())
    assert [path.name for path in tmp_path.iterdir()] == [f"flow-{digest.hexdigest()[:32]}.npz"]


MOMENTUM = """
import dataclasses, functools
import numpy as np
from infmf.curse import Integrator

GAIN = {"velocity": 1.0}

@functools.cache
def keep(h):
    return np.exp(-2 * h)

class Base(Integrator):
    scale = 1.0

    @property
    def gain(self):
        return self.scale * GAIN["velocity"]

@dataclasses.dataclass(repr=False)
class Momentum(Base):
    h: float
    weights: object
    shape: object

    def step(self, field, state, until):
        assert self.h not in {"a", "b", "c"}
        h = min(self.h, until - state.t)
        old = state.direction if state.t else 0
        push = keep(h) * old + (1 - keep(h)) * self.shape(state.velocity) * self.gain
        theta = state.theta + h * push * self.weights[1000]
        return dataclasses.replace(state.moved(field, state.t + h, theta), direction=push)

def clip(top):
    return lambda v: np.clip(v, -top, top)

weights = np.ones(2000)
integrator = Momentum(0.25, weights, clip(0.5))
"""
EDITS = [
    ("0.25", "0.2"),
    ("clip(0.5)", "clip(0.01)"),
    ("-2 * h", "-3 * h"),
    ("scale = 1.0", "scale = 0.5"),
    ('"velocity": 1.0', '"velocity": 0.5'),
    ("theta + h", "theta - h"),
    ("np.exp", "np.exp2"),
    ("self.scale *", "self.scale / 2 *"),
    ("np.ones(2000)", "np.ones(2000); weights[1000] = 0.5"),
]


def defined_by(source):
    space = {"__name__": "__main__"}
    exec(source, space)
    return space["integrator"]


def test_different_integrators_of_one_name_never_share_a_run(tmp_path):
    for source in [MOMENTUM, *(MOMENTUM.replace(*edit) for edit in EDITS)]:
        meter = Meter(integrator=defined_by(source))
        assert_same(meter.run([1], tmp_path), meter.run([1]))
    assert len(contents(tmp_path)) == 1 + len(EDITS)


def test_the_same_integrator_resumes_with_its_memory(tmp_path):
    Meter(integrator=defined_by(MOMENTUM)).interrupt([2], tmp_path, limit=8)
    meter = Meter(integrator=defined_by(MOMENTUM))
    resumed = meter.run([2, 3], tmp_path)
    assert meter.gradients == 7 + 2  # the steps that were left, and the risks of two rows
    assert_same(resumed, meter.run([2, 3]))


def test_another_process_knows_the_same_integrator():
    script = MOMENTUM + "from infmf.curse.identity import identity; print(identity(integrator))"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == identity(defined_by(MOMENTUM))


def test_settings_are_seen_wherever_they_are_kept():
    def holders(h):
        module, space = ModuleType("settings_of_mine"), {}
        module.h = h
        exec(f"class Anonymous:\n    h = {h}", space)
        subclass = type("GradientDescent", (GradientDescent,), {"step": lambda *_: h})
        slotted = type("Slotted", (), {"__slots__": ["h"]})()
        slotted.h = h
        others = np.float32(h), {h}, np.random.default_rng(h), functools.partial(min, h)
        return module, space["Anonymous"](), subclass(1), slotted, Chebyshev(h / 100).step, *others

    for same, again, other in zip(holders(1), holders(1), holders(2), strict=True):
        digests = [identity(SimpleNamespace(setting=item)) for item in (same, again, other)]
        assert digests[0] == digests[1] != digests[2]


class Forgetful:
    """Its steps shrink as a count in the object grows."""

    count = 0

    def step(self, field, state, until):
        self.count += 1
        return GradientDescent(1 / self.count).step(field, state, until)


def imports_as_it_runs(field, state, until):
    from tests import test_curse

    return test_curse.GradientDescent(0.5).step(field, state, until)


@pytest.mark.parametrize(
    ("integrator", "message"),
    [
        (Forgetful(), "changed during the run"),
        (SimpleNamespace(step=Chebyshev().step, lock=threading.Lock()), "cannot tell"),
        (SimpleNamespace(step=imports_as_it_runs), "imports tests as it runs"),
    ],
)
def test_an_integrator_that_cannot_resume_is_refused_only_with_checkpoints(
    tmp_path, integrator, message
):
    meter = Meter(integrator=integrator)
    with pytest.raises(CheckpointError, match=message):
        meter.run([1], tmp_path)
    assert not contents(tmp_path)
    assert meter.run([1]).history.t.tolist() == [0, 1]


def make_read_only(monkeypatch):
    """Permissions do not bind root, so the refusal is staged."""

    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    monkeypatch.setattr("infmf.curse.checkpoints.atomic_write", refuse)


def test_an_unwritable_folder_fails_before_the_work_but_is_still_read(tmp_path, monkeypatch):
    meter = Meter()
    stored = meter.run([1], tmp_path)
    with pytest.raises(OSError):
        meter.run([1], next(tmp_path.iterdir()) / "below_a_file")
    make_read_only(monkeypatch)
    for times in [1, 2], [0.5]:
        with pytest.raises(PermissionError, match="checkpoint_dir cannot be written"):
            meter.run(times, tmp_path)
        assert meter.gradients == 0
    assert_same(meter.run([1], tmp_path), stored)


def study_table(folder, t_end, before_the_worker=lambda: None):
    def checkpoint_dir(function):
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def sweep(function, cases, shared):
        before_the_worker()
        return [function(**case) for case in cases]

    run = SimpleNamespace(preset="quick", seed=0, checkpoint_dir=checkpoint_dir, sweep=sweep)
    return Study(run, dims=2, m=4, n=40, n_test=40, n_seeds=1, t_end=t_end).flows(["cone"])


@pytest.mark.parametrize("disk", ["missing", "blocked", "read-only"])
def test_a_figure_runs_on_a_worker_without_the_clients_disk(tmp_path, monkeypatch, disk):
    client = tmp_path / "client"

    def go_to_the_worker():
        if disk == "read-only":
            return make_read_only(monkeypatch)
        shutil.rmtree(client)
        if disk == "blocked":
            client.touch()

    local = study_table(tmp_path / "local", 2)
    assert study_table(client / "runs", 2, go_to_the_worker).equals(local)
    assert [path.is_relative_to(client) for path in tmp_path.rglob("*.npz")] == [False]


def test_a_figure_does_not_depend_on_what_is_stored(tmp_path):
    for t_end in 0.5, 2, 5, 7:
        alone = study_table(tmp_path / str(t_end), t_end)
        assert study_table(tmp_path / "shared", t_end).equals(alone)
    assert len(list((tmp_path / "shared").glob("*.npz"))) == 2  # 0.5 and 5, which extends it
