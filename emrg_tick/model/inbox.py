"""What a task remembers of one of its conditions."""

from enum import StrEnum
from typing import NamedTuple

from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.item import Item, Status


class Verdict(StrEnum):
    HOLDS = "holds"
    ABSENT = "absent"
    UNKNOWN = "unknown"


class Finding(NamedTuple):
    """What one reading of a source means for one task."""

    verdict: Verdict
    reason: str


class LastCheck(NamedTuple):
    verdict: Verdict
    reason: str
    at: Instant
    # The last check that could tell, and the first of the present series that could not.
    last_good: Instant | None = None
    unknown_since: Instant | None = None
    # The inbox's `since` as of this check. That moves with each good check, whoever makes it.
    since: str | None = None
    # Seconds without a good check before this one, if items fell out of reach in them.
    gap: int = 0
    # A level's digest, and the wakes since that last changed.
    digest: str = ""
    wakes: int = 0
    # The API calls that the last good check cost.
    calls: int = 0
    # The first of the present series of checks that held.
    holds_since: Instant | None = None
    # Whether it moved the inbox's `checked`, which puts off a newer daemon's own check too.
    is_shared: bool = True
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


class Inbox(NamedTuple):
    # The last good check whose finding could be acted on, whoever made it.
    checked: Instant | None = None
    last_check: LastCheck | None = None
    # By id, oldest first.
    items: dict[str, Item] = {}
    # False until the first good check, which may be a warm-up.
    is_warm: bool = False
    # The stamp that each id had when it was last listed, from a source that has such.
    stamps: dict[str, int] = {}
    # The start of the period that was last searched. It is for readers, and never a cursor.
    since: str | None = None
    # What the condition pointed at, and the source's epoch, when these ids were found.
    places: tuple[str, ...] = ()
    epoch: str = ""
    # The places that were added after the warm-up, and have not had their own yet.
    cold: tuple[str, ...] = ()

    def having(self, status: Status) -> dict[str, Item]:
        if not self.items:
            return {}
        return {id: item for id, item in self.items.items() if item.status is status}

    @property
    def waiting(self) -> dict[str, Item]:
        return self.having(Status.WAITING)

    @property
    def waits_since(self) -> Instant | None:
        """When the oldest of the waiting items was found."""
        waiting = self.waiting.values()
        return min(item.found or 0 for item in waiting) if waiting else None

    @property
    def seen(self) -> tuple[str, ...] | None:
        """The ids that can wake nothing, as daemons know them. None until the warm-up."""
        if not self.is_warm:
            return None
        items = self.items.items()
        return tuple(id for id, one in items if one.status is not Status.WAITING or one.is_adopted)

    def with_items(self, items: dict[str, Item]) -> "Inbox":
        return self._replace(items=self.items | items) if items else self

    @property
    def clock(self) -> Instant | None:
        """When the condition was last checked, whatever the answer was."""
        if self.last_check and not self.last_check.is_shared:
            return max(self.last_check.at, self.checked or 0)
        return self.checked
