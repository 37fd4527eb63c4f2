"""Tasks that have state and no valid record. Their runs are seen to the end."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from emrg_tick.decide.problems import of_the_outbox
from emrg_tick.decide.settle import apply_runs
from emrg_tick.decide.situation import Situation
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.planning import look
from emrg_tick.engine.starting import decide_only
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.problems import Failure, Problem, task_problem
from emrg_tick.model.task import unlisted_task
from emrg_tick.model.value import Value
from emrg_tick.state import task_files
from emrg_tick.state.store import TaskStore, known_tasks
from emrg_tick.tasks.load import Record


class Removed(Value):
    # In lower case. There are none where it cannot be told that a task was removed.
    names: list[str]
    running: list[Decision]
    # Whether the task file is known to name all that uses the directory.
    is_certain: bool


def follow_removed(journal: Journal, records: Sequence[Record]) -> Removed:
    """Withdraw their triggers and see their runs to the end.

    The rest of their state is kept, so that putting a task back replays nothing.
    """
    world, running = journal.world, []
    if not records:
        journal.problems.append(Problem("tasks", "the task file holds no tasks"))
    # An empty file may be half-written, and another file's tasks are not removed at all.
    may_withdraw = not _is_shared(journal) and bool(records)
    known = known_tasks(world.directory)
    names = sorted(known - {record.name.lower() for record in records})
    if may_withdraw or not records:
        _report_outboxes(journal, known - {one.name.lower() for one in records if one.task})
    for name in names:
        try:
            state = TaskStore(world.directory, name).state
            if (state.trigger or state.slots) and may_withdraw:
                _withdraw(journal, name)
            if state.open_run and (may_withdraw or not state.trigger):
                running += _follow_run(journal, name)
        except Failure as failure:
            journal.problems.append(task_problem(name, "state", str(failure)))
    is_certain = may_withdraw and all(record.task for record in records)
    return Removed(names if may_withdraw else [], running, is_certain)


def _report_outboxes(journal: Journal, names: Iterable[str]) -> None:
    """For tasks with no valid record. No decision tells of those."""
    for name in sorted(names):
        with suppress(Failure):
            situation = Situation(unlisted_task(name), journal.inputs.began, journal.inputs)
            journal.problems += of_the_outbox(situation, journal.world.store(name).state)


def end_lost_runs(journal: Journal, names: Iterable[str]) -> None:
    """For tasks whose records cannot be read. All else about them waits until those are mended."""
    world = journal.world
    for task in map(unlisted_task, names):
        with suppress(Failure):
            is_command = bool(world.runner(task.runner).log(task.name))
            if not is_command or not world.store(task.name).state.open_run:
                continue
            journal.has_unlisted_run = True
            with world.directory.lock(task.runner), journal.writing():
                store, now = journal.load(task.name), world.clock()
                if (status := look(journal, task, store.state, now)).abandoned:
                    journal.save_state(store, *apply_runs(task, store.state, status.runs, now))


def _is_shared(journal: Journal) -> bool:
    """Whether another task file has used the directory. If it still does, that is a problem."""
    world, now = journal.world, journal.inputs.began
    others = task_files.others(world.directory, world.settings.tasks, now)
    for path, last_use in others.items():
        if now - last_use < task_files.IN_USE_FOR:
            text = (
                f"{world.directory.path} is also the state directory of {path}, so tasks with one "
                "name share their runs; give each file a --state-dir of its own"
            )
            journal.problems.append(Problem("shared directory", text))
    return bool(others)


def _withdraw(journal: Journal, name: str) -> None:
    with journal.writing():
        store, why = journal.load(name), "the task was removed"
        state = store.state
        causes = (*state.requests, *filter(state.waiting, state.inboxes)) if state.trigger else ()
        store.save(state._replace(trigger=None, slots=None))
        if causes:
            journal.note(Event(journal.world.clock(), name, EventKind.WITHDRAWN, why, causes))


def _follow_run(journal: Journal, name: str) -> list[Decision]:
    """As a disabled task's would be."""
    task = unlisted_task(name)
    if not journal.world.runner(task.runner).log(name):
        return []
    decide_only(journal, [task])
    decision = journal.decisions.get(name)
    if not decision or not decision.state.open_run:
        return []
    journal.has_unlisted_run = True
    reason = "it is no longer in the task file, and its run goes on"
    return [decision._replace(action=Action.BUSY, reason=reason)]
