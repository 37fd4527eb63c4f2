"""The file of pauses."""

from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import Pause, Pauses
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.state.codec import DAMAGE, INSTANT, map_of, optional, record
from emrg_tick.state.directory import StateDir

_FILE = "_pauses.json"
_PAUSES = map_of(
    record(Pause, {"since": ("since", INSTANT), "until": ("until", optional(INSTANT))})
)


def read(directory: StateDir, now: Instant) -> Pauses:
    """The pauses that hold now."""
    try:
        found = _PAUSES.loads(data) if (data := directory.read(_FILE)) is not None else {}
    except DAMAGE as error:
        raise Failure(
            f"{directory.file(_FILE)} is damaged ({cause(error)}), so any task may be paused; "
            "run `emrg-tick resume`"
        ) from None
    return {name: pause for name, pause in found.items() if pause.holds(now)}


def write(directory: StateDir, pauses: Pauses) -> None:
    directory.write(_FILE, _PAUSES.dumps(pauses))
