"""`outbox`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer
from rich.text import Text

from emrg_tick.cli import output, screen
from emrg_tick.cli.arguments import AnyTask
from emrg_tick.decide.outbox import why_stranded
from emrg_tick.engine.world import World, real_world
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.outbox import Payload
from emrg_tick.model.problems import ConfigError, Failure, Problem, Severity, task_problem
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import clock, count
from emrg_tick.operations import outbox as operations
from emrg_tick.operations.outbox import Found
from emrg_tick.state import payloads


def outbox(
    settings: Settings,
    task: AnyTask = None,
    send: Annotated[
        str | None, typer.Option("--send", metavar="ID", help="Send exactly that text now.")
    ] = None,
    drop: Annotated[
        str | None, typer.Option("--drop", metavar="ID", help="Give that entry up.")
    ] = None,
) -> int:
    """List the answers that have not been delivered, each with its whole text.

    One that is waiting is tried again by itself. One that is held waits for you.

    Example: emrg-tick outbox --send 3f9a1c2e7b
    """
    if send is not None and drop is not None:
        raise ConfigError("give either --send or --drop")
    world = real_world(settings, read_only=True)
    if send is not None:
        return _send(settings, operations.find(world, task, send))
    if drop is not None:
        return _drop(settings, operations.find(world, task, drop))
    return _list(world, task)


def _send(settings: Settings, found: Found) -> int:
    name, id = found.task.name, found.entry.id
    if left := operations.send(real_world(settings), found.task, id):
        why = left.reason or "its sender stopped early"
        raise Failure(f'task "{name}": {id} is still {left.status} in the outbox: {why}')
    verb = "Would send" if settings.dry_run else "Sent"
    output.result(settings, {"name": name, "sent": id}, f"{verb} {id} to {found.entry.recipient}.")
    return 0


def _drop(settings: Settings, found: Found) -> int:
    name, id = found.task.name, found.entry.id
    problems = operations.drop(real_world(settings), found.task, id)
    verb = "Would drop" if settings.dry_run else "Dropped"
    output.result(settings, {"name": name, "dropped": id}, f"{verb} {id} of {name}.")
    return output.complain_of(problems)


def _list(world: World, name: str | None) -> int:
    found, problems = operations.entries(world, name)
    settings, now = world.settings, world.clock()
    # One text at a time, since together they can be large.
    read = ((one, _payload(world, one, problems)) for one in found)
    if settings.json:
        rows = (_as_json(*pair) for pair in read)
        output.emit_rows("outbox", rows, lambda: {"problems": [one.text for one in problems]})
        return output.complain_of(problems)
    for one, payload in read:
        screen.show(*_parts(settings, one, payload, now))
    held = sum(one.entry.is_held for one in found)
    if found:
        screen.show(f"{count(len(found), 'answer')}: {len(found) - held:,} waiting, {held:,} held.")
    else:
        screen.show("No entry could be read." if problems else "The outbox is empty.")
    return output.complain_of(problems)


def _payload(world: World, found: Found, problems: list[Problem]) -> Payload | None:
    try:
        return payloads.read(world.directory, found.task.name, found.entry)
    except Failure as failure:
        text = f"{found.entry.id}: {failure}"
        problems.append(task_problem(found.task.name, "content", text, Severity.FAILURE))
        return None


def _parts(
    settings: Settings, found: Found, payload: Payload | None, now: Instant
) -> Iterator[screen.Part]:
    task, entry = found
    title = screen.text(f"{entry.id}  {task.name}  {clock(entry.queued, now)}  ", "bold")
    yield Text.assemble(title, screen.state(entry.status))
    facts = {
        "to": entry.recipient,
        "about": entry.about,
        "attempts": f"{entry.attempts:,}; {_outlook(settings, found, now)}",
        "reason": entry.reason,
    }
    yield screen.labelled((label, words) for label, words in facts.items() if words)
    if payload and payload.text:
        yield from ("", screen.Passage(payload.text))
    yield ""


def _outlook(settings: Settings, found: Found, now: Instant) -> str:
    task, entry = found
    if entry.is_sending:
        return "it is being sent now"
    if entry.is_held and entry.to in task.destinations:
        return f"to send it, run `{output.command(settings, f'outbox --send {entry.id}')}`"
    if why := why_stranded(task, entry):
        return f"it cannot be sent, because {why}"
    return (
        f"the next is at {clock(entry.next_try, now)}"
        if entry.next_try > now
        else "it is due, unless the task is paused"
    )


def _as_json(found: Found, payload: Payload | None) -> dict[str, Any]:
    task, entry = found
    return {
        "id": entry.id,
        "task": task.name,
        "status": entry.status,
        "to": entry.recipient,
        "text": payload and payload.text,
        "attempts": entry.attempts,
        "reason": entry.reason or None,
        "queued": iso_seconds(entry.queued),
        "next_try": None if entry.is_held else iso_seconds(max(entry.next_try, entry.queued)),
        "sending": entry.is_sending,
        "items": payload and payload.items,
    }
