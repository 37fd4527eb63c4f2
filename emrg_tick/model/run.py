"""A trigger, the run that it leads to, and that run's result."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from msgspec import field

from emrg_tick.model.content import Skip
from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.reading import handle_of
from emrg_tick.model.value import Amount, Count, Stored

# Seconds that a command which is timed out or stopped gets to end by itself.
GRACE = 5

# Causes, beside the names of conditions.
CADENCE = "cadence"
CRON = "cron"
RETRY = "retry"
MANUAL = "manual"
OWN_CAUSES = (CADENCE, CRON, RETRY, MANUAL)
# The cause of a booked run, and the name of the inbox that holds a task's bookings.
BOOKED = "booked"

# The topic of the flaw that an answer is missing for work that was done.
NO_ANSWER = "no answer"

# The ids of some items, by the name of their inbox.
Batch = dict[str, tuple[str, ...]]


def handles_of(batch: Batch) -> list[str]:
    return [handle_of(id) for ids in batch.values() for id in ids]


def is_a_wake(causes: Iterable[str]) -> bool:
    return not any(cause in OWN_CAUSES for cause in causes)


def causes_key(causes: Iterable[str]) -> str:
    """What runs with these causes are counted under."""
    return "+".join(sorted(causes)) or "unknown"


class Trigger(Stored):
    """A task's entry in the queue. There is at most one for each task."""

    # Each cause, with the time at which it was found. Items that wait are causes too, and are
    # known from their inboxes.
    requests: dict[str, Instant] = {}
    # Empty until the trigger is first saved.
    id: str = ""
    # Since when its runner has been out of reach.
    blocked_since: Instant | None = None
    # The last reason for which the history says that it was put off.
    put_off_for: str = ""
    # The task whose run asked for the cause `manual`. Empty if a person did.
    sent_by: str = ""

    def as_put_off_for(self, why: str) -> "Trigger":
        return self._replace(put_off_for=why, blocked_since=None)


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


class Run(Stored):
    """What a run was asked to do."""

    # Its trigger's id, if the tick started it.
    id: str
    started: Instant
    causes: tuple[str, ...] = ()
    items: Batch = {}
    # How many seconds before its start the cadence counts from.
    lead: Amount = 0.0
    # Its task's group as it started, which it keeps whatever becomes of the record.
    group: str = ""
    # A wake of a task that replies has no items itself. It has a turn for each conversation, and
    # only those count as runs.
    has_turns: bool = False
    conversation: str = ""


class Kind(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    # By `emrg-tick stop`.
    STOPPED = "stopped"
    # Its supervisor died.
    LOST = "lost"
    # Its agent's service refused it: for a usage limit, or because it or the login does not work.
    LIMITED = "limited"
    OUTAGE = "outage"


class ItemResult(Stored):
    is_done: bool
    reason: str = ""
    # Whether it has failed because its run said nothing of it.
    is_left_out: bool = False


class Result(Stored):
    kind: Kind
    ended: Instant
    # Why it did not succeed. It is for people, and no rule reads it.
    reason: str = ""
    # What the run reported, by inbox and id. The items of an inbox that is not here share the
    # run's result. An item that is left out of its inbox's was not reached.
    per_item: dict[str, dict[str, ItemResult]] = {}
    usage: Usage = Usage()
    # What it said, and its agent's session.
    answer: str = ""
    session: str = ""
    # By topic, what was amiss even if it succeeded. Each is a problem until the next run ends.
    flaws: dict[str, str] = {}
    # When a usage limit resets, and the command that mends a refused login.
    reset: Instant | None = None
    login: str = ""
    # False if its command could not start, so that it cost nothing.
    launched: bool = True
    # For a run that is given content: by inbox and id, the items that it was not given after all;
    # and what was not given of the others.
    skipped: dict[str, dict[str, Skip]] = {}
    left_out: tuple[str, ...] = ()
    # By inbox and id, as in `Fetched`.
    seen: dict[str, dict[str, str]] = {}
    # Whether it chose to send nothing.
    is_silent: bool = False
    # What it has for the outbox.
    outgoing: tuple[OutboxEntry, ...] = ()

    @property
    def is_success(self) -> bool:
        return self.kind is Kind.SUCCEEDED

    @property
    def is_refusal(self) -> bool:
        return self.kind in (Kind.LIMITED, Kind.OUTAGE)

    @property
    def counts_as_attempt(self) -> bool:
        """If it does not, its failure says nothing about its items."""
        return self.launched and not self.is_refusal

    @property
    def is_free(self) -> bool:
        """Whether the run counts towards no cap and gets no estimate."""
        has_used_tokens = self.usage.input_tokens or self.usage.output_tokens
        return not self.counts_as_attempt and not (self.kind is Kind.OUTAGE and has_used_tokens)


class Progress(Stored):
    """How far one run has got."""

    run: Run
    # None while it goes on.
    result: Result | None = None

    @property
    def words(self) -> str:
        if not self.result:
            return "running"
        return "ok" if self.result.is_success else f"failed: {self.result.reason}"


def lost(at: Instant) -> Result:
    return Result(Kind.LOST, at, "it lost its supervisor")


def not_launched(run: Run, reason: str) -> Result:
    return Result(Kind.FAILED, run.started, reason, launched=False)


class Answer(Stored):
    """What is kept of a run for a person to read."""

    run_id: str = field(name="run")
    started: Instant = field(name="at")
    seconds: Amount
    failure: str = ""
    cost_usd: float | None = None
    session: str = ""
    text: str = ""
    # The handles of its first few items, and how many it had.
    items: tuple[str, ...] = ()
    item_count: Count = 0
    # For a run that was given content: whom it was from, and what is in its Run and its Result.
    senders: str = ""
    conversation: str = ""
    left_out: tuple[str, ...] = ()
    is_silent: bool = False
