"""`install` and `uninstall`."""

import os
import re
import shlex
from typing import Annotated

import typer

from emrg_tick import schedulers
from emrg_tick.cli import output
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.settings import Settings
from emrg_tick.options import variable
from emrg_tick.schedulers import SCHEDULERS, entry
from emrg_tick.schedulers.entry import Entry
from emrg_tick.state.directory import StateDir
from emrg_tick.tasks import load

SchedulerName = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="|".join(sorted(SCHEDULERS)),
        help="Default: the platform's.",
        autocompletion=lambda: sorted(SCHEDULERS),
    ),
]


def install(
    settings: Settings,
    scheduler: SchedulerName = None,
    only_print: Annotated[bool, typer.Option("--print", help="Show it; change nothing.")] = False,
) -> int:
    """Have the system run a tick every minute.

    The entry carries your PATH and the options that you give here. Installing again replaces it,
    and names each option that goes.

    Example: emrg-tick install --tasks ~/agents/tasks.yml --max-starts 2
    """
    found = schedulers.entries_for(settings, _named(scheduler)) or schedulers.entries_for(settings)
    old = found[0].argv if found else []
    if only_print or settings.dry_run:
        name, new = schedulers.plan(settings, _known(scheduler))
        files = SCHEDULERS[name].render(new)
        text = "\n".join(
            f"# {file}\n{text}" if len(files) > 1 else text for file, text in files.items()
        )
        output.result(settings, _as_json(name, new) | {"installed": False}, text.rstrip("\n"))
        for doubt in entry.weak_points(new.argv, os.environ):
            output.complain(doubt)
        if lost := entry.options_lost(old, new.argv):
            output.complain(f"this would take {_names(lost)} out of the installed entry")
        return 0
    problems = [problem.text for problem in load.errors(real_world(settings).records())]
    name, new = schedulers.install(settings, _known(scheduler))
    if lost := entry.options_lost(old, new.argv):
        command = _command_that_keeps(settings, scheduler, lost)
        problems.append(f"the entry no longer has {_names(lost)}; to undo that, run `{command}`")
    problems += entry.weak_points(new.argv, os.environ)
    try:
        SCHEDULERS[name].check(new.id)
    except Failure as trouble:
        problems.append(str(trouble))
    output.result(
        settings,
        _as_json(name, new) | {"installed": True, "problems": problems},
        f"Installed with {name}: a tick of {settings.tasks} every minute.\n"
        f"In a minute, `{output.command(settings, 'doctor')}` tries every link.",
    )
    for problem in problems:
        output.complain(problem)
    return 0


def _names(lost: dict[str, str]) -> str:
    return ", ".join(words.rstrip(" =") for words in lost)


def _command_that_keeps(settings: Settings, scheduler: str | None, lost: dict[str, str]) -> str:
    kept = [
        (f"--{name} ", value)
        for name, values in settings.given.items()
        if variable(name)
        for value in values[-1:]
    ]
    kept += [(f"--env {name}=", value) for name, value in settings.env.items()]
    words = [start + _quoted(settings, start, value) for start, value in (*kept, *lost.items())]
    return " ".join(
        ["emrg-tick install", *([f"--scheduler {scheduler}"] * bool(scheduler)), *words]
    )


def _quoted(settings: Settings, start: str, value: str) -> str:
    """A URL may hold a secret, so it goes into a private file, which the command reads."""
    if "://" not in value or start == "--daemon-url ":
        return shlex.quote(value)
    directory, name = StateDir(settings.state_dir), "_kept" + re.sub(r"\W+", "-", start[:-1])
    with directory.writing():
        directory.write(name, value.encode())
    return f'"$(cat {shlex.quote(directory.file(name))})"'


def uninstall(settings: Settings, scheduler: SchedulerName = None) -> int:
    """Remove the every-minute entry.

    State is kept, and runs in progress go on.

    Example: emrg-tick uninstall --tasks ~/agents/tasks.yml
    """
    named = _named(scheduler)
    found = schedulers.entries_for(settings, named, is_strict=bool(named))
    if not settings.dry_run:
        schedulers.uninstall(found)
    id = found[0].id if found else entry.entry_id(settings)
    names = list(dict.fromkeys(one.scheduler for one in found))
    done = f"{'Would remove' if settings.dry_run else 'Removed'} the {' and '.join(names)} entry"
    text = f"{done if names else 'There is no entry'} for {settings.tasks}."
    output.result(settings, {"id": id, "removed": names}, text)
    return 0


def _as_json(name: str, new: Entry) -> dict[str, object]:
    return {
        "scheduler": name,
        "id": new.id,
        "argv": new.argv,
        "entry": SCHEDULERS[name].render(new),
    }


def _named(scheduler: str | None) -> list[str]:
    return [name] if (name := _known(scheduler)) else []


def _known(name: str | None) -> str | None:
    if name is not None and name not in SCHEDULERS:
        raise ConfigError(f'--scheduler is "{name}"; write one of {", ".join(sorted(SCHEDULERS))}')
    return name
