"""What a scenario holds, and how its file is read."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from emrg_tick.model.instants import DAY, YEARS, Instant
from emrg_tick.model.outbox import ON_SUCCESS
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.reading import Traits
from emrg_tick.model.run import OWN_CAUSES
from emrg_tick.model.words import LONGEST_DURATION, duration, nearest_first, parse_duration, shorten
from emrg_tick.tasks import document, values
from emrg_tick.tasks.document import Document, Node
from emrg_tick.tasks.stray_keys import near_miss
from emrg_tick.tasks.values import Invalid, RecordReader

# What `down` names for a machine that is off or asleep.
TICKS = "ticks"
# And for an outage of the service behind every command.
AGENT = "agent"
T = TypeVar("T")

MAX_BYTES = 2**20
MAX_DAYS = 90
MAX_EVENTS = 10_000
_MOST_ERRORS = 20
_KEYS = ("start", "length", "timezone", "run_time", "run_cost", "run_reports", "events", "expect")
_EVENT_KEYS = {
    "arrives": ("task", "count", "bad", "chat"),
    "down": ("for",),
    "fails": ("count",),
    "usage_limit": ("task",),
}
_EXPECT_KEYS = ("task", "after", "cause", "result")
_EXAMPLES = {
    "start": "2026-10-26T08:00:00+08:00",
    "length": "1d",
    "after": "90m",
    "for": "30m",
    "task": "inbox",
}


class Arrival(NamedTuple):
    at: Instant
    condition: str
    # None for every task that has the condition.
    task: str | None
    number: int
    # Whether a run that has one of these fails.
    is_bad: bool = False
    # Its conversation, for a task that replies.
    chat: str = ""


class Outage(NamedTuple):
    at: Instant
    # A condition, TICKS, AGENT or ON_SUCCESS.
    what: str
    until: Instant


class Failing(NamedTuple):
    at: Instant
    task: str
    # How many of its next runs fail.
    number: int


class UsageLimit(NamedTuple):
    at: Instant
    # None for every task with `run`.
    task: str | None
    reset: Instant


class Expected(NamedTuple):
    at: Instant
    task: str
    # Each of these must be among the run's causes.
    causes: tuple[str, ...]
    result: str | None
    line: int


class Scenario(NamedTuple):
    start: Instant
    end: Instant
    zone: tzinfo
    run_time: int
    # What each run reports that it cost, in dollars.
    run_cost: float | None
    # Whether a command with `items` reports on each, so that a bad one fails alone.
    run_reports: bool
    # Each in order of time.
    arrivals: list[Arrival]
    outages: list[Outage]
    failings: list[Failing]
    limits: list[UsageLimit]
    # None if the scenario expects nothing in particular.
    expected: list[Expected] | None

    def items(self) -> Iterator[tuple[str, Arrival]]:
        """The id of each item, with its arrival."""
        numbers = Counter[str]()
        for arrival in self.arrivals:
            for _ in range(arrival.number):
                numbers[arrival.condition] += 1
                yield f"{arrival.condition}-{numbers[arrival.condition]}", arrival


class BadScenario(ConfigError):
    def __init__(self, errors: list[str]) -> None:
        super().__init__(errors[0])
        self.errors = errors


def read_scenario(path: Path, tasks: Collection[str], conditions: Mapping[str, Traits]) -> Scenario:
    """Raises ConfigError, which is a BadScenario if it has more than one thing to say."""
    text = document.read(path, MAX_BYTES, "name a scenario; `emrg-tick init` writes one")
    root, repeated = text.whole()
    if not root or not root.fields:
        where = text.where(root.line if root else 1)
        raise ConfigError(f"{where}: not a scenario; begin with `start: {_EXAMPLES['start']}`")
    reader = _Reader(text, root, conditions, tasks)
    for key in repeated:
        reader.refuse(key, f'"{key.data()}" is given twice; keep one')
    scenario = reader.scenario()
    if reader.errors or not scenario:
        notes = sorted(reader.errors)[:_MOST_ERRORS]
        raise BadScenario([f"{text.where(line)}: {why}{text.hint(line)}" for line, why in notes])
    return scenario


class _Reader(RecordReader):
    def __init__(
        self, text: Document, root: Node, conditions: Mapping[str, Traits], tasks: Collection[str]
    ) -> None:
        super().__init__(text, root, conditions)
        self._task = partial(_one_of, {task.lower(): task for task in tasks})
        # Until they have been read, so that the events can be checked whatever is wrong.
        self._start, self._length = 0.0, MAX_DAYS * DAY

    def scenario(self) -> Scenario | None:
        root = self.record
        self._check_keys(root, _KEYS)
        zone = self._optional(root, "timezone", values.zone)
        start = self._required(root, "start", partial(_start, zone))
        self._start = start.timestamp() if start else 0
        self._length = self._required(root, "length", _length) or self._length
        run_time = self._optional(root, "run_time", partial(_time, least=1)) or 30
        run_cost = self._optional(root, "run_cost", values.dollars)
        events = sorted(filter(None, map(self._event, self._list("events"))), key=lambda e: e.at)
        expected = list(filter(None, map(self._expected, self._list("expect"))))
        arrivals = [event for event in events if isinstance(event, Arrival)]
        if sum(arrival.number for arrival in arrivals) > MAX_EVENTS:
            self.refuse(root.key("events"), f"over {MAX_EVENTS:,} items arrive, which is the limit")
        if not start or not start.tzinfo:
            return None
        return Scenario(
            self._start,
            self._start + self._length,
            zone or start.tzinfo,
            run_time,
            run_cost,
            self._optional(root, "run_reports", values.boolean) or False,
            arrivals,
            [event for event in events if isinstance(event, Outage)],
            [event for event in events if isinstance(event, Failing)],
            [event for event in events if isinstance(event, UsageLimit)],
            expected if "expect" in root.fields else None,
        )

    def _list(self, key: str) -> list[Node]:
        node = self.record.fields.get(key)
        if node and not isinstance(node.value, list) and not (node.null and key == "events"):
            self.refuse_value(key, node, 'write a list, with "- " before each item, or [] for none')
        elif node and key == "events" and len(node.items) > MAX_EVENTS:
            self.refuse(self.record.key(key), f"over {MAX_EVENTS:,} events, which is the limit")
        elif node:
            return node.items
        return []

    def _event(self, node: Node) -> Arrival | Outage | Failing | UsageLimit | None:
        kinds = [kind for kind in _EVENT_KEYS if kind in node.fields]
        if len(kinds) != 1:
            example = "{after: 90m, arrives: feishu}"
            self.refuse(node, f"an event has one of {', '.join(_EVENT_KEYS)}; write {example}")
            return None
        (kind,) = kinds
        self._check_keys(node, ("after", kind, *_EVENT_KEYS[kind]))
        at, number = self._at(node), self._optional(node, "count", values.whole) or 1
        conditions = {name: name for name in self.conditions}
        if kind == "fails":
            return Failing(at, self._required(node, kind, self._task) or "", number)
        if kind == "usage_limit":
            seconds = self._required(node, kind, partial(_time, least=1)) or 0
            return UsageLimit(at, self._optional(node, "task", self._task), at + seconds)
        if kind == "down":
            others = TICKS, AGENT, ON_SUCCESS
            what = self._required(
                node, kind, partial(_one_of, conditions | {one: one for one in others})
            )
            seconds = self._required(node, "for", partial(_time, least=1)) or 0
            return Outage(at, what or "", at + seconds)
        condition = self._required(node, kind, partial(_one_of, conditions))
        task, is_bad = self._optional(node, "task", self._task), self._is_bad(node, condition)
        chat = self._optional(node, "chat", values.text) or "someone"
        return Arrival(at, condition or "", task, number, is_bad, chat)

    def _is_bad(self, node: Node, condition: str | None) -> bool:
        is_bad = self._optional(node, "bad", values.boolean) or False
        if is_bad and condition and self.conditions[condition].is_level:
            self.refuse(node.key("bad"), f"{condition} has no items that can be bad; use fails")
        return is_bad

    def _expected(self, node: Node) -> Expected | None:
        if not node.fields:
            self.refuse_value("a run", node, "write {task: inbox, after: 75m, cause: feishu}")
            return None
        self._check_keys(node, _EXPECT_KEYS)
        cause = partial(_one_of, {name: name for name in (*OWN_CAUSES, *self.conditions)})
        causes = self._optional(node, "cause", lambda n: tuple(map(cause, n.items or [n])))
        result = self._optional(node, "result", partial(_one_of, {"ok": "ok", "failed": "failed"}))
        task = self._required(node, "task", self._task)
        return Expected(self._at(node), task or "", causes or (), result, node.line)

    def _at(self, node: Node) -> Instant:
        after = self._required(node, "after", _time) or 0
        if after > self._length:
            advice = f"that is past the end, as length is {duration(self._length)}"
            self.refuse_value("after", node.fields["after"], advice)
        return self._start + after

    def _optional(self, node: Node, key: str, read_value: Callable[[Node], T]) -> T | None:
        value = node.fields.get(key)
        return self.read(key, value, read_value) if value else None

    def _required(self, node: Node, key: str, read_value: Callable[[Node], T]) -> T | None:
        if key not in node.fields:
            self.refuse(node, f"{key} is missing; write {key}: {_EXAMPLES[key]}")
        return self._optional(node, key, read_value)

    def _check_keys(self, node: Node, known: Collection[str]) -> None:
        for key in node.fields:
            if key not in known and not key.startswith("x-"):
                meant = near_miss(key, known)
                advice = f'write "{meant}"' if meant else f"write one of {', '.join(known)}"
                self.refuse(node.key(key), f'"{shorten(key, 60)}" is not a key here; {advice}')


def _one_of(choices: Mapping[str, str], node: Node) -> str:
    if found := choices.get(str(node.value).strip().lower()):
        return found
    raise Invalid(f"write one of {nearest_first(str(node.value), list(choices.values()))}")


def _time(node: Node, least: int = 0) -> int:
    written = str(node.value).strip()
    seconds = 0 if written == "0" else parse_duration(written)
    if seconds is None and written.isdigit():
        raise Invalid(f"write its unit too, as in {written[:9]}s or {written[:9]}m")
    if seconds is None or not least <= seconds <= LONGEST_DURATION:
        raise Invalid("write a length of time such as 90s, 5m, 1h30m or 7d")
    return seconds


def _length(node: Node) -> int:
    if (seconds := _time(node, least=1)) > MAX_DAYS * DAY:
        raise Invalid(f"the limit is {MAX_DAYS}d")
    return seconds


def _start(zone: tzinfo | None, node: Node) -> datetime:
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(node.value).strip())
        if moment.year in YEARS and (moment.tzinfo or zone):
            return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    raise Invalid(f"write a time with its offset, such as {_EXAMPLES['start']}")
