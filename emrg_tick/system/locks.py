"""Locks on files, which die with their process."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from emrg_tick.system import files, libraries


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
    # These load importlib.metadata, tempfile and shutil, for a version and for kinds of lock.
    libraries.leave_blank("portalocker.__about__", "portalocker.redis", "portalocker.utils")
    import portalocker

    kind = portalocker.LOCK_SH if is_shared else portalocker.LOCK_EX
    deadline = time.monotonic() + wait
    with open(path, "rb", opener=lambda name, _: files.open_regular(name, flags)) as file:
        while True:
            try:
                portalocker.lock(file, kind | portalocker.LOCK_NB)
                break
            except portalocker.AlreadyLocked:
                if time.monotonic() >= deadline:
                    raise Contended from None
                time.sleep(0.02)
            except portalocker.LockException as error:
                raise OSError(errno.ENOLCK, str(error.__cause__ or error)) from error
        try:
            yield
        finally:
            # If this fails, closing the file lets go of the lock.
            with suppress(portalocker.LockException, OSError):
                portalocker.unlock(file)
