"""`trigger`, `stop`, `pause` and `resume`."""

from typing import Annotated

import typer

from emrg_tick import idle
from emrg_tick.cli import context, output
from emrg_tick.cli import tick as tick_output
from emrg_tick.cli.arguments import AnyTask, TaskName
from emrg_tick.engine.world import read_clock, real_world
from emrg_tick.model.decision import Action
from emrg_tick.model.instants import iso_seconds
from emrg_tick.model.pause import EVERY_TASK
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.run import MANUAL
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import clock, count
from emrg_tick.operations import pausing, stopping, triggering


def trigger(settings: Settings, task: TaskName) -> int:
    """Run a task now, past floors, caps, hours and budgets.

    If it or another of its group is running, the trigger waits for that run to end. A trigger
    from inside a run waits for the budgets too.

    Example: emrg-tick trigger inbox
    """
    report = triggering.trigger(real_world(settings), task, context.sender())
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
    for note in () if settings.json or settings.quiet else _if_never_ticked(settings):
        output.say(note)
    return report.status


def stop(settings: Settings, task: TaskName) -> int:
    """End a task's run, as a time-out would.

    Its items stay waiting, and it is not retried.

    Example: emrg-tick stop inbox
    """
    name, run = stopping.stop(real_world(settings), task)
    text = f"{name} is not running."
    if run:
        verb = "Would stop" if settings.dry_run else "Stopped"
        what = "on_success of the run" if run.is_delivering else "run"
        began = clock(run.started, read_clock(settings))
        text = f"{verb} the {what} of {name} that began at {began}."
        if items := sum(map(len, run.items.values())):
            text += f"\nIts {count(items, 'item')} will wake it again."
        text += (
            f"\nTo keep it from starting again, run `{output.command(settings, f'pause {name}')}`."
        )
    output.result(settings, {"name": name, "stopped": run is not None}, text)
    return 0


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
    paused = pausing.pause(real_world(settings), task, length)
    notes = [*paused.notes, *_if_never_ticked(settings)]
    verb = "would be" if settings.dry_run else "is"
    who = paused.name or f"Every task of {settings.tasks}"
    line = f"{who} {verb} {paused.pause.describe(read_clock(settings))}."
    until = iso_seconds(paused.pause.until)
    result = {"paused": task or EVERY_TASK, "until": until, "notes": notes}
    output.result(settings, result, "\n".join([line, *notes]))
    return 0


def resume(settings: Settings, task: AnyTask = None) -> int:
    """End a pause.

    Example: emrg-tick resume inbox
    """
    name, words = None, "would resume" if settings.dry_run else "is resumed"
    if task is not None:
        name, was_paused = pausing.resume(real_world(settings), task)
        words = words if was_paused else "was not paused"
    else:
        pausing.resume_all(real_world(settings))
    who = name or f"Every task of {settings.tasks}"
    output.result(settings, {"resumed": name or EVERY_TASK}, f"{who} {words}.")
    return 0


def _if_never_ticked(settings: Settings) -> list[str]:
    """A crontab line of the user's own may keep its state somewhere else."""
    if idle.last_tick(str(settings.state_dir)) is not None:
        return []
    return [
        f"No tick has ever run in {settings.state_dir}. If yours has a --state-dir, give it too."
    ]
