"""What each conversation remembers: one private file, which its turns add to."""

from collections.abc import Iterable, Sequence

from emrg_tick.model.content import LEFT_TO_A_PERSON, Line
from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.reading import digest
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import own_file

KEPT_FOR = 30 * DAY
ENDING = ".chat-"
_Lines = tuple[Line, ...]


def file_of(task: str, conversation: str) -> str:
    return own_file(task, f"{ENDING}{digest(conversation)}.json")


def files_of(directory: StateDir, task: str) -> list[str]:
    return [name for name in directory.names() if name.startswith(own_file(task, ENDING))]


def read(directory: StateDir, file: str) -> _Lines | None:
    """None if it is damaged."""
    return records.loads_or_none(directory.read(file) or b"[]", _Lines)


def write(directory: StateDir, file: str, lines: Sequence[Line]) -> None:
    """Only within `directory.writing()`, as are the functions below."""
    if lines:
        directory.write(file, records.dumps(tuple(lines), _Lines))
    else:
        directory.remove(file)


def take_back(directory: StateDir, task: str, entry: OutboxEntry) -> None:
    """For a reply that has been dropped, which the agent must not take for sent."""
    file = file_of(task, entry.conversation)
    write(directory, file, without_replies(read(directory, file) or (), [entry.id]))


def without_replies(lines: _Lines, entry_ids: Sequence[str]) -> _Lines:
    return tuple(
        line._replace(text=LEFT_TO_A_PERSON) if line.entry_id in entry_ids else line
        for line in lines
    )


def expire(directory: StateDir, files: Iterable[str], now: Instant) -> None:
    for file in files:
        lines = read(directory, file)
        kept = tuple(line for line in lines or () if now - line.at < KEPT_FOR)
        if kept != lines:
            write(directory, file, kept)
