"""What a scenario holds."""

from collections import Counter
from collections.abc import Iterator
from datetime import tzinfo
from typing import NamedTuple

from emrg_tick.model.instants import Instant

# What `down` names for a machine that is off or asleep.
TICKS = "ticks"
# And for an outage of the service behind every command.
AGENT = "agent"


class Arrival(NamedTuple):
    at: Instant
    condition: str
    # None for every task that has the condition.
    task: str | None
    number: int
    # Whether a run that has one of these fails.
    is_bad: bool = False


class Outage(NamedTuple):
    at: Instant
    # A condition, TICKS or AGENT.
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
