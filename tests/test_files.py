"""Saving over a file keeps its links and who may read it."""

import os
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from infmf.base.files import atomic_write, check_writable

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes, owners and links")
NOBODY = 65534


def save(path):
    with atomic_write(path) as file:
        file.write(b"new")


def mode(file):
    return stat.S_IMODE(os.stat(file).st_mode)


@contextmanager
def unprivileged():
    """No mode stops root, so root acts as another user."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.fixture
def folder():
    """A folder that every user can reach, unlike `tmp_path`."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


@pytest.mark.parametrize("wanted", [0o600, 0o400, 0o200, 0o640, 0o666], ids=oct)
def test_the_mode_is_kept_and_never_exceeded(folder, monkeypatch, wanted):
    (folder / "model").touch()
    (folder / "model").chmod(wanted)
    real_open = os.open
    seen = []

    def watched_open(*args, **kwargs):
        descriptor = real_open(*args, **kwargs)
        seen.append(mode(descriptor))
        return descriptor

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", watched_open)
        with atomic_write(folder / "model") as file:
            seen.append(mode(file.fileno()))
    assert len(seen) == 2 and not any(bits & ~wanted for bits in seen)
    assert mode(folder / "model") == wanted


def test_a_new_file_follows_the_umask(folder):
    save(folder / "model")
    assert mode(folder / "model") == 0o644


@pytest.mark.parametrize("exists", [True, False])
def test_links_are_kept(folder, exists):
    target = folder / "shelf" / "model"
    if exists:
        target.parent.mkdir()
        target.touch(mode=0o600)
    (folder / "latest").symlink_to("shelf/model")
    (folder / "alias").symlink_to("latest")
    save(folder / "alias")
    assert os.readlink(folder / "alias") == "latest" and (folder / "latest").is_symlink()
    assert target.read_bytes() == b"new" and mode(target) == (0o600 if exists else 0o644)


def test_only_a_regular_file_is_replaced(folder):
    os.mkfifo(folder / "pipe")
    (folder / "link").symlink_to("pipe")
    (folder / "loop").symlink_to("loop")
    for name in ["pipe", "link", "loop", "."]:
        for action in (save, check_writable):
            with pytest.raises(OSError):
                action(folder / name)
    assert (folder / "link").is_fifo() and len(os.listdir(folder)) == 3


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give files away")
def test_owner_and_group_are_kept_or_the_group_loses_its_access(folder):
    model = folder / "model"
    model.touch(mode=0o640)
    os.chown(model, 4321, 4321)
    save(model)
    assert (model.stat().st_uid, model.stat().st_gid, mode(model)) == (4321, 4321, 0o640)
    with unprivileged():
        save(model)
    assert (model.stat().st_uid, mode(model)) == (NOBODY, 0o600)


def test_a_read_only_folder_is_found_out_by_a_rehearsal(folder):
    (folder / "closed").mkdir(mode=0o555)
    (folder / "link").symlink_to("closed/model")
    with unprivileged():
        check_writable(folder / "open" / "model")
        for name in ["closed/model", "closed/new/model", "link"]:
            with pytest.raises(PermissionError, match=f"cannot write .*{name}"):
                check_writable(folder / name)
    assert sorted(os.listdir(folder)) == ["closed", "link"]
