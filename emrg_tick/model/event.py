"""A row of the history."""

from enum import StrEnum
from typing import NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.model.run import Usage


class EventKind(StrEnum):
    STARTED = "started"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DEFERRED = "deferred"
    WITHDRAWN = "withdrawn"
    UNKNOWN = "unknown"
    RECOVERED = "recovered"
    RENAMED = "renamed"
    PROBLEM = "problem"


class Event(NamedTuple):
    at: Instant
    task: str
    kind: EventKind
    detail: str = ""
    causes: tuple[str, ...] = ()
    # For the end of a run: how long it took, and what its agent reported.
    seconds: float | None = None
    usage: Usage | None = None

    @property
    def ends_a_run(self) -> bool:
        return self.kind in (EventKind.SUCCEEDED, EventKind.FAILED)
