"""What the tick needs of a runner."""

from contextlib import AbstractContextManager, nullcontext

from emrg_tick.decide.runs import Sight
from emrg_tick.instants import Instant
from emrg_tick.state.model import Run, State
from emrg_tick.tasks.record import Task


class Runner:
    def session(self) -> AbstractContextManager[object]:
        """Around a series of the calls below. Anything slow about looking happens here."""
        return nullcontext()

    def look(self, task: Task, state: State, now: Instant) -> Sight:
        """Called with the state lock held, so it does not wait for a service."""
        raise NotImplementedError

    def start(self, task: Task, trigger_id: str, now: Instant) -> Run | None:
        """The run, with the trigger's id. None if it did not start, and `look` then says why."""
        raise NotImplementedError

    def wait_for(self, task: Task, run: Run) -> None:
        """Stay until a run that this process started is over."""
