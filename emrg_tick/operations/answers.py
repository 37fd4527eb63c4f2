"""What the runs said, for `answers`. Give it a read-only world."""

from contextlib import suppress
from typing import NamedTuple

from emrg_tick.engine.world import World
from emrg_tick.model.event import EventKind
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import Answer
from emrg_tick.operations.status import survey
from emrg_tick.state import answers, history
from emrg_tick.state.store import known_tasks


class Told(NamedTuple):
    task: str
    answer: Answer
    # Why its `on_success` failed, if it did.
    undelivered: str | None


def answers_of(world: World, name: str | None) -> list[Told]:
    """Oldest first. A task that has been removed still has its answers."""
    directory, records = world.directory, world.records_if_readable()
    known = known_tasks(directory)
    if name is not None and name.lower() not in known:
        world.name_of(name, records)
    # This takes in the runs that have ended since the last tick.
    with suppress(Failure):
        survey(world, name)
    spellings = {record.name.lower(): record.name for record in records or ()}
    events = history.read(directory).events
    failures = {one.run_id: one.detail for one in events if one.kind is EventKind.UNDELIVERED}
    told = [
        Told(spellings.get(key, key), answer, failures.get(answer.run_id))
        for key in sorted(known)
        if name is None or key == name.lower()
        for answer in answers.read(directory, key)
    ]
    return sorted(told, key=lambda one: one.answer.started)
