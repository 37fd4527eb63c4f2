"""Deciding tasks and saving the decisions, so that a trigger is queued before it is handed over."""

from collections.abc import Sequence

from emrg_tick.decide import admission
from emrg_tick.decide.due import decide
from emrg_tick.decide.situation import Situation
from emrg_tick.engine.journal import Journal
from emrg_tick.model.decision import Decision
from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import task_problem
from emrg_tick.model.runner import Busy, RunnerStatus, Started, Unavailable
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.state import pauses


def plan(journal: Journal, tasks: Sequence[Task]) -> list[Decision]:
    """Returns the decisions whose triggers can be handed over."""
    world, ready = journal.world, []
    started, max_starts = journal.starts_taken, world.settings.max_starts
    with journal.writing():
        # The clock and the state are read afresh, since the tick may have waited.
        now = world.clock()
        paused = pauses.read(world.directory, now)
        for task in tasks:
            with journal.guarding_task(task.name):
                store = journal.load(task.name)
                status = look(journal, task, store.state, now)
                situation = Situation(
                    task, now, journal.inputs, status, pause_of(paused, task.name)
                )
                decision = decide(situation, store.state)
                # No run starts unless its state has just been written.
                will_start = decision.ready and admission.has_room(decision, started, max_starts)
                saved = journal.record(journal.save(decision, store, force_write=will_start))
                if decision.ready:
                    ready.append(saved)
    return ready


def look(journal: Journal, task: Task, state: State, now: Instant) -> RunnerStatus:
    """What the runner says of a task, with what this tick's hand-over has shown."""
    start = journal.starts.get(task.name)
    if isinstance(start, Started):
        # However quickly it ends, it is running for the rest of this tick, as a dry run has it.
        return RunnerStatus((start.progress,), busy=True)
    if isinstance(start, Unavailable):
        return RunnerStatus(unavailable=start.reason, problem=start.problem)
    runner = journal.world.runners[task.runner]
    status = runner.look(task, state, now)
    # With its supervisor gone, nothing would log the command or ever time it out.
    abandoned = None if journal.world.directory.dry else status.abandoned
    if abandoned and runner.stop(task, abandoned, grace=1):
        # It may have reported on another item meanwhile.
        status = runner.look(task, state, now)
    elif abandoned:
        text = "its run lost its supervisor and cannot be ended; end it by hand"
        return RunnerStatus(busy=True, problem=task_problem(task.name, "orphan", text))
    return status._replace(busy=True) if isinstance(start, Busy) else status
