"""`history`."""

import time
from typing import Annotated, Any

import typer
from msgspec.structs import asdict

from emrg_tick.cli import output, screen
from emrg_tick.cli.arguments import AnyTask, Lines, Since
from emrg_tick.cli.statistics import show_statistics
from emrg_tick.engine.world import real_world
from emrg_tick.model.event import ABOUT_ITEMS, ABOUT_THE_OUTBOX, Event, EventKind
from emrg_tick.model.instants import NEVER, Instant, iso_seconds
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import Usage
from emrg_tick.model.settings import Settings
from emrg_tick.model.times import parse_past
from emrg_tick.model.words import clock, count, dollars, some_of
from emrg_tick.state.history import read as read_history
from emrg_tick.state.store import known_tasks

_LINES = 40
_HEADERS = ("when", "task", "event", "cause", "detail")
# A table takes about a millisecond a row, so more rows than this are printed as plain lines.
_LONGEST_TABLE = 500


def history(
    settings: Settings,
    task: AnyTask = None,
    since: Since = None,
    stats: Annotated[
        bool, typer.Option("--stats", help="Sum up runs, failures, time, cost and waits.")
    ] = False,
    lines: Lines = None,
) -> int:
    """Show runs and their results, and what kept runs from starting.

    Without --since or -n, it shows the last 40 rows.

    Example: emrg-tick history inbox --since 7d --stats
    """
    world = real_world(settings, read_only=True)
    directory, records, now = world.directory, world.records_if_readable(), world.clock()
    start = None if since is None else parse_past("--since", since, now)
    # A task that has been removed still has a history.
    if task is not None and task.lower() not in known_tasks(directory):
        world.name_of(task, records)
    log = read_history(directory, start or 0)
    log.raise_if_unreadable()
    events = [event for event in log.events if not task or event.concerns(task)]
    if start is not None:
        events = [event for event in events if _end_of(event) >= start]
    if stats:
        current = {record.name.lower(): record.name for record in records or () if record.task}
        keys = (
            [task.lower()] if task else [*current, *sorted(known_tasks(directory) - set(current))]
        )
        names = [current.get(key, key) for key in keys]
        show_statistics(world, names, log._replace(events=events), start)
        return output.complain_of(list(log.problems))
    if lines is None:
        lines = _LINES if start is None else 0
    events = events[-lines:]
    # If there are as many rows as were asked for, older ones are not missed.
    is_partial = log.is_partial(NEVER if 0 < lines == len(events) else start or 0)
    if settings.json:
        rest = output.completeness(is_partial, log.problems)
        output.emit_rows("events", map(_as_json, events), lambda: rest)
    else:
        if events:
            _show(events)
        elif is_partial:
            screen.show("No row could be read.")
        else:
            screen.show("Nothing has happened " + ("yet." if start is None else "since then."))
        if (is_partial and not log.problems) or (start or NEVER) < log.begins < NEVER:
            screen.show("", f"The history reaches back only to {clock(log.begins, now)}.")
    return output.complain_of(list(log.problems))


def _end_of(event: Event) -> Instant:
    return event.at + (event.seconds or 0) if event.kind is EventKind.GAP else event.at


def _show(events: list[Event]) -> None:
    rows = [
        (
            time.strftime("%Y-%m-%d %H:%M", time.localtime(event.at)),
            event.task,
            event.kind,
            ", ".join(event.causes),
            describe(event),
        )
        for event in events
    ]
    if len(rows) <= _LONGEST_TABLE:
        screen.show(
            screen.table(((*r[:2], screen.state(r[2]), *r[3:]) for r in rows), _HEADERS),
            is_wide=True,
        )
        return
    widths = [max(map(len, column)) for column in zip(_HEADERS, *rows, strict=True)]
    for row in (_HEADERS, *rows):
        output.say("  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip())


def _as_json(event: Event) -> dict[str, Any]:
    row: dict[str, Any] = {
        "at": iso_seconds(event.at),
        "task": event.task,
        "kind": event.kind,
        "detail": event.detail,
        "causes": event.causes,
    }
    if event.kind in (*ABOUT_ITEMS, *ABOUT_THE_OUTBOX):
        row |= {"until": iso_seconds(event.until)} if event.until else {}
        return row | {"ids": event.ids, "id_count": event.id_count}
    if event.kind in (EventKind.GAP, EventKind.PAUSED):
        return row | {"until": iso_seconds(event.seconds and event.at + event.seconds)}
    if event.ends_a_run:
        row |= {
            "result": event.result,
            "seconds": event.seconds,
            "estimated_cost_usd": event.estimated_cost,
        }
        return row | asdict(event.usage or Usage()) | {"until": iso_seconds(event.until)}
    return row


def describe(event: Event) -> str:
    until = event.seconds and clock(event.at + event.seconds, event.at)
    if event.kind in (*ABOUT_ITEMS, *ABOUT_THE_OUTBOX):
        # A long id would be broken across lines. `why --at` shows it whole.
        handles = list(map(handle_of, event.ids))
        are_short = all(len(handle) <= 16 for handle in handles)
        are_short |= event.kind in (EventKind.SET_ASIDE, EventKind.ITEM_FAILED)
        items = (
            some_of(handles, most=2, of=event.id_count)
            if are_short
            else count(event.id_count, "item")
        )
        next_try = event.until and f"next try at {clock(event.until, event.at)}"
        return "; ".join(filter(None, (event.detail, items, next_try or "")))
    if event.kind is EventKind.GAP:
        return f"no tick ran until {until}"
    if event.kind is EventKind.PAUSED:
        return f"until {until or 'resumed'}"
    if event.kind is EventKind.RENAMED:
        return f"it was {event.detail}"
    held = f"; held until {clock(event.until, event.at)}" if event.until else ""
    return f"{event.detail}{_spending(event)}{held}"


def _spending(event: Event) -> str:
    usage = event.usage or Usage()
    if usage.cost_usd is not None:
        return f" ({dollars(usage.cost_usd)})"
    if event.estimated_cost:
        return f" (an estimated {dollars(event.estimated_cost)})"
    tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    return f" ({count(tokens, 'token')})" if tokens else ""
