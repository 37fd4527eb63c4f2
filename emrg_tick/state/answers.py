"""The log of what each run of a task said."""

from collections.abc import Iterable, Iterator

from emrg_tick.model.event import Event
from emrg_tick.model.run import Answer
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.logs import Log
from emrg_tick.state.store import own_file

# An ending for `own_file`.
ANSWERS = ".answers.jsonl"
# After a killed tick a run can have two lines, which are at most this many runs apart.
_REPEATS_WITHIN = 8


def log(directory: StateDir, task: str) -> Log[Answer]:
    return Log(directory, own_file(task, ANSWERS), Answer)


def keep(directory: StateDir, events: Iterable[Event]) -> None:
    """Add the answer of each run that these events end."""
    for event in events:
        if event.answer:
            log(directory, event.task).append([event.answer])


def one_for_each_run(answers: Iterable[Answer]) -> Iterator[Answer]:
    recent: dict[str, Answer] = {}
    for answer in answers:
        recent[answer.run_id] = answer
        if len(recent) > _REPEATS_WITHIN:
            yield recent.pop(next(iter(recent)))
    yield from recent.values()


def erase(directory: StateDir, task: str, conversation: str) -> bool:
    """Remove the answers of one conversation, and say whether it had any."""
    mark, has_found = b'"conversation":' + records.dumps(conversation).strip(), False
    for file in (own_file(task, ANSWERS + older) for older in ("", ".1")):
        lines = (directory.read(file) or b"").splitlines(keepends=True)
        if len(kept := [line for line in lines if mark not in line]) < len(lines):
            has_found = True
            # An empty log would look like a damaged one.
            directory.write(file, b"".join(kept)) if kept else directory.remove(file)
    return has_found
