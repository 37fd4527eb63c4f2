"""Polling the slow sources: side by side, each once a tick and by one tick at a time.

Each poll keeps a note, so that a later tick can end what a killed one left, or tell of a stuck one.
"""

import os
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby
from typing import NamedTuple

from emrg_tick.conditions.base import Request
from emrg_tick.conditions.checks import Read, begin_read, finished, readings_of
from emrg_tick.decide import check_times
from emrg_tick.engine import checking
from emrg_tick.engine.checking import SourceKey, by_source
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.world import World
from emrg_tick.model.decision import Decision
from emrg_tick.model.instants import NEVER, Instant, reached
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.model.task import Task
from emrg_tick.model.value import Stored
from emrg_tick.model.words import clock
from emrg_tick.state import records, source_memory
from emrg_tick.state.directory import StateDir
from emrg_tick.system.children import MARK_VARIABLE
from emrg_tick.system.locks import Contended

# How long a task that is about to start waits for its own polls. Without the wait, what they
# find would cost a second run.
WAIT_SECONDS = 15.0
# Each is a process, which takes memory.
_MOST_AT_ONCE = 40
# What a tick gets beyond the time-out, to end a poll's processes and serve its tasks.
_GRACE = 10


class _Poll(NamedTuple):
    read: Read
    # Its lock and its note, which are held until its tasks have been served.
    held: ExitStack


class Poller:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._world = journal, journal.world
        self._is_worth_waiting = True
        # The sources that this tick has finished with, or has left to another.
        self._done: set[SourceKey] = set()
        self._polls: dict[SourceKey, _Poll] = {}

    def is_awaited_by(self, decision: Decision) -> bool:
        """Whether a task that could start has a poll of its own to come."""
        return self._is_worth_waiting and any(self._sources_due(decision, is_starting=True))

    def polls(self) -> Generator[list[Task], None, None]:
        """Yields tasks to serve: those that a poll was for, and those that can wait no longer."""
        began, journal = time.monotonic(), self._journal
        deadline = began + self._world.settings.check_timeout
        due = {
            source: None
            for name, decision in journal.decisions.items()
            for source in self._sources_due(decision, name in journal.awaiting_poll)
        }
        unbegun, sharing = list(due), by_source(journal.tasks if due else ())
        with ExitStack() as all_held:
            while unbegun or self._polls:
                while unbegun and len(self._polls) < _MOST_AT_ONCE:
                    source = unbegun.pop(0)
                    self._begin(
                        source, sharing[source], deadline, all_held.enter_context(ExitStack())
                    )
                patience = began + WAIT_SECONDS if self._is_worth_waiting else NEVER
                reads = [poll.read for poll in self._polls.values()]
                if ended := finished(reads, patience - time.monotonic()):
                    yield from self._finish(ended)
                elif time.monotonic() >= patience:
                    yield from self._stop_waiting()
        yield from self._stop_waiting()

    def _sources_due(self, decision: Decision, is_starting: bool) -> Iterator[SourceKey]:
        task, state, began = decision.task, decision.state, self._journal.inputs.began
        for name, when in task.when.items() if task else ():
            assert task
            if when.traits.slow and (source := SourceKey.of(task, name)) not in self._done:
                is_stale = is_starting and check_times.needs_recheck(task, state, name, began)
                if is_stale or check_times.is_due(task, state, name, began):
                    yield source

    def _stop_waiting(self) -> Iterator[list[Task]]:
        self._is_worth_waiting = False
        if tasks := list(self._journal.awaiting_poll.values()):
            yield tasks

    def _begin(
        self, source: SourceKey, having: list[Task], deadline: float, held: ExitStack
    ) -> None:
        world, journal = self._world, self._journal
        try:
            held.enter_context(world.directory.lock(source.name, wait=0))
        except Contended:
            # Polls do not pile up: the tick that is polling will act on its answer.
            watch_anothers(world, source.name)
            journal.problems += stuck_polls(world, [source])
            self._done.add(source)
            return
        # Another tick's poll may have ended just now, so the state is read again.
        with world.directory.writing():
            tasks = self._served_by_a_poll(source, having)
        if not tasks:
            held.close()
            self._done.add(source)
            return
        mark = held.enter_context(noting(world, source.name))
        request = Request(
            tasks,
            world.settings,
            journal.inputs.began,
            deadline - time.monotonic(),
            options=tasks[0].when[source.condition].options,
            memory=source_memory.read(world.directory, source.name),
        )
        if any(task.when[source.condition].is_confirmed for task in tasks):
            request = request._replace(
                all_tasks=[task for task in journal.tasks if source.condition in task.when],
                may_save=not world.directory.dry,
                kept=checking.kept_ids(journal, source.condition),
            )
        read = begin_read(world.conditions[source.condition], request, mark)
        held.callback(read.close)
        self._polls[source] = _Poll(read, held)

    def _served_by_a_poll(self, source: SourceKey, having: list[Task]) -> list[Task]:
        """Those that ask, and all with the same seconds, so that their clocks join."""
        journal, name = self._journal, source.condition

        def seconds_of(task: Task) -> int:
            return task.when[name].seconds

        def is_about_to_start(task: Task) -> bool:
            return task.name in journal.awaiting_poll and check_times.needs_recheck(
                task, journal.decisions[task.name].state, name, journal.inputs.began
            )

        rhythms = {seconds_of(task) for task in filter(is_about_to_start, having)}
        for seconds, alike in groupby(sorted(having, key=seconds_of), seconds_of):
            if any(checking.asking(journal, name, alike)):
                rhythms.add(seconds)
        return [task for task in checking.active(journal, having) if seconds_of(task) in rhythms]

    def _finish(self, ended: list[Read]) -> Iterator[list[Task]]:
        journal, directory = self._journal, self._world.directory
        polls = {source: poll for source, poll in self._polls.items() if poll.read in ended}
        self._done |= polls.keys()
        for source, (read, _) in polls.items():
            del self._polls[source]
            earlier = journal.inputs.readings.get(source.condition, {})
            journal.keep_readings(source.condition, {**earlier, **readings_of(read)})
            with suppress(Failure), directory.writing():
                source_memory.write(directory, source.name, read.request.memory or {})
        served = {task.name: task for read in ended for task in read.request.tasks}
        yield list(served.values())
        for poll in polls.values():
            poll.held.close()


class PollNote(Stored):
    # What the poll's processes carry in their environment.
    mark: str
    began: Instant
    # When it should have ended, and when another tick first found that it had not.
    deadline: Instant
    overdue_since: Instant | None = None


def _read_note(directory: StateDir, source: str) -> PollNote | None:
    return records.loads_or_none(directory.read(_note_file(source)), PollNote)


def _write_note(directory: StateDir, source: str, note: PollNote) -> None:
    directory.write(_note_file(source), records.dumps(note))


def _note_file(source: str) -> str:
    return f"_{source}.poll"


@contextmanager
def noting(world: World, source: str) -> Iterator[str]:
    """Keep a note of the poll while it lasts, and give the mark for its processes."""
    directory, note = world.directory, _new_note(world, os.urandom(8).hex())
    # With the lock free, a note can only be that of a tick that was killed.
    if not directory.dry and (left_behind := _read_note(directory, source)):
        _end_processes(left_behind.mark)
    with suppress(Failure), directory.writing():
        _write_note(directory, source, note)
    yield note.mark
    with suppress(Failure), directory.writing():
        directory.remove(_note_file(source))


def watch_anothers(world: World, source: str) -> None:
    directory, now = world.directory, world.clock()
    with directory.writing():
        note = _read_note(directory, source)
        if note is None:
            _write_note(directory, source, _new_note(world, mark=""))
        elif now > note.deadline and not note.overdue_since:
            _write_note(directory, source, note._replace(overdue_since=now))


def stuck_polls(world: World, sources: Iterable[SourceKey]) -> Iterator[Problem]:
    """A poll that a sleep made overdue ends within its time-out of the waking. A stuck one is
    still there after that."""
    now = world.clock()
    for source in sources:
        note = _read_note(world.directory, source.name)
        if note and reached((note.overdue_since or NEVER) + note.deadline - note.began, now):
            yield Problem(
                f"poll:{source.name}",
                f"{source.condition} is not being checked: the tick that began a poll at "
                f"{clock(note.began, now, world.zone)} is stopped or stuck; continue or end it",
            )


def _new_note(world: World, mark: str) -> PollNote:
    now = world.clock()
    return PollNote(mark, now, now + world.settings.check_timeout + _GRACE)


def _end_processes(mark: str) -> None:
    from emrg_tick.system.trees import end_tree

    if mark:
        end_tree(None, (MARK_VARIABLE, mark), grace=0.5)
