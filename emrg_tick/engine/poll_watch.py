"""The note of a poll in progress: to end what a killed tick left, and tell of a stuck one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from emrg_tick.engine.sources import SourceKey
from emrg_tick.engine.world import World
from emrg_tick.model.instants import NEVER, reached
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.model.words import clock
from emrg_tick.state import poll_notes
from emrg_tick.state.poll_notes import PollNote

# What a source gets beyond its time-out, to end its processes and say so itself.
GRACE = 10
MARK_VARIABLE = "EMRG_TICK_POLL"


@contextmanager
def noting(world: World, source: str) -> Iterator[str]:
    """Keep a note of the poll while it lasts, and give the mark for its processes."""
    directory, note = world.directory, _new_note(world, os.urandom(8).hex())
    # With the lock free, a note can only be that of a tick that was killed.
    if not directory.dry and (left_behind := poll_notes.read(directory, source)):
        _end_processes(left_behind.mark)
    with suppress(Failure), directory.writing():
        poll_notes.write(directory, source, note)
    try:
        yield note.mark
    except BaseException:
        _end_processes(note.mark)
        raise
    with suppress(Failure), directory.writing():
        poll_notes.remove(directory, source)


def watch_anothers(world: World, source: str) -> None:
    directory, now = world.directory, world.clock()
    with directory.writing():
        note = poll_notes.read(directory, source)
        if note is None:
            poll_notes.write(directory, source, _new_note(world, mark=""))
        elif now > note.deadline and not note.overdue_since:
            poll_notes.write(directory, source, note._replace(overdue_since=now))


def stuck_polls(world: World, sources: Iterable[SourceKey]) -> Iterator[Problem]:
    """A poll that a sleep made overdue ends within its time-out of the waking. A stuck one is
    still there after that."""
    now = world.clock()
    for source in sources:
        note = poll_notes.read(world.directory, source.name)
        if note and reached((note.overdue_since or NEVER) + note.deadline - note.began, now):
            yield Problem(
                f"poll:{source.name}",
                f"{source.condition} is not being checked: the tick that began a poll at "
                f"{clock(note.began, now, world.zone)} is stopped or stuck; continue or end it",
            )


def _new_note(world: World, mark: str) -> PollNote:
    now = world.clock()
    return PollNote(mark, now, now + world.settings.check_timeout + GRACE)


def _end_processes(mark: str) -> None:
    from emrg_tick.system.trees import end_tree

    if mark:
        end_tree(None, (MARK_VARIABLE, mark), grace=0.5)
