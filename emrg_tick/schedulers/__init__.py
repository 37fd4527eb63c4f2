"""The table of schedulers, and which one to use."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.schedulers import entry
from emrg_tick.schedulers.base import Scheduler
from emrg_tick.schedulers.cron import Cron
from emrg_tick.schedulers.entry import Entry
from emrg_tick.schedulers.launchd import Launchd
from emrg_tick.schedulers.systemd import Systemd
from emrg_tick.schedulers.windows import TaskScheduler

SCHEDULERS: dict[str, Scheduler] = {
    "windows": TaskScheduler(),
    "launchd": Launchd(),
    "systemd": Systemd(),
    "cron": Cron(),
}


def _platform_schedulers() -> list[str]:
    """Best first. A LaunchAgent can reach the keychain, where a cron job may not."""
    return {"win32": ["windows"], "darwin": ["launchd", "cron"]}.get(
        sys.platform, ["systemd", "cron"]
    )


class Installed(NamedTuple):
    scheduler: str
    id: str
    # Empty if the entry is damaged.
    argv: list[str]


def entries_for(
    settings: Settings, names: Sequence[str] = (), is_strict: bool = False
) -> list[Installed]:
    """The entries that tick this task file, in these schedulers or else this platform's."""
    found = _all_entries(names, is_strict)
    return [one for one in found if entry.ticks_task_file(one.id, one.argv, settings)]


def plan(settings: Settings, name: str | None) -> tuple[str, Entry]:
    """The scheduler and the entry to install. An entry that is there already keeps both."""
    own = entries_for(settings, [name] if name else [])
    if not name:
        usable = (name for name in _platform_schedulers() if SCHEDULERS[name].usable())
        name = own[0].scheduler if own else next(usable, _platform_schedulers()[-1])
    id = own[0].id if own else entry.entry_id(settings)
    # An entry for a link keeps the id of the file that the link first led to.
    taken_ids = {one.id for one in _all_entries([name]) if one not in own}
    while id in taken_ids:
        id += "-2"
    return name, Entry(id, entry.build(settings))


def install(settings: Settings, name: str | None) -> tuple[str, Entry]:
    """Also removes any other entry for the task file."""
    with _excluding_other_installs():
        name, new = plan(settings, name)
        SCHEDULERS[name].install(new)
        for other in entries_for(settings, [name, *_platform_schedulers()]):
            if (other.scheduler, other.id) != (name, new.id):
                SCHEDULERS[other.scheduler].uninstall(other.id)
    return name, new


def uninstall(entries: Sequence[Installed]) -> None:
    with _excluding_other_installs():
        for one in entries:
            SCHEDULERS[one.scheduler].uninstall(one.id)


def _all_entries(names: Sequence[str], is_strict: bool = False) -> list[Installed]:
    """A scheduler that cannot be read has none, unless that `is_strict`."""
    found = []
    for name in dict.fromkeys(names or _platform_schedulers()):
        with nullcontext() if is_strict else suppress(Failure):
            found += [Installed(name, *item) for item in SCHEDULERS[name].entries().items()]
    return found


@contextmanager
def _excluding_other_installs() -> Iterator[None]:
    """A crontab is read and written back whole. Locking the user's home folder keeps two of these
    apart, and leaves no file behind. Where it cannot be locked, reading back must do."""
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                held.callback(os.close, home := os.open(Path.home(), os.O_RDONLY))
                fcntl.flock(home, fcntl.LOCK_EX)
        yield
