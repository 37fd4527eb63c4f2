"""Ending a task's run by hand."""

from typing import NamedTuple

from emrg_tick.decide.settle import apply_runs
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import look
from emrg_tick.engine.world import World
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.run import GRACE, Progress
from emrg_tick.model.task import Task, unlisted_task
from emrg_tick.tasks import values


class Stopped(NamedTuple):
    name: str
    # None if it was not running.
    progress: Progress | None


def stop(world: World, name: str) -> Stopped:
    """It works whatever has become of the task's record. Raises Failure."""
    task, journal = _task(world, name), Journal(world)
    runner = world.runners[task.runner]
    # The state is marked first, so that a command which then exits 0 has still not succeeded.
    progress = _record(journal, task, is_stopped=True)
    if not progress or world.directory.dry:
        return Stopped(task.name, progress)
    if not runner.stop(task, progress.run, GRACE):
        raise Failure(f'task "{task.name}": its processes cannot be ended; end them by hand')
    runner.wait_for(task, progress.run, seconds=2 * GRACE)
    _record(journal, task, is_stopped=False)
    return Stopped(task.name, progress)


def _task(world: World, name: str) -> Task:
    name, record = world.find_even_if_removed(name)
    if record and record.task and record.task.is_a_daemons:
        raise ConfigError(f'task "{record.name}" is emrgd\'s, and the tick cannot end its runs')
    if not values.NAME.fullmatch(name):
        raise ConfigError(f'"{name}" is not a valid name, so no task of that name has run')
    return record.task if record and record.task else unlisted_task(name)


def _record(journal: Journal, task: Task, is_stopped: bool) -> Progress | None:
    """Bring the state up to date with the task's runs. Returns the one that is still at work."""
    world = journal.world
    with world.directory.lock(task.runner), journal.writing():
        store, now = journal.load(task.name), world.clock()
        status = look(journal, task, store.state, now)
        state, events = apply_runs(task, store.state, status.runs, now)
        if is_stopped and status.busy and not status.runs and not state.live_run:
            raise Failure(f'task "{task.name}": its state has lost its run; end that by hand')
        if is_stopped and state.open_run:
            state = state._replace(is_stopping=True)
        state = journal.save_state(store, state, events)
        return state.latest if state.live_run else None
