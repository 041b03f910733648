"""Crashes, full disks and read-only folders, each in a forked child."""

import os
import random
import resource
import signal
import tempfile
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from tc_perception.errors import StorageError
from tc_perception.offline.training.train import train
from tc_perception.pipeline.model_io import load_model, save_model
from tc_perception.storage.model_file import previous_path
from tc_perception.storage.store import SnapshotStore
from world import entry, write_data, write_model

NOBODY = 65534


def fork(work):
    """Run `work(say)` in a child. Gives its pid, and a file of what it says."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            work(lambda text: os.write(writer, f"{text}\n".encode()))
        finally:
            os._exit(0)
    os.close(writer)
    return pid, os.fdopen(reader)


def test_kill_9_at_fifty_moments_loses_no_acknowledged_snapshot_and_breaks_no_model(tmp_path):
    data, out = tmp_path / "door.db", write_model(tmp_path, labels=("open", "closed"))
    rng, acknowledged, model = random.Random(0), set(), load_model(out)
    snapshot, picture = entry("spare", 0, looks="no_door")

    def capture(say):
        with SnapshotStore(data, create=True) as store:
            for number in count():
                key = f"{os.getpid()}-{number}"
                store.add([(replace(snapshot, key=key), picture)])
                say(key)

    def training(say):
        say("")
        while True:
            train(data, out)

    def saving(say):  # Writing is a small part of training, so most kills would miss it.
        say("")
        while True:
            save_model(model, out)

    for moment in range(50):
        children = [fork(capture), fork(training if moment % 2 else saving)]
        acknowledged |= {lines.readline().strip() for _, lines in children}
        time.sleep(rng.uniform(0, 0.15 if moment % 2 else 0.03))
        for pid, _ in children:
            os.kill(pid, signal.SIGKILL)
        for pid, lines in children:
            assert os.waitpid(pid, 0)[1] == signal.SIGKILL
            with lines:
                acknowledged |= set(lines.read().split())
        with SnapshotStore(data) as store:
            stored = {one.key: one.id for one in store.snapshots()}
            assert acknowledged - {""} <= stored.keys()
            assert sum(store.counts().values()) == len(stored)
            assert store.picture(max(stored.values())) == picture
        for path in filter(Path.exists, (out, previous_path(out))):
            assert load_model(path).labels == ["closed", "open"]
        assert out.exists()


def fill_the_disk(folder):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def lose_write_access(folder):
    folder.chmod(0o555)
    if os.geteuid() == 0:
        os.setuid(NOBODY)


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (fill_the_disk, ("full", "too large")),
        (lose_write_access, ("read-only", "Permission denied")),
    ],
)
def test_a_write_that_cannot_succeed_says_why_and_harms_nothing(trouble, words):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users.
        folder = Path(name)
        out, data = write_model(folder), write_data(folder / "door.db")
        model, new = load_model(out), entry("open", 1)
        before = {path: path.read_bytes() for path in folder.iterdir()}

        def write(say):
            trouble(folder)
            for attempt in (
                lambda: SnapshotStore(data, create=True).add([new]),
                lambda: save_model(model, out),
            ):
                try:
                    attempt()
                except StorageError as error:
                    say(error)

        pid, lines = fork(write)
        with lines:
            messages = lines.read().splitlines()
        os.waitpid(pid, 0)
        folder.chmod(0o700)
        assert [word in message for word, message in zip(words, messages, strict=True)] == [
            True,
            True,
        ], messages
        with SnapshotStore(data) as store:
            assert sum(store.counts().values()) == 48
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
