"""Settings that come from around a command: the installed entry, and the run that it is inside."""

import os
from functools import cache, partial
from pathlib import Path

from emrg_tick import idle
from emrg_tick.engine.settings import resolve
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.runners.command import environment
from emrg_tick.tasks import load


def with_entry(settings: Settings, is_a_tick: bool) -> Settings:
    """With the installed entry's state directory, unless one is given, and its variables."""
    # Every entry carries PATH, and its own tick has no need to look it up.
    if settings.quiet and "PATH" in settings.env:
        return settings
    argv = cache(partial(_entry_argv, settings))
    is_at_home = is_a_tick and idle.last_tick(str(settings.state_dir)) is not None
    if "state-dir" not in settings.given and not is_at_home:
        from emrg_tick.schedulers import entry

        if theirs := entry.options_of(argv()).get("state-dir"):
            settings = settings._replace(state_dir=Path(theirs[-1]))
    return settings._replace(entry_env=lambda: _entry_env(argv()))


def _entry_argv(settings: Settings) -> list[str]:
    from emrg_tick import schedulers

    return next((one.argv for one in schedulers.entries_for(settings)), [])


def _entry_env(argv: list[str]) -> dict[str, str]:
    from emrg_tick.schedulers import entry

    return entry.variables_of(argv)


def for_task(settings: Settings, task: str | None) -> Settings:
    """Inside a run, a task of the run's own file is meant, unless the command names a file."""
    origin = environment.origin(os.environ)
    if not task or not origin or "home" in settings.given or "tasks" in settings.given:
        return settings
    own = resolve({name: [value] for name, value in origin.options.items()} | settings.given)
    try:
        load.find(real_world(own).records(), task)
    except Failure:
        return settings
    return own
