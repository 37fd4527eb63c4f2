"""Which task files use a state directory. It is meant for one."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.words import decoded
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir

_FILE = "_task_files"
_LastUses = dict[str, Instant]
_REFRESH_AFTER = 600
# Longer than the time between two refreshes, with the idle note's life on top.
IN_USE_FOR = 1800
_FORGET_AFTER = 7 * DAY


def others(directory: StateDir, tasks: Path, now: Instant) -> dict[Path, Instant]:
    """The other task files that still exist, each with about when a tick last used it here."""
    return dict(_others(directory, _read(directory), tasks, now))


def note_use(directory: StateDir, tasks: Path, now: Instant) -> None:
    """Only within `directory.writing()`."""
    uses, own = _read(directory), _key(directory, tasks)
    if abs(now - uses.get(own, 0)) >= _REFRESH_AFTER:
        kept = {_key(directory, path): at for path, at in _others(directory, uses, tasks, now)}
        directory.write(_FILE, records.dumps(kept | {own: now}, _LastUses))


def _others(
    directory: StateDir, uses: dict[str, Instant], tasks: Path, now: Instant
) -> Iterator[tuple[Path, Instant]]:
    for key, at in uses.items():
        path = Path(os.path.normpath(directory.path / key))
        with suppress(OSError, ValueError):
            if abs(now - at) < _FORGET_AFTER and not path.samefile(tasks):
                yield path, at


def _key(directory: StateDir, tasks: Path) -> str:
    """Relative where it can be, so that a folder that is moved or copied still knows its file."""
    try:
        return decoded(os.path.relpath(tasks, directory.path))
    except ValueError:
        return decoded(str(tasks))


def _read(directory: StateDir) -> dict[str, Instant]:
    return records.loads_or_none(directory.read(_FILE), _LastUses) or {}
