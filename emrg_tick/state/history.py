"""The log of what happened: runs, and each change in what kept them from starting."""

from collections.abc import Sequence

from emrg_tick.model.event import Event, EventKind, History
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.state.directory import StateDir
from emrg_tick.state.logs import Log


def log(directory: StateDir) -> Log[Event]:
    return Log(directory, "_history.jsonl", Event)


def append(directory: StateDir, events: Sequence[Event]) -> None:
    log(directory).append([event._replace(answer=None) for event in events])


def read(directory: StateDir, since: Instant = -NEVER) -> History:
    """Every row. Damage that lies before `since` is not among the problems."""
    source = log(directory)
    events: list[Event] = []
    for event in source.rows():
        if event.kind is EventKind.RENAMED:
            # The state of a removed task with the new name has gone, and so do its rows.
            old, new = event.detail.lower(), event.task.lower()
            events = [e for e in events if e.task.lower() != new]
            events = [e._replace(task=event.task) if e.task.lower() == old else e for e in events]
        events.append(event)
    events.sort(key=lambda event: event.at)
    problems = source.problems("what happened", since)
    return History(events, source.begins, source.kept_from, source.holes, problems)
