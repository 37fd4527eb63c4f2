"""The file of pauses."""

from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import Pauses
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir

_FILE = "_pauses.json"


def read(directory: StateDir, now: Instant) -> Pauses:
    """The pauses that hold now."""
    try:
        data = directory.read(_FILE)
        found = {} if data is None else records.loads(data, Pauses)
    except records.DAMAGE as error:
        raise Failure(
            f"{directory.file(_FILE)} is damaged ({cause(error)}), so any task may be paused; "
            "run `emrg-tick resume`"
        ) from None
    return {name: pause for name, pause in found.items() if pause.holds(now)}


def write(directory: StateDir, pauses: Pauses) -> None:
    directory.write(_FILE, records.dumps(pauses, Pauses))
