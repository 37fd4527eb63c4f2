"""`history --stats`."""

import math
from collections import defaultdict
from datetime import date
from typing import Any

from rich.text import Text

from emrg_tick.cli import output, screen
from emrg_tick.engine.world import World
from emrg_tick.explain.statistics import Totals, Waits, totals
from emrg_tick.model.event import History
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.words import clock, count, dollars, duration

_BARS = "·▁▂▃▄▅▆▇█"
_MOST_DAYS = 31


def show_statistics(world: World, names: list[str], log: History, since: Instant | None) -> None:
    """Without `since`, runs and failures are counted from the task's state, which forgets none."""
    now, own = world.clock(), defaultdict(list)
    for event in log.events:
        own[event.task.lower()].append(event)
    start = min(now, max(since or 0, log.begins))
    tasks = []
    for name in names:
        found, counts = totals(own[name.lower()], start, now), world.store(name).state.counts
        if since is None:
            found = found._replace(runs=_runs(counts), failed=counts.get("failed", 0))
        tasks.append((name, found, _checks(counts)))
    is_partial = log.is_partial(since or 0)
    if world.settings.json:
        report = {"since": iso_seconds(start), "tasks": [_as_json(*one) for one in tasks]}
        output.emit_json(report | output.completeness(is_partial, log.problems))
        return
    title = f"Since {clock(start, now)}"
    title += "." if since and since >= log.begins else ", as far back as the history reaches."
    if is_partial:
        title += " The totals are partial, since some rows may be missing."
    if since is None:
        title += " Runs, failures and checks are counted since each task began."
    parts: list[screen.Part] = [screen.text(title, "dim")]
    for name, found, checks in tasks:
        rows = _rows(found) + ([] if since else list(map(_checks_row, checks.items())))
        parts += ["", screen.text(name, "bold"), screen.labelled(rows)]
    screen.show(*parts)


def _runs(counts: dict[str, int]) -> dict[str, int]:
    runs = (key for key in sorted(counts) if key.startswith("run."))
    return {key.removeprefix("run."): counts[key] for key in runs}


def _checks(counts: dict[str, int]) -> dict[str, dict[str, int]]:
    checks: dict[str, dict[str, int]] = {}
    for key, number in sorted(counts.items()):
        match key.split("."):
            case ["check", condition, verdict]:
                checks.setdefault(condition, dict.fromkeys(Verdict, 0))[verdict] = number
    return checks


def _as_json(name: str, found: Totals, checks: dict[str, dict[str, int]]) -> dict[str, Any]:
    return {
        "name": name,
        "runs": found.runs,
        "failed": found.failed,
        "checks": checks,
        "seconds": found.seconds,
        "cost_usd": found.cost_usd,
        "runs_without_cost": found.ended - found.priced,
        **waits_as_json(found.waits),
        "runs_by_day": {day.isoformat(): runs for day, runs in found.days.items()},
    }


def waits_as_json(waits: Waits | None) -> dict[str, float | None]:
    return {"median_wait": waits and waits.median, "longest_wait": waits and waits.longest}


def _rows(found: Totals) -> list[tuple[str, str | Text]]:
    if not found.runs and not found.ended:
        return [("runs", "none")]
    causes = ", ".join(f"{cause} {number:,}" for cause, number in found.runs.items())
    cost = "no run reported one"
    if found.cost_usd is not None:
        unpriced = found.ended - found.priced
        cost = dollars(found.cost_usd)
        cost += f", without the {count(unpriced, 'run')} that reported none" if unpriced else ""
    rows: list[tuple[str, str | Text]] = [
        ("runs", f"{sum(found.runs.values()):,}" + (f": {causes}" if causes else "")),
        ("failed", screen.state("failed" if found.failed else "", f"{found.failed:,}")),
        ("time", duration(found.seconds)),
        ("cost", cost),
    ]
    if found.waits:
        median, longest = map(duration, found.waits)
        rows.append(("wait", f"median {median}, longest {longest}, from being found to a run"))
    is_recent = any(list(found.days.values())[-_MOST_DAYS:])
    return [*rows, ("by day", _bars(found.days))] if is_recent else rows


def _bars(days: dict[date, int]) -> Text:
    shown = list(days)[-_MOST_DAYS:]
    most = max(days[day] for day in shown)
    bars = (_BARS[math.ceil(days[day] * (len(_BARS) - 1) / (most or 1))] for day in shown)
    legend = f"  from {shown[0]:%a %m-%d}; at most {count(most, 'run')}"
    return screen.text("".join(bars), "green") + screen.text(legend)


def _checks_row(checks: tuple[str, dict[str, int]]) -> tuple[str, str]:
    condition, numbers = checks
    verdicts = ", ".join(f"{verdict} {number:,}" for verdict, number in numbers.items())
    return condition, f"{count(sum(numbers.values()), 'check')}: {verdicts}"
