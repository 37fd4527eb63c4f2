"""What a condition is: one read of its source a tick, then a pure judgement for each task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from emrg_tick.conditions.lark import Lark
from emrg_tick.instants import Instant
from emrg_tick.problems import Failure
from emrg_tick.state.model import State, Verdict
from emrg_tick.tasks.record import Task
from emrg_tick.words import cause


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    # Message ids that are not in `seen`. In a warm-up they go there at once.
    ids: tuple[str, ...] = ()
    warm_up: bool = False
    # The start of the period that was searched.
    since: str | None = None
    # A digest of what the source holds for this task, where a wake does not consume it.
    mark: str = ""
    # The API calls that the check cost.
    calls: int = 0


@dataclass(frozen=True)
class Sources:
    home: Path
    lark: Lark
    now: Instant
    # What is left of the check time-out.
    seconds: float


Judge = Callable[[Task, State], Finding]


@dataclass(frozen=True)
class Condition:
    read: Callable[[Sources, Sequence[Task]], Judge]
    # A slow source is read after every other run has been handed over, under a lock of its own.
    # A quick one is read first, and again before a late hand-over.
    slow: bool

    def ask(self, sources: Sources, tasks: Sequence[Task]) -> Judge:
        """Whatever goes wrong in a read, the answer is `unknown`."""
        try:
            return self.read(sources, tasks)
        except Exception as error:
            reason = str(error) if isinstance(error, Failure) else f"it broke: {cause(error)}"
            return lambda task, state: Finding(Verdict.UNKNOWN, reason)
