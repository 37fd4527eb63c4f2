"""Deciding tasks and saving the decisions, so that a trigger is queued before it is handed over.

Call these with the runners' locks held. For the limits that span tasks, one whose record has gone
or is invalid still counts.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from emrg_tick.decide import admission, budgets, outbox, stamps
from emrg_tick.decide.admission import Limits
from emrg_tick.decide.due import decide
from emrg_tick.decide.problems import held_until
from emrg_tick.decide.settle import apply_runs
from emrg_tick.decide.situation import Situation
from emrg_tick.engine.journal import Journal
from emrg_tick.model.decision import Decision
from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import Failure, Problem, task_problem
from emrg_tick.model.runner import Busy, RunnerStatus, Started, Unavailable
from emrg_tick.model.settings import Settings
from emrg_tick.model.state import State
from emrg_tick.model.task import Task, unlisted_task
from emrg_tick.model.words import clock
from emrg_tick.state import pauses, payloads
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore, known_tasks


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
                pause = pause_of(paused, task.name)
                has_sender = look_for_sender(journal, task, store)
                situation = Situation(task, now, journal.inputs, status, pause, has_sender)
                decision = decide(situation, store.state)
                # No run starts unless its state has just been written.
                will_start = decision.ready and admission.has_room(decision, started, max_starts)
                saved = journal.record(journal.save(decision, store, force_write=will_start))
                if decision.ready:
                    ready.append(saved)
    return ready


def look_for_sender(journal: Journal, task: Task, store: TaskStore) -> bool:
    """Whether one is at work on the task's outbox. What a dead one has left running is ended."""
    directory, state = journal.world.directory, store.state
    if not state.outbox or directory.is_locked(payloads.sender_lock(task.name)):
        return bool(state.outbox)
    if directory.dry and outbox.in_flight(state):
        # A dry run takes no lock, so the sender may have finished since the state was read.
        return TaskStore(StateDir(directory.path), task.name).state.outbox != state.outbox
    for entry in outbox.in_flight(state):
        journal.world.runner("command").stop_sending(entry, grace=1)
    return False


@contextmanager
def up_to_date(journal: Journal, task: Task) -> Iterator[tuple[TaskStore, RunnerStatus]]:
    """The state of a command with all that has happened in it, and with nothing decided. No run
    starts meanwhile. This one takes the locks itself."""
    world = journal.world
    with world.directory.lock(task.runner), journal.writing():
        store, now = journal.load(task.name), world.clock()
        status = look(journal, task, store.state, now)
        has_sender = look_for_sender(journal, task, store)
        state, of_runs = apply_runs(task, store.state, status.runs, now)
        state, of_outbox = outbox.follow(task.name, state, has_sender, now)
        journal.save_state(store, state, of_runs + of_outbox)
        yield store, status


def look(journal: Journal, task: Task, state: State, now: Instant) -> RunnerStatus:
    """What the runner says of a task, with what this tick's hand-over has shown."""
    start = journal.starts.get(task.name)
    if isinstance(start, Started):
        # However quickly it ends, it is running for the rest of this tick, as a dry run has it.
        return RunnerStatus((start.progress,), busy=True)
    if isinstance(start, Unavailable):
        return RunnerStatus(unavailable=start.reason, problem=start.problem)
    runner = journal.world.runner(task.runner)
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


def limits_of(settings: Settings) -> Limits:
    return Limits(settings.max_starts, settings.max_running)


def unlisted_runs(journal: Journal) -> dict[str, set[str]]:
    """The group of each task that is running and has no valid record."""
    running = {}
    for task in _unlisted(journal):
        state, status = _look(journal, task)
        if status.busy:
            running[task.name] = {state.run.group if state.run else ""}
    return running


def listed_runs(journal: Journal) -> dict[str, set[str]]:
    """The same for the tasks that this tick has decided, or has kept a turn for."""
    running = {name: {task.group} for name, task in journal.awaiting_poll.items()}
    for name, decision in journal.decisions.items():
        has_started = decision.hand_over and not decision.hand_over.progress.result
        start = journal.starts.get(name)
        is_in_doubt = isinstance(start, Unavailable) and start.may_have_started
        if decision.task and (decision.is_running or has_started or is_in_doubt):
            # Its group may have been changed since it started.
            run = decision.state.open_run
            running[name] = {run.group if run else "", decision.task.group}
    return running


def count_spending(journal: Journal) -> None:
    """Tell the decisions to come how the budget for all tasks stands."""
    world, now = journal.world, journal.world.clock()
    if not (limit := world.settings.max_cost_per_day):
        return
    tasks = [task for task in journal.tasks if not task.is_a_daemons] + _unlisted(journal)
    costs = [cost for task in tasks for cost in _look(journal, task)[0].costs]
    overrun = budgets.overrun_of_all(costs, limit, now)
    journal.inputs = journal.inputs._replace(has_budget=True, overrun=overrun)
    if overrun:
        text = overrun.describe("all runs")
        until = held_until(clock(overrun.until, now, world.zone))
        journal.problems.append(Problem("budget", f"{text}; {until}"))


def _unlisted(journal: Journal) -> list[Task]:
    names = known_tasks(journal.world.directory) - {task.name.lower() for task in journal.tasks}
    return [unlisted_task(name) for name in sorted(names)]


def _look(journal: Journal, task: Task) -> tuple[State, RunnerStatus]:
    """With any run that has ended since the state was written. Nothing is saved."""
    world, now = journal.world, journal.world.clock()
    try:
        state, _ = stamps.correct(world.store(task.name).state, now)
        status = world.runner(task.runner).look(task, state, now)
    except Failure:
        # That is reported where the task itself is planned, or found to be removed.
        return State(), RunnerStatus()
    return apply_runs(task, state, status.runs, now)[0], status
