"""Reading the conditions' sources for one tick: only when asked for, once, within one time-out."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from emrg_tick.conditions.base import Request, read_safely
from emrg_tick.decide import checks, stamps
from emrg_tick.engine.journal import Journal
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import Failure
from emrg_tick.model.task import Task
from emrg_tick.state import pauses
from emrg_tick.state.store import TaskStore
from emrg_tick.system.locks import Contended


class Checker:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._world = journal, journal.world
        self._began = journal.inputs.began
        self._seconds_left = self._world.settings.check_timeout

    def read_quick_sources(self, tasks: Sequence[Task]) -> None:
        for name, condition in self._world.conditions.items():
            having = [task for task in tasks if name in task.when]
            if having and not condition.traits.slow and any(self._asking(name, having)):
                self._read(name, having)

    def poll_slow_sources(self) -> Iterator[list[Task]]:
        """Yields the tasks that each poll was for. Its lock is held while they are served."""
        for name, condition in self._world.conditions.items():
            if not condition.traits.slow or not (due := self._due(name)):
                continue
            with ExitStack() as held:
                try:
                    held.enter_context(self._world.directory.lock(name, wait=0))
                except Contended:
                    # Polls do not pile up: the tick that is polling will act on its answer.
                    continue
                # Another tick's poll may have ended just now, so the state is read again.
                with self._world.directory.writing():
                    asking = list(self._asking(name, due))
                if asking:
                    self._read(name, asking)
                    yield asking

    def _due(self, name: str) -> list[Task]:
        """By the state that this tick's decisions left."""
        return [
            task
            for decision in self._journal.decisions.values()
            if (task := decision.task) and name in task.when
            if checks.is_due(task, decision.state, name, self._began)
        ]

    def _asking(self, name: str, tasks: Iterable[Task]) -> Iterator[Task]:
        """The tasks that need this condition's source read, by their state on disk."""
        directory, now = self._world.directory, self._world.clock()
        paused = pauses.read(directory, now)
        for task in tasks:
            # A task whose state cannot be read is reported when it is planned.
            with suppress(Failure):
                if not task.enabled or pause_of(paused, task.name):
                    continue
                state, _ = stamps.pull_back(TaskStore(directory, task.name).state, now)
                again = checks.needs_reading_again(task, state, name, now)
                if again or checks.is_due(task, state, name, self._began):
                    yield task

    def _read(self, name: str, tasks: Sequence[Task]) -> None:
        start, inputs = time.monotonic(), self._journal.inputs
        request = Request(tasks, self._world.settings, self._began, self._seconds_left)
        readings = read_safely(self._world.conditions[name], request)
        self._journal.inputs = replace(inputs, readings=inputs.readings | {name: readings})
        self._seconds_left -= time.monotonic() - start
