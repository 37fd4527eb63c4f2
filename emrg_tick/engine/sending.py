"""Starting a sender for each outbox that has something due. Only `--wait` waits for one."""

import time

from emrg_tick.engine import recording
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.world import World
from emrg_tick.model.problems import Failure, Severity, task_problem
from emrg_tick.model.task import Task
from emrg_tick.state import payloads


def start_senders(journal: Journal) -> list[Task]:
    """Returns their tasks."""
    world, started = journal.world, []
    for decision in () if world.directory.dry else journal.decisions.values():
        if decision.needs_sender and (task := decision.task):
            try:
                if world.runner(task.runner).send(task, world.clock()):
                    started.append(task)
            except Failure as error:
                problem = task_problem(task.name, "sender", str(error), Severity.FAILURE)
                journal.problems.append(problem)
    return started


def wait_for_senders(journal: Journal, tasks: list[Task]) -> None:
    for task in tasks:
        with journal.guarding_directory(), journal.guarding_task(task.name):
            wait_for_sender(journal.world, task.name)
            recording.record_state(journal, task)


def wait_for_sender(world: World, task: str) -> None:
    while world.directory.is_locked(payloads.sender_lock(task)):
        time.sleep(0.05)
