"""Exclusive locks on files, which die with their process."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from emrg_tick.system import files


class Contended(Exception):
    """Another process holds the lock."""


@contextmanager
def lock(path: files.PathLike, wait: float, create: bool = True) -> Iterator[None]:
    """Raises Contended or OSError."""
    import portalocker

    def opener(name: str, _: int) -> int:
        return files.open_regular(name, os.O_RDWR | os.O_CREAT if create else os.O_RDONLY)

    held = portalocker.Lock(os.fspath(path), "rb", timeout=wait, check_interval=0.02, opener=opener)
    try:
        held.acquire()
    except portalocker.AlreadyLocked:
        raise Contended from None
    except portalocker.LockException as error:
        raise OSError(errno.ENOLCK, str(error.__cause__ or error)) from error
    try:
        yield
    finally:
        held.release()
