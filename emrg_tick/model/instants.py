"""Instants: seconds since the epoch inside, ISO 8601 with an offset at the edges."""

from datetime import UTC, datetime
from typing import Annotated

# The mark tells `state/records.py` to write it as text.
Instant = Annotated[float, "instant"]

NEVER = float("inf")
DAY = 86400
# Ticks arrive a little late, by varying amounts. Without this allowance a tick that is less
# late than the last one would put a run off by a whole minute.
SLACK = 5

# The years that every platform's local-time functions can handle, with room to add to.
YEARS = range(1971, 2900)


def reached(due: Instant, now: Instant) -> bool:
    """The one "has this much time passed" test."""
    return now >= due - SLACK


def parse(text: str) -> Instant:
    """Read ISO 8601, as local time if it has no offset. Raises ValueError."""
    moment = datetime.fromisoformat(text)
    if moment.year not in YEARS:
        moment = datetime(YEARS.start if moment.year < YEARS.start else YEARS.stop, 1, 1)
    return moment.timestamp()


def iso(at: Instant) -> str:
    return datetime.fromtimestamp(at, UTC).astimezone().isoformat()


def iso_seconds(at: Instant | None) -> str | None:
    """An instant as reports give it: to the second, and null if there is none."""
    return None if at is None else iso(int(at))
