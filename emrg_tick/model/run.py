"""A trigger, and the run that it leads to."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import field

from emrg_tick.model.instants import Instant
from emrg_tick.model.stored import Amount, Count, Stored

# Seconds that a command which is timed out or stopped gets to end by itself.
GRACE = 5
# Seconds that `on_success` may take.
DELIVERY_TIME = 300
# How the failure of a run that passed its time-out begins.
TIMED_OUT = "timed out after"

# Causes, beside the names of conditions.
CADENCE = "cadence"
CRON = "cron"
RETRY = "retry"
MANUAL = "manual"
# A run with none of these causes is a wake.
OWN_CAUSES = (CADENCE, CRON, RETRY, MANUAL)
# The cause of a booked run, and the name of the inbox that holds a task's bookings.
BOOKED = "booked"


def causes_key(causes: Iterable[str]) -> str:
    """What runs with these causes are counted under."""
    return "+".join(sorted(causes)) or "unknown"


class Trigger(NamedTuple):
    """A task's entry in the queue. There is at most one for each task."""

    # Each cause, with the time at which it was found.
    causes: dict[str, Instant]
    # Empty until the trigger is first saved.
    id: str = ""
    # Since when its runner has been out of reach.
    blocked_since: Instant | None = None
    # Whether the history says that it was put off, and why. Release 0.1 kept no reason.
    put_off: bool = False
    put_off_for: str = ""
    # The task whose run asked for the cause `manual`. Empty if a person did.
    sent_by: str = ""

    def is_put_off_for(self, why: str) -> bool:
        return self.put_off and self.put_off_for in ("", why)

    def as_put_off_for(self, why: str) -> "Trigger":
        return self._replace(put_off=True, put_off_for=why, blocked_since=None)

    @property
    def since(self) -> Instant:
        return min(self.causes.values())


class Usage(Stored):
    """What a run's agent reported that it spent. None is unknown, which is not zero."""

    cost_usd: Amount | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None

    @property
    def amounts(self) -> tuple[Any, ...]:
        return self.cost_usd, self.input_tokens, self.output_tokens

    def plus(self, other: "Usage") -> "Usage":
        return Usage(*map(_sum, self.amounts, other.amounts))

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(*map(_growth, self.amounts, earlier.amounts))


def _sum(one: Any, other: Any) -> Any:
    if one is None or other is None:
        return other if one is None else one
    return round(one + other, 9)


def _growth(total: Any, earlier: Any) -> Any:
    """A total that has shrunk was counted afresh."""
    return round(total - earlier, 9) if total and earlier and total >= earlier else total


class Run(NamedTuple):
    # Its trigger's id, if the tick started it.
    id: str
    started: Instant
    ended: Instant | None = None
    failure: str | None = None
    causes: tuple[str, ...] = ()
    # The ids that it took from each condition's inbox.
    items: dict[str, tuple[str, ...]] = {}
    usage: Usage | None = None
    # The tools that its agent was not allowed to use.
    denied: tuple[str, ...] = ()
    # How many seconds before its start the cadence counts from.
    lead: float = 0.0
    # False if its command could not start, so that it cost nothing.
    launched: bool = True
    # Its task's group as it started, which it keeps whatever becomes of the record.
    group: str = ""
    # Whether the user has asked for it to be ended.
    is_stopped: bool = False
    # Whether it failed for a subscription's usage limit, and when its agent said that resets.
    is_limited: bool = False
    reset: Instant | None = None
    # Whether it failed because its agent's service was down, as the agent itself said.
    is_outage: bool = False
    # What it said, and its agent's session. These go to the log of answers, and not into the state.
    answer: str = ""
    session: str = ""
    # Whether its `on_success` is still at work; and why that failed, if it did.
    is_delivering: bool = False
    undelivered: str = ""

    @property
    def is_live(self) -> bool:
        """Whether it keeps its task busy."""
        return self.ended is None or self.is_delivering

    @property
    def had_its_turn(self) -> bool:
        """If it did not, it cost nothing, and its failure says nothing about its items."""
        return self.launched and not self.is_limited

    @property
    def result(self) -> str:
        if self.ended is None:
            return "running"
        return f"failed: {self.failure}" if self.failure else "ok"


class Answer(Stored):
    """What is kept of a run for a person to read."""

    run_id: str = field(name="run")
    started: Instant = field(name="at")
    seconds: Amount
    failure: str = ""
    cost_usd: float | None = None
    session: str = ""
    text: str = ""
