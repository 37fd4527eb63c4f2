"""Changing a task's fields in the task file. A new name takes the task's state and logs along."""

import difflib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from emrg_tick.conditions.base import Request
from emrg_tick.conditions.checks import begin_read, readings_of
from emrg_tick.engine.starting import wait_for_the_start_in_hand
from emrg_tick.engine.world import World
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.reading import Level
from emrg_tick.model.task import Task, unlisted_task
from emrg_tick.runners.command.receipt import LOG, RECEIPT
from emrg_tick.runners.emrgd import folder
from emrg_tick.state import alert_log, history, memories, pauses, payloads
from emrg_tick.state.answers import ANSWERS
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore, files_of, own_file
from emrg_tick.tasks import document, edit, load, values
from emrg_tick.tasks.load import Record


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
    if after.name != before.name and not world.directory.dry:
        alert_log.rename(world.directory, before.name, after.name)
    _, _, *lines = difflib.unified_diff(old.text.split("\n"), new.text.split("\n"), n=0)
    diff = [line.rstrip("\r") for line in lines if not line.startswith("@@")]
    notes = []
    fields = (path.partition(".")[0] for path, _ in changes)
    is_emrgds = any(one.task and one.task.is_a_daemons for one in (before, after))
    if is_emrgds and any(folder.needs_restart_for(world.settings.home, one) for one in fields):
        notes.append(f"emrgd sees this only after a restart: {folder.RESTART}.")
    old_agent = before.task and before.name != after.name and before.task.emrg_agent
    if (
        old_agent
        and after.task
        and after.task.emrg_agent != old_agent
        and "rant" in after.task.when
    ):
        notes.append(f'Under its new name it reads the rants for "{after.task.emrg_agent}".')
    return Edited(diff, notes)


@contextmanager
def renaming(world: World, old: Record, new: Record) -> Iterator[None]:
    """Save the task file within this. Both names have the state meanwhile, in case of a crash."""
    if not values.NAME.fullmatch(old.name):
        yield
        return
    if old.task and new.task:
        _refuse_to_orphan(world, old.task, new.task)
    directory = world.directory
    with ExitStack() as held:
        # A record with errors is taken for a command's, since no daemon would run it.
        task = old.task or unlisted_task(old.name)
        held.enter_context(directory.lock(task.runner))
        held.enter_context(world.runner(task.runner).session())
        held.enter_context(directory.writing())
        for name in (old.name, new.name):
            _refuse_while_running(world, task._replace(name=name))
        _refuse_to_lose_answers(world, old.name, new.name)
        _copy(world, old.name, new.name)
        try:
            yield
        except BaseException:
            _forget(world, new.name)
            raise
        _forget(world, old.name)
        history.append(directory, [Event(world.clock(), new.name, EventKind.RENAMED, old.name)])


def _refuse_to_orphan(world: World, old: Task, new: Task) -> None:
    """A task that names no agent reads the rants that bear its own name."""
    if old.emrg_agent == new.emrg_agent:
        return
    request = Request([old], world.settings, world.clock(), world.settings.check_timeout)
    for name, condition in world.conditions.items():
        if not condition.traits.slow and (name in old.when or condition.traits.known_to_daemons):
            reading = readings_of(begin_read(condition, request))[old.name]
            if isinstance(reading, Level) and reading.holds:
                raise ConfigError(
                    f'task "{old.name}" has {reading.reason}, which "{new.name}" would not read; '
                    f"add config.agent={old.emrg_agent} to this command. Nothing was changed"
                )


def _refuse_while_running(world: World, task: Task) -> None:
    if world.directory.is_locked(payloads.sender_lock(task.name)):
        raise ConfigError(f'task "{task.name}" is sending an answer; rename it once that has ended')
    state = TaskStore(world.directory, task.name).state
    status = world.runner(task.runner).look(task, state, world.clock())
    if status.busy or status.abandoned or (state.open_run and status.is_unsure):
        raise ConfigError(f'task "{task.name}" is running; rename it once that run has ended')


def _refuse_to_lose_answers(world: World, old: str, new: str) -> None:
    """A removed task may have had the new name. A rename that was cut off leaves only copies."""
    ours, theirs = ({one.id for one in world.store(name).state.outbox} for name in (old, new))
    if theirs - ours:
        raise ConfigError(
            f'an earlier task "{new}" still has answers in its outbox; see `emrg-tick outbox {new}`'
        )


def _copy(world: World, old: str, new: str) -> None:
    directory = world.directory
    _forget(world, new)
    store = TaskStore(directory, old)
    store.tidy(world.clock())
    for file in _other_files(directory, old):
        ending = file.removeprefix(own_file(old, ""))
        directory.write(own_file(new, ending), directory.read(file) or b"")
    TaskStore(directory, new).save(store.state)
    holding = pauses.read(directory, world.clock())
    if old.lower() in holding:
        pauses.write(directory, holding | {new.lower(): holding[old.lower()]})


def _forget(world: World, name: str) -> None:
    directory = world.directory
    directory.decoded.pop(name.lower(), None)
    for file in (*files_of(name), *_other_files(directory, name)):
        directory.remove(file)
    holding = pauses.read(directory, world.clock())
    if holding.pop(name.lower(), None):
        pauses.write(directory, holding)


def _other_files(directory: StateDir, name: str) -> list[str]:
    logs = (log + older for log in (LOG, ANSWERS) for older in ("", ".1"))
    files = (own_file(name, ending) for ending in (RECEIPT, *logs))
    present = [file for file in files if directory.read(file) is not None]
    return present + payloads.files_of(directory, name) + memories.files_of(directory, name)
