"""What one decision is given, and what its steps pass along."""

from collections.abc import Iterable
from datetime import tzinfo

from emrg_tick.decide.budgets import Overrun
from emrg_tick.model import words
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.inbox import Finding
from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import Pause
from emrg_tick.model.problems import Problem, one_off_problem
from emrg_tick.model.reading import Readings, digest
from emrg_tick.model.runner import RunnerStatus
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value


class TickInputs(Value):
    """What a tick brings to each of its decisions."""

    # When it began: checks are due, and are stamped, as of then.
    began: Instant
    readings: Readings = {}
    # The task that `trigger` is given.
    manual: str | None = None
    # The zone in which times are put into words. None is the machine's.
    zone: tzinfo | None = None
    # Whether there is a budget for all tasks together, and by how much it is passed.
    has_budget: bool = False
    overrun: Overrun | None = None
    # The task whose run called `trigger`. Empty if a person did.
    sent_by: str = ""
    # What `trigger` is to hand to the run.
    note: str = ""


class Situation(Value):
    task: Task
    now: Instant
    inputs: TickInputs
    runner: RunnerStatus = RunnerStatus()
    pause: Pause | None = None
    # Whether a process is at work on the task's outbox.
    has_sender: bool = False

    def clock(self, at: Instant) -> str:
        return words.clock(at, self.now, self.inputs.zone)

    def event(self, kind: EventKind, detail: str, causes: Iterable[str]) -> Event:
        return Event(self.now, self.task.name, kind, detail, tuple(causes))


class SoFar(Value):
    """The state so far, and what the steps have had to say on the way."""

    state: State
    findings: tuple[tuple[str, Finding], ...] = ()
    events: tuple[Event, ...] = ()
    problems: tuple[Problem, ...] = ()

    def with_state(self, state: State) -> "SoFar":
        if state is self.state:
            return self
        return SoFar(state, self.findings, self.events, self.problems)

    def with_finding(self, condition: str, finding: Finding) -> "SoFar":
        return SoFar(self.state, (*self.findings, (condition, finding)), self.events, self.problems)

    def with_events(self, *events: Event) -> "SoFar":
        return self._replace(events=self.events + events)

    def with_problems(self, *problems: Problem) -> "SoFar":
        return self._replace(problems=self.problems + problems)

    def with_news(self, situation: Situation, condition: str, kind: str, text: str) -> "SoFar":
        """With a problem of this tick alone, which the history keeps. The next tick can have other
        news of the same kind, so the topic depends on the text."""
        problem = one_off_problem(situation.task.name, f"{kind}:{condition}:{digest(text)}", text)
        event = situation.event(EventKind.PROBLEM, text, [condition])
        return self.with_problems(problem).with_events(event)
