"""What the tick needs of a runner."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.problems import Diagnosis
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

    def publish(self, task: Task, state: State, now: Instant) -> None:
        """Is told of each state that has been saved, with the state lock held."""
        return

    def stop(self, task: Task, run: Run, grace: float) -> bool:
        """End the processes of a run, which get so many seconds to end by themselves. True once
        none is left."""
        return False

    def wait_for(self, task: Task, run: Run, seconds: float = NEVER) -> bool:
        """Stay until a run is over, or the seconds have passed. False if it does not need to."""
        return False

    def send(self, task: Task, now: Instant, by_hand: OutboxEntry | None = None) -> bool:
        """Start a sender for the entries that are due, or for the one that a person chose. False
        if another is at work. Raises Failure."""
        return False

    def stop_sending(self, entry: OutboxEntry, grace: float) -> None:
        """End the processes of an attempt to send it."""
        return

    def log(self, task: str) -> bytes:
        """The output of the task's runs, as far as this runner knows it."""
        return b""

    def follow_log(self, task: str) -> Iterator[bytes]:
        """That output, and then each time it is asked whatever has been added since."""
        return iter(())

    def diagnose(self, tasks: Sequence[Task]) -> Iterable[Diagnosis]:
        return ()
