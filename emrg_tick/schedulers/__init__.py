"""The table of schedulers, and which one to use."""

import sys
from contextlib import suppress

from emrg_tick.model.problems import Failure
from emrg_tick.schedulers.base import Scheduler
from emrg_tick.schedulers.cron import Cron
from emrg_tick.schedulers.launchd import Launchd
from emrg_tick.schedulers.systemd import Systemd
from emrg_tick.schedulers.windows import TaskScheduler

SCHEDULERS: dict[str, Scheduler] = {
    "windows": TaskScheduler(),
    "launchd": Launchd(),
    "systemd": Systemd(),
    "cron": Cron(),
}


def _native() -> list[str]:
    """Best first. A LaunchAgent can reach the keychain, where a cron job may not."""
    return {"win32": ["windows"], "darwin": ["launchd", "cron"]}.get(
        sys.platform, ["systemd", "cron"]
    )


def holding(id: str) -> dict[str, list[str]]:
    """This platform's schedulers that have the entry, each with the entry's argv."""
    found = {}
    for name in _native():
        with suppress(Failure):
            if (argv := SCHEDULERS[name].installed(id)) is not None:
                found[name] = argv
    return found


def default(id: str) -> str:
    """The one that has the entry already, else the best that works here."""
    usable = (name for name in _native() if SCHEDULERS[name].usable())
    return next(iter(holding(id)), None) or next(usable, _native()[-1])
