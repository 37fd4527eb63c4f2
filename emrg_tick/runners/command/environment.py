"""A command's variables and input, and keeping one run's variables out of the next."""

import json
import os
import time
from collections.abc import Mapping

from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value
from emrg_tick.runners.command.results import ITEMS_VARIABLE, RESULTS_VARIABLE
from emrg_tick.system import files
from emrg_tick.system.faults import failing_as

TASK_VARIABLE = "EMRG_TICK_TASK"
TRIGGER_VARIABLE = "EMRG_TICK_TRIGGER_ID"
# It is the same in every turn of one wake.
WAKE_VARIABLE = "EMRG_TICK_WAKE_ID"
CONTENT_VARIABLE = "EMRG_TICK_CONTENT"
OUTBOX_VARIABLE = "EMRG_TICK_OUTBOX_ID"
_ORIGIN_VARIABLE = "EMRG_TICK_ORIGIN"
# Claude Code otherwise sends the model the file of each @path in its prompt, even with no tools.
_FOR_STRANGERS_TEXT = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}


class Origin(Value):
    """What an `emrg-tick` that runs inside a run knows of that run."""

    options: dict[str, str]
    # Each variable that the run set, with the value that it had before, if any.
    replaced: dict[str, str | None]


def origin(env: Mapping[str, str]) -> Origin | None:
    try:
        return Origin(**json.loads(env[_ORIGIN_VARIABLE]))
    except (KeyError, ValueError, TypeError):
        return None


def export(variables: Mapping[str, str]) -> None:
    """Give them to this process, for its zone and for its libraries."""
    os.environ.update(variables)
    if hasattr(time, "tzset"):
        time.tzset()


def of_task(task: Task) -> dict[str, str]:
    """The task's own variables. They override those of its env_file and of the tick."""
    return (_FOR_STRANGERS_TEXT if task.hears_from_strangers else {}) | task.env


def of_the_tick(settings: Settings) -> dict[str, str]:
    """A run gets the installed entry's variables and those of `--env`, whoever starts it."""
    env, installed = outside_any_run(settings.environment), dict(settings.entry_env)
    if "PATH" in installed and "PATH" in env:
        # What works in the shell that starts it by hand must be found too.
        folders = os.pathsep.join((installed["PATH"], env["PATH"])).split(os.pathsep)
        installed["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    return installed | settings.env


def for_command(
    task: Task, settings: Settings, from_file: dict[str, str], of_the_run: dict[str, str]
) -> dict[str, str]:
    own = from_file | of_task(task) | {TASK_VARIABLE: task.name} | of_the_run
    if os.name == "nt":
        # Windows ignores the case of names, and `os.environ` holds them in capitals.
        own = {name.upper(): value for name, value in own.items()}
    this_run = Origin(_options_within(settings), {name: os.environ.get(name) for name in own})
    return {**os.environ, **own, _ORIGIN_VARIABLE: json.dumps(this_run._asdict())}


def _options_within(settings: Settings) -> dict[str, str]:
    """They lead an `emrg-tick` inside a command to that run's own task file and limits."""
    options = {
        "home": settings.home,
        "tasks": settings.tasks,
        "state-dir": settings.state_dir,
        "daemon-url": settings.daemon_url,
        "max-starts": settings.max_starts,
        "max-running": settings.max_running,
        "max-cost-per-day": settings.max_cost_per_day and f"{settings.max_cost_per_day:f}",
    }
    return {name: str(value) for name, value in options.items() if value}


def outside_any_run(env: Mapping[str, str]) -> dict[str, str]:
    """A task that another triggers must get neither that run's secrets nor its marks."""
    replaced = found.replaced if (found := origin(env)) else {}
    marks = TASK_VARIABLE, TRIGGER_VARIABLE, ITEMS_VARIABLE, RESULTS_VARIABLE, _ORIGIN_VARIABLE
    restored = {**env, **replaced, **dict.fromkeys(marks)}
    return {name: value for name, value in restored.items() if value is not None}


def open_stdin(path: str) -> int:
    with failing_as(f"cannot read stdin {path}"):
        return files.open_regular(path)
