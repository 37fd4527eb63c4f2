"""Recording the runs that this tick started: their start, and under `--wait` their end
and what their senders did."""

import time
from collections.abc import Sequence
from contextlib import nullcontext

from emrg_tick.decide import failures, slots, timetable
from emrg_tick.decide.admission import InLine
from emrg_tick.decide.problems import standing_problems
from emrg_tick.decide.settle import apply_runs
from emrg_tick.decide.situation import Situation
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import look
from emrg_tick.engine.world import World
from emrg_tick.model.decision import Decision, HandOver
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import NEVER
from emrg_tick.model.problems import Severity, task_problem
from emrg_tick.model.run import Kind, Progress, Run
from emrg_tick.model.state import FailedRun
from emrg_tick.model.task import Task
from emrg_tick.state import history, payloads
from emrg_tick.state.store import TaskStore

_IN_LINE = "it waits in line"


def as_started(journal: Journal, decision: Decision, progress: Progress) -> Decision:
    task, run = decision.task, progress.run
    assert task
    after, _ = apply_runs(task, decision.state, [progress], run.started)
    situation = Situation(task, run.started, journal.inputs)
    next_run = timetable.next_run(situation, slots.follow(task, after, run.started)).at
    return decision._replace(
        hand_over=HandOver(progress, decision.state),
        next_run=None if next_run == NEVER else next_run,
    )


def save_start(journal: Journal, task: Task, progress: Progress) -> None:
    if failed := progress.result:
        # From the next tick on it only warns, as any failed run does.
        journal.problems.append(task_problem(task.name, "run", failed.reason, Severity.FAILURE))
    with journal.guarding_task(task.name), journal.writing():
        situation = Situation(task, progress.run.started, journal.inputs)
        journal.record(_save_runs(journal, situation, journal.load(task.name), [progress]))


def save_waits_in_line(journal: Journal, in_line: Sequence[InLine]) -> None:
    """The history is told once of each wait, however often the one ahead in line changes."""
    untold = [one for one in in_line if not _is_told(one)]
    with journal.writing() if untold else nullcontext():
        for decision, why, _ in untold:
            with journal.guarding_task(decision.name):
                store = journal.load(decision.name)
                if trigger := store.state.trigger:
                    store.save(store.state._replace(trigger=trigger.as_put_off_for(_IN_LINE)))
                now = journal.inputs.began
                journal.note(Event(now, decision.name, EventKind.DEFERRED, why, decision.causes))


def _is_told(waiting: InLine) -> bool:
    trigger = waiting.decision.state.trigger
    return trigger is not None and trigger.put_off_for == _IN_LINE


def wait_for_runs(journal: Journal) -> None:
    """Stay until the runs have ended. One that fails is then a failure of the tick."""
    world = journal.world
    for name, run in () if world.directory.dry else journal.started.items():
        task = journal.decisions[name].task
        assert task
        with journal.guarding_directory(), journal.guarding_task(name):
            if world.runner(task.runner).wait_for(task, run):
                with world.directory.lock(task.runner), journal.writing():
                    _record_end(journal, task, run)


def _record_end(journal: Journal, task: Task, run: Run) -> None:
    store, now = journal.load(task.name), journal.world.clock()
    del journal.starts[task.name]
    situation = Situation(task, now, journal.inputs)
    runs = look(journal, task, store.state, now).runs
    state = journal.record(_save_runs(journal, situation, store, runs)).state
    is_the_last = state.run is not None and state.run.id == run.id
    result = state.result if is_the_last else None
    failure = result.reason if result else _failure_in_history(journal, run)
    # The tasks that a hold keeps share one problem.
    if failure and not (is_the_last and state.held_until):
        in_a_row = state.streak.failures if is_the_last else 1
        problem = failures.describe(
            situation, FailedRun(run.started, Kind.FAILED, failure), in_a_row
        )
        journal.problems.append(problem._replace(severity=Severity.FAILURE))


def _record_state(journal: Journal, task: Task) -> None:
    """Bring the task's decision up to date with what another process has saved."""
    with journal.writing():
        situation = Situation(task, journal.world.clock(), journal.inputs)
        journal.record(_save_runs(journal, situation, journal.load(task.name), []))


def _failure_in_history(journal: Journal, run: Run) -> str | None:
    """For a run whose end another tick has recorded, before it started the next one."""
    for event in history.read(journal.world.directory).events:
        if event.run_id == run.id and event.ends_a_run:
            return event.detail if event.kind is EventKind.FAILED else None
    return None if run.has_turns else "its result is not in the history"


def _save_runs(
    journal: Journal, situation: Situation, store: TaskStore, runs: Sequence[Progress]
) -> Decision:
    name = situation.task.name
    state, events = apply_runs(situation.task, store.state, runs, situation.now)
    problems = tuple(standing_problems(situation, state))
    decision = journal.decisions[name]._replace(
        state=state, events=tuple(events), problems=problems
    )
    return journal.save(decision, store)


def wait_for_senders(journal: Journal, tasks: list[Task]) -> None:
    for task in tasks:
        with journal.guarding_directory(), journal.guarding_task(task.name):
            wait_for_sender(journal.world, task.name)
            _record_state(journal, task)


def wait_for_sender(world: World, task: str) -> None:
    while world.directory.is_locked(payloads.sender_lock(task)):
        time.sleep(0.05)
