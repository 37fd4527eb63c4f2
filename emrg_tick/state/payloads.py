"""The payload of each entry of an outbox, and the lock that its one sender holds.

A payload is written before the ledger names its entry, and removed after the ledger has let go of
it. So a crash can leave a file that nothing names, but never an entry with no payload.
"""

from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import ON_SUCCESS, OutboxEntry, Payload
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import digest
from emrg_tick.model.state import State
from emrg_tick.model.words import cause
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import own_file

_ENDING = ".outbox-"
_RUNS_PART = 9


def sender_lock(task: str) -> str:
    return f"{task.lower()}.send"


def entry_id(run_id: str, to: str = ON_SUCCESS) -> str:
    """It is short enough to type. A run has at most one reply, and one answer for on_success."""
    return digest(run_id)[:_RUNS_PART] + ("0" if to == ON_SUCCESS else "1")


def ending_of(id: str) -> str:
    return f"{_ENDING}{id}.json"


def file_of(task: str, id: str) -> str:
    return own_file(task, ending_of(id))


def files_of(directory: StateDir, task: str) -> list[str]:
    start = own_file(task, _ENDING)
    return [name for name in directory.names() if name.startswith(start)]


def read(directory: StateDir, task: str, entry: OutboxEntry) -> Payload:
    """Raises Failure."""
    name = file_of(task, entry.id)
    if (data := directory.read(name)) is None:
        raise Failure(f"its text cannot be read, since {name} has been deleted")
    try:
        if len(data) != entry.size:
            raise ValueError("it is not what was written")
        return records.loads(data, Payload)
    except records.DAMAGE as error:
        raise Failure(
            f"its text cannot be read, since {name} is damaged ({cause(error)})"
        ) from None


def remove_unnamed(directory: StateDir, task: str, state: State) -> None:
    """Only within `directory.writing()`. A run that is not settled yet may have written its own."""
    runs = filter(None, (state.open_run, state.trigger, *state.turns))
    ids = *(entry_id(run.id)[:_RUNS_PART] for run in runs), *(entry.id for entry in state.outbox)
    kept = tuple(own_file(task, _ENDING + id) for id in ids)
    for name in files_of(directory, task):
        if not name.startswith(kept):
            directory.remove(name)


def recovered(directory: StateDir, task: str, now: Instant) -> tuple[OutboxEntry, ...]:
    """For a task whose state is lost: a held entry for each payload that is left."""
    entries, why = [], "it may or may not have arrived: the record of its attempts was lost"
    for name in sorted(files_of(directory, task)):
        id, data = name.removesuffix(".json").rpartition("-")[2], directory.read(name)
        to = (records.loads_or_none(data, Payload) or Payload("")).to
        entry = OutboxEntry(id, to, id, now, len(data or b""), reason=why)
        entries.append(entry._replace(is_held=True, is_in_doubt=True))
    return tuple(entries)
