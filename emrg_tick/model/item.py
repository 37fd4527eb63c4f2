"""The one record that a task keeps of each item."""

from enum import StrEnum
from typing import NamedTuple

from emrg_tick.model.instants import Instant

_FAILURES_OF_A_SUSPECT = 2


class Status(StrEnum):
    # A booking that is not due yet.
    BOOKED = "booked"
    WAITING = "waiting"
    TAKEN = "taken"
    DONE = "done"
    # It was there before the warm-up.
    PASSED_OVER = "passed_over"
    SET_ASIDE = "set_aside"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


_CLOSED = (Status.DONE, Status.PASSED_OVER)


class Item(NamedTuple):
    status: Status
    # For a booking, when it is due. None once it is done or passed over, when little more than
    # its id is kept.
    found: Instant | None = None
    # The id of the run that has taken it.
    run: str = ""
    # Whether a run has given it back. It then waits even if its source no longer lists it.
    is_given_back: bool = False
    failures: int = 0
    # How many items its last failed run had, and how many of its failures were alone.
    last_batch: int = 0
    failures_alone: int = 0
    # Whether some run of the task has succeeded since its first failure.
    has_seen_success: bool = False
    # Why the run failed that set it aside.
    reason: str = ""
    # For one that is done or passed over: since when its source has not listed it.
    gone_since: Instant | None = None
    # Whether a newer daemon has put it in `seen`, and no run is yet known to have taken it.
    is_adopted: bool = False
    # The id of the task's own run during which it was last written, if any.
    written_in: str = ""
    # The text that a booking hands to its run.
    note: str = ""

    @property
    def is_suspect(self) -> bool:
        return self.failures >= _FAILURES_OF_A_SUSPECT

    @property
    def is_closed(self) -> bool:
        """Whether it is kept only so that it is not taken for a new one."""
        return self.status in _CLOSED


DONE = Item(Status.DONE)
PASSED_OVER = Item(Status.PASSED_OVER)
