"""A size-bounded log of what happened: runs, results, wakes put off and failed checks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from emrg_tick.instants import Instant
from emrg_tick.state import codec
from emrg_tick.state.folder import Folder
from emrg_tick.state.model import Usage

_FILE = "_history.jsonl"


@dataclass(frozen=True)
class Event:
    at: Instant
    task: str
    # started, succeeded, failed, deferred, withdrawn, unknown or problem.
    kind: str
    detail: str = ""
    causes: tuple[str, ...] = ()
    # For the end of a run: how long it took, and what its agent reported.
    seconds: float | None = None
    usage: Usage | None = None


def record(folder: Folder, events: Sequence[Event]) -> None:
    # In batches, so that one tick's events cannot carry the file far past its bound.
    for start in range(0, len(events), 100):
        lines = (codec.dumps(Event, event) for event in events[start : start + 100])
        folder.append(_FILE, b"".join(lines))


def read(folder: Folder) -> Iterator[Event]:
    """Oldest first. A line that a power cut tore is passed over."""
    starts: dict[str, Instant] = {}
    for line in folder.read_log(_FILE).splitlines():
        with suppress(*codec.DAMAGE):
            event = codec.loads(Event, line)
            if event.kind == "started":
                starts[event.task] = event.at
            elif event.kind in ("succeeded", "failed") and event.seconds is None:
                # A row of release 0.1 lacks its length, which the row of its start gives.
                start = starts.get(event.task)
                event = replace(event, seconds=start and round(event.at - start, 3))
            yield event
