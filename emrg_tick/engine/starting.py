"""Handing triggers to runners, and starting senders.

One tick at a time works with a runner, under that runner's lock. The state lock is taken within
it, and never while waiting, so a daemon that hangs holds up no task but its own.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from emrg_tick.decide import admission
from emrg_tick.decide.admission import Admission, InLine
from emrg_tick.decide.batches import new_run
from emrg_tick.engine import planning, recording
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import count_spending, limits_of, listed_runs, unlisted_runs
from emrg_tick.model.decision import Decision
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import Failure, Severity, task_problem
from emrg_tick.model.run import Progress
from emrg_tick.model.runner import Started, StartResult
from emrg_tick.model.task import Task
from emrg_tick.runners import RUNNERS
from emrg_tick.state import pauses
from emrg_tick.state.directory import StateDir
from emrg_tick.system.locks import Contended
from emrg_tick.tasks import document

_START_LOCK = "start"


def serve(journal: Journal, tasks: Sequence[Task], must_wait: Callable[[Decision], bool]) -> None:
    """Plan each task, and start those that are due, unless they must first wait for a poll.

    Where tasks compete for a turn, give all of them: see `with_rivals`.
    """
    for task in tasks:
        journal.awaiting_poll.pop(task.name, None)
    for some in _served_together(journal, tasks):
        with ExitStack() as locks:
            _start_admitted(journal, _plan(journal, some, locks), must_wait)


def decide_only(journal: Journal, tasks: Sequence[Task]) -> None:
    """Plan each task, and find out which of those that are due would have to wait in line."""
    for some in _served_together(journal, tasks):
        with ExitStack() as locks:
            ready = _plan(journal, some, locks)
            _put_in_line(journal, _admit(journal, ready).in_line)


def with_rivals(journal: Journal, tasks: Sequence[Task]) -> list[Task]:
    return admission.with_rivals(tasks, journal.tasks, limits_of(journal.world.settings))


def _served_together(journal: Journal, tasks: Sequence[Task]) -> list[Sequence[Task]]:
    """One runner's tasks after another's. Under a cap all go together, so that none is favoured."""
    if any(limits_of(journal.world.settings)):
        return [tasks]
    return [[task for task in tasks if task.runner == kind] for kind in RUNNERS]


def _plan(journal: Journal, tasks: Sequence[Task], locks: ExitStack) -> list[Decision]:
    """Returns those that are ready. The locks of their runners stay held."""
    ready = []
    for kind in RUNNERS:
        if own := [task for task in tasks if task.runner == kind]:
            with journal.guarding_directory():
                locks.enter_context(journal.world.directory.lock(kind))
                locks.enter_context(journal.world.runner(kind).session())
                count_spending(journal)
                ready += planning.plan(journal, own)
    return ready


def _admit(journal: Journal, ready: list[Decision]) -> Admission:
    limits = limits_of(journal.world.settings)
    are_rivals = any(one.task and (one.task.group or limits.max_running) for one in ready)
    running = unlisted_runs(journal) | listed_runs(journal) if are_rivals else {}
    return admission.admit(ready, journal.starts_taken, running, limits)


def _start_admitted(
    journal: Journal, ready: list[Decision], must_wait: Callable[[Decision], bool]
) -> None:
    """A start that does not come off leaves its turn to the next in line."""
    admitted, in_line = _admit(journal, ready)
    while admitted:
        for decision in admitted:
            assert decision.task
            if must_wait(decision):
                journal.awaiting_poll[decision.name] = decision.task
            else:
                _hand_over(journal, decision.task, decision)
        admitted, in_line = _admit(journal, [one.decision for one in in_line])
    _put_in_line(journal, in_line)


def _put_in_line(journal: Journal, in_line: list[InLine]) -> None:
    for one in in_line:
        journal.record(one.as_decided())
    recording.save_waits_in_line(journal, in_line)


def _hand_over(journal: Journal, task: Task, decision: Decision) -> None:
    # The starts before this one took time, in which a pause or an edit may have come.
    with journal.world.directory.lock(_START_LOCK):
        if (file := journal.task_file) and not document.still_holds(file.path, file.data):
            reason = f"{decision.reason}; it waits, because the task file has just changed"
            journal.record(decision._replace(reason=reason))
            return
        if result := _start(journal, task, decision):
            journal.starts[task.name] = result
    if isinstance(result, Started):
        # Recorded first, so that the report has the run even if saving it fails.
        journal.record(recording.as_started(journal, decision, result.progress))
        recording.save_start(journal, task, result.progress)
    else:
        # It is decided again, now that there is more to know. A manual trigger is queued already.
        journal.inputs = journal.inputs._replace(manual=None)
        planning.plan(journal, [task])


def _start(journal: Journal, task: Task, decision: Decision) -> StartResult | None:
    """None if the task has just been paused."""
    world, now = journal.world, journal.world.clock()
    if pause_of(pauses.read(world.directory, now), task.name):
        return None
    run = new_run(task, decision.state, now, journal.inputs.began)
    if world.directory.dry:
        return Started(Progress(run))
    return world.runner(task.runner).start(task, run)


def wait_for_the_start_in_hand(directory: StateDir) -> None:
    """Call after a pause or an edit. Once it returns, every start takes that into account."""
    with suppress(Contended), directory.lock(_START_LOCK):
        return


def start_senders(journal: Journal) -> list[Task]:
    """One for each outbox that has something due. Returns their tasks."""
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
