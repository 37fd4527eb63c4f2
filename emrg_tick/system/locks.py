"""Locks on files, which die with their process."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import portalocker

from emrg_tick.system import files


class Contended(Exception):
    """Another process holds the lock."""


@contextmanager
def lock(path: files.PathLike, wait: float) -> Iterator[None]:
    """Raises Contended or OSError."""
    with _holding(path, os.O_RDWR | os.O_CREAT, wait, is_shared=False):
        yield


def is_held(path: files.PathLike) -> bool:
    """Changes nothing. Raises OSError if it cannot tell."""
    # NFS gives an exclusive lock only on a file that is open for writing. Windows has no such
    # rule, and there a shared lock would need another library.
    try:
        with _holding(path, os.O_RDONLY, wait=0, is_shared=sys.platform != "win32"):
            return False
    except Contended:
        return True
    except FileNotFoundError:
        return False


@contextmanager
def _holding(path: files.PathLike, flags: int, wait: float, is_shared: bool) -> Iterator[None]:
    kind = portalocker.LOCK_SH if is_shared else portalocker.LOCK_EX
    file_lock = portalocker.Lock(
        os.fspath(path),
        "rb",
        timeout=wait,
        check_interval=0.02,
        flags=kind | portalocker.LOCK_NB,
        opener=lambda name, _: files.open_regular(name, flags),
    )
    try:
        file_lock.acquire()
    except portalocker.AlreadyLocked:
        raise Contended from None
    except portalocker.LockException as error:
        raise OSError(errno.ENOLCK, str(error.__cause__ or error)) from error
    try:
        yield
    finally:
        file_lock.release()
