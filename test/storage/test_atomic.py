import fcntl
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tc_perception.errors import StorageError
from tc_perception.storage.atomic import replacing
from world import refusal, run, write_data


def write(path, content=b"new"):
    with replacing(path) as file:
        file.write(content)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_file_keeps_its_mode_and_owner(tmp_path, mode):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    old = path.stat()
    write(path)
    new = path.stat()
    assert (new.st_mode, new.st_uid, new.st_gid) == (old.st_mode, old.st_uid, old.st_gid)
    assert path.read_bytes() == b"new"


def test_a_link_stays_and_its_target_is_written(tmp_path):
    link, loop = tmp_path / "link", tmp_path / "loop"
    link.symlink_to("models/target")
    for content in (b"first", b"second"):
        write(link, content)
        assert (link.is_symlink(), (tmp_path / "models/target").read_bytes()) == (True, content)
    loop.symlink_to("loop")
    with pytest.raises(StorageError, match="symbolic links"):
        write(loop)
    assert loop.is_symlink()


def test_a_pipe_is_written_through_or_refused_at_once(tmp_path):
    pipe, content = tmp_path / "pipe", bytes(300_000)
    os.mkfifo(pipe)
    with pytest.raises(StorageError, match="reader"):
        write(pipe)
    with pipe.open("r+b", buffering=0) as reader, ThreadPoolExecutor() as pool:
        writing, received = pool.submit(write, pipe, content), b""
        while len(received) < len(content):
            received += reader.read(1 << 16)
        writing.result()
    assert (received, pipe.is_fifo(), names(tmp_path)) == (content, True, ["pipe"])


def test_no_command_waits_on_a_pipe_or_replaces_it(tmp_path):
    data, pipe = write_data(tmp_path / "d.db"), tmp_path / "pipe"
    os.mkfifo(pipe)
    assert "pipe" in refusal("review", "--data", data, "--out", pipe)
    assert "a pipe" in refusal("import", data, "--data", pipe)
    assert "a pipe" in refusal("inspect", pipe)
    assert pipe.is_fifo()


def test_a_null_device_stays_one(tmp_path):
    null = tmp_path / "null"
    try:
        os.mknod(null, stat.S_IFCHR | 0o666, os.makedev(1, 3))
        null.write_bytes(b"")
    except PermissionError:
        pytest.skip("this user cannot make a device here")
    run("review", "--data", write_data(tmp_path / "d.db"), "--out", null)
    assert (null.is_char_device(), names(tmp_path)) == (True, ["d.db", "null"])


def test_a_failed_write_leaves_the_old_file_and_no_temporary_file(tmp_path):
    write(tmp_path / "out", b"old")
    with pytest.raises(KeyError), replacing(tmp_path / "out") as file:
        file.write(b"half")
        raise KeyError
    with pytest.raises(StorageError, match="Is a directory"):
        write(tmp_path)
    assert ((tmp_path / "out").read_bytes(), names(tmp_path)) == (b"old", ["out"])


def test_only_a_killed_writers_temporary_file_is_cleared(tmp_path):
    (tmp_path / ".download.part").touch()
    with replacing(tmp_path / "live") as live:
        if (pid := os.fork()) == 0:
            with replacing(tmp_path / "killed"):
                os.kill(os.getpid(), signal.SIGKILL)
        os.waitpid(pid, 0)
        assert len(names(tmp_path)) == 3
        write(tmp_path / "next")
        live.write(b"whole")
    assert names(tmp_path) == [".download.part", "live", "next"]
    assert (tmp_path / "live").read_bytes() == b"whole"


def test_a_temporary_file_that_is_cleared_before_it_is_locked_is_made_again(tmp_path, monkeypatch):
    def write_another_first(file, operation):
        monkeypatch.undo()
        write(tmp_path / "other")
        fcntl.flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", write_another_first)
    write(tmp_path / "out")
    assert names(tmp_path) == ["other", "out"]
