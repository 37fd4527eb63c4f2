"""What a condition is: one read of its source a tick, which returns data and changes nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from emrg_tick.model.diagnosis import Doubt
from emrg_tick.model.instants import DAY, Instant, reached
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import MAX_ITEMS, Items, Options, Reading, Traits, Unknown
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.words import cause, clock, count
from emrg_tick.system import files, text, threads

if TYPE_CHECKING:
    from emrg_tick.system.web import Answer

T = TypeVar("T")
TIMED_OUT = "it timed out; see --check-timeout"
# Seconds past its time-out in which a source can end its processes.
_TO_CLEAN_UP = 2
# In all of a source's ids together, so that a tick stays within 512 MB.
MOST_LETTERS = 12_000_000


class Request(NamedTuple):
    """The tasks that a source is read for. A condition never sees their state."""

    tasks: Sequence[Task]
    settings: Settings
    now: Instant
    # What is left of the check time-out.
    seconds: float
    # Every valid task of the file, whether or not it has this condition.
    all_tasks: Sequence[Task] = ()
    # Those of the condition, which are the same for all of the tasks.
    options: Options = {}
    # JSON that a slow condition may change, and gets back at its next poll with these options.
    memory: dict[str, Any] | None = None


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


class ItemSource(Condition):
    """A condition whose items are the same for every task with the same options."""

    @abstractmethod
    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        """Raises Failure, with the cure. Neither that nor an id may hold a secret or any text."""

    def read(self, request: Request) -> Mapping[str, Reading]:
        return dict.fromkeys((task.name for task in request.tasks), self._fetch_in_time(request))

    def diagnose(self, request: Request) -> str:
        items = self._fetch_in_time(request)
        found = f"it can be read, and lists {count(len(items.ids), self.traits.noun)}"
        if amiss := items.warning or items.cut_off:
            raise Doubt(f"{found}; {amiss}")
        return found

    def _fetch_in_time(self, request: Request) -> Items:
        items = in_time(self.fetch, request)
        refuse_past_the_limit(len(items.ids), self.traits.noun)
        if sum(map(len, items.ids)) > MOST_LETTERS:
            limit = f"over {MOST_LETTERS:,} characters in all, which is the limit"
            raise Failure(f"the names of its {self.traits.noun}s have {limit}; narrow it down")
        return items


def in_time(fetch: Callable[[Request, dict[str, Any]], T], request: Request) -> T:
    memory = {} if request.memory is None else request.memory
    try:
        return threads.within(request.seconds + _TO_CLEAN_UP, lambda: fetch(request, memory))
    except TimeoutError:
        raise Failure(TIMED_OUT) from None


@contextmanager
def ask_server(
    url: str, request: Request, memory: dict[str, Any], headers: Mapping[str, str] | None = None
) -> Iterator["Answer"]:
    """One HTTP request. A server that has asked for a rest gets it, for a day at most."""
    from emrg_tick.system import web

    now = request.now
    if not now < memory.get("rests_until", 0) <= now + DAY or reached(memory["rests_until"], now):
        memory.pop("rests_until", None)
        with web.get(url, request.seconds, headers) as answer:
            if (until := answer.retry_time(now) or 0) <= now:
                yield answer
                return
        memory["rests_until"] = min(until, now + DAY)
    when = clock(memory["rests_until"], now)
    raise Failure(f"{urlsplit(url).hostname} asks for no request before {when}; poll less often")


def refuse_past_the_limit(number: int, noun: str) -> None:
    if number > MAX_ITEMS:
        raise Failure(
            f"there are over {count(MAX_ITEMS, noun)}, which is the limit; narrow it down"
        )


def read_secret(option: str, path: str) -> str:
    """The one line of a file. No message quotes it."""
    try:
        saved = text.decode(files.read(path, 2**20))
    except OSError as error:
        raise Failure(f"cannot read {option} {path}: {cause(error)}") from None
    lines = [line for line in saved.text.splitlines() if line.strip()] if saved else []
    if len(lines) != 1:
        raise Failure(f"{option} {path} must hold one line, with the secret alone")
    return lines[0].strip()


def read_safely(condition: Condition, request: Request) -> Mapping[str, Reading]:
    """Whatever goes wrong in a read, the answer is `unknown`."""
    try:
        return condition.read(request)
    except Exception as error:
        reason = str(error) if isinstance(error, Failure) else f"it broke: {cause(error)}"
        return {task.name: Unknown(reason) for task in request.tasks}
