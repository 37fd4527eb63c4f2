"""What a supervisor leaves in the state directory, and the tick reads."""

from dataclasses import dataclass

from emrg_tick.state import codec
from emrg_tick.state.folder import Folder
from emrg_tick.state.model import Run
from emrg_tick.state.store import own_file

# Endings for `own_file`. The lock is held for as long as the run goes on.
LOCK = ".run.lock"
RECEIPT = ".run.json"
LOG = ".log"


@dataclass(frozen=True)
class Receipt:
    run: Run
    # The command's process, and its creation time to tell it from a later one with that id.
    pid: int | None = None
    born: float = 0.0


def read_receipt(folder: Folder, task: str) -> Receipt | None:
    """A damaged receipt is as good as none: either way the run's result is lost."""
    data = folder.read(own_file(task, RECEIPT))
    try:
        return None if data is None else codec.loads(Receipt, data)
    except codec.DAMAGE:
        return None
