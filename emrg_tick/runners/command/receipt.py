"""What a supervisor leaves in the state directory, and the tick reads."""

from dataclasses import dataclass

from emrg_tick.model.run import Run
from emrg_tick.state import codec
from emrg_tick.state.codec import AMOUNT, COUNT, optional, record
from emrg_tick.state.directory import StateDir
from emrg_tick.state.layout import RUN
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


RECEIPT_CODEC = record(
    Receipt, {"run": ("run", RUN), "pid": ("pid", optional(COUNT)), "born": ("born", AMOUNT)}
)


def read_receipt(directory: StateDir, task: str) -> Receipt | None:
    """A damaged receipt is as good as none: either way the run's result is lost."""
    data = directory.read(own_file(task, RECEIPT))
    try:
        return None if data is None else RECEIPT_CODEC.loads(data)
    except codec.DAMAGE:
        return None
