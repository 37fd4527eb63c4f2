"""The parts of `status` that make it a review: what needs the user, and what each task has done."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from emrg_tick.cli import output, screen
from emrg_tick.engine.world import World
from emrg_tick.explain.needs import Need
from emrg_tick.explain.statistics import Totals, totals
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.problems import Problem, Step
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import clock, dollars, in_full
from emrg_tick.state import history

# Of one task. The JSON has them all.
_MOST_CHORES = 20


def need_as_json(settings: Settings, need: Need) -> dict[str, Any]:
    return {"task": need.task, "what": need.what, "command": _command(settings, need.steps[0])}


def _command(settings: Settings, step: Step) -> str:
    program, _, words = step.command.partition(" ")
    return output.command(settings, words) if program == "emrg-tick" else step.command


def needs_you(settings: Settings, needs: Sequence[Need]) -> Iterator[screen.Part]:
    """Each command has a line to itself, so that it can be copied."""
    yield screen.text("Needs you", "bold") if needs else screen.text("Needs you: nothing.", "bold")
    chores = Counter[str | None]()
    for need in needs:
        chores[need.task] += need.is_chore
        if need.is_chore and chores[need.task] > _MOST_CHORES:
            continue
        who = screen.text(f"{need.task}: " if need.task else "", "bold")
        yield from ("", screen.Listing([[who + screen.text(need.what)]], indent=2))
        for step in need.steps:
            yield screen.Listing([[screen.text(f"{step.words}:", "dim")]], indent=4)
            yield screen.Listing([[screen.unbroken(_command(settings, step))]], indent=6)
    for task, number in chores.items():
        if number > _MOST_CHORES:
            more = f"{task} has {number - _MOST_CHORES:,} more that are held or set aside. See:"
            yield from ("", screen.Listing([[more]], indent=2))
            for view in ("outbox", "items"):
                command = screen.unbroken(output.command(settings, f"{view} {task}"))
                yield screen.Listing([[command]], indent=6)


class Period(NamedTuple):
    since: Instant
    by_task: dict[str, Totals]
    # Where the history begins, and whether rows may be missing.
    begins: Instant
    is_partial: bool
    problems: list[Problem]


def period_since(world: World, names: list[str], since: Instant, is_of_all: bool) -> Period:
    """Of all tasks, it also has those that have run and have since been removed."""
    log, own = history.read(world.directory, since), defaultdict(list)
    for event in log.events:
        if event.at >= since:
            own[event.task.lower()].append(event)
    now = world.clock()
    if is_of_all:
        ran = {event.task.lower() for some in own.values() for event in some if event.ends_a_run}
        names = [*names, *sorted(ran - {name.lower() for name in names})]
    by_task = {name: totals(own[name.lower()], now, now) for name in names}
    return Period(since, by_task, log.begins, log.is_partial(since), list(log.problems))


def totals_as_json(found: Totals) -> dict[str, Any]:
    return {
        "items_done": found.items_done,
        "sent": found.sent,
        "runs": sum(found.runs.values()),
        "failed": found.failed,
        "cost_usd": found.cost_usd,
    }


def work_done(period: Period, now: Instant) -> Iterator[screen.Part]:
    yield screen.text(f"Since {in_full(period.since)}", "bold")
    if period.is_partial and period.begins == NEVER:
        yield "It cannot be told what was done, since the history cannot be read."
        return
    rows = [[name, *_cells([found])] for name, found in period.by_task.items()]
    if rows[1:]:
        rows.append(["in all", *_cells(list(period.by_task.values()))])
    yield screen.table(
        rows, ("task", "items done", "sent or drafted", "runs", "failed runs", "cost")
    )
    if any(0 < found.priced < found.ended for found in period.by_task.values()):
        yield "Some runs reported no cost, and are not in these amounts."
    if period.is_partial:
        yield "These totals are partial, since some rows may be missing."
    if period.since < period.begins < NEVER:
        yield f"The history begins at {clock(period.begins, now)}."


def _cells(some: list[Totals]) -> list[str]:
    numbers = [(one.items_done, one.sent, sum(one.runs.values()), one.failed) for one in some]
    costs = [one.cost_usd for one in some if one.cost_usd is not None]
    cost = dollars(sum(costs)) if costs else "not reported" if any(o.ended for o in some) else "-"
    return [*(f"{sum(column):,}" for column in zip(*numbers, strict=True)), cost]
