"""Settings that come from around a command: the installed entry, and the run that it is inside."""

import os
from functools import cache, partial

from emrg_tick import idle
from emrg_tick.engine.settings import resolve
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.runners.command import environment
from emrg_tick.tasks import load

_FROM_THE_ENTRY = ("state-dir", "max-starts", "max-running", "max-cost-per-day")


def with_entry(settings: Settings, is_a_tick: bool) -> Settings:
    """With the installed entry's variables; and its state directory and limits, unless given."""
    # Every entry carries PATH, and its own tick has no need to look it up.
    if settings.quiet and "PATH" in settings.env:
        return settings
    argv = cache(partial(_entry_argv, settings))
    # Looking it up is slow, so a tick does so only before it begins a new state directory.
    is_at_home = "state-dir" in settings.given or idle.last_tick(str(settings.state_dir))
    if not (is_a_tick and is_at_home):
        from emrg_tick.schedulers import entry

        options = entry.options_of(argv())
        theirs = resolve({name: options[name] for name in _FROM_THE_ENTRY if name in options})
        if "state-dir" not in settings.given and "state-dir" in options:
            settings = settings._replace(state_dir=theirs.state_dir)
        settings = settings._replace(
            max_starts=settings.max_starts or theirs.max_starts,
            max_running=settings.max_running or theirs.max_running,
            max_cost_per_day=settings.max_cost_per_day or theirs.max_cost_per_day,
        )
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
