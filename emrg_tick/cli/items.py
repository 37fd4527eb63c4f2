"""`items` and `mark`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from emrg_tick.cli import output, screen
from emrg_tick.cli.arguments import AnyTask, Lines
from emrg_tick.cli.explain import next_try
from emrg_tick.decide import batches, timetable
from emrg_tick.decide.batches import InboxItem
from emrg_tick.engine.world import real_world
from emrg_tick.model.event import MOST_IDS, EventKind
from emrg_tick.model.inbox import Status
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.reading import handle_of
from emrg_tick.model.settings import Settings
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import clock, count, plain, shorten, some_of
from emrg_tick.operations.items import change
from emrg_tick.operations.status import survey_items
from emrg_tick.runners.command import results

_LISTED = (Status.TAKEN, Status.WAITING, Status.BOOKED, Status.SET_ASIDE)
_ROWS = 40
_WHICH = "X is a handle, waiting, booked, set-aside or passed-over."


def items(
    settings: Settings,
    task: AnyTask = None,
    again: Annotated[
        str | None, typer.Option("--again", metavar="X", help=f"Have items run again. {_WHICH}")
    ] = None,
    drop: Annotated[
        str | None, typer.Option("--drop", metavar="X", help="Count items as done.")
    ] = None,
    lines: Lines = None,
) -> int:
    """List the items that are waiting, taken, booked or set aside.

    It checks no condition. Without -n, it shows 40 of each kind.

    Example: emrg-tick items scans --again set-aside
    """
    if again is not None and drop is not None:
        raise ConfigError("give either --again or --drop")
    if (typed := drop if again is None else again) is None:
        return _list(settings, task, lines)
    if task is None:
        raise ConfigError("--again and --drop need a TASK, as in `items scans --again set-aside`")
    return _change(settings, task, EventKind.DROPPED if again is None else EventKind.AGAIN, typed)


def _list(settings: Settings, name: str | None, lines: int | None) -> int:
    world = real_world(settings, read_only=True)
    decisions, problems = survey_items(world, name)
    tasks = [(one.task, one.state) for one in decisions if one.task]
    if settings.json:
        listed = [
            _as_json(task, state, one)
            for task, state in tasks
            for pile in _piles(task, state).values()
            for one in pile[-(lines or 0) :]
        ]
        about = [_summary_as_json(*one) for one in tasks]
        report = about[0] if name is not None else {"tasks": about}
        output.emit_json(report | {"items": listed, "problems": [one.text for one in problems]})
        return output.complain_of(problems)
    if name is None:
        tasks = [(task, state) for task, state in tasks if task.when or state.inboxes]
    for number, (task, state) in enumerate(tasks):
        parts = _parts(settings, task, state, _ROWS if lines is None else lines, world.clock())
        screen.show(*([""] if number else []), *parts, is_wide=True)
    if not tasks and not problems:
        screen.show("No task has a condition, so there are no items.")
    return output.complain_of(problems)


def _piles(task: Task, state: State) -> dict[Status, list[InboxItem]]:
    known = batches.all_items(task, state)
    return {status: [one for one in known if one.item.status is status] for status in _LISTED}


def _summary_as_json(task: Task, state: State) -> dict[str, Any]:
    tally = batches.tally(task, state)
    counts = {status.value: tally[status] for status in Status}
    return {"name": task.name, "counts": counts, "lost_at": iso_seconds(state.lost_at)}


def _parts(
    settings: Settings, task: Task, state: State, most: int, now: Instant
) -> Iterator[screen.Part]:
    piles = _piles(task, state)
    shown = [one for pile in piles.values() for one in pile[-most:]]
    if rows := [row for one in shown for row in _rows(task, state, one, now)]:
        headers = ("status", "condition", "found", "failures", "item")
        yield from (screen.Listing([[screen.text(word, "bold") for word in headers], *rows]), "")
    numbers = batches.in_words(batches.tally(task, state), *Status)
    if state.lost_at:
        lost_at = clock(state.lost_at, now)
        yield f"{task.name} lost its state at {lost_at}, so it cannot be told what waited before."
    if numbers or not state.lost_at:
        yield f"{task.name} has {numbers or 'no items'}."
    for name in () if numbers else task.when:
        check = state.inbox(name).last_check
        found = (
            f"at {clock(check.at, now)}: {check.reason}" if check else "has not been checked yet"
        )
        yield f"{name} {found}."
    if len(shown) < sum(map(len, piles.values())):
        yield f"These are the last {most} of each kind; -n 0 shows all."
    if piles[Status.SET_ASIDE]:
        cure = output.command(settings, f"items {task.name} --again set-aside")
        yield f"To try those that are set aside again, run `{cure}`."


def _rows(task: Task, state: State, one: InboxItem, now: Instant) -> Iterator[list[screen.Cell]]:
    item = one.item
    yield [
        screen.state(item.status, item.status.words),
        one.condition,
        clock(item.found or now, now),
        str(item.attempts.failures),
        screen.unbroken(handle_of(one.id)),
    ]
    sender = item.label and f"from {item.label}"
    notes = sender, shorten(item.note, 100), item.attempts.reason, next_try(task, state, item, now)
    for words in filter(None, notes):
        yield ["", "", "", "", screen.text(words, "dim")]


def _as_json(task: Task, state: State, one: InboxItem) -> dict[str, Any]:
    return {
        "task": task.name,
        "condition": one.condition,
        "handle": handle_of(one.id),
        "status": Status.WAITING if one.item.status is Status.BOOKED else one.item.status,
        "failures": one.item.attempts.failures,
        "found": iso_seconds(one.item.found),
        "reason": one.item.attempts.reason or None,
        "next_try": iso_seconds(timetable.next_try(task, state, one.item)),
        "note": one.item.note or None,
        "from": one.item.label or None,
        "conversation": one.item.conversation or None,
    }


def mark(
    settings: Settings,
    result: Annotated[Literal["done", "failed"], typer.Argument(metavar="done|failed")],
    handle: Annotated[str, typer.Argument(metavar="HANDLE", help="A handle, or a file's path.")],
    reason: Annotated[
        str | None, typer.Option("--reason", metavar="TEXT", help="Why it failed.")
    ] = None,
    condition: Annotated[
        str | None,
        typer.Option("--condition", metavar="NAME", help="If two items have that handle."),
    ] = None,
) -> int:
    """From inside a run, report that one of its items is done or has failed.

    Once a run has reported on any item, those that it leaves out are not done. This prints nothing,
    so that the run's answer stays its own.

    Example: emrg-tick mark failed scans/a.pdf --reason "it is encrypted"
    """
    handle = results.mark(result, handle, reason, condition, settings.dry_run)
    if settings.json:
        output.emit_json({"handle": handle, "result": result})
    return 0


def _change(settings: Settings, name: str, kind: EventKind, typed: str) -> int:
    task, batch, problems = change(real_world(settings), name, kind, typed)
    handles = [handle_of(id) for ids in batch.values() for id in ids]
    verb = "run again" if kind is EventKind.AGAIN else "count as done"
    text = f"{task.name} has no item that is {typed}."
    if handles:
        will = "would" if settings.dry_run else "will now"
        named = some_of(handles, most=MOST_IDS)
        text = f"{count(len(handles), 'item')} of {task.name} {will} {verb}: {named}"
    output.result(settings, {"name": task.name, kind.value: handles}, plain(text))
    return output.complain_of(problems)
