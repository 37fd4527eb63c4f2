"""Changing a task's fields in the task file."""

import difflib
from dataclasses import dataclass

from emrg_tick.engine.world import World
from emrg_tick.tasks import edit, load, source


@dataclass(frozen=True)
class Edited:
    # The lines that went and came, marked with - and +.
    diff: list[str]
    notes: list[str]


def change_fields(world: World, name: str, changes: list[edit.Change]) -> Edited:
    old = source.read(world.settings.tasks)
    new = edit.edit(old, name, changes, world.parse)
    if new == old:
        return Edited([], [])
    if not world.directory.dry:
        # Two edits at once could otherwise both find the file unchanged.
        with world.directory.lock("edit"):
            edit.save(old, new)
    _, _, *lines = difflib.unified_diff(old.text.split("\n"), new.text.split("\n"), n=0)
    diff = [line.rstrip("\r") for line in lines if not line.startswith("@@")]
    task = load.find(world.parse(old), name).task
    is_daemons = task is not None and task.run is None
    return Edited(diff, ["An older emrgd sees this only after a restart."] if is_daemons else [])
