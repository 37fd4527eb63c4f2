"""Ending a task's run by hand."""

from typing import NamedTuple

from emrg_tick.decide import outbox
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import up_to_date
from emrg_tick.engine.world import World
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.run import GRACE, Run
from emrg_tick.model.task import Task, unlisted_task
from emrg_tick.tasks import values


class Stopped(NamedTuple):
    name: str
    # The run that was going on, or else the entry that was being sent.
    run: Run | None = None
    entry: OutboxEntry | None = None


def stop(world: World, name: str) -> Stopped:
    """It works whatever has become of the task's record. Raises Failure."""
    task, journal = _task(world, name), Journal(world)
    runner, stopped = world.runner(task.runner), _mark(journal, task)
    if world.directory.dry:
        return stopped
    if stopped.entry:
        runner.stop_sending(stopped.entry, GRACE)
    if stopped.run:
        if not runner.stop(task, stopped.run, GRACE):
            raise Failure(f'task "{task.name}": its processes cannot be ended; end them by hand')
        runner.wait_for(task, stopped.run, seconds=2 * GRACE)
        with up_to_date(journal, task):
            pass
    return stopped


def _task(world: World, name: str) -> Task:
    name, record = world.find_even_if_removed(name)
    if record and record.task and record.task.is_a_daemons:
        raise ConfigError(f'task "{record.name}" is emrgd\'s, and the tick cannot end its runs')
    if not values.NAME.fullmatch(name):
        raise ConfigError(f'"{name}" is not a valid name, so no task of that name has run')
    return record.task if record and record.task else unlisted_task(name)


def _mark(journal: Journal, task: Task) -> Stopped:
    """This comes first, so that it holds whatever status the command then exits with."""
    with up_to_date(journal, task) as (store, status):
        state, now = store.state, journal.world.clock()
        if state.open_run:
            store.save(state._replace(is_stopping=True))
            return Stopped(task.name, state.open_run)
        for entry in outbox.in_flight(state):
            doubtful, why = entry._replace(is_in_doubt=True), "it was stopped by hand"
            journal.save_state(store, *outbox.hold(task.name, state, doubtful, why, now))
            return Stopped(task.name, entry=entry)
        if status.busy and not status.runs:
            raise Failure(f'task "{task.name}": its state has lost its run; end that by hand')
        return Stopped(task.name)
