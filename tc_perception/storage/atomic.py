"""Writing a file so that a crash at any moment leaves the old one or the new one, whole."""

import fcntl
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from tc_perception.errors import StorageError

TEMPORARY_PATTERN = f".{'[0-9a-f]' * 32}.part"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` unless the block raises.

    A symbolic link's target is replaced, and keeps its mode and owner. A pipe, or a device such as
    /dev/null, is written through instead.
    """
    try:
        special = path.exists() and not path.is_file()
        with _write_through(path) if special else _replace(Path(os.path.realpath(path))) as file:
            yield file
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def _write_through(path: Path) -> Iterator[BinaryIO]:
    if path.is_block_device():
        raise StorageError(f"Cannot write {path}: it is a disk. Give the path of a file.")
    try:
        # Without O_NONBLOCK, opening a pipe that nothing reads would wait for ever.
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError as error:
        if path.is_fifo():
            raise StorageError(f"Cannot write the pipe {path}. Start its reader first.") from error
        raise
    with os.fdopen(descriptor, "wb") as stream, io.BytesIO() as content:
        os.set_blocking(descriptor, True)
        yield content
        stream.write(content.getvalue())


@contextmanager
def _replace(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_files(path.parent)
    with _locked_temporary_file(path.parent) as file:
        try:
            _copy_permissions(path, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _locked_temporary_file(folder: Path) -> BinaryIO:
    """A new file. Its lock ends with the process, and tells other writers that it is in use."""
    while True:
        file = (folder / f".{uuid4().hex}.part").open("xb")
        with suppress(OSError):  # Where a file system has no locks, no file is ever removed.
            fcntl.flock(file, fcntl.LOCK_EX)
        if Path(file.name).exists():  # Another writer may have removed it just before the lock.
            return file
        file.close()


def _remove_abandoned_files(folder: Path) -> None:
    for temporary in filter(Path.is_file, folder.glob(TEMPORARY_PATTERN)):
        with suppress(OSError), temporary.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            temporary.unlink()


def _copy_permissions(path: Path, descriptor: int) -> None:
    try:
        old = path.stat()
    except FileNotFoundError:
        return
    with suppress(OSError):  # Any member may keep the group, but only root the owner.
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)
    with suppress(OSError):  # FAT has no modes.
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
