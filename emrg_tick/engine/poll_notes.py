"""The note of a poll in progress: to end what a killed tick left, and tell of a stuck one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from emrg_tick.engine.sources import SourceKey
from emrg_tick.engine.world import World
from emrg_tick.model.instants import NEVER, Instant, reached
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.model.stored import Stored
from emrg_tick.model.words import clock
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.system.children import MARK_VARIABLE

# What a tick gets beyond the time-out, to end a poll's processes and serve its tasks.
_GRACE = 10


class PollNote(Stored):
    # What the poll's processes carry in their environment.
    mark: str
    began: Instant
    # When it should have ended, and when another tick first found that it had not.
    deadline: Instant
    overdue_since: Instant | None = None


def _read(directory: StateDir, source: str) -> PollNote | None:
    try:
        return records.loads(directory.read(_file(source)) or b"", PollNote)
    except records.DAMAGE:
        return None


def _write(directory: StateDir, source: str, note: PollNote) -> None:
    directory.write(_file(source), records.dumps(note))


def _file(source: str) -> str:
    return f"_{source}.poll"


@contextmanager
def noting(world: World, source: str) -> Iterator[str]:
    """Keep a note of the poll while it lasts, and give the mark for its processes."""
    directory, note = world.directory, _new_note(world, os.urandom(8).hex())
    # With the lock free, a note can only be that of a tick that was killed.
    if not directory.dry and (left_behind := _read(directory, source)):
        _end_processes(left_behind.mark)
    with suppress(Failure), directory.writing():
        _write(directory, source, note)
    yield note.mark
    with suppress(Failure), directory.writing():
        directory.remove(_file(source))


def watch_anothers(world: World, source: str) -> None:
    directory, now = world.directory, world.clock()
    with directory.writing():
        note = _read(directory, source)
        if note is None:
            _write(directory, source, _new_note(world, mark=""))
        elif now > note.deadline and not note.overdue_since:
            _write(directory, source, note._replace(overdue_since=now))


def stuck_polls(world: World, sources: Iterable[SourceKey]) -> Iterator[Problem]:
    """A poll that a sleep made overdue ends within its time-out of the waking. A stuck one is
    still there after that."""
    now = world.clock()
    for source in sources:
        note = _read(world.directory, source.name)
        if note and reached((note.overdue_since or NEVER) + note.deadline - note.began, now):
            yield Problem(
                f"poll:{source.name}",
                f"{source.condition} is not being checked: the tick that began a poll at "
                f"{clock(note.began, now, world.zone)} is stopped or stuck; continue or end it",
            )


def _new_note(world: World, mark: str) -> PollNote:
    now = world.clock()
    return PollNote(mark, now, now + world.settings.check_timeout + _GRACE)


def _end_processes(mark: str) -> None:
    from emrg_tick.system.trees import end_tree

    if mark:
        end_tree(None, (MARK_VARIABLE, mark), grace=0.5)
