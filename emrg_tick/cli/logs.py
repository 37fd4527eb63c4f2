"""`logs`."""

from emrg_tick.cli import output
from emrg_tick.cli.arguments import Lines, TaskName
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.tasks import load, values


def logs(settings: Settings, task: TaskName, lines: Lines = 100) -> int:
    """Show the output of a task's command.

    Example: emrg-tick logs inbox -n 20
    """
    world = real_world(settings, read_only=True)
    # A task that has been removed still has its log.
    kept = (runner.log(task) for runner in world.runners.values() if values.NAME.fullmatch(task))
    data = next(filter(None, kept), b"")
    if not data and (found := load.find(world.records(), task).task) and not found.run:
        raise ConfigError(f'task "{found.name}" is emrgd\'s, and emrgd keeps its output')
    shown = data.decode("utf-8", "replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
    shown = shown[-(lines or 0) :] if data else []
    text = "\n".join(shown) if data else f"{task} has not run yet."
    output.result(settings, {"name": task, "lines": shown}, text)
    return 0
