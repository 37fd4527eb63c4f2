"""A size-bounded log of what happened: runs, results, wakes put off and failed checks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.state.codec import AMOUNT, DAMAGE, INSTANT, TEXT, choice, optional, record
from emrg_tick.state.directory import StateDir
from emrg_tick.state.layout import TEXTS, USAGE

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
    },
)


def append(directory: StateDir, events: Sequence[Event]) -> None:
    # In batches, so that one tick's events cannot carry the file far past its bound.
    for start in range(0, len(events), 100):
        directory.append(_FILE, b"".join(map(_EVENT.dumps, events[start : start + 100])))


def read(directory: StateDir) -> list[Event]:
    """Oldest first, with each task under its latest name."""
    events: list[Event] = []
    for event in _rows(directory):
        if event.kind is EventKind.RENAMED:
            old = event.detail.lower()
            events = [e._replace(task=event.task) if e.task.lower() == old else e for e in events]
        events.append(event)
    return events


def _rows(directory: StateDir) -> Iterator[Event]:
    """A line that a power cut tore is passed over."""
    starts: dict[str, Instant] = {}
    for line in directory.read_log(_FILE).splitlines():
        with suppress(*DAMAGE):
            event = _EVENT.loads(line)
            if event.kind is EventKind.STARTED:
                starts[event.task] = event.at
            elif event.ends_a_run and event.seconds is None and event.task in starts:
                # A row of release 0.1 lacks its length, which the row of its start gives.
                event = event._replace(seconds=round(event.at - starts[event.task], 3))
            yield event
