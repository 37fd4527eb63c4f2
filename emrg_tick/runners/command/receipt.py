"""What a supervisor leaves in the state directory, and the tick reads."""

import os
import sys
from contextlib import suppress
from typing import Any

from emrg_tick.model.run import Progress
from emrg_tick.model.value import Count, Stored
from emrg_tick.state import migration, records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import own_file

# Endings for `own_file`. The lock is held for as long as the run goes on.
LOCK = ".run.lock"
RECEIPT = ".run.json"
LOG = ".log"
# A folder for the content of the runs in progress.
WORK = ".work"


class Receipt(Stored):
    version: int
    progress: Progress
    # The command's process, and what tells it from a later one with that id.
    pid: Count | None = None
    birth: str | None = None
    # The inode of the lock file that its supervisor holds.
    lock: Count | None = None


def lock_inode(directory: StateDir, task: str) -> int | None:
    """None on Windows, where a file that is open cannot be deleted or replaced."""
    with suppress(OSError):
        if sys.platform != "win32":
            return os.stat(directory.file(own_file(task, LOCK))).st_ino
    return None


def read_receipt(directory: StateDir, task: str) -> Receipt | None:
    """A damaged receipt is as good as none: either way the run's result is lost."""
    try:
        plain = records.loads(directory.read(own_file(task, RECEIPT)) or b"", dict[str, Any])
        return records.from_plain(migration.receipt(plain), Receipt)
    except records.DAMAGE:
        return None


def give_sign_of_life(directory: StateDir, task: str) -> None:
    with suppress(OSError):
        os.utime(directory.file(own_file(task, RECEIPT)))


def last_sign_of_life(directory: StateDir, task: str) -> str:
    """It is only ever compared with an earlier one, so no two clocks need to agree."""
    with suppress(OSError):
        return str(os.stat(directory.file(own_file(task, RECEIPT))).st_mtime_ns)
    return ""
