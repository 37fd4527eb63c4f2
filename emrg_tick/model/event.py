"""A row of the history."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import field

from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.pause import EVERY_TASK
from emrg_tick.model.problems import Failure, Problem, Severity
from emrg_tick.model.run import Answer, Kind, Usage
from emrg_tick.model.value import Stored, Value


class EventKind(StrEnum):
    BOOKED = "booked"
    STARTED = "started"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    # What became of an entry of the outbox. It can also be dropped, or sent again, by hand.
    DELIVERED = "delivered"
    UNDELIVERED = "undelivered"
    HELD = "held"
    DEFERRED = "deferred"
    WITHDRAWN = "withdrawn"
    # A slot that was dropped for being too late.
    MISSED = "missed"
    # A condition's verdict, when it changes.
    HOLDS = "holds"
    ABSENT = "absent"
    UNKNOWN = "unknown"
    # A condition that has been taken out of `when`.
    UNCHECKED = "unchecked"
    # What became of items, other than by a run that dealt with them.
    ITEM_FAILED = "item_failed"
    SET_ASIDE = "set_aside"
    DROPPED = "dropped"
    AGAIN = "again"
    PAUSED = "paused"
    RESUMED = "resumed"
    # What the task file says of a task, when that changes.
    ENABLED = "enabled"
    DISABLED = "disabled"
    INVALID = "invalid"
    REMOVED = "removed"
    RENAMED = "renamed"
    # A time in which no tick ran.
    GAP = "gap"
    PROBLEM = "problem"


VERDICTS = (EventKind.HOLDS, EventKind.ABSENT, EventKind.UNKNOWN)
ABOUT_ITEMS = (
    EventKind.STARTED,
    EventKind.ITEM_FAILED,
    EventKind.SET_ASIDE,
    EventKind.DROPPED,
    EventKind.AGAIN,
)
ABOUT_THE_OUTBOX = (EventKind.DELIVERED, EventKind.UNDELIVERED, EventKind.HELD)
LISTINGS = (EventKind.ENABLED, EventKind.DISABLED, EventKind.INVALID, EventKind.REMOVED)
# How many of a run's ids and waits its row keeps.
MOST_IDS = 20


class Event(Stored):
    at: Instant
    # A name, or EVERY_TASK.
    task: str
    kind: EventKind
    detail: str = ""
    causes: tuple[str, ...] = ()
    # How long a run took, a gap lasted or a pause is to last.
    seconds: float | None = None
    # For the end of a run: what its agent reported.
    usage: Usage | None = None
    # What the budgets count for it, if it reported no cost; and its id.
    estimated_cost: float | None = None
    run_id: str = field(default="", name="run")
    # For the end of a run: the kind of its result, and how many of its items it did.
    result: Kind | None = None
    items_done: int | None = None
    # When a task that was refused, or an item or a delivery that failed, may be tried again.
    until: Instant | None = None
    # What the run said. This goes to the log of answers, and not into the history.
    answer: Answer | None = None
    # The items that it concerns; and for a run's start, the seconds since each was found.
    ids: tuple[str, ...] = ()
    id_count: int = 0
    waits: tuple[float, ...] = ()
    # For a change: the kind before it, since the row of that may have been dropped.
    was: str = ""

    def about(self, ids: Sequence[str]) -> "Event":
        return self._replace(ids=tuple(ids[:MOST_IDS]), id_count=len(ids))

    def concerns(self, task: str) -> bool:
        return self.task.lower() in (task.lower(), EVERY_TASK)

    @property
    def ends_a_run(self) -> bool:
        return self.kind in (EventKind.SUCCEEDED, EventKind.FAILED)


class History(Value):
    # Oldest first, with each task under its latest name.
    events: list[Event]
    # The time of its first row.
    begins: Instant = NEVER
    # Rows before this time may have been dropped to make room.
    kept_from: Instant = -NEVER
    # The times between which more than a torn line cannot be read.
    holes: Sequence[tuple[Instant, Instant]] = ()
    # Its damage: a warning if some rows can be read, and a failure if none can.
    problems: Sequence[Problem] = ()

    def is_partial(self, since: Instant) -> bool:
        return bool(self.problems) or since < self.kept_from

    def raise_if_unreadable(self) -> None:
        for problem in self.problems:
            if problem.severity is Severity.FAILURE:
                raise Failure(problem.text)
