"""A size-bounded log of what each run of a task said."""

from collections.abc import Iterable
from contextlib import suppress

from emrg_tick.model.event import Event
from emrg_tick.model.run import Answer
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import own_file

# An ending for `own_file`.
ANSWERS = ".answers.jsonl"


def keep(directory: StateDir, events: Iterable[Event]) -> None:
    """Add the answer of each run that these events end."""
    for event in events:
        if event.answer:
            directory.append(own_file(event.task, ANSWERS), records.dumps(event.answer))


def read(directory: StateDir, task: str) -> list[Answer]:
    """A line that is torn is passed over. After a killed tick, a run can have two lines."""
    by_run = {}
    for line in directory.read_log(own_file(task, ANSWERS)).splitlines():
        with suppress(*records.DAMAGE):
            answer = records.loads(line, Answer)
            by_run[answer.run_id] = answer
    return list(by_run.values())
