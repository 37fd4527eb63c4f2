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
from emrg_tick.model.decision import Decision, Delivery
from emrg_tick.model.pause import pause_of
from emrg_tick.model.runner import Started
from emrg_tick.model.task import Task
from emrg_tick.state import pauses
from emrg_tick.state.directory import StateDir
from emrg_tick.system.locks import Contended
from emrg_tick.tasks import source

_START_LOCK = "start"


def serve(
    journal: Journal,
    tasks: Sequence[Task],
    start: bool = True,
    must_wait: Callable[[Decision], bool] = lambda decision: False,
) -> None:
    """Plan each task, and start those that are due, unless they must wait for a poll."""
    for task in tasks:
        journal.awaiting_poll.pop(task.name, None)
    runners = list(journal.world.runners)
    # Under a cap, every runner is heard before any start, so that none is favoured.
    is_capped = journal.world.settings.max_starts is not None
    for kinds in [runners] if is_capped else [[kind] for kind in runners]:
        with ExitStack() as held:
            ready = []
            for kind in kinds:
                if own := [task for task in tasks if task.runner == kind]:
                    ready += _plan_with_runner(journal, kind, own, held)
            if start:
                _start_admitted(journal, ready, must_wait)


def _plan_with_runner(
    journal: Journal, kind: str, tasks: Sequence[Task], held: ExitStack
) -> list[Decision]:
    with journal.guarding_directory():
        held.enter_context(journal.world.directory.lock(kind))
        held.enter_context(journal.world.runners[kind].session())
        return planning.plan(journal, tasks)
    return []


def _start_admitted(
    journal: Journal, ready: list[Decision], must_wait: Callable[[Decision], bool]
) -> None:
    """A start that does not come off leaves its place to the next in line."""
    while True:
        max_starts = journal.world.settings.max_starts
        admitted, held = admission.admit(ready, journal.places_taken, max_starts)
        if not admitted:
            break
        for decision in admitted:
            assert decision.task
            if must_wait(decision):
                journal.awaiting_poll[decision.name] = decision.task
            else:
                _hand_over(journal, decision.task, decision)
        ready = [decision for decision, _ in held]
    for decision, why in held:
        _hold(journal, decision, why)
    recording.record_holds(journal, held)


def _hold(journal: Journal, decision: Decision, why: str) -> None:
    reason = f"{decision.reason}; it waits, because {why}"
    journal.decisions[decision.name] = decision._replace(reason=reason)


def _hand_over(journal: Journal, task: Task, decision: Decision) -> None:
    world = journal.world
    # The starts before this one took time, in which a pause or an edit may have come.
    with world.directory.lock(_START_LOCK):
        if journal.source and not source.is_current(journal.source):
            _hold(journal, decision, "the task file has just changed")
            return
        now = world.clock()
        if not pause_of(pauses.read(world.directory, now), task.name):
            run = new_run(decision.state, now, journal.inputs.began)
            journal.starts[task.name] = (
                Started(run) if world.directory.dry else world.runners[task.runner].start(task, run)
            )
    if isinstance(result := journal.starts.get(task.name), Started):
        recording.record_start(journal, task, Delivery(result.run, decision.state))
    else:
        # It is decided again, now that there is more to know. A manual trigger is queued already.
        journal.inputs = journal.inputs._replace(manual=False)
        planning.plan(journal, [task])


def wait_for_the_start_in_hand(directory: StateDir) -> None:
    """Call after a pause or an edit. Once it returns, every start takes that into account."""
    with suppress(Contended), directory.lock(_START_LOCK):
        return
