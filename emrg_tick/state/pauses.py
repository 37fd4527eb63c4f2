"""Which tasks are paused, and until when."""

from dataclasses import dataclass

from emrg_tick.instants import DAY, Instant
from emrg_tick.problems import Failure
from emrg_tick.state import codec
from emrg_tick.state.folder import Folder
from emrg_tick.words import cause, clock

ALL = "*"
_FILE = "_pauses.json"


@dataclass(frozen=True)
class Pause:
    since: Instant
    until: Instant | None = None

    def holds(self, now: Instant) -> bool:
        # A clock that is set far back must not stretch an hour's pause into years.
        return self.until is None or self.since - DAY <= now < self.until

    def describe(self, now: Instant) -> str:
        return f"paused until {'resumed' if self.until is None else clock(self.until, now)}"


# By lower-case task name, or ALL.
Pauses = dict[str, Pause]


def read(folder: Folder, now: Instant) -> Pauses:
    """The pauses that hold now."""
    try:
        data = folder.read(_FILE)
        found = {} if data is None else codec.loads(Pauses, data)
    except codec.DAMAGE as error:
        raise Failure(
            f"{folder.file(_FILE)} is damaged ({cause(error)}), so any task may be paused; "
            "run `emrg-tick resume`"
        ) from None
    return {name: pause for name, pause in found.items() if pause.holds(now)}


def write(folder: Folder, pauses: Pauses) -> None:
    folder.write(_FILE, codec.dumps(Pauses, pauses))


def of(pauses: Pauses, task: str) -> Pause | None:
    """The pause that keeps this task longest."""
    own, everything = pauses.get(task.lower()), pauses.get(ALL)
    if own and everything:
        return max(own, everything, key=lambda pause: pause.until or float("inf"))
    return own or everything
