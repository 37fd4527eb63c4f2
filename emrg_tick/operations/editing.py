"""Changing a task's fields in the task file."""

import difflib
from contextlib import ExitStack
from typing import NamedTuple

from emrg_tick.engine.starting import wait_for_the_start_in_hand
from emrg_tick.engine.world import World
from emrg_tick.operations.renaming import renaming
from emrg_tick.runners.emrgd import folder
from emrg_tick.tasks import document, edit, load


class Edited(NamedTuple):
    # The lines that went and came, marked with - and +.
    diff: list[str]
    notes: list[str]


def change_fields(world: World, name: str, changes: list[edit.Change]) -> Edited:
    old = document.read(world.settings.tasks)
    new = edit.edit(old, name, changes, world.parse)
    if new.text == old.text:
        return Edited([], [])
    before = load.find(records := world.parse(old), name)
    after = world.parse(new)[records.index(before)]
    with ExitStack() as held:
        # Two edits at once could otherwise both find the file unchanged.
        held.enter_context(world.directory.lock("edit"))
        if after.name.lower() != before.name.lower():
            held.enter_context(renaming(world, before, after))
        if not world.directory.dry:
            edit.save(old, new)
    wait_for_the_start_in_hand(world.directory)
    _, _, *lines = difflib.unified_diff(old.text.split("\n"), new.text.split("\n"), n=0)
    diff = [line.rstrip("\r") for line in lines if not line.startswith("@@")]
    notes = []
    fields = (path.partition(".")[0] for path, _ in changes)
    is_emrgds = any(one.task and one.task.is_a_daemons for one in (before, after))
    if is_emrgds and any(folder.needs_restart_for(world.settings.home, one) for one in fields):
        notes.append(f"emrgd sees this only after a restart: {folder.RESTART}.")
    old_agent = before.task and before.name != after.name and before.task.agent
    if old_agent and after.task and after.task.agent != old_agent and "rant" in after.task.when:
        notes.append(f'Under its new name it reads the rants for "{after.task.agent}".')
    return Edited(diff, notes)
