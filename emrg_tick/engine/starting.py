"""Handing triggers to runners.

One tick at a time works with a runner, under that runner's lock. The state lock is taken within
it, and never while waiting, so a daemon that hangs holds up no task but its own.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from emrg_tick.decide import admission
from emrg_tick.decide.runs import new_run
from emrg_tick.engine import planning, recording
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.limits import count_spending, limits_of, listed_runs, unlisted_runs
from emrg_tick.model.decision import Decision, Delivery
from emrg_tick.model.pause import pause_of
from emrg_tick.model.runner import Started
from emrg_tick.model.task import Task
from emrg_tick.state import pauses
from emrg_tick.state.directory import StateDir
from emrg_tick.system.locks import Contended

_START_LOCK = "start"


def serve(
    journal: Journal,
    tasks: Sequence[Task],
    start: bool = True,
    must_wait: Callable[[Decision], bool] = lambda decision: False,
) -> None:
    """Plan each task, and start those that are due, unless they must wait for a poll.

    Where tasks compete for a place, give all of them: see `with_rivals`.
    """
    for task in tasks:
        journal.awaiting_poll.pop(task.name, None)
    runners = list(journal.world.runners)
    # Under a cap, every runner is heard before any start, so that none is favoured.
    is_capped = any(limits_of(journal.world.settings))
    for kinds in [runners] if is_capped else [[kind] for kind in runners]:
        with ExitStack() as held:
            ready = []
            for kind in kinds:
                if own := [task for task in tasks if task.runner == kind]:
                    ready += _plan_with_runner(journal, kind, own, held)
            if ready:
                _start_admitted(journal, ready, must_wait if start else None)


def with_rivals(journal: Journal, tasks: Sequence[Task]) -> list[Task]:
    return admission.with_rivals(tasks, journal.tasks, limits_of(journal.world.settings))


def _plan_with_runner(
    journal: Journal, kind: str, tasks: Sequence[Task], held: ExitStack
) -> list[Decision]:
    with journal.guarding_directory():
        held.enter_context(journal.world.directory.lock(kind))
        held.enter_context(journal.world.runners[kind].session())
        count_spending(journal)
        return planning.plan(journal, tasks)
    return []


def _start_admitted(
    journal: Journal, ready: list[Decision], must_wait: Callable[[Decision], bool] | None
) -> None:
    """A start that does not come off leaves its place to the next in line. With no `must_wait`
    nothing starts, and it is only found out which tasks would be in line."""
    limits = limits_of(journal.world.settings)
    are_rivals = limits.max_running or any(one.task and one.task.group for one in ready)
    unlisted = unlisted_runs(journal) if are_rivals else {}
    while True:
        running = unlisted | listed_runs(journal) if are_rivals else {}
        admitted, held = admission.admit(ready, journal.places_taken, running, limits)
        if not admitted or not must_wait:
            break
        for decision in admitted:
            assert decision.task
            if must_wait(decision):
                journal.awaiting_poll[decision.name] = decision.task
            else:
                _hand_over(journal, decision.task, decision)
        ready = [one.decision for one in held]
    recording.record_holds(journal, held)


def _hand_over(journal: Journal, task: Task, decision: Decision) -> None:
    world = journal.world
    # The starts before this one took time, in which a pause or an edit may have come.
    with world.directory.lock(_START_LOCK):
        if not (whole := journal.task_file.whole(task) if journal.task_file else task):
            reason = f"{decision.reason}; it waits, because the task file has just changed"
            journal.decisions[task.name] = decision._replace(reason=reason)
            return
        now = world.clock()
        if not pause_of(pauses.read(world.directory, now), task.name):
            run = new_run(task, decision.state, now, journal.inputs.began)
            journal.starts[task.name] = (
                Started(run)
                if world.directory.dry
                else world.runners[task.runner].start(whole, run)
            )
    if isinstance(result := journal.starts.get(task.name), Started):
        recording.record_start(journal, task, Delivery(result.run, decision.state))
    else:
        # It is decided again, now that there is more to know. A manual trigger is queued already.
        journal.inputs = journal.inputs._replace(manual=None)
        planning.plan(journal, [task])


def wait_for_the_start_in_hand(directory: StateDir) -> None:
    """Call after a pause or an edit. Once it returns, every start takes that into account."""
    with suppress(Contended), directory.lock(_START_LOCK):
        return
