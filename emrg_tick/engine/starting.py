"""Handing triggers to runners.

One tick at a time works with a runner, under that runner's lock. The state lock is taken within
it, and never while waiting, so a daemon that hangs holds up no task but its own.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from emrg_tick.decide import admission
from emrg_tick.engine import planning, recording
from emrg_tick.engine.journal import Journal
from emrg_tick.model.decision import Decision, Delivery
from emrg_tick.model.run import Run
from emrg_tick.model.runner import Started, StartResult
from emrg_tick.model.task import Task


def serve(journal: Journal, tasks: Sequence[Task], start: bool = True) -> None:
    """Plan each task, and start those that are due."""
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
                _start_admitted(journal, ready)


def _plan_with_runner(
    journal: Journal, kind: str, tasks: Sequence[Task], held: ExitStack
) -> list[Decision]:
    with journal.guarding_directory():
        held.enter_context(journal.world.directory.lock(kind))
        held.enter_context(journal.world.runners[kind].session())
        return planning.plan(journal, tasks)
    return []


def _start_admitted(journal: Journal, ready: list[Decision]) -> None:
    """A start that does not come off leaves its place to the next in line."""
    while True:
        admitted, held = admission.admit(
            ready, len(journal.started), journal.world.settings.max_starts
        )
        if not admitted:
            break
        for decision in admitted:
            _hand_over(journal, decision)
        ready = [decision for decision, _ in held]
    for decision, why in held:
        reason = f"{decision.reason}; it waits, because {why}"
        journal.decisions[decision.name] = replace(decision, reason=reason)


def _hand_over(journal: Journal, decision: Decision) -> None:
    task, trigger, world = decision.task, decision.state.trigger, journal.world
    # A task that is due has the time of its planning as its next run.
    assert task and trigger and decision.next_run
    if world.directory.dry:
        result: StartResult = Started(Run(trigger.id, decision.next_run))
    else:
        result = world.runners[task.runner].start(task, trigger.id, decision.next_run)
    journal.starts[task.name] = result
    if isinstance(result, Started):
        recording.record_start(journal, task, Delivery(result.run, decision.state))
    else:
        # It is decided again, now that there is more to know. A manual trigger is queued already.
        journal.inputs = replace(journal.inputs, manual=False)
        planning.plan(journal, [task])
