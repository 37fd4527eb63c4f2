"""What a condition is: one read of its source a tick, which returns data and changes nothing.

A source that has items also gives their content, and some send replies.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from emrg_tick.model.content import Fetched, IdsInUse, Message
from emrg_tick.model.instants import DAY, Instant, reached
from emrg_tick.model.outbox import OutboxEntry, Outcome, Payload
from emrg_tick.model.problems import Doubt, Failure
from emrg_tick.model.reading import MAX_ITEMS, Items, Options, Reading, Traits
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value
from emrg_tick.model.words import clock, count
from emrg_tick.state.directory import StateDir
from emrg_tick.system import text

if TYPE_CHECKING:
    from emrg_tick.system.web import Response

TIMED_OUT = "it timed out; see --check-timeout"
# What the check of a server may take. An answer within the stated limits needs less.
MOST_MEMORY = 512 * 2**20
# In all of a source's ids together, so that a tick stays within 512 MB.
MOST_LETTERS = 12_000_000


class Request(Value):
    """The tasks that a source is used for. A condition never sees their state."""

    tasks: Sequence[Task]
    settings: Settings
    now: Instant
    # What is left of the time-out.
    seconds: float
    # Every valid task of the file, whether or not it has this condition.
    all_tasks: Sequence[Task] = ()
    # Those of the condition, which are the same for all of the tasks.
    options: Options = {}
    # JSON that a slow condition may change, and gets back at its next poll with these options.
    memory: dict[str, Any] | None = None
    # For tasks that are given content: whether the source may save that and confirm it, and by
    # epoch what has become of its items. With None, it must keep all that it has.
    may_save: bool = False
    kept: Mapping[str, IdsInUse] | None = None


class Order(Value):
    """The items that a run needs the content of."""

    # By id, oldest first, each with the content that its check has saved, if any.
    items: dict[str, Message | None]
    epoch: str
    # Where attachments go. It lasts as long as the run.
    folder: Path
    # How many other messages of their conversation are wanted.
    history: int = 0
    # By handle, the `seen` of the last version that was done.
    seen: dict[str, str] = {}
    # The ids that a person has asked for, which get their run even if they seem to need none.
    asked_for: frozenset[str] = frozenset()

    def path_for(self, name: str) -> Path:
        """A new one. A sender chooses the name, so only its ending is used."""
        ending = re.fullmatch(r"\.[A-Za-z0-9]{1,8}", os.path.splitext(name)[1])
        return self.folder / f"{os.urandom(6).hex()}{ending[0] if ending else ''}"


class Condition(ABC):
    traits: Traits
    # What `doctor` calls the thing that it reads.
    link: str
    # Whether a check needs a process of its own, so that it can be ended at its time-out.
    can_hang = True
    # The bytes that this process may take. A condition that starts a program must set none.
    most_memory: int | None = None
    # Slow imports. They are made before a fork, so that forty checks share them.
    libraries: tuple[str, ...] = ()

    @abstractmethod
    def read(self, request: Request) -> Mapping[str, Reading]:
        """What the source holds, by the name of each task. Raises Failure if it cannot tell."""

    def diagnose(self, request: Request) -> str:
        """What works. Raises Failure or Doubt, with the cure."""
        self.read(request)
        return "it can be read"

    # The following is only for tasks that are given content.

    def conflicts(self, tasks: Sequence[Task]) -> dict[str, str]:
        """By name, why some of these tasks cannot work beside the others."""
        return {}

    def content(self, request: Request, order: Order) -> Fetched:
        """Raises Failure if the source as a whole cannot be reached."""
        raise NotImplementedError

    def send(self, request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
        """One attempt, for a source whose `default_reply` is a reply. It may raise Failure if no
        text has left."""
        raise NotImplementedError

    def forget(self, directory: StateDir, epoch: str, conversation: str) -> bool:
        """Erase what it has saved of one conversation, and say if there was any. Raises Failure."""
        return False


class ItemSource(Condition):
    """A condition whose items are the same for every task with the same options."""

    @abstractmethod
    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        """Raises Failure, with the cure. Neither that nor an id may hold a secret or any text."""

    def read(self, request: Request) -> Mapping[str, Reading]:
        items = self._items(request)
        # A task that sends no replies reads even what needs none.
        everything = items._replace(unwanted={})
        return {task.name: items if self._replies(task) else everything for task in request.tasks}

    def _replies(self, task: Task) -> bool:
        return any(when.converses and when.traits == self.traits for when in task.when.values())

    def diagnose(self, request: Request) -> str:
        items = self._items(request)
        found = f"it can be read, and lists {count(len(items.ids), self.traits.noun)}"
        if amiss := items.warning or items.cut_off:
            raise Doubt(f"{found}; {amiss}")
        return found

    def _items(self, request: Request) -> Items:
        items = self.fetch(request, {} if request.memory is None else request.memory)
        refuse_past_the_limit(len(items.ids), self.traits.noun)
        if sum(map(len, items.ids)) > MOST_LETTERS:
            limit = f"over {MOST_LETTERS:,} characters in all, which is the limit"
            raise Failure(f"the names of its {self.traits.noun}s have {limit}; narrow it down")
        return items


@contextmanager
def ask_server(
    url: str, request: Request, memory: dict[str, Any], headers: Mapping[str, str] | None = None
) -> Iterator["Response"]:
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


@contextmanager
def failing_on_bad_json(words: str) -> Iterator[None]:
    """For code that takes an answer apart, and trusts it to have the form that is documented."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure(words) from None


def refuse_past_the_limit(number: int, noun: str) -> None:
    if number > MAX_ITEMS:
        raise Failure(
            f"there are over {count(MAX_ITEMS, noun)}, which is the limit; narrow it down"
        )


def wants_content(request: Request) -> bool:
    return any(task.has_content for task in request.tasks)


def read_secret(option: str, path: str) -> str:
    """The one line of a file. No message quotes it."""
    saved = text.read(option, path)
    lines = [line for line in saved.text.splitlines() if line.strip()] if saved else []
    if len(lines) != 1:
        raise Failure(f"{option} {path} must hold one line, with the secret alone")
    return lines[0].strip()
