"""`trigger`, `pause` and `resume`."""

from typing import Annotated

import typer

from emrg_tick import tick
from emrg_tick.cli import output
from emrg_tick.cli import tick as tick_output
from emrg_tick.cli.arguments import AnyTask, TaskName
from emrg_tick.decide.decision import Action
from emrg_tick.instants import DAY, iso_seconds
from emrg_tick.problems import ConfigError, Failure
from emrg_tick.settings import Settings
from emrg_tick.state import pauses
from emrg_tick.state.model import MANUAL
from emrg_tick.tasks import load
from emrg_tick.words import parse_duration
from emrg_tick.world import real_world


def trigger(settings: Settings, task: TaskName) -> int:
    """Run a task now, past floors and caps.

    If it is running, the trigger waits for that run to end.

    Example: emrg-tick trigger inbox
    """
    report = tick.trigger(real_world(settings), load.find(load.load(settings.tasks), task))
    (decision,) = report.decisions
    if decision.action in (Action.PAUSED, Action.DISABLED):
        cure = (
            f"resume {decision.name}"
            if decision.action is Action.PAUSED
            else f"set {decision.name} enabled=true"
        )
        advice = f"run `{output.command(settings, cure)}` first"
        raise ConfigError(f'task "{decision.name}" is {decision.action}; {advice}')
    if MANUAL not in decision.causes and not report.problems:
        raise Failure(f'task "{decision.name}" was not triggered: {decision.reason}; try again')
    tick_output.show(settings, report, report.problems)
    return report.status


def pause(
    settings: Settings,
    task: AnyTask = None,
    length: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Such as 30m, 2h or 1d.")
    ] = None,
) -> int:
    """Stop triggers and checks for a while. Nothing is marked read.

    Example: emrg-tick pause inbox --for 2h
    """
    seconds = None if length is None else parse_duration(length) or 0
    if seconds is not None and not 0 < seconds <= 3650 * DAY:
        raise ConfigError(f'--for is "{length}"; write a time such as 30m, 2h or 1d')
    records = load.load(settings.tasks)
    chosen = [load.find(records, task)] if task else records
    folder, now = real_world(settings).folder, settings.clock()
    new = pauses.Pause(now, now + seconds if seconds else None)
    with folder.writing():
        pauses.write(folder, pauses.read(folder, now) | {(task or pauses.ALL).lower(): new})
    tasks = load.valid(chosen)
    verb = "would be" if settings.dry_run else "is"
    lines = [f"{chosen[0].name if task else 'Every task'} {verb} {new.describe(now)}."]
    if any(one.run is None for one in tasks):
        lines.append("emrgd's own timer, and a newer daemon's own wakes, go on.")
    if any("feishu" in one.when for one in tasks) and (not seconds or seconds > DAY):
        lines.append("After 24 hours, Feishu messages start to fall out of a poll's reach.")
    result = {"paused": task or pauses.ALL, "until": iso_seconds(new.until), "notes": lines[1:]}
    output.result(settings, result, "\n".join(lines))
    return 0


def resume(settings: Settings, task: AnyTask = None) -> int:
    """End a pause.

    Example: emrg-tick resume inbox
    """
    records = load.load(settings.tasks) if task else []
    name = load.find(records, task).name if task else None
    folder = real_world(settings).folder
    with folder.writing():
        # Resuming everything reads nothing, so it also mends a damaged file.
        left = pauses.read(folder, settings.clock()) if name else {}
        was_paused = not name or pauses.of(left, name)
        if name and pauses.ALL in left:
            # The other tasks stay paused, each in its own name.
            left = {r.name.lower(): p for r in records if (p := pauses.of(left, r.name))}
        left.pop((name or "").lower(), None)
        pauses.write(folder, left)
    words = (
        "was not paused" if not was_paused else "would resume" if settings.dry_run else "is resumed"
    )
    output.result(settings, {"resumed": name or pauses.ALL}, f"{name or 'Every task'} {words}.")
    return 0
