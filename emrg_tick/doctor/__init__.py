"""Trying every link for real, in the environment that the installed entry gives."""

import os
import sys
from collections.abc import Mapping, Sequence

from emrg_tick import schedulers
from emrg_tick.doctor import links
from emrg_tick.engine.settings import resolve
from emrg_tick.model.diagnosis import Diagnosis, Doubt, Health, diagnose
from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.schedulers.entry import LAUNCH, options_of, weak_points
from emrg_tick.system import processes

# What cron gives a job, which is the least that any POSIX scheduler does.
_BARE = {"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
_KEPT = ("HOME", "LOGNAME", "USER")


def examine(settings: Settings, notify: bool) -> list[Diagnosis]:
    """Triggers nothing, and leaves nothing behind."""
    found = next(iter(schedulers.entries_for(settings)), None)
    if not found or not found.argv:
        missing = f"no usable entry for {settings.tasks}; run `emrg-tick install`"
        return [Diagnosis("scheduler", Health.BROKEN, missing), *links.examine(settings, notify)]
    environment = _scheduler_environment(settings.environment)
    installed = resolve(options_of(found.argv), environment)
    installed = installed._replace(now=settings.now, dry_run=settings.dry_run)
    if notify and settings.on_problem:
        # So that a notifier can be tried before it is installed.
        installed = installed._replace(on_problem=settings.on_problem)
    return [
        diagnose("scheduler", lambda: _try_scheduler(found.scheduler, found.id)),
        diagnose("entry", lambda: _try_entry(found.argv, environment)),
        *links.examine(installed, notify),
    ]


def _scheduler_environment(shell: Mapping[str, str]) -> dict[str, str]:
    if sys.platform == "win32":
        return {name: value for name, value in shell.items() if not name.startswith("EMRG_TICK_")}
    return _BARE | {name: shell[name] for name in _KEPT if name in shell}


def _try_scheduler(name: str, id: str) -> str:
    schedulers.SCHEDULERS[name].check(id)
    return f"{name} runs {id} every minute; what follows is tried in its environment"


def _try_entry(argv: Sequence[str], environment: Mapping[str, str]) -> str:
    if why := processes.failure_of([*argv[: 1 + len(LAUNCH)], "--version"], 30, environment):
        raise Failure(f"{argv[0]} cannot run emrg-tick ({why}); run `emrg-tick install`")
    if doubts := list(weak_points(argv, os.environ)):
        raise Doubt("; ".join(doubts))
    return f"{argv[0]} starts"
