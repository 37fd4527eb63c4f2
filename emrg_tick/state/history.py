"""A size-bounded log of what happened: runs, and each change in what kept them from starting."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from emrg_tick.model.event import Event, EventKind, History
from emrg_tick.model.instants import NEVER
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir

_FILE = "_history.jsonl"


def append(directory: StateDir, events: Sequence[Event]) -> None:
    # In batches, so that one tick's events cannot carry the file far past its bound.
    for start in range(0, len(events), 100):
        rows = (event._replace(answer=None) for event in events[start : start + 100])
        directory.append(_FILE, b"".join(map(records.dumps, rows)))


def read(directory: StateDir) -> History:
    events: list[Event] = []
    for event in _rows(directory):
        if event.kind is EventKind.RENAMED:
            # The state of a removed task with the new name has gone, and so do its rows.
            old, new = event.detail.lower(), event.task.lower()
            events = [e for e in events if e.task.lower() != new]
            events = [e._replace(task=event.task) if e.task.lower() == old else e for e in events]
        events.append(event)
    begins = events[0].at if events else NEVER
    return History(sorted(events, key=lambda event: event.at), begins)


def _rows(directory: StateDir) -> Iterator[Event]:
    """A line that is torn is passed over."""
    for line in directory.read_log(_FILE).splitlines():
        with suppress(*records.DAMAGE):
            yield records.loads(line, Event)
