"""Which tasks are paused, and until when."""

from datetime import tzinfo

from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.value import Stored
from emrg_tick.model.words import clock

EVERY_TASK = "*"


class Pause(Stored):
    since: Instant
    until: Instant | None = None

    def holds(self, now: Instant) -> bool:
        return self.until is None or now < self.until

    def describe(self, now: Instant, zone: tzinfo | None = None) -> str:
        return f"paused until {'resumed' if self.until is None else clock(self.until, now, zone)}"


# By lower-case task name, or EVERY_TASK.
Pauses = dict[str, Pause]


def pause_of(pauses: Pauses, task: str) -> Pause | None:
    """The pause that keeps this task longest."""
    own, everything = pauses.get(task.lower()), pauses.get(EVERY_TASK)
    if own and everything:
        return max(own, everything, key=lambda pause: pause.until or NEVER)
    return own or everything
