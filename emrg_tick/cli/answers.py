"""`answers`."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from emrg_tick.cli import output, screen
from emrg_tick.cli.arguments import AnyTask, Lines, Since
from emrg_tick.engine.world import real_world
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.settings import Settings
from emrg_tick.model.times import parse_past
from emrg_tick.model.words import clock, count, dollars, duration
from emrg_tick.operations.answers import Told, answers_of

_ANSWERS = 20
# The most lines of one answer, when several tasks are shown.
_LINES = 24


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
    told = [one for one in answers_of(world, task) if _end_of(one) >= start]
    if lines is None:
        lines = _ANSWERS if since is None else 0
    told = told[-lines:]
    costs = [one.answer.cost_usd for one in told if one.answer.cost_usd is not None]
    if settings.json:
        total = round(sum(costs), 6) if costs else None
        output.emit_json({"answers": list(map(_as_json, told)), "cost_usd": total})
    elif told:
        parts = (part for one in told for part in _parts(settings, one, now, is_whole=bool(task)))
        screen.show(*parts, _total(len(told), costs), width=screen.WIDTH)
    else:
        screen.show("No run has ended " + ("yet." if since is None else "since then."))
    return 0


def _end_of(told: Told) -> Instant:
    return told.answer.started + told.answer.seconds


def _result(told: Told) -> str:
    return "failed" if told.answer.failure else "ok"


def _parts(settings: Settings, told: Told, now: Instant, is_whole: bool) -> Iterator[screen.Part]:
    answer = told.answer
    cost = "" if answer.cost_usd is None else f", {dollars(answer.cost_usd)}"
    name = screen.text(f"{clock(answer.started, now)}  {told.task}  ", "bold")
    yield Text.assemble(name, screen.state(_result(told)), f" in {duration(answer.seconds)}{cost}")
    undelivered = told.undelivered and f"on_success failed: {told.undelivered}"
    facts = {"reason": answer.failure, "problem": undelivered, "session": answer.session}
    if rows := [(label, screen.text(words, "dim")) for label, words in facts.items() if words]:
        yield screen.labelled(rows)
    if answer.text:
        advice = f"see `{output.command(settings, f'answers {told.task}')}`"
        yield screen.Passage(answer.text, None if is_whole else _LINES, advice)
    yield ""


def _total(runs: int, costs: list[float]) -> str:
    if not costs:
        return f"{count(runs, 'run')}, with no cost reported."
    unpriced = f" {runs - len(costs):,} reported no cost." if len(costs) < runs else ""
    return f"{count(runs, 'run')} cost {dollars(sum(costs))} in all.{unpriced}"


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
        "text": answer.text,
    }
