"""What waits to be delivered, where it goes, and how an attempt to send it can end."""

from enum import StrEnum
from typing import Any, Protocol

from emrg_tick.model.instants import Instant
from emrg_tick.model.value import Amount, Count, Stored, Value

ON_SUCCESS = "on_success"
# Seconds that one attempt may take.
SEND_TIME = 300


class OutboxEntry(Stored):
    """One answer on its way. Its payload is in a file of its own, which never changes."""

    id: str
    # The name of its destination.
    to: str
    run_id: str
    queued: Instant
    # The bytes of its payload, and words for the items of its run.
    size: Count
    about: str = ""
    # The replies of one conversation keep their order.
    conversation: str = ""
    # Whether its source is to keep it as a draft for the user, and not send it.
    is_draft: bool = False
    # Why it is one, if neither the task nor its agent asked for that.
    why_a_draft: str = ""
    # How many parts of a long reply have arrived.
    parts_sent: Count = 0
    # Whether it may be sent once more after an unknown outcome; and whether it has had one.
    may_repeat: bool = False
    is_in_doubt: bool = False
    attempts: Count = 0
    # This is saved before each attempt, so that a crash cannot look like no attempt.
    is_sending: bool = False
    # When the last attempt began or ended, and the seconds from then to the next.
    tried: Instant | None = None
    wait: Amount = 0.0
    # When it first failed, and why it last did.
    failing_since: Instant | None = None
    reason: str = ""
    # Whether only a person can send it.
    is_held: bool = False

    @property
    def next_try(self) -> Instant:
        return (self.tried or 0) + self.wait

    @property
    def recipient(self) -> str:
        place = f"{self.to} {self.conversation}" if self.conversation else self.to
        return f"{place}, as a draft" if self.is_draft else place

    @property
    def status(self) -> str:
        return "held" if self.is_held else "waiting"


class Payload(Stored):
    """What an entry of the outbox carries."""

    text: str
    # For on_success: the items that its run has done, if the task has `items`.
    items: dict[str, list[str]] | None = None
    # For a reply: its source, and where that is to send it.
    to: str = ON_SUCCESS
    address: dict[str, Any] | None = None


class Fate(StrEnum):
    SENT = "sent"
    # One part of a long reply has arrived, and more follow.
    PART_SENT = "part_sent"
    # Nothing has arrived, and a later attempt may work.
    TRY_AGAIN = "try_again"
    # It may have arrived, and the destination would know a repeat for what it is.
    TRY_AGAIN_IN_DOUBT = "try_again_in_doubt"
    REFUSED = "refused"
    # It may have arrived.
    UNKNOWN = "unknown"


class Outcome(Value):
    fate: Fate
    # Why it failed; or what the history is to say of one that was sent.
    reason: str = ""
    # The seconds that the destination has asked for before the next attempt.
    wait: float | None = None


def as_a_draft(why: str) -> str:
    return f"as a draft, because {why}" if why else "as a draft"


class Destination(Protocol):
    @property
    def longest_wait(self) -> int:
        """The most seconds between two attempts."""

    def send(self, entry: OutboxEntry, payload: Payload) -> Outcome:
        """Make one attempt, within SEND_TIME."""
