"""What a tick decided for a task, and why."""

from enum import StrEnum

from emrg_tick.model.event import Event
from emrg_tick.model.inbox import Finding
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem
from emrg_tick.model.run import Progress
from emrg_tick.model.runner import DueTime
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value


class Action(StrEnum):
    RUN = "run"
    WAIT = "wait"
    BUSY = "busy"
    PAUSED = "paused"
    DISABLED = "disabled"
    INVALID = "invalid"


class HandOver(Value):
    """A trigger that was handed over: the run that it began, and the state just before."""

    progress: Progress
    state_before: State


class Decision(Value):
    name: str
    action: Action
    reason: str
    state: State = State()
    task: Task | None = None
    causes: tuple[str, ...] = ()
    # Whether it is due and its runner can take it.
    ready: bool = False
    hand_over: HandOver | None = None
    # Whether a run of it goes on, whatever the action is; and that run's process, if it is known.
    is_running: bool = False
    pid: int | None = None
    # Whether a sender is to be started for its outbox.
    needs_sender: bool = False
    # Whether it is due, and waits while other tasks run.
    is_in_line: bool = False
    # Why it cannot be told whether the task is running, or when it next runs.
    doubt: str | None = None
    next_run: Instant | None = None
    # What its runner said of its cadence, if that keeps a timer of its own.
    runners_cadence: DueTime | None = None
    # Until then, a tick has nothing to do for this task unless a file changes or a run ends.
    quiet_until: Instant = 0
    # By condition, for those that this tick read.
    findings: dict[str, Finding] = {}
    events: tuple[Event, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def is_checked(self) -> bool:
        """A task that is given content is checked even while it is paused."""
        if self.action is Action.PAUSED:
            return self.task is not None and self.task.is_checked_while_paused
        return self.action is not Action.DISABLED
