"""Settings that come from around a command: the installed entry, and the run that it is inside."""

import os

from emrg_tick import idle
from emrg_tick.engine.settings import resolve
from emrg_tick.engine.world import real_world
from emrg_tick.model.settings import Settings
from emrg_tick.runners.command import environment
from emrg_tick.tasks import load

_FROM_THE_ENTRY = ("state-dir", "max-starts", "max-running", "max-cost-per-day")


def with_entry(settings: Settings, is_a_tick: bool) -> Settings:
    """With the installed entry's variables; and its state directory and limits, unless given."""
    # Every entry carries PATH, and its own tick has no need to look it up.
    if settings.quiet and "PATH" in settings.env:
        return settings
    from emrg_tick.schedulers import entries_for, entry

    argv = next((one.argv for one in entries_for(settings)), [])
    options = entry.options_of(argv)
    of_the_entry = resolve({name: options[name] for name in _FROM_THE_ENTRY if name in options})
    # A tick stays in a directory that ticks already use, as a crontab line of the user's own does.
    stays_in_its_directory = is_a_tick and idle.last_tick(str(settings.state_dir))
    if "state-dir" in options and "state-dir" not in settings.given and not stays_in_its_directory:
        settings = settings._replace(state_dir=of_the_entry.state_dir)
    return _with_limits_of(of_the_entry, settings)._replace(entry_env=entry.variables_of(argv))


def _with_limits_of(other: Settings, settings: Settings) -> Settings:
    return settings._replace(
        max_starts=settings.max_starts or other.max_starts,
        max_running=settings.max_running or other.max_running,
        max_cost_per_day=settings.max_cost_per_day or other.max_cost_per_day,
    )


def inside_a_run(settings: Settings, task: str | None = None) -> Settings:
    """There the run's own file and limits are meant, unless the command names another file, or a
    task that the run's file does not have."""
    if not (origin := environment.origin(os.environ)):
        return settings
    own = resolve({name: [value] for name, value in origin.options.items()} | settings.given)
    if "home" in settings.given or "tasks" in settings.given:
        is_own_file = os.path.realpath(settings.tasks) == os.path.realpath(origin.options["tasks"])
        return _with_limits_of(own, settings) if is_own_file else settings
    records = real_world(own).records_if_readable() if task else None
    return settings if task and records and not load.named(records, task) else own


def sender() -> str:
    """The task whose run gave this command. Empty if a person did."""
    return os.environ.get(environment.TASK_VARIABLE, "")
