"""`install` and `uninstall`."""

import os
from typing import Annotated

import typer

from emrg_tick import schedulers
from emrg_tick.cli import output
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.settings import Settings
from emrg_tick.schedulers import SCHEDULERS, entry
from emrg_tick.schedulers.entry import Entry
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

    The entry carries your PATH and the options that you give here. Installing again replaces it.

    Example: emrg-tick install --tasks ~/agents/tasks.yml --max-starts 2
    """
    if only_print or settings.dry_run:
        name, new = schedulers.plan(settings, _known(scheduler))
        places = SCHEDULERS[name].render(new)
        text = "\n".join(
            f"# {place}\n{text}" if len(places) > 1 else text for place, text in places.items()
        )
        output.result(settings, _as_json(name, new) | {"installed": False}, text.rstrip("\n"))
        for doubt in entry.weak_points(new.argv, os.environ):
            output.complain(doubt)
        return 0
    problems = [problem.text for problem in load.errors(real_world(settings).records())]
    name, new = schedulers.install(settings, _known(scheduler))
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


def uninstall(settings: Settings, scheduler: SchedulerName = None) -> int:
    """Remove the every-minute entry.

    State is kept, and runs in progress go on.

    Example: emrg-tick uninstall --tasks ~/agents/tasks.yml
    """
    named = [name] if (name := _known(scheduler)) else []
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


def _known(name: str | None) -> str | None:
    if name is not None and name not in SCHEDULERS:
        raise ConfigError(f'--scheduler is "{name}"; write one of {", ".join(sorted(SCHEDULERS))}')
    return name
