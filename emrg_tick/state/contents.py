"""The content of each entry of an outbox, and the lock that its one sender holds.

A content is written before the ledger names its entry, and removed after the ledger has let go of
it. So a crash can leave a file that nothing names, but never an entry with no content.
"""

from emrg_tick.model.outbox import Content, OutboxEntry
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import digest
from emrg_tick.model.state import State
from emrg_tick.model.words import cause
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import own_file

_ENDING = ".outbox-"
_ID_LENGTH = 10


def sender_lock(task: str) -> str:
    return f"{task.lower()}.send"


def entry_id(run_id: str) -> str:
    """It is short enough to type."""
    return digest(run_id)[:_ID_LENGTH]


def ending_of(id: str) -> str:
    return f"{_ENDING}{id}.json"


def file_of(task: str, id: str) -> str:
    return own_file(task, ending_of(id))


def files_of(directory: StateDir, task: str) -> list[str]:
    start = own_file(task, _ENDING)
    return [name for name in directory.names() if name.startswith(start)]


def read(directory: StateDir, task: str, entry: OutboxEntry) -> Content:
    """Raises Failure."""
    name = file_of(task, entry.id)
    if (data := directory.read(name)) is None:
        raise Failure(f"its text cannot be read, since {name} has been deleted")
    try:
        if len(data) != entry.size:
            raise ValueError("it is not what was written")
        return records.loads(data, Content)
    except records.DAMAGE as error:
        raise Failure(
            f"its text cannot be read, since {name} is damaged ({cause(error)})"
        ) from None


def remove_unnamed(directory: StateDir, task: str, state: State) -> None:
    """Only within `directory.writing()`. A run that has not been settled may have written its own,
    and after a loss of state, these files are all that is left of the entries."""
    coming = (entry_id(one.id) for one in (state.open_run, state.trigger) if one)
    kept = {file_of(task, id) for id in (*coming, *(entry.id for entry in state.outbox))}
    for name in set(files_of(directory, task)) - kept:
        written, _ = directory.stamp_of(name) or (0, 0)
        if not state.lost_at or written / 1e9 > state.lost_at:
            directory.remove(name)
