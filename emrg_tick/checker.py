"""Reading the conditions' sources for one tick: only when asked for, once, within one time-out."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress

from emrg_tick.conditions import CONDITIONS
from emrg_tick.conditions.base import Judge, Sources
from emrg_tick.decide import checks, stamps
from emrg_tick.decide.decision import Decision
from emrg_tick.instants import Instant
from emrg_tick.problems import Failure
from emrg_tick.state import pauses
from emrg_tick.state.files import Contended
from emrg_tick.state.store import Stored
from emrg_tick.tasks.record import Task
from emrg_tick.world import World


class Checker:
    def __init__(self, world: World, began: Instant) -> None:
        self._world, self._began = world, began
        self._seconds = world.settings.check_timeout

    def quick(self, tasks: Sequence[Task]) -> dict[str, Judge]:
        judges = {}
        for name, condition in CONDITIONS.items():
            having = [task for task in tasks if name in task.when]
            if not condition.slow and any(self._asking(name, having)):
                judges[name] = self._read(name, having)
        return judges

    def slow(self, decisions: Sequence[Decision]) -> Iterator[tuple[list[Task], dict[str, Judge]]]:
        """Each poll and the tasks that it is for. Its lock is held until they have been served."""
        for name in (name for name, condition in CONDITIONS.items() if condition.slow):
            due = [
                task
                for decision in decisions
                if (task := decision.task) and name in task.when
                if checks.is_due(task, decision.state, name, self._began)
            ]
            if not due:
                continue
            with ExitStack() as held:
                try:
                    held.enter_context(self._world.folder.lock(name, wait=0))
                except Contended:
                    # Polls do not pile up: the tick that is polling will act on its answer.
                    continue
                # Asked within the lock, because another tick's poll may have just ended.
                if asking := list(self._asking(name, due)):
                    yield asking, {name: self._read(name, asking)}

    def _asking(self, name: str, tasks: Iterable[Task]) -> Iterator[Task]:
        """The tasks that need this condition's source read."""
        folder, now = self._world.folder, self._world.clock()
        paused = pauses.read(folder, now)
        for task in tasks:
            # A task whose state cannot be read is reported when it is served.
            with suppress(Failure):
                if not task.enabled or pauses.of(paused, task.name):
                    continue
                state, _ = stamps.pull_back(Stored(folder, task.name).state, now)
                again = checks.needs_reading_again(task, state, name, now)
                if again or checks.is_due(task, state, name, self._began):
                    yield task

    def _read(self, name: str, tasks: Sequence[Task]) -> Judge:
        world, start = self._world, time.monotonic()
        sources = Sources(world.settings.home, world.lark, self._began, self._seconds)
        judge = CONDITIONS[name].ask(sources, tasks)
        self._seconds -= time.monotonic() - start
        return judge
