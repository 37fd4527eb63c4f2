"""`answers`."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from emrg_tick.cli import output, screen
from emrg_tick.cli.arguments import AnyTask, Lines, Since
from emrg_tick.engine.world import real_world
from emrg_tick.model.event import MOST_IDS
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.settings import Settings
from emrg_tick.model.times import parse_past
from emrg_tick.model.words import clock, count, dollars, duration, some_of
from emrg_tick.operations.answers import Answers, Told

_ANSWERS = 20
# The most lines of one answer, and of its items, when several tasks are shown.
_LINES = 24
_ITEMS = 3


def answers(
    settings: Settings, task: AnyTask = None, since: Since = None, lines: Lines = None
) -> int:
    """Show what the runs said, oldest first, and what they cost.

    Without --since or -n, it shows the last 20. Without TASK, long answers are shortened.

    Example: emrg-tick answers --since 12h
    """
    world = real_world(settings, read_only=True)
    now = world.clock()
    start = 0 if since is None else parse_past("--since", since, now)
    if lines is None:
        lines = _ANSWERS if since is None else 0
    found = Answers(world, task, start, lines)
    if settings.json:
        output.emit_rows("answers", map(_as_json, found), lambda: _total_as_json(found))
    else:
        for told in found:
            screen.show(*_parts(settings, told, now, is_whole=bool(task)))
        screen.show(*_closing(found, now, "since then" if since else "yet"))
    return output.complain_of(found.problems())


def _result(told: Told) -> str:
    return "failed" if told.answer.failure else "ok"


def _parts(settings: Settings, told: Told, now: Instant, is_whole: bool) -> Iterator[screen.Part]:
    answer = told.answer
    cost = "" if answer.cost_usd is None else f", {dollars(answer.cost_usd)}"
    name = screen.text(f"{clock(answer.started, now)}  {told.task}  ", "bold")
    yield Text.assemble(name, screen.state(_result(told)), f" in {duration(answer.seconds)}{cost}")
    facts = {
        "item ids": some_of(
            answer.items, most=MOST_IDS if is_whole else _ITEMS, of=answer.item_count
        ),
        "from": answer.senders,
        "chat": answer.conversation,
        "left out": "; ".join(answer.left_out),
        "reply": "none was needed" if answer.is_silent else told.delivered,
        "reason": answer.failure,
        "problem": told.undelivered and f"it has not been delivered: {told.undelivered}",
        "session": answer.session,
    }
    if rows := [(label, screen.text(words, "dim")) for label, words in facts.items() if words]:
        yield screen.labelled(rows)
    if answer.text:
        advice = f"see `{output.command(settings, f'answers {told.task}')}`"
        yield screen.Passage(answer.text, None if is_whole else _LINES, advice)
    yield ""


def _closing(found: Answers, now: Instant, when: str) -> Iterator[str]:
    runs, unpriced = count(found.runs, "run"), found.runs - found.priced
    if not found.runs:
        yield "No answer could be read." if found.is_partial() else f"No run has ended {when}."
    elif not found.priced:
        yield f"{runs}, with no cost reported."
    else:
        total = f"{runs} cost {dollars(found.cost_usd)}{'' if found.is_partial() else ' in all'}."
        yield total + (f" {unpriced:,} reported no cost." if unpriced else "")
    if found.runs and found.is_partial():
        yield "This total is partial, since some runs may be missing."
    for task, at in found.cut_short().items():
        yield f'The answers of task "{task}" reach back only to {clock(at, now)}.'


def _total_as_json(found: Answers) -> dict[str, Any]:
    total = round(found.cost_usd, 6) if found.priced else None
    return {"cost_usd": total, **output.completeness(found.is_partial(), found.problems())}


def _as_json(told: Told) -> dict[str, Any]:
    answer = told.answer
    return {
        "task": told.task,
        "at": iso_seconds(answer.started),
        "result": _result(told),
        "reason": answer.failure or None,
        "undelivered": told.undelivered,
        "cost_usd": answer.cost_usd,
        "session": answer.session or None,
        "items": answer.items,
        "item_count": answer.item_count,
        "from": answer.senders or None,
        "conversation": answer.conversation or None,
        "left_out": answer.left_out,
        "silent": answer.is_silent,
        "text": answer.text,
    }
