"""Polling the slow sources: side by side, each once a tick and by one tick at a time."""

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from itertools import groupby
from typing import NamedTuple

from emrg_tick.conditions.base import Read, Request, begin_read, finished, readings_of
from emrg_tick.decide import check_times
from emrg_tick.engine import checking, poll_notes
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.sources import SourceKey, by_source
from emrg_tick.model.decision import Decision
from emrg_tick.model.instants import NEVER
from emrg_tick.model.problems import Failure
from emrg_tick.model.task import Task
from emrg_tick.state import source_memory
from emrg_tick.system.locks import Contended

# How long a task that is about to start waits for its own polls. Without the wait, what they
# find would cost a second run.
WAIT_SECONDS = 15.0
# Each is a process, which takes memory.
_MOST_AT_ONCE = 40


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
            poll_notes.watch_anothers(world, source.name)
            journal.problems += poll_notes.stuck_polls(world, [source])
            self._done.add(source)
            return
        # Another tick's poll may have ended just now, so the state is read again.
        with world.directory.writing():
            tasks = self._served_by_a_poll(source, having)
        if not tasks:
            held.close()
            self._done.add(source)
            return
        mark = held.enter_context(poll_notes.noting(world, source.name))
        request = Request(
            tasks,
            world.settings,
            journal.inputs.began,
            deadline - time.monotonic(),
            options=tasks[0].when[source.condition].options,
            memory=source_memory.read(world.directory, source.name),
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
