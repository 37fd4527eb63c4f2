"""Reading, replacing and appending to one file, safely on every platform."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
PathLike = str | os.PathLike[str]

# Opening a FIFO would otherwise wait for ever.
_FLAGS = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def _patiently(action: Callable[[], T]) -> T:
    """Windows refuses to open or rename a file while another process does, so try again."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(0.05)
    return action()


def open_regular(path: PathLike, flags: int = os.O_RDONLY, limit: int | None = None) -> int:
    """A descriptor for a regular file of at most `limit` bytes. Raises OSError."""
    with suppress(FileNotFoundError):
        found = os.stat(path)
        if not stat.S_ISREG(found.st_mode):
            kind = "a folder" if stat.S_ISDIR(found.st_mode) else "a pipe or device"
            raise OSError(errno.EINVAL, f"{kind}, not a file")
        if limit is not None and found.st_size > limit:
            raise OSError(errno.EFBIG, f"larger than {limit >> 20} MB, which is the limit")
    return _patiently(lambda: os.open(path, flags | _FLAGS, 0o600))


def read(path: PathLike, limit: int) -> bytes:
    with open(open_regular(path, limit=limit), "rb", buffering=0) as file:
        return file.readall()


def replace(
    path: PathLike, data: bytes, temporary: PathLike, before: Callable[[], None] | None = None
) -> None:
    """Write, sync and rename, so that a reader or a crash finds the old file or the new."""
    try:
        with open(open_regular(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if before:
            before()
        rename(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def rename(old: PathLike, new: PathLike) -> None:
    _patiently(lambda: os.replace(old, new))


def sync_folder(path: PathLike) -> None:
    """Make renames survive a power cut, where the platform and the file system can."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def append(path: str, data: bytes, limit: int) -> None:
    """Add all of `data` or none. A full file becomes `<path>.1`, so two bound the size."""
    with suppress(FileNotFoundError):
        if os.path.isfile(path) and os.path.getsize(path) + len(data) > limit:
            rename(path, path + ".1")
    with open(open_regular(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "ab", 0) as file:
        size = file.tell()
        if file.write(data) != len(data):
            file.truncate(size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
