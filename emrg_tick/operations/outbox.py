"""Reading the outboxes, and sending or dropping an entry by hand."""

from typing import NamedTuple

from emrg_tick.decide import outbox
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import up_to_date
from emrg_tick.engine.recording import wait_for_sender
from emrg_tick.engine.world import World
from emrg_tick.model.event import EventKind
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.problems import ConfigError, Failure, Problem, Severity, task_problem
from emrg_tick.model.state import State
from emrg_tick.model.task import Task, unlisted_task
from emrg_tick.model.words import shorten
from emrg_tick.state import history, memories, payloads
from emrg_tick.state.store import known_tasks
from emrg_tick.tasks import load


class Found(NamedTuple):
    task: Task
    entry: OutboxEntry


def entries(world: World, name: str | None) -> tuple[list[Found], list[Problem]]:
    """Oldest first, and what kept any from being read. Give it a read-only world."""
    journal, found = Journal(world), list[Found]()
    for task in _tasks(world, name):
        try:
            state = _current_state(journal, task)
        except Failure as failure:
            text = f"could not tell what its outbox holds: {failure}"
            journal.problems.append(task_problem(task.name, "state", text, Severity.FAILURE))
            continue
        found += (Found(task, entry) for entry in state.outbox)
    return sorted(found, key=lambda one: one.entry.queued), journal.problems


def _tasks(world: World, name: str | None) -> list[Task]:
    """A task with no valid record still has its outbox. Of emrgd's, only that is looked at."""
    valid = {task.name.lower(): task for task in load.valid(world.records_if_readable() or ())}
    names = known_tasks(world.directory) | valid.keys()
    if name is not None:
        names &= {world.find_even_if_removed(name)[0].lower()}
    tasks = (valid.get(key) or unlisted_task(key) for key in sorted(names))
    return [unlisted_task(task.name) if task.is_a_daemons else task for task in tasks]


def _current_state(journal: Journal, task: Task) -> State:
    with up_to_date(journal, task) as (store, _):
        return store.state


def find(world: World, name: str | None, id: str) -> Found:
    """Give it a read-only world. Raises Failure."""
    found, problems = entries(world, name)
    for one in found:
        if one.entry.id == id.strip().lower():
            return one
    for problem in problems:
        if problem.severity is Severity.FAILURE:
            raise Failure(problem.text)
    raise ConfigError(
        f'{f"the outbox of {name}" if name else "the outbox"} has no entry "{shorten(id, 60)}"; it '
        "may have been sent or dropped, and `emrg-tick outbox` lists those that are left"
    )


def drop(world: World, task: Task, id: str) -> list[Problem]:
    """Raises Failure."""
    journal = Journal(world)
    with up_to_date(journal, task) as (store, _):
        entry = _at_rest(task, store.state, id)
        journal.save_state(store, *outbox.drop(task.name, store.state, entry, world.clock()))
        world.directory.remove(payloads.file_of(task.name, id))
        if entry.conversation:
            memories.take_back(world.directory, task.name, entry)
    return journal.problems


def send(world: World, task: Task, id: str) -> OutboxEntry | None:
    """Even while the task is paused or disabled. Returns the entry if it is still there."""
    journal = Journal(world)
    entry = _at_rest(task, _current_state(journal, task), id)
    if entry.to not in task.destinations:
        why = f"{outbox.why_stranded(task, entry)}; mend that, or give it up with --drop"
        raise ConfigError(f'task "{task.name}": {id} cannot be sent, because {why}')
    if world.directory.dry:
        return None
    if not world.runner(task.runner).send(task, world.clock(), by_hand=entry):
        raise Failure(f'task "{task.name}" is sending other answers, so {id} was not; try again')
    wait_for_sender(world, task.name)
    if (left := outbox.find(_current_state(journal, task), id)) is None:
        rows = history.log(world.directory).rows(holding=id.encode())
        if any(row.kind is EventKind.DROPPED and id in row.ids for row in rows):
            raise Failure(f'task "{task.name}": {id} was dropped meanwhile, and was not sent')
    return left


def _at_rest(task: Task, state: State, id: str) -> OutboxEntry:
    if not (entry := outbox.find(state, id)):
        raise Failure(f'task "{task.name}": {id} has just been sent or dropped')
    if entry.is_sending:
        raise Failure(f'task "{task.name}": {id} is being sent right now, so nothing was changed')
    return entry
