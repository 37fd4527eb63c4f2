"""Polling the slow sources: each once a tick, by one tick at a time, within one time-out."""

import os
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby

from emrg_tick.conditions.base import Condition, Request, read_safely
from emrg_tick.decide import checks
from emrg_tick.engine import checking
from emrg_tick.engine.journal import Journal
from emrg_tick.engine.world import World
from emrg_tick.model.decision import Decision
from emrg_tick.model.instants import NEVER, reached
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.model.reading import Reading, Unknown
from emrg_tick.model.task import Task
from emrg_tick.model.words import clock
from emrg_tick.state import poll_notes
from emrg_tick.state.poll_notes import PollNote
from emrg_tick.system.locks import Contended
from emrg_tick.system.threads import Pending

# How long a task that is about to start waits for its own polls. Without the wait, what they
# find would cost a second round.
WAIT_SECONDS = 15.0
# What a source gets beyond its time-out, to end its processes and say so itself.
_GRACE = 10
_MARK_VARIABLE = "EMRG_TICK_POLL"


class Poller:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._world = journal, journal.world
        conditions = self._world.conditions.items()
        self._to_poll = [name for name, condition in conditions if condition.traits.slow]
        self._is_worth_waiting = True

    def is_awaited_by(self, decision: Decision) -> bool:
        """Whether a task that could start has a poll of its own to come."""
        return self._is_worth_waiting and any(self._is_due(decision, c) for c in self._to_poll)

    def polls(self) -> Generator[list[Task], None, None]:
        """Yields tasks to serve: those that a poll was for, and those that can wait no longer."""
        began, decisions = time.monotonic(), self._journal.decisions
        while self._to_poll:
            name = self._to_poll.pop(0)
            if any(self._is_due(decision, name) for decision in decisions.values()):
                yield from self._poll_alone(name, began)
        yield from self._stop_waiting()

    def _is_due(self, decision: Decision, name: str) -> bool:
        task, began = decision.task, self._journal.inputs.began
        return bool(task and name in task.when and checks.is_due(task, decision.state, name, began))

    def _stop_waiting(self) -> Iterator[list[Task]]:
        self._is_worth_waiting = False
        if tasks := list(self._journal.awaiting_poll.values()):
            yield tasks

    def _poll_alone(self, name: str, began: float) -> Iterator[list[Task]]:
        """The source's lock is held until the tasks have been served."""
        with ExitStack() as held:
            try:
                held.enter_context(self._world.directory.lock(name, wait=0))
            except Contended:
                # Polls do not pile up: the tick that is polling will act on its answer.
                self._watch_anothers_poll(name)
                return
            # Another tick's poll may have ended just now, so the state is read again.
            with self._world.directory.writing():
                tasks = self._served_by_a_poll(name)
            if tasks:
                mark = held.enter_context(self._noting(name))
                yield from self._poll(name, tasks, mark, began)

    def _served_by_a_poll(self, name: str) -> list[Task]:
        """Those that ask, and all with the same seconds, so that their clocks join."""

        def seconds_of(task: Task) -> int:
            return task.when[name].seconds

        decisions = self._journal.decisions.values()
        having = [task for decision in decisions if (task := decision.task) and name in task.when]
        rhythms = {
            seconds
            for seconds, alike in groupby(sorted(having, key=seconds_of), seconds_of)
            if any(checking.asking(self._journal, name, alike))
        }
        active = checking.active(self._journal, having)
        return [task for task in active if seconds_of(task) in rhythms]

    def _poll(
        self, name: str, tasks: Sequence[Task], mark: str, began: float
    ) -> Iterator[list[Task]]:
        settings, condition = self._world.settings, self._world.conditions[name]
        marked = settings._replace(environment=settings.environment | {_MARK_VARIABLE: mark})
        seconds = began + settings.check_timeout - time.monotonic()
        request = Request(tasks, marked, self._journal.inputs.began, seconds)
        if condition.can_hang:
            readings = yield from self._read_in_time(condition, request, began)
        else:
            readings = read_safely(condition, request)
        self._journal.keep_readings(name, readings)
        yield list(tasks)

    def _read_in_time(
        self, condition: Condition, request: Request, began: float
    ) -> Generator[list[Task], None, Mapping[str, Reading]]:
        """Meanwhile it yields the tasks that have waited long enough."""
        deadline = began + self._world.settings.check_timeout + _GRACE
        poll = Pending(lambda: read_safely(condition, request))
        if not poll.ends_within(min(began + WAIT_SECONDS, deadline) - time.monotonic()):
            yield from self._stop_waiting()
        try:
            return poll.result(deadline - time.monotonic())
        except TimeoutError:
            unknown = Unknown("it timed out; see --check-timeout")
            return {task.name: unknown for task in request.tasks}

    @contextmanager
    def _noting(self, name: str) -> Iterator[str]:
        """Keep a note of the poll while it lasts, and give the mark for its processes."""
        directory, note = self._world.directory, self._new_note(os.urandom(8).hex())
        # With the lock free, a note can only be that of a tick that was killed.
        if not directory.dry and (left_behind := poll_notes.read(directory, name)):
            _end_processes(left_behind.mark)
        with suppress(Failure), directory.writing():
            poll_notes.write(directory, name, note)
        try:
            yield note.mark
        except BaseException:
            _end_processes(note.mark)
            raise
        with suppress(Failure), directory.writing():
            poll_notes.remove(directory, name)

    def _new_note(self, mark: str) -> PollNote:
        now = self._world.clock()
        return PollNote(mark, now, now + self._world.settings.check_timeout + _GRACE)

    def _watch_anothers_poll(self, name: str) -> None:
        directory, now = self._world.directory, self._world.clock()
        with directory.writing():
            note = poll_notes.read(directory, name)
            if note is None:
                poll_notes.write(directory, name, self._new_note(mark=""))
            elif now > note.deadline and not note.overdue_since:
                poll_notes.write(directory, name, note._replace(overdue_since=now))
        self._journal.problems += stuck_polls(self._world)


def stuck_polls(world: World) -> Iterator[Problem]:
    """A poll that a sleep made overdue ends within its time-out of the waking. A stuck one is
    still there after that."""
    now = world.clock()
    for name in world.conditions:
        note = poll_notes.read(world.directory, name)
        if note and reached((note.overdue_since or NEVER) + note.deadline - note.began, now):
            yield Problem(
                f"poll:{name}",
                f"{name} is not being checked: the tick that began a poll at "
                f"{clock(note.began, now, world.zone)} is stopped or stuck; continue or end it",
            )


def _end_processes(mark: str) -> None:
    from emrg_tick.system.trees import end_tree

    if mark:
        end_tree(None, (_MARK_VARIABLE, mark), grace=0.5)
