"""`set` and `unset`."""

import difflib
from typing import Annotated

import typer

from emrg_tick.cli import output
from emrg_tick.cli.arguments import TaskName
from emrg_tick.problems import ConfigError
from emrg_tick.settings import Settings
from emrg_tick.tasks import edit, load, source
from emrg_tick.words import decoded
from emrg_tick.world import real_world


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
    old = source.read(settings.tasks)
    new = edit.edit(old, name, changes)
    changed = new != old
    if changed and not settings.dry_run:
        # Two edits at once could otherwise both find the file unchanged.
        with real_world(settings).folder.lock("edit"):
            edit.save(old, new)
    diff = list(difflib.unified_diff(old.text.splitlines(), new.text.splitlines(), n=0))[2:]
    lines = [line for line in diff if not line.startswith("@@")]
    verb = "Would change" if settings.dry_run else "Changed"
    text = "\n".join([f"{verb} {settings.tasks}:", *lines]) if changed else "Nothing to change."
    task = load.find(load.parse(old), name).task
    if changed and task and task.run is None:
        text += "\nAn older emrgd sees this only after a restart."
    output.result(settings, {"changed": changed, "diff": lines}, text)
    return 0
