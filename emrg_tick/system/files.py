"""Reading, replacing and appending to one file, safely on every platform."""

import errno
import os
import shlex
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
PathLike = str | os.PathLike[str]

# Opening a FIFO would otherwise wait for ever.
_FLAGS = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def _with_retries(action: Callable[[], T]) -> T:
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
    if flags & os.O_CREAT and _is_root():
        # Only a file that is made here changes hands, so that a link cannot give another away.
        with suppress(FileExistsError):
            descriptor = os.open(path, flags | _FLAGS | os.O_EXCL, 0o600)
            give_to_owner_of(os.path.dirname(path), descriptor)
            return descriptor
    return _with_retries(lambda: os.open(path, flags | _FLAGS, 0o600))


def make_folder(path: Path) -> None:
    """A private folder, with those above it. Raises OSError."""
    missing = list(takewhile(lambda folder: not folder.is_dir(), (path, *path.parents)))
    for folder in reversed(missing):
        folder.mkdir(mode=0o700 if folder == path else 0o777, exist_ok=True)
        give_to_owner_of(folder.parent, folder)


def give_to_owner_of(model: PathLike, made: PathLike | int) -> None:
    """What root makes in a user's folder must stay usable by that user's ticks."""
    if sys.platform != "win32" and _is_root():
        with suppress(OSError):
            owner = os.stat(model)
            if owner.st_uid:
                os.chown(made, owner.st_uid, owner.st_gid, follow_symlinks=isinstance(made, int))


def ownership_cure(path: Path, whole: Path, error: OSError) -> str:
    """A clause with the command to run, if the error comes of `path` being another user's."""
    if sys.platform == "win32" or not isinstance(error, PermissionError):
        return ""
    for target in (path, whole):
        with suppress(OSError):
            if (owner := target.stat().st_uid) != os.geteuid():
                chown = f"sudo chown -R {os.geteuid()} {shlex.quote(str(whole))}"
                whose = f"user {owner}'s" if owner else "root's"
                return f"; it is {whose}, so if it should be yours, run `{chown}`"
    return ""


def _is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def stamp_of(path: PathLike) -> tuple[int, int] | None:
    """A file's modification time and size."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size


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
    _with_retries(lambda: os.replace(old, new))


def remove(path: PathLike) -> None:
    with suppress(FileNotFoundError):
        _with_retries(lambda: os.unlink(path))


def sync_folder(path: PathLike) -> None:
    """Make renames survive a power cut, where the platform and the file system can."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def append(path: str, data: bytes, limit: int, on_a_new_line: bool = False) -> None:
    """Add all of `data` or none. A full file becomes `<path>.1`, so two bound the size."""
    with suppress(FileNotFoundError):
        if os.path.isfile(path) and os.path.getsize(path) + len(data) > limit:
            rename(path, path + ".1")
    with open(open_regular(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), "a+b", 0) as file:
        size = file.tell()
        if on_a_new_line and size:
            file.seek(size - 1)
            data = data if file.read(1) == b"\n" else b"\n" + data
        if file.write(data) != len(data):
            file.truncate(size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
