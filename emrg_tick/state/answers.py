"""The log of what each run of a task said."""

from collections.abc import Iterable, Iterator

from emrg_tick.model.event import Event
from emrg_tick.model.run import Answer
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
