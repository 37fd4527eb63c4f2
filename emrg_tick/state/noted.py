"""What the history has last been told, so that it is told of each change once."""

from typing import NamedTuple

from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.state.codec import DAMAGE, INSTANT, choice, map_of, optional, record
from emrg_tick.state.directory import StateDir

_FILE = "_noted.json"


class Noted(NamedTuple):
    # The tasks that are disabled, invalid or removed, by lower-case name.
    off: dict[str, EventKind] = {}
    # The time of a tick that the idle note may not know of: the one that ended the last gap, or
    # the last before the clock was set back.
    tick: Instant | None = None


_NOTED = record(
    Noted, {"off": ("off", map_of(choice(EventKind))), "tick": ("tick", optional(INSTANT))}
)


def read(directory: StateDir) -> Noted:
    try:
        return _NOTED.loads(data) if (data := directory.read(_FILE)) else Noted()
    except DAMAGE:
        return Noted()


def write(directory: StateDir, noted: Noted) -> None:
    directory.write(_FILE, _NOTED.dumps(noted))
