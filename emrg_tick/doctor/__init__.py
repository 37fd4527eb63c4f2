"""Trying every link for real, in the environment that the installed entry gives."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from emrg_tick import schedulers
from emrg_tick.doctor import links
from emrg_tick.doctor.links import Check, attempt
from emrg_tick.problems import Failure
from emrg_tick.schedulers.entry import LAUNCH, entry_id, options_of
from emrg_tick.settings import Settings, resolve

# What cron gives a job, which is the least that any POSIX scheduler does.
_BARE = {"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
_KEPT = ("HOME", "LOGNAME", "USER")


def examine(settings: Settings) -> list[Check]:
    """Triggers nothing, and leaves nothing behind."""
    id = entry_id(settings)
    name, argv = next(iter(schedulers.holding(id).items()), ("", []))
    if not argv:
        missing = f"no usable entry for {settings.tasks}; run `emrg-tick install`"
        return [Check("scheduler", "broken", missing), *links.examine(settings)]

    def scheduler() -> str:
        if trouble := schedulers.SCHEDULERS[name].trouble(id):
            raise Failure(trouble)
        return f"{name} runs {id} every minute; what follows is tried in its environment"

    checks = [attempt("scheduler", scheduler)]
    with _scheduler_environment():
        checks.append(attempt("entry", lambda: links.launcher(argv[: 1 + len(LAUNCH)])))
        installed = replace(resolve(options_of(argv)), now=settings.now)
        installed.export()
        return checks + links.examine(installed)


@contextmanager
def _scheduler_environment() -> Iterator[None]:
    shell = dict(os.environ)
    if sys.platform == "win32":
        given = {name: value for name, value in shell.items() if not name.startswith("EMRG_TICK_")}
    else:
        given = _BARE | {name: shell[name] for name in _KEPT if name in shell}
    try:
        _become(given)
        yield
    finally:
        _become(shell)


def _become(env: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(env)
    if hasattr(time, "tzset"):
        time.tzset()
