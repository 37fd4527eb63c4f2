"""The commands that steer a task: `trigger`, `stop`, `pause`, `resume`, `set` and `unset`."""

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
from emrg_tick.model.words import clock, count, decoded, duration, in_full
from emrg_tick.operations import pausing, stopping, triggering
from emrg_tick.operations.editing import change_fields
from emrg_tick.tasks import edit


def trigger(
    settings: Settings,
    task: TaskName,
    at: Annotated[
        str | None,
        typer.Option("--at", metavar="TIME", help='Book a run, such as for 15:00 or "fri 9:00".'),
    ] = None,
    length: Annotated[
        str | None, typer.Option("--in", metavar="TIME", help="Book a run, such as in 20m.")
    ] = None,
    note: Annotated[
        str | None, typer.Option("--note", metavar="TEXT", help="Text for a task with items.")
    ] = None,
) -> int:
    """Run a task now, or book a run for later.

    A run now passes floors, caps, hours and budgets. If the task or another of its group is
    running, it waits for that run to end. A trigger from inside a run waits for the budgets too.
    A booked run waits for all of these but the floor.

    Example: emrg-tick trigger inbox --in 20m
    """
    if at is not None or length is not None:
        return _book(settings, triggering.BookingRequest(task, at, length, note, context.sender()))
    report = triggering.trigger(real_world(settings), task, context.sender(), note)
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
    for line in () if settings.json or settings.quiet else _if_never_ticked(settings):
        output.say(line)
    return report.status


def _book(settings: Settings, request: triggering.BookingRequest) -> int:
    if settings.wait:
        raise ConfigError("--wait cannot wait for a run that is booked for later; leave it out")
    task, due, handle, delays, problems = triggering.book(real_world(settings), request)
    verb, notes = "would be" if settings.dry_run else "is", [*delays, *_if_never_ticked(settings)]
    wait = duration(due - int(read_clock(settings)))
    line = f"{task.name} {verb} booked for {in_full(due, task.timezone)}, in {wait}."
    result = {"name": task.name, "booked": iso_seconds(due), "handle": handle, "notes": notes}
    output.result(settings, result, "\n".join([line, *notes]))
    return output.complain_of(problems)


def stop(settings: Settings, task: TaskName) -> int:
    """End a task's run, as a time-out would.

    Its items stay waiting, and it is not retried. With no run going on, it ends an on_success.

    Example: emrg-tick stop inbox
    """
    name, run, entry = stopping.stop(real_world(settings), task)
    text, verb = f"{name} is not running.", "Would stop" if settings.dry_run else "Stopped"
    if entry:
        see = output.command(settings, f"outbox {name}")
        text = f"{verb} the on_success of {name}. Its answer is then held; see `{see}`."
    if run:
        began = clock(run.started, read_clock(settings))
        text = f"{verb} the run of {name} that began at {began}."
        if items := sum(map(len, run.items.values())):
            text += f"\nOf its {count(items, 'item')}, those that are not done will wake it again."
        text += (
            f"\nTo keep it from starting again, run `{output.command(settings, f'pause {name}')}`."
        )
    output.result(settings, {"name": name, "stopped": bool(run or entry)}, text)
    return 0


def pause(
    settings: Settings,
    task: AnyTask = None,
    length: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Such as 30m, 2h or 1d.")
    ] = None,
) -> int:
    """Stop runs, checks and deliveries for a while. Nothing is marked read.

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
    if settings.entry_env or idle.last_tick(str(settings.state_dir)) is not None:
        return []
    return [
        f"No tick has ever run in {settings.state_dir}. If yours has a --state-dir, give it too."
    ]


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
