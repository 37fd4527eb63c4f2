"""A size-bounded log of what happened: runs, and each change in what kept them from starting."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import orjson

from emrg_tick.model.event import Event, EventKind, History
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.state.codec import (
    AMOUNT,
    COUNT,
    DAMAGE,
    INSTANT,
    TEXT,
    TEXTS,
    choice,
    list_of,
    optional,
    record,
)
from emrg_tick.state.directory import StateDir
from emrg_tick.state.layout import USAGE

_FILE = "_history.jsonl"
_EVENT = record(
    Event,
    {
        "at": ("at", INSTANT),
        "task": ("task", TEXT),
        "kind": ("kind", choice(EventKind)),
        "detail": ("detail", TEXT),
        "causes": ("causes", TEXTS),
        "seconds": ("seconds", optional(AMOUNT)),
        "usage": ("usage", optional(USAGE)),
        "estimated_cost": ("estimated_cost", optional(AMOUNT)),
        "run": ("run_id", TEXT),
        "until": ("until", optional(INSTANT)),
        "ids": ("ids", TEXTS),
        "id_count": ("id_count", COUNT),
        "waits": ("waits", list_of(AMOUNT)),
        "was": ("was", TEXT),
    },
)


def append(directory: StateDir, events: Sequence[Event]) -> None:
    # In batches, so that one tick's events cannot carry the file far past its bound.
    for start in range(0, len(events), 100):
        directory.append(_FILE, b"".join(map(_EVENT.dumps, events[start : start + 100])))


def read(directory: StateDir) -> History:
    events: list[Event] = []
    full_from = NEVER
    for event, is_full in _rows(directory):
        if event.kind is EventKind.RENAMED:
            # The state of a removed task with the new name has gone, and so do its rows.
            old, new = event.detail.lower(), event.task.lower()
            events = [e for e in events if e.task.lower() != new]
            events = [e._replace(task=event.task) if e.task.lower() == old else e for e in events]
        if is_full and full_from == NEVER:
            full_from = event.at
        events.append(event)
    begins = events[0].at if events else NEVER
    return History(sorted(events, key=lambda event: event.at), begins, full_from)


def _rows(directory: StateDir) -> Iterator[tuple[Event, bool]]:
    """Each with whether it is from after release 0.1. A line that is torn is passed over."""
    starts: dict[str, Instant] = {}
    for line in directory.read_log(_FILE).splitlines():
        with suppress(*DAMAGE):
            raw = orjson.loads(line)
            event = _EVENT.decode(raw)
            if event.kind is EventKind.STARTED:
                starts[event.task] = event.at
            elif event.ends_a_run and event.seconds is None and event.task in starts:
                # A row of release 0.1 lacks its length, which the row of its start gives.
                event = event._replace(seconds=round(event.at - starts[event.task], 3))
            yield event, "was" in raw
