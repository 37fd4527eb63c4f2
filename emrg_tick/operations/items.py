"""Changing a task's items by hand."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from emrg_tick.decide import by_hand
from emrg_tick.engine import planning
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.world import World
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.model.run import Batch
from emrg_tick.model.task import Task
from emrg_tick.state.store import TaskStore
from emrg_tick.system.locks import Contended
from emrg_tick.tasks import load


class Changed(NamedTuple):
    task: Task
    items: Batch
    # What went wrong on the way, such as a damaged state file.
    problems: list[Problem]


def change(world: World, name: str, kind: EventKind, typed: str) -> Changed:
    """`kind` is AGAIN or DROPPED, and `typed` a handle or a status. Raises Failure."""
    task, journal = load.find_valid(world.records(), name), Journal(world)
    with _up_to_date(journal, task) as store:
        state, now = store.state, world.clock()
        batch = by_hand.pick(task, state, typed, handles={typed, os.path.abspath(typed)})
        if kind is EventKind.AGAIN:
            store.save(by_hand.again(task, state, batch, typed, now))
        else:
            store.save(by_hand.drop(task, state, batch))
        for condition, ids in batch.items():
            journal.note(Event(now, task.name, kind, "by hand", (condition,)).about(ids))
    return Changed(task, batch, journal.problems)


@contextmanager
def _up_to_date(journal: Journal, task: Task) -> Iterator[TaskStore]:
    """The state once every run that has started or ended is in it. Meanwhile no other starts."""
    world = journal.world
    try:
        with world.directory.lock(task.runner):
            with world.runner(task.runner).session():
                planning.plan(journal, [task])
            with journal.writing():
                yield journal.load(task.name)
    except Contended:
        raise Failure("another tick is at work, so nothing was changed; try again") from None
