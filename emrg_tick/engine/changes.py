"""What no task's decision shows: gaps in the ticks, tasks turned off, and sources out of use."""

import re
from collections.abc import Iterator, Sequence

from emrg_tick import idle
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.removed import Removed
from emrg_tick.engine.sources import by_source
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import DAY, SLACK, Instant
from emrg_tick.model.pause import EVERY_TASK
from emrg_tick.model.problems import Failure
from emrg_tick.model.stored import Stored
from emrg_tick.model.words import shorten
from emrg_tick.state.directory import StateDir
from emrg_tick.state.records import DAMAGE, dumps, loads
from emrg_tick.tasks.load import Record

_FILE = "_noted.json"
_OF_A_SOURCE = r"_([a-z]+[.][0-9a-f]{16})[.](memory|lock|poll)"
_UNUSED_FOR = 7 * DAY


class Noted(Stored):
    """What the history has last been told, so that it is told of each change once."""

    # The tasks that are disabled, invalid or removed, by lower-case name.
    off: dict[str, EventKind] = {}
    # The time of a tick that the idle note may not know of: the one that ended the last gap, or
    # the last before the clock was set back.
    tick: Instant | None = None
    # The files of sources that no task has, each with when that was first found.
    unused: dict[str, Instant] = {}


def read_noted(directory: StateDir) -> Noted:
    try:
        return loads(data, Noted) if (data := directory.read(_FILE)) else Noted()
    except DAMAGE:
        return Noted()


def record_changes(journal: Journal, records: Sequence[Record], removed: Removed) -> None:
    """A failure here is reported, and holds up no run."""
    directory = journal.world.directory
    with journal.writing():
        try:
            before = read_noted(directory)
            after = Noted(
                _note_tasks(journal, before, records, removed.names),
                _note_gap(journal, before),
                _remove_unused(journal, before) if removed.is_certain else before.unused,
            )
            if after != before:
                directory.write(_FILE, dumps(after))
        except Failure as failure:
            journal.report_failure("history", failure)


def _remove_unused(journal: Journal, before: Noted) -> dict[str, Instant]:
    """Returns those that stay for now, in case an edit is taken back."""
    directory, now, staying = journal.world.directory, journal.inputs.began, {}
    used = {source.name for source in by_source(journal.tasks)}
    for name in directory.names():
        if (found := re.fullmatch(_OF_A_SOURCE, name)) and found[1] not in used:
            if now - (since := before.unused.get(name, now)) < _UNUSED_FOR:
                staying[name] = min(since, now)
            else:
                directory.remove(name)
    return staying


def _note_gap(journal: Journal, before: Noted) -> Instant | None:
    """Returns the tick to remember."""
    now = journal.inputs.began
    known = [at for at in (journal.world.directory.last_tick(), before.tick) if at]
    last = max((at for at in known if at <= now + SLACK), default=now)
    if now - last > idle.GAP:
        journal.note(Event(last, EVERY_TASK, EventKind.GAP, seconds=round(now - last, 3)))
        return max(now, *known)
    # If the right time returns, a clock that was set back must not have left a gap.
    return max(known) if known and max(known) > now + SLACK else before.tick


def _note_tasks(
    journal: Journal, before: Noted, records: Sequence[Record], removed: Sequence[str]
) -> dict[str, EventKind]:
    """Returns the tasks that are off."""
    off, now = dict(before.off), journal.inputs.began
    for name, kind, detail in _listings(records, removed):
        was = off.pop(name.lower(), EventKind.ENABLED)
        if kind is not was:
            journal.note(Event(now, name, kind, detail, was=was))
        if kind is not EventKind.ENABLED:
            off[name.lower()] = kind
    return off


def _listings(
    records: Sequence[Record], removed: Sequence[str]
) -> Iterator[tuple[str, EventKind, str]]:
    # Of two records with one name, the first is the task.
    for first in {one.name.lower(): one for one in reversed(records)}.values():
        if first.task:
            yield first.name, EventKind.ENABLED if first.task.enabled else EventKind.DISABLED, ""
        elif first.name != EVERY_TASK:
            yield first.name, EventKind.INVALID, shorten(first.errors[0].text)
    yield from ((name, EventKind.REMOVED, "") for name in removed)
