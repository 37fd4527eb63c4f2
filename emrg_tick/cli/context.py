"""Settings that come from around a command: the installed entry, and the run that it is inside."""

import os
from dataclasses import replace
from functools import partial

from emrg_tick.engine.settings import resolve
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.runners.command import environment
from emrg_tick.tasks import load


def with_entry_env(settings: Settings) -> Settings:
    # Every entry carries PATH, and its own tick has no need to look it up.
    if settings.quiet and "PATH" in settings.env:
        return settings
    return replace(settings, entry_env=partial(_entry_env, settings))


def _entry_env(settings: Settings) -> dict[str, str]:
    from emrg_tick import schedulers
    from emrg_tick.schedulers import entry

    argv = next(iter(schedulers.holding(entry.entry_id(settings)).values()), [])
    pairs = (word.partition("=") for word in entry.options_of(argv).get("env", ()))
    return {name: value for name, _, value in pairs}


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
    return with_entry_env(own)
