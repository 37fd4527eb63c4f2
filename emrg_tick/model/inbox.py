"""What a task remembers of one of its conditions: its last check, and a record for each item."""

from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from emrg_tick.model.content import Message
from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.reading import handle_of
from emrg_tick.model.value import Count, Stored

_FAILURES_OF_A_SUSPECT = 2


class Status(StrEnum):
    # A booking that is not due yet.
    BOOKED = "booked"
    WAITING = "waiting"
    # This one is never stored. It is shown for a waiting item that the run in progress lists.
    TAKEN = "taken"
    DONE = "done"
    # It was there before the warm-up.
    PASSED_OVER = "passed_over"
    SET_ASIDE = "set_aside"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Attempts(Stored):
    """What the runs that took an item have shown about it."""

    failures: Count = 0
    # How many of those the run itself reported, and how many were in a run with no other item.
    reported: Count = 0
    alone: Count = 0
    # The reason for the last one. If it was not reported, how many items its run had.
    reason: str = ""
    batch: Count = 0
    # Whether any that was reported came of its run's saying nothing of it.
    was_left_out: bool = False
    # The runs that met an outage, which are no failures of the item's.
    outages: Count = 0
    # Whether the task has been seen to work since the item first failed, or last met an outage.
    has_seen_success: bool = False
    # For one that is set aside: whether it gets one more try after the task's next success.
    is_owed_a_try: bool = False

    @property
    def was_last_reported(self) -> bool:
        return self.reported > 0 and not self.batch

    @property
    def is_suspect(self) -> bool:
        """Whether it may be what makes whole runs fail."""
        unreported = self.failures - self.reported
        return unreported >= _FAILURES_OF_A_SUSPECT and not self.was_last_reported


class Item(Stored):
    status: Status
    # For a booking, when it is due. None once it is closed, when little more than its id is kept.
    found: Instant | None = None
    attempts: Attempts = Attempts()
    # After a failure, it wakes the task no sooner than this.
    not_before: Instant | None = None
    # Whether a run has given it back. It then waits even if its source no longer lists it.
    is_given_back: bool = False
    # For one that is closed: since when its source has not listed it.
    gone_since: Instant | None = None
    # The id of the task's own run during which it was last written, if any.
    written_in: str = ""
    # The text that a booking hands to its run.
    note: str = ""
    # Whether it waits for the task's `cron` or `interval`, and wakes nothing until then.
    is_collected: bool = False
    # Whether a person has asked for it to be run again.
    is_asked_for: bool = False
    # For one that has content, as in `About`. A closed one keeps its conversation if its source
    # `confirms`, so that no other task answers it again.
    conversation: str = ""
    label: str = ""
    size: Count = 0
    party: str = ""
    saved: Message | None = None
    # What its last run was given of it, in its source's own terms. A done item keeps this.
    seen: str = ""

    def named(self, id: str) -> str:
        return f"{handle_of(id)} from {self.label}" if self.label else handle_of(id)

    @property
    def is_closed(self) -> bool:
        """Whether it is kept only so that it is not taken for a new one."""
        return self.status in _CLOSED


def with_label(words: str, label: str) -> str:
    """For a row of the history about one item."""
    return f"{words} (from {label})" if label else words


_CLOSED = (Status.DONE, Status.PASSED_OVER)
DONE = Item(Status.DONE)
PASSED_OVER = Item(Status.PASSED_OVER)


class Verdict(StrEnum):
    HOLDS = "holds"
    ABSENT = "absent"
    UNKNOWN = "unknown"


class Finding(NamedTuple):
    """What one reading of a source means for one task."""

    verdict: Verdict
    reason: str


class LastCheck(Stored):
    verdict: Verdict
    reason: str
    at: Instant
    # The last check that could tell, and the first of the present series that could not.
    last_good: Instant | None = None
    unknown_since: Instant | None = None
    # The start of the period that the last good check searched. It is never a cursor.
    since: str | None = None
    # Seconds without a good check before this one, if items fell out of reach in them.
    gap: Count = 0
    # A level's digest, and the wakes since that last changed.
    digest: str = ""
    wakes: Count = 0
    # The API calls that the last good check cost.
    calls: Count = 0
    # The seconds that the source has asked for before the next check.
    rest: Count = 0
    # The first of the present series of checks that held.
    holds_since: Instant | None = None
    # What a level's source was like: whether it was there, and what was amiss in it.
    has_source: bool = False
    warning: str = ""
    flaw: str = ""
    # Whether the check before it found a flaw too.
    flaw_stays: bool = False
    # Whether the condition has been out of `when` since, so that the verdict no longer stands.
    is_lapsed: bool = False

    @property
    def standing(self) -> EventKind:
        """The last that the history was told of the condition."""
        return EventKind.UNCHECKED if self.is_lapsed else EventKind(self.verdict)


class Inbox(Stored, dict=True):
    # When the condition was last checked, whoever checked it and whatever the answer was.
    checked: Instant | None = None
    last_check: LastCheck | None = None
    # By id, oldest first.
    items: dict[str, Item] = {}
    # The stamp that each id had when it was last listed, from a source that has such.
    stamps: dict[str, int] = {}
    # False until the first good check, which may be a warm-up.
    is_warm: bool = False
    # What the condition pointed at, and the source's epoch, when these ids were found.
    places: tuple[str, ...] = ()
    epoch: str = ""
    # The places that were added after the warm-up, and have not had their own yet.
    cold: tuple[str, ...] = ()

    @cached_property
    def open_items(self) -> dict[str, Item]:
        """Those that are not closed, which are usually few."""
        return {id: item for id, item in self.items.items() if item.status not in _CLOSED}

    @cached_property
    def pending(self) -> dict[str, Item]:
        """Those that a run still has to do, or is doing."""
        return self.having(Status.WAITING)

    @cached_property
    def calling(self) -> dict[str, Item]:
        """Those of the pending ones that call for a run."""
        return {id: item for id, item in self.pending.items() if not item.is_collected}

    def having(self, status: Status) -> dict[str, Item]:
        """For a status that is not closed."""
        return {id: item for id, item in self.open_items.items() if item.status is status}

    def with_items(self, items: dict[str, Item]) -> "Inbox":
        return self._replace(items=self.items | items) if items else self
