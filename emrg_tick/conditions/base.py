"""What a condition is: one read of its source a tick, which returns data and changes nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Reading, Traits, Unknown
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.words import cause


class Request(NamedTuple):
    """The tasks that a source is read for. A condition never sees their state."""

    tasks: Sequence[Task]
    settings: Settings
    now: Instant
    # What is left of the check time-out.
    seconds: float
    # Every valid task of the file, whether or not it has this condition.
    all_tasks: Sequence[Task] = ()


class Condition(ABC):
    traits: Traits
    # What `doctor` calls the thing that it reads.
    link: str
    # Whether a read needs a thread of its own to be timed out.
    can_hang = True

    @abstractmethod
    def read(self, request: Request) -> Mapping[str, Reading]:
        """What the source holds, by the name of each task. Raises Failure if it cannot tell."""

    def diagnose(self, request: Request) -> str:
        """What works. Raises Failure or Doubt, with the cure."""
        self.read(request)
        return "it can be read"


def read_safely(condition: Condition, request: Request) -> Mapping[str, Reading]:
    """Whatever goes wrong in a read, the answer is `unknown`."""
    try:
        return condition.read(request)
    except Exception as error:
        reason = str(error) if isinstance(error, Failure) else f"it broke: {cause(error)}"
        return {task.name: Unknown(reason) for task in request.tasks}
