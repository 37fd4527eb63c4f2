"""Applying decisions: saving them, handing triggers to runners, and recording the runs.

One tick at a time works with a runner, under that runner's lock. The state lock is taken within
it, and never while waiting, so a daemon that hangs holds up no task but its own.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from emrg_tick import cadence
from emrg_tick.decide import runs
from emrg_tick.decide.decision import Action, Decision, Moment, decide, standing_problems
from emrg_tick.decide.runs import Sight
from emrg_tick.instants import Instant
from emrg_tick.problems import Failure, Level, Problem, about, unexpected
from emrg_tick.state import history, pauses
from emrg_tick.state.files import Contended
from emrg_tick.state.history import Event
from emrg_tick.state.model import MANUAL, Run
from emrg_tick.state.store import Stored, known_tasks
from emrg_tick.tasks.record import Task
from emrg_tick.world import World


class Dispatcher:
    """Lives for one tick, and gathers what happened in it."""

    def __init__(self, world: World) -> None:
        self.folder, self.runners, self.clock = world.folder, world.runners, world.clock
        self.max_starts = world.settings.max_starts
        self.decisions: dict[str, Decision] = {}
        self.problems: list[Problem] = []
        # Why any task was left undecided.
        self.stopped: str | None = None
        self._started: dict[str, Run] = {}
        self._events: list[Event] = []

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Trouble with the directory as a whole ends the work within, and is remembered."""
        try:
            yield
        except Contended:
            self.stopped = self.stopped or "another tick is at work"
        except Failure as failure:
            self.stopped = str(failure)
            self.problems.append(Problem("state", str(failure), failure.level))

    def withdraw_removed(self, names: set[str]) -> None:
        """Only the trigger goes. The rest is kept, so that putting a task back replays nothing."""
        for name in known_tasks(self.folder) - names:
            try:
                if Stored(self.folder, name).state.trigger:
                    with self._writing():
                        stored = Stored(self.folder, name)
                        causes = tuple(stored.state.causes)
                        stored.save(replace(stored.state, trigger=None))
                        why = "the task was removed"
                        self._events.append(Event(self.clock(), name, "withdrawn", why, causes))
            except Failure as failure:
                self.problems.append(about(name, "state", str(failure)))

    def serve(self, tasks: Sequence[Task], moment: Moment, start: bool = True) -> None:
        """Decide each task, and start those that are due."""
        hand_over = self._hand_over if start else lambda ready, moment: None
        with ExitStack() as held:
            ready: list[tuple[Task, Instant]] = []
            for kind, runner in self.runners.items():
                if not (own := [task for task in tasks if task.runner == kind]):
                    continue
                with self.guarded():
                    held.enter_context(self.folder.lock(kind))
                    held.enter_context(runner.session())
                    ready += self._plan(own, moment)
                # Under a cap, every runner is heard before any start, so that none is favoured.
                if self.max_starts is None:
                    hand_over(ready, moment)
                    ready = []
                    held.close()
            hand_over(ready, moment)

    def wait_for_runs(self) -> None:
        """Stay until the runs that this tick started have ended, and record how they did."""
        for name, run in () if self.folder.dry else self._started.items():
            decision = self.decisions[name]
            assert decision.task
            with self.guarded(), self._alone(decision.task):
                self._record_end(decision.task, decision, run)

    def _record_end(self, task: Task, decision: Decision, run: Run) -> None:
        runner = self.runners[task.runner]
        if task.run is None:
            return
        runner.wait_for(task, run)
        with self.folder.lock(task.runner), self._writing():
            stored, now = self._load(task), self.clock()
            sight = runner.look(task, stored.state, now)
            state, events = runs.absorb(task.name, stored.state, sight, now)
            problems = tuple(
                replace(problem, level=Level.FAILURE) if problem.key.endswith(":run") else problem
                for problem in standing_problems(task, state, now)
            )
            self._keep(
                replace(decision, state=state, events=tuple(events), problems=problems), stored
            )

    def _plan(self, tasks: Sequence[Task], moment: Moment) -> list[tuple[Task, Instant]]:
        """Decide and save. Returns the tasks whose triggers can be handed over."""
        ready = []
        with self._writing():
            # The clock and the state are read afresh, since the tick may have waited.
            now = self.clock()
            paused = pauses.read(self.folder, now)
            for task in tasks:
                with self._alone(task):
                    stored = self._load(task)
                    sight, pause = self._look(task, stored, now), pauses.of(paused, task.name)
                    decision = decide(task, stored.state, sight, pause, moment, now)
                    go = decision.action is Action.RUN and not sight.away
                    # No run starts unless both of its files have just been written.
                    self._keep(decision, stored, prove=go and self._may_start(decision))
                    if go:
                        ready.append((task, now))
        return ready

    def _look(self, task: Task, stored: Stored, now: Instant) -> Sight:
        if run := self._started.get(task.name):
            # However quickly it ends, it is running for the rest of this tick, as a dry run has it.
            return Sight((run,), busy=True)
        return self.runners[task.runner].look(task, stored.state, now)

    def _may_start(self, decision: Decision) -> bool:
        capped = self.max_starts is not None and len(self._started) >= self.max_starts
        return not capped or MANUAL in decision.causes

    def _hand_over(self, ready: list[tuple[Task, Instant]], moment: Moment) -> None:
        ready.sort(key=lambda item: min(self.decisions[item[0].name].state.causes.values()))
        for task, now in ready:
            decision = self.decisions[task.name]
            assert decision.state.trigger
            if not self._may_start(decision):
                reason = f"{decision.reason}; it waits, because --max-starts is {self.max_starts}"
                self.decisions[task.name] = replace(decision, reason=reason)
                continue
            id, runner = decision.state.trigger.id, self.runners[task.runner]
            run = Run(id, now) if self.folder.dry else runner.start(task, id, now)
            if run is None:
                # Decided again, now that the runner has more to say.
                self._plan([task], replace(moment, manual=False))
                continue
            self._started[task.name] = run
            self.decisions[task.name] = decision = replace(decision, before=decision.state)
            with self._alone(task), self._writing():
                self._record(task, decision, run)

    def _record(self, task: Task, decision: Decision, run: Run) -> None:
        stored, now = self._load(task), run.started
        state, events = runs.absorb(task.name, stored.state, Sight((run,)), now)
        if run.failure:
            # From the next tick on it only warns, as any failed run does.
            self.problems.append(about(task.name, "run", run.failure, Level.FAILURE))
        decision = replace(
            decision,
            state=state,
            next_run=cadence.next_due(task, now, now),
            events=tuple(events),
            problems=tuple(standing_problems(task, state, now)),
        )
        self._keep(decision, stored)

    def _load(self, task: Task) -> Stored:
        stored = Stored(self.folder, task.name)
        for problem in stored.tidy():
            self.problems.append(problem)
            self._events.append(Event(self.clock(), task.name, "problem", problem.text))
        return stored

    def _keep(self, decision: Decision, stored: Stored, prove: bool = False) -> None:
        """Save a decision, and merge it with any that this tick made for the task before."""
        state = stored.save(decision.state, prove)
        self._events += decision.events
        if earlier := self.decisions.get(decision.name):
            once = tuple(problem for problem in earlier.problems if problem.once)
            decision = replace(
                earlier if earlier.delivered and not decision.delivered else decision,
                findings=earlier.findings | decision.findings,
                problems=once + decision.problems,
            )
        self.decisions[decision.name] = (
            decision if decision.state is state else replace(decision, state=state)
        )

    @contextmanager
    def _alone(self, task: Task) -> Iterator[None]:
        """One task's trouble stops that task alone."""
        try:
            yield
        except Contended:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, Failure) else unexpected(error)
            self.problems.append(about(task.name, "state", why, Level.FAILURE))
            if task.name not in self._started:
                self.decisions[task.name] = Decision(task.name, Action.INVALID, why)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.folder.writing():
            yield
            events, self._events = self._events, []
            try:
                history.record(self.folder, events)
            except Failure as failure:
                self.problems.append(Problem("history", str(failure), Level.FAILURE))
