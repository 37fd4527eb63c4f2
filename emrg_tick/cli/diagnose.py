"""`check`, `doctor` and `schema`."""

import time
from typing import Annotated

import typer

from emrg_tick.cli import output, screen
from emrg_tick.conditions import traits_of
from emrg_tick.engine.world import real_world
from emrg_tick.model.diagnosis import Health
from emrg_tick.model.problems import ConfigError, Severity
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import count
from emrg_tick.runners.command import env_file
from emrg_tick.tasks import document, lint, load
from emrg_tick.tasks.schema import schema


def check(settings: Settings) -> int:
    """Validate the task file, and run nothing.

    Also warns of what emrgd would refuse or read differently. Exits 2 on errors.

    Example: emrg-tick check --tasks examples/emrg/tasks.yml
    """
    try:
        text = document.read(settings.tasks)
        records = real_world(settings).parse(text)
        errors = [problem.text for problem in load.errors(records)]
        warnings = list(lint.warnings(text, records, settings.home))
        for path in dict.fromkeys(task.env_file for task in load.valid(records)):
            warnings += env_file.doubtful_lines(path) if path else ()
    except ConfigError as error:
        records, errors, warnings = [], [str(error)], []
    names = [task.name for task in load.valid(records)]
    notes = list(lint.notes(records, time.localtime(settings.now).tm_year))
    if settings.json:
        output.emit_json({"tasks": names, "errors": errors, "warnings": warnings, "notes": notes})
    else:
        for kind, lines in (("error", errors), ("warning", warnings), ("note", notes)):
            for line in lines:
                output.say(f"{kind}: {line}")
        totals = count(len(names), "valid task"), count(len(errors), "error")
        output.say(f"{', '.join(totals)}, {count(len(warnings), 'warning')}.")
    return int(Severity.CONFIG) if errors else 0


def doctor(
    settings: Settings,
    notify: Annotated[
        bool, typer.Option("--notify", help="Send a test alert through --on-problem.")
    ] = False,
) -> int:
    """Try every link for real, and say how to mend what fails.

    It works in the environment of the installed entry, and triggers nothing. Exits 1 if
    something that the tasks need is broken.

    Example: emrg-tick doctor
    """
    from emrg_tick.doctor import examine

    checks = examine(settings, notify)
    broken = sum(check.result is Health.BROKEN for check in checks)
    if settings.json:
        output.emit_json({"ok": not broken, "checks": [check._asdict() for check in checks]})
    else:
        rows = [(screen.state(check.result), check.link, check.detail) for check in checks]
        verdict = f"{count(broken, 'link')} to mend." if broken else "Every link works."
        screen.show(screen.Listing(rows), "", verdict)
    return int(Severity.FAILURE) if broken else 0


def print_schema(settings: Settings) -> int:
    """Print a JSON Schema of the task file, for editors.

    Example: emrg-tick schema > tasks.schema.json
    """
    output.emit_json(schema(traits_of()))
    return 0
