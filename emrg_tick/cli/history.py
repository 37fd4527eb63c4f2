"""`history` and `logs`."""

import time
from typing import Annotated, Any

import typer

from emrg_tick.cli import output, screen
from emrg_tick.cli.arguments import AnyTask, TaskName
from emrg_tick.engine.world import real_world
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import iso_seconds
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.run import Usage
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import count
from emrg_tick.state import history as events
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore, known_tasks
from emrg_tick.tasks import load, values

Lines = Annotated[
    int, typer.Option("--lines", "-n", min=0, help="How many of the last; 0 for all.")
]


def history(
    settings: Settings,
    task: AnyTask = None,
    stats: Annotated[bool, typer.Option("--stats", help="Count every check and run.")] = False,
    lines: Lines = 40,
) -> int:
    """Show runs and their results, wakes that were put off, and failed checks.

    Example: emrg-tick history inbox --stats
    """
    world = real_world(settings, read_only=True)
    directory, records = world.directory, world.records_if_readable()
    # A task that has been removed still has a history.
    if task is not None and task.lower() not in known_tasks(directory):
        world.name_of(task, records)
    if stats:
        current = {record.name.lower(): record.name for record in records or () if record.task}
        names = (
            [task.lower()] if task else [*current, *sorted(known_tasks(directory) - set(current))]
        )
        return _stats(settings, [_counts(directory, current.get(name, name)) for name in names])
    found = [
        event for event in events.read(directory) if not task or event.task.lower() == task.lower()
    ]
    found = sorted(found, key=lambda event: event.at)[-lines:]
    if settings.json:
        output.emit_json({"events": [_as_json(event) for event in found]})
        return 0
    rows = [
        (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(event.at)),
            event.task,
            screen.state(event.kind),
            ", ".join(event.causes),
            _detail(event),
        )
        for event in found
    ]
    headers = ("when", "task", "event", "cause", "detail")
    screen.show(screen.table(rows, headers) if rows else "Nothing has happened yet.")
    return 0


def _as_json(event: Event) -> dict[str, Any]:
    row = {
        "at": iso_seconds(event.at),
        "task": event.task,
        "kind": event.kind,
        "detail": event.detail,
        "causes": event.causes,
    }
    if not event.ends_a_run:
        return row
    return row | {"seconds": event.seconds} | (event.usage or Usage())._asdict()


def _detail(event: Event) -> str:
    if event.kind is EventKind.RENAMED:
        return f"it was {event.detail}"
    usage = event.usage or Usage()
    if usage.cost_usd is not None:
        return f"{event.detail} (${usage.cost_usd:,.2f})"
    if tokens := (usage.input_tokens or 0) + (usage.output_tokens or 0):
        return f"{event.detail} ({count(tokens, 'token')})"
    return event.detail


def _counts(directory: StateDir, name: str) -> dict[str, Any]:
    counts = TaskStore(directory, name).state.counts
    result: dict[str, Any] = {
        "name": name,
        "runs": {},
        "failed": counts.get("failed", 0),
        "checks": {},
    }
    for key, number in sorted(counts.items()):
        match key.split("."):
            case ["run", causes]:
                result["runs"][causes] = number
            case ["check", condition, verdict]:
                result["checks"].setdefault(condition, dict.fromkeys(Verdict, 0))[verdict] = number
    return result


def _stats(settings: Settings, tasks: list[dict[str, Any]]) -> int:
    if settings.json:
        output.emit_json({"tasks": tasks})
        return 0
    runs = [
        (
            task["name"],
            str(sum(task["runs"].values())),
            str(task["failed"]),
            ", ".join(f"{cause} {number}" for cause, number in task["runs"].items()),
        )
        for task in tasks
    ]
    checks = [
        (task["name"], condition, str(sum(numbers.values())), *map(str, numbers.values()))
        for task in tasks
        for condition, numbers in task["checks"].items()
    ]
    screen.show(screen.table(runs, ("task", "runs", "failed", "by cause")))
    if checks:
        screen.show("", screen.table(checks, ("task", "condition", "checks", *Verdict)))
    return 0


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
    shown = shown[-lines:] if data else []
    text = "\n".join(shown) if data else f"{task} has not run yet."
    output.result(settings, {"name": task, "lines": shown}, text)
    return 0
