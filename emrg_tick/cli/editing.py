"""`set` and `unset`."""

from typing import Annotated

import typer

from emrg_tick.cli import output
from emrg_tick.cli.arguments import TaskName
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import decoded
from emrg_tick.operations.editing import change_fields
from emrg_tick.tasks import edit


def set_fields(
    settings: Settings,
    task: TaskName,
    assignments: Annotated[
        list[str], typer.Argument(metavar="FIELD=VALUE...", help="FIELD may be a dotted path.")
    ],
) -> int:
    """Change fields of a task, and no other byte of the file.

    Example: emrg-tick set inbox interval=7200 when.rant=600
    """
    changes: list[edit.Change] = []
    for assignment in map(decoded, assignments):
        field, equals, value = assignment.partition("=")
        if not equals:
            raise ConfigError(f'"{assignment}" has no value; write FIELD=VALUE')
        changes.append((field, value))
    return _apply(settings, task, changes)


def unset_fields(
    settings: Settings,
    task: TaskName,
    fields: Annotated[
        list[str], typer.Argument(metavar="FIELD...", help="Fields or dotted paths.")
    ],
) -> int:
    """Remove fields of a task, and no other byte of the file.

    Example: emrg-tick unset inbox when.rant
    """
    return _apply(settings, task, [(decoded(field), None) for field in fields])


def _apply(settings: Settings, name: str, changes: list[edit.Change]) -> int:
    edited = change_fields(real_world(settings), name, changes)
    verb = "Would change" if settings.dry_run else "Changed"
    text = "\n".join([f"{verb} {settings.tasks}:", *edited.diff, *edited.notes])
    result = {"changed": bool(edited.diff), "diff": edited.diff}
    output.result(settings, result, text if edited.diff else "Nothing to change.")
    return 0
