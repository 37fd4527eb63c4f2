"""The note that stands while a slow source is polled, for other ticks to read."""

from typing import NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.state.codec import DAMAGE, INSTANT, TEXT, optional, record
from emrg_tick.state.directory import StateDir


class PollNote(NamedTuple):
    # What the poll's processes carry in their environment.
    mark: str
    began: Instant
    # When it should have ended, and when another tick first found that it had not.
    deadline: Instant
    overdue_since: Instant | None = None


_NOTE = record(
    PollNote,
    {
        "mark": ("mark", TEXT),
        "began": ("began", INSTANT),
        "deadline": ("deadline", INSTANT),
        "overdue_since": ("overdue_since", optional(INSTANT)),
    },
)


def read(directory: StateDir, source: str) -> PollNote | None:
    try:
        return _NOTE.loads(directory.read(_file(source)) or b"")
    except DAMAGE:
        return None


def write(directory: StateDir, source: str, note: PollNote) -> None:
    directory.write(_file(source), _NOTE.dumps(note))


def remove(directory: StateDir, source: str) -> None:
    directory.remove(_file(source))


def _file(source: str) -> str:
    return f"_{source}.poll"
