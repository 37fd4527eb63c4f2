"""The tasks as they were last parsed, which spares a tick the YAML parser and the calendars.

Commands and the options of conditions are left out. So no secret is copied here, and whoever can
write this file still cannot choose what is run or where a password goes.
"""

import io
import os
import pickle
import sys
import zlib
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from emrg_tick import __version__
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.task import Task
from emrg_tick.state.directory import StateDir

_FILE = "_parsed"
# So that an upgrade of the holidays library, or a new year, is soon noticed.
_CALENDARS_LAST = 3600
_CLASSES = {
    "datetime": ("date",),
    "emrg_tick.model.calendar": ("Calendar", "Country", "DayKind"),
    "emrg_tick.model.reading": ("Form", "Option", "Traits"),
    "emrg_tick.model.task": ("Task", "When", "Window"),
}

# Each task with its line.
Parsed = Sequence[tuple[int, Task]]


def key_for(data: bytes, *circumstances: object) -> bytes:
    release = __version__, os.stat(__file__).st_mtime_ns, sys.version
    rest = ascii((release, circumstances)).encode()
    return b"%08x%08x%08x" % (zlib.crc32(data), zlib.adler32(data), zlib.crc32(rest))


def read(directory: StateDir, key: bytes, now: Instant) -> Parsed | None:
    """None on any doubt, since parsing afresh is never wrong."""
    with suppress(Exception):
        head, _, body = (directory.read(_FILE) or b"").partition(b"\n")
        if head == _head(key, body):
            written, lifetime, parsed = _Unpickler(io.BytesIO(a2b_base64(body))).load()
            return list(parsed) if abs(now - written) < lifetime else None
    return None


def write(directory: StateDir, key: bytes, parsed: Parsed, now: Instant) -> None:
    """Only within `directory.writing()`."""
    has_country = any(task.calendar.country.code for _, task in parsed)
    timing = [(line, _timing_of(task)) for line, task in parsed]
    pickled = io.BytesIO()
    _Pickler(pickled).dump((now, _CALENDARS_LAST if has_country else NEVER, timing))
    # As text, like every other file in the directory.
    body = b2a_base64(pickled.getvalue())
    directory.write(_FILE, _head(key, body) + b"\n" + body)


def _head(key: bytes, body: bytes) -> bytes:
    return b"%s %08x" % (key, zlib.crc32(body))


def _timing_of(task: Task) -> Task:
    run = task.run and "(in the task file)"
    when = {name: one._replace(options={}) for name, one in task.when.items()}
    return task._replace(when=when, run=run, cwd="", env={}, env_file=None, stdin=None)


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        return str(value) if isinstance(value, tzinfo) else None


class _Unpickler(pickle.Unpickler):
    """It builds the values that a task is made of, and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        if name not in _CLASSES.get(module, ()):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)

    def persistent_load(self, name: str) -> tzinfo:
        from zoneinfo import ZoneInfo

        return ZoneInfo(name)
