"""One tick's record: what it has decided and started, what went wrong, and saving all that."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from emrg_tick.decide.situation import TickInputs
from emrg_tick.engine.world import World
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.problems import Failure, Problem, Severity, task_problem
from emrg_tick.model.run import Run
from emrg_tick.model.runner import Started, StartResult
from emrg_tick.state import history
from emrg_tick.state.store import TaskStore
from emrg_tick.system.faults import unexpected
from emrg_tick.system.locks import Contended


class Journal:
    def __init__(self, world: World, inputs: TickInputs) -> None:
        self.world = world
        self.inputs = inputs
        self.decisions: dict[str, Decision] = {}
        # How each hand-over of this tick went.
        self.starts: dict[str, StartResult] = {}
        self.problems: list[Problem] = []
        # Why any task was left undecided.
        self.stopped: str | None = None
        self._events: list[Event] = []

    @property
    def started(self) -> dict[str, Run]:
        return {name: one.run for name, one in self.starts.items() if isinstance(one, Started)}

    @contextmanager
    def guarding_directory(self) -> Iterator[None]:
        """Trouble with the directory as a whole ends the work within, and is remembered."""
        try:
            yield
        except Contended:
            self.stopped = self.stopped or "another tick is at work"
        except Failure as failure:
            self.stopped = str(failure)
            self.problems.append(Problem("state", str(failure), failure.severity))

    @contextmanager
    def guarding_task(self, name: str) -> Iterator[None]:
        """One task's trouble stops that task alone."""
        try:
            yield
        except Contended:
            raise
        except Exception as error:
            why = str(error) if isinstance(error, Failure) else unexpected(error)
            self.problems.append(task_problem(name, "state", why, Severity.FAILURE))
            if not isinstance(self.starts.get(name), Started):
                self.decisions[name] = Decision(name, Action.INVALID, why)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the state lock. What happened within it then goes into the history."""
        with self.world.directory.writing():
            yield
            events, self._events = self._events, []
            try:
                history.append(self.world.directory, events)
            except Failure as failure:
                self.problems.append(Problem("history", str(failure), Severity.FAILURE))

    def note(self, event: Event) -> None:
        self._events.append(event)

    def load(self, name: str) -> TaskStore:
        """Only within `writing`, as is `save`."""
        store = TaskStore(self.world.directory, name)
        for problem in store.tidy():
            self.problems.append(problem)
            self.note(Event(self.world.clock(), name, EventKind.PROBLEM, problem.text))
        return store

    def save(self, decision: Decision, store: TaskStore, force_write: bool = False) -> Decision:
        """Save a decision, and merge it with any that this tick made for the task before."""
        state = store.save(decision.state, force_write)
        self._events += decision.events
        if earlier := self.decisions.get(decision.name):
            one_offs = tuple(problem for problem in earlier.problems if problem.one_off)
            decision = replace(
                earlier if earlier.delivery and not decision.delivery else decision,
                findings=earlier.findings | decision.findings,
                problems=one_offs + decision.problems,
            )
        if decision.state is not state:
            decision = replace(decision, state=state)
        self.decisions[decision.name] = decision
        return decision
