"""What a runner answers when it is asked to look at a task, or to start one."""

from typing import Any

from emrg_tick.model.inbox import LastCheck
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem
from emrg_tick.model.run import Progress, Run
from emrg_tick.model.value import Value


class DueTime(Value):
    """Whether a cause that time brings is due, why or why not, and when its run is expected."""

    due: bool
    reason: str
    next_run: Instant
    # When the runner's own timer fires, if it has one.
    timer: Instant | None = None


class RunnersCheck(Value):
    """From a runner that checks a condition by itself too, and starts runs for what it finds."""

    at: Instant | None
    # Its last good check, if that is news.
    good: LastCheck | None = None
    # The ids that it has dealt with or will. None if it has not had its warm-up.
    seen: tuple[str, ...] | None = None


class RunnerStatus(Value):
    # Runs that have started or ended since the state last knew, oldest first.
    runs: tuple[Progress, ...] = ()
    busy: bool = False
    # The process of the run in progress, if the runner knows it.
    pid: int | None = None
    # Why the runner cannot start the task, and the problem if that is one.
    unavailable: str | None = None
    problem: Problem | None = None
    # Whether, with the runner out of reach, what the state says of its runs may be out of date.
    is_unsure: bool = False
    # A run whose processes may live on unwatched. It has to be stopped before it counts as ended.
    abandoned: Run | None = None
    # What to keep as the state's `runner_memory`.
    memory: dict[str, Any] | None = None
    # From a runner that keeps a timer, or checks conditions, by itself.
    cadence: DueTime | None = None
    checks: dict[str, RunnersCheck] = {}


class Started(Value):
    """The run has the trigger's id. It has already ended if its command could not start."""

    progress: Progress


class Busy:
    """Another run of the task got there first."""


class Unavailable(Value):
    reason: str
    problem: Problem | None = None
    # Whether the run may be going on all the same, so that no rival may start.
    may_have_started: bool = False


StartResult = Started | Busy | Unavailable
