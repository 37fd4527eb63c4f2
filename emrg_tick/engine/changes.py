"""What no task's decision shows: tasks that are turned off, gaps in the ticks, and files that have
expired."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from emrg_tick import idle
from emrg_tick.engine.checking import by_source
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.removed import Removed
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import DAY, SLACK, Instant
from emrg_tick.model.pause import EVERY_TASK
from emrg_tick.model.problems import Failure
from emrg_tick.model.value import Stored
from emrg_tick.model.words import shorten
from emrg_tick.state import memories
from emrg_tick.state.directory import StateDir
from emrg_tick.state.records import dumps, loads_or_none
from emrg_tick.tasks.load import Record

_FILE = "_noted.json"
_OF_A_SOURCE = r"_([a-z]+[.][0-9a-f]{16})[.](memory|lock|poll)"
_OF_CONTENT = r"_([a-z]+[.][0-9]+)[.]store(?:[.]copy|[.]lock)?"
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
    # When the conversations' memories were last looked through for what has expired.
    swept: Instant | None = None


def read_noted(directory: StateDir) -> Noted:
    return loads_or_none(directory.read(_FILE), Noted) or Noted()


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
                _expire_memories(journal, before),
            )
            if after != before:
                directory.write(_FILE, dumps(after))
        except Failure as failure:
            journal.report_failure("history", failure)


def _expire_memories(journal: Journal, before: Noted) -> Instant | None:
    """Once an hour, as long as there can be any. Returns when it was last done."""
    directory, now = journal.world.directory, journal.inputs.began
    may_have_some = before.swept or any(task.converses for task in journal.tasks)
    if not may_have_some or abs(now - (before.swept or 0)) < 3600:
        return before.swept
    files = [name for name in directory.names() if memories.ENDING in name]
    memories.expire(directory, files, now)
    return now if files or any(task.converses for task in journal.tasks) else None


def _remove_unused(journal: Journal, before: Noted) -> dict[str, Instant]:
    """Returns those that stay for now, in case an edit is taken back."""
    directory, now, staying = journal.world.directory, journal.inputs.began, {}
    used = {source.name for source in by_source(journal.tasks)}
    used |= set(_stores_in_use(journal))
    for name in directory.names():
        found = re.fullmatch(_OF_A_SOURCE, name) or re.fullmatch(_OF_CONTENT, name)
        if found and found[1] not in used:
            kept_for = _UNUSED_FOR if found.re.pattern == _OF_A_SOURCE else memories.KEPT_FOR
            if now - (since := before.unused.get(name, now)) < kept_for:
                staying[name] = min(since, now)
            else:
                directory.remove(name)
    return staying


def _stores_in_use(journal: Journal) -> Iterator[str]:
    """Each is named by its condition and its epoch. A disabled task keeps only what waits."""
    for task in journal.tasks:
        for name in (name for name, when in task.when.items() if when.is_confirmed):
            with suppress(Failure):
                inbox = journal.world.store(task.name).state.inbox(name)
                if task.enabled or inbox.open_items:
                    yield f"{name}.{inbox.epoch}"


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
