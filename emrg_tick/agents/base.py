"""What an agent's own output format says about its run."""

import re
from typing import Any, NamedTuple, Protocol

from emrg_tick.model.instants import Instant
from emrg_tick.model.run import Usage

CUT_SHORT = "its turn did not complete"
NO_REASON = "it gave no reason"
# Of a message that comes in pieces, only so many characters of the end are kept.
MAX_ANSWER = 2**20
# The statuses that also stand for errors which an agent gives by name.
NO_CONNECTION, NO_LOGIN, NO_MONEY = 0, 401, 402


class AgentReport(NamedTuple):
    # The agent's final text.
    answer: str
    error: str | None = None
    # What it has spent since its last report, and what its whole session has. An agent gives each
    # amount in only one of the two ways.
    usage: Usage = Usage()
    session_usage: Usage = Usage()
    session: str = ""
    # The tools that it was not allowed to use.
    denied: tuple[str, ...] = ()
    # The agent that gave the error, and the HTTP status if its JSON has one.
    agent: str = ""
    status: int | None = None
    # What it says of a usage limit, apart from the words of its error.
    is_limited: bool = False
    reset: Instant | None = None
    # The answer that it gave in a schema, as JSON, if it gives that apart from its text.
    structured: str | None = None
    # Whether a report was too long to be read.
    is_too_long: bool = False


class Format(Protocol):
    """It keeps only immutable values, so that a shallow copy of it is a snapshot."""

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        """Take the next JSON object of stdout. If it is in this format, and the output were to
        end here, what would the agent have said?

        An object is in this format only if it has the keys that the real program always prints.
        """

    def recognises(self, clipped: bytes) -> bool:
        """Take the start and the end of JSON that is too long to read. Did it hold this agent's
        answer or result? An event that holds only a tool's output did not."""


def has_key(clipped: bytes, key: str, *values: str) -> bool:
    """Whether JSON has the key at any depth, with one of these strings if any are given."""
    value = f'"({"|".join(map(re.escape, values))})"' if values else ""
    return re.search(rf'"{key}": ?{value}'.encode(), clipped) is not None


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def http_status(value: Any) -> int | None:
    return value if type(value) is int and 100 <= value < 600 else None


def tokens(*counts: Any) -> int | None:
    """Their sum. What is missing or is no count stays unknown."""
    found = [count for count in counts if type(count) is int and 0 <= count < 2**40]
    return sum(found) if found else None


def dollars(cost: Any) -> float | None:
    return float(cost) if type(cost) in (int, float) and 0 <= cost < 2**40 else None
