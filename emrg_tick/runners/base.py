"""What the tick needs of a runner."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext

from emrg_tick.model.diagnosis import Diagnosis
from emrg_tick.model.instants import Instant
from emrg_tick.model.run import Run
from emrg_tick.model.runner import RunnerStatus, StartResult
from emrg_tick.model.state import State
from emrg_tick.model.task import Task


class Runner(ABC):
    def session(self) -> AbstractContextManager[object]:
        """Around a series of looks and starts. Anything slow about looking happens here."""
        return nullcontext()

    @abstractmethod
    def look(self, task: Task, state: State, now: Instant) -> RunnerStatus:
        """Changes nothing. It is called with the state lock held, so it does not wait."""

    @abstractmethod
    def start(self, task: Task, run: Run) -> StartResult:
        """The run is as it should be recorded, if it starts."""

    def stop(self, task: Task, run: Run) -> bool:
        """End the processes of a run. True once none is left."""
        return False

    def wait_for(self, task: Task, run: Run) -> bool:
        """Stay until a run that this process started is over. False if it does not need to."""
        return False

    def log(self, task: str) -> bytes | None:
        """The output of the task's runs, or None if this runner does not keep it."""
        return None

    def diagnose(self, tasks: Sequence[Task]) -> Iterable[Diagnosis]:
        return ()
