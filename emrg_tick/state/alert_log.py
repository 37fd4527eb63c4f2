"""The file that remembers which alerts have been sent.

While the state directory is full or read-only, it is kept in a temporary folder. Otherwise that
very problem would be new at every tick.
"""

import os
import shutil
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Failure, SentAlert
from emrg_tick.model.value import Stored
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.system.locks import Contended

_FILE = "_alerts.json"
# It is in memory, so it has room when the disk has none.
_SHARED_MEMORY = "/dev/shm"


class AlertLog(Stored):
    # Each of the mappings is by the problem's key.
    printed: dict[str, SentAlert] = {}
    notified: dict[str, SentAlert] = {}
    # One-off problems that the notifier has yet to take.
    unsent: dict[str, str] = {}
    pinged: Instant | None = None
    # Whether a problem has yet to reach the switch, and whether the last ping was a failure's.
    owes_failure: bool = False
    pinged_failure: bool = False
    # The last failure of the notifier or the ping, until it next works.
    faults: dict[str, SentAlert] = {}


def read(directory: StateDir) -> AlertLog:
    """Raises Failure, or one of `records.DAMAGE`."""
    spare = next(iter(_spares_in_use(directory)), None)
    return records.loads((spare or directory).read(_FILE) or b"{}", AlertLog)


def write(directory: StateDir, log: AlertLog) -> None:
    """It takes the lock itself. Raises Contended. If no place takes the log, it is lost."""
    for place in (directory, *_spares(directory)):
        with suppress(Failure):
            if place is directory or _is_ours(place.path) or not os.path.lexists(place.path):
                with place.writing():
                    place.write(_FILE, records.dumps(log))
                _remove_spares(directory, keeping=place.path)
                return


def rename(directory: StateDir, old: str, new: str) -> None:
    """A task's problems have not cleared when it gets another name."""

    def renamed(sent: dict[str, SentAlert]) -> dict[str, SentAlert]:
        own = {key: one for key, one in sent.items() if one.task == old}
        moved = {new + key.removeprefix(old): one._replace(task=new) for key, one in own.items()}
        return {key: one for key, one in sent.items() if key not in own} | moved

    with suppress(Failure, Contended, *records.DAMAGE), directory.lock("alerts"):
        if (log := read(directory)) != AlertLog():
            printed, notified = renamed(log.printed), renamed(log.notified)
            write(directory, log._replace(printed=printed, notified=notified))


def is_kept_elsewhere(directory: StateDir) -> bool:
    return bool(_spares_in_use(directory))


def _spares(directory: StateDir) -> list[StateDir]:
    name = f"emrg-tick-alerts-{zlib.crc32(os.fsencode(directory.path)):08x}"
    folders = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp", _SHARED_MEMORY
    return [StateDir(Path(folder, name)) for folder in folders if os.path.isdir(folder)]


def _spares_in_use(directory: StateDir) -> list[StateDir]:
    spares = _spares(directory)
    return [one for one in spares if os.path.exists(one.file(_FILE)) and _is_ours(one.path)]


def _is_ours(folder: Path) -> bool:
    """Another user could have made it, to read the alerts or to silence them."""
    with suppress(OSError):
        return sys.platform == "win32" or folder.lstat().st_uid == os.geteuid()
    return False


def _remove_spares(directory: StateDir, keeping: Path) -> None:
    for spare in _spares(directory):
        if spare.path != keeping and _is_ours(spare.path):
            shutil.rmtree(spare.path, ignore_errors=True)
