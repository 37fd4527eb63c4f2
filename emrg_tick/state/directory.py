"""The state directory, and the stand-in that a dry run writes to."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from emrg_tick import idle
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.system import files, locks

# The bound on each of the two files of a command's output.
LOG_BYTES = 2**20
_LONGEST_LINE = 2**22
_MAX_BYTES = 2**30
_TEMPORARY = "_writing.tmp"
_NO_WRITES = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Unwritable(Failure):
    """The directory as a whole takes no writes, which is one problem for all of its tasks."""


class StateDir:
    """Every method raises Failure, naming the file, where the system refuses."""

    dry = False
    # Seconds to wait for a lock that is only ever held for short work.
    patience = 20.0

    def __init__(self, path: Path) -> None:
        self.path = path
        self._prefix = os.path.join(path, "")
        # By task, what `TaskStore` has last decoded of its items.
        self.decoded: dict[str, Any] = {}
        self._changed = False
        self._stamp = self._modified()

    def file(self, name: str) -> str:
        return self._prefix + name

    def names(self) -> list[str]:
        with self._trying("list", ""):
            return os.listdir(self.path) if os.path.lexists(self.path) else []

    def read(self, name: str) -> bytes | None:
        try:
            return files.read(self.file(name), _MAX_BYTES)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._failure("read", name, error) from None

    def last_tick(self) -> Instant | None:
        """When a tick last finished its work."""
        return idle.last_tick(str(self.path))

    def log_lines(self, name: str) -> Iterator[bytes]:
        return chain.from_iterable(takewhile(bool, self._tail(name)))

    def follow_log(self, name: str) -> Iterator[bytes]:
        """The whole log, and then at each asking whatever has been added to it."""
        tail = self._tail(name)
        while True:
            yield b"".join(chain.from_iterable(takewhile(bool, tail)))

    def _tail(self, name: str) -> Iterator[list[bytes]]:
        """The next lines of a log, or none while it has no more. No file stays open meanwhile, so
        many logs can be read at once while ticks go on."""
        older = name + ".1"
        file, offset, stamp = older, 0, self.stamp_of(older)
        while True:
            lines = self.lines_from(file, offset)
            if stamp != (stamp := self.stamp_of(older)):
                # The newer file has filled up, and is now the older one.
                file, offset = older, offset if file == name else 0
            elif file == older and not lines:
                file, offset = name, 0
            else:
                offset += sum(map(len, lines))
                yield lines

    def lines_from(self, name: str, offset: int) -> list[bytes]:
        """About 64 KB of a file. A line that is longer than any row comes in pieces."""
        with (
            self._trying("read", name),
            suppress(FileNotFoundError),
            open(files.open_regular(self.file(name)), "rb") as file,
        ):
            file.seek(offset)
            return BytesIO(file.read(2**16) + file.readline(_LONGEST_LINE)).readlines()
        return []

    def stamp_of(self, name: str) -> tuple[int, int] | None:
        return files.stamp_of(self.file(name))

    def write(self, name: str, data: bytes) -> None:
        """Only within `writing`, as are `append`, `rename` and `remove`."""
        with self._changing("write", name):
            if len(data) > _MAX_BYTES:
                raise OSError(errno.EFBIG, "it would be over 1 GB, and could not be read again")
            files.replace(self.file(name), data, self.file(_TEMPORARY))

    def append(self, name: str, data: bytes, limit: int) -> None:
        """Add lines to a log. They are never joined to a torn line."""
        with self._changing("write", name):
            files.append(self.file(name), data, limit, on_a_new_line=True)

    def rename(self, old: str, new: str) -> None:
        with self._changing("rename", old):
            files.rename(self.file(old), self.file(new))

    def remove(self, name: str) -> None:
        with self._changing("remove", name):
            files.remove(self.file(name))

    @contextmanager
    def lock(self, name: str, wait: float | None = None) -> Iterator[None]:
        """Raises Contended if another process keeps it."""
        file = f"_{name}.lock"
        with ExitStack() as held:
            with self._trying("create", ""):
                files.make_folder(self.path)
            with self._trying("lock", file):
                patience = self.patience if wait is None else wait
                held.enter_context(locks.lock(self.file(file), patience))
            yield

    def is_locked(self, name: str) -> bool:
        with self._trying("test the lock", file := f"_{name}.lock"):
            return locks.is_held(self.file(file))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The lock that every writer takes. Never wait for another program within it."""
        with self.lock("state"):
            with suppress(OSError):
                # Only a killed writer leaves this behind.
                os.unlink(self.file(_TEMPORARY))
            self._changed = False
            yield
            if self._changed:
                files.sync_folder(self.path)

    def try_writing(self) -> None:
        """It leaves no file behind, and needs no lock."""
        import tempfile

        nearest = next(one for one in (self.path, *self.path.parents) if os.path.lexists(one))
        with self._trying("write in", ""), tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(b"probe")
            probe.flush()
            os.fsync(probe.fileno())

    def looks_writable(self) -> bool:
        """Without writing. One that is still to be created does."""
        with suppress(OSError):
            return shutil.disk_usage(self.path).free > LOG_BYTES and os.access(self.path, os.W_OK)
        return True

    def undisturbed(self) -> bool:
        """Whether every file that has come or gone since this object was made was its doing."""
        return self._stamp is not None and self._stamp == self._modified()

    def _modified(self) -> int | None:
        try:
            return os.stat(self.path).st_mtime_ns
        except OSError:
            return None

    @contextmanager
    def _changing(self, verb: str, name: str) -> Iterator[None]:
        undisturbed = self.undisturbed()
        with self._trying(verb, name):
            yield
        self._changed = True
        self._stamp = self._modified() if undisturbed else None

    @contextmanager
    def _trying(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._failure(verb, name, error) from None

    def _failure(self, verb: str, name: str, error: OSError) -> Failure:
        cure = files.ownership_cure(self.path / name, self.path, error)
        if error.errno in _NO_WRITES or (isinstance(error, PermissionError) and self._is_closed()):
            cure = cure or "; nothing starts until that is mended"
            return Unwritable(f"cannot write in {self.path}: {cause(error)}{cure}")
        return Failure(f"cannot {verb} {self.path / name}: {cause(error)}{cure}")

    def _is_closed(self) -> bool:
        return os.path.isdir(self.path) and not os.access(self.path, os.W_OK)


class Overlay(StateDir):
    """Reads the real directory, keeps its changes in memory, and takes no lock."""

    dry = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._files: dict[str, bytes | None] = {}
        self._appended: dict[str, bytearray] = {}

    def read(self, name: str) -> bytes | None:
        return self._files[name] if name in self._files else super().read(name)

    def write(self, name: str, data: bytes) -> None:
        self._files[name] = data

    def append(self, name: str, data: bytes, limit: int) -> None:
        self._appended.setdefault(name, bytearray()).extend(data)

    def log_lines(self, name: str) -> Iterator[bytes]:
        yield from super().log_lines(name)
        yield from BytesIO(self._appended.get(name, b""))

    def rename(self, old: str, new: str) -> None:
        self._files[new], self._files[old] = self.read(old), None

    def remove(self, name: str) -> None:
        self._files[name] = None

    @contextmanager
    def lock(self, name: str, wait: float | None = None) -> Iterator[None]:
        yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        yield
