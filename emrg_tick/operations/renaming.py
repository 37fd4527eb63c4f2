"""Giving a task another name, with its state, its pause, its logs and its history."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from emrg_tick.conditions.base import Request, read_safely
from emrg_tick.engine.world import World
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.reading import Level
from emrg_tick.model.task import Task, unlisted_task
from emrg_tick.runners.command.receipt import LOG, RECEIPT
from emrg_tick.state import history, pauses
from emrg_tick.state.answers import ANSWERS
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore, files_of, own_file
from emrg_tick.tasks import values
from emrg_tick.tasks.load import Record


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
        held.enter_context(world.runners[task.runner].session())
        held.enter_context(directory.writing())
        for name in (old.name, new.name):
            _refuse_while_running(world, task._replace(name=name))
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
    if old.agent == new.agent:
        return
    request = Request([old], world.settings, world.clock(), world.settings.check_timeout)
    for name, condition in world.conditions.items():
        if not condition.traits.slow and (name in old.when or condition.traits.known_to_daemons):
            reading = read_safely(condition, request)[old.name]
            if isinstance(reading, Level) and reading.holds:
                raise ConfigError(
                    f'task "{old.name}" has {reading.reason}, which "{new.name}" would not read; '
                    f"add config.agent={old.agent} to this command. Nothing was changed"
                )


def _refuse_while_running(world: World, task: Task) -> None:
    state = TaskStore(world.directory, task.name).state
    status = world.runners[task.runner].look(task, state, world.clock())
    if status.busy or status.abandoned or (state.open_run and status.is_unsure):
        raise ConfigError(f'task "{task.name}" is running; rename it once that run has ended')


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
    return [file for file in files if directory.read(file) is not None]
