"""`forecast`."""

import time
from collections import Counter
from typing import Annotated

import typer
from rich.text import Text

from emrg_tick.cli import explain, output, screen
from emrg_tick.conditions import feishu
from emrg_tick.decide.situation import TickInputs
from emrg_tick.engine.planning import limits_of
from emrg_tick.engine.world import real_world
from emrg_tick.explain.forecast import (
    Outlook,
    calls_of_last_poll,
    outlooks,
    polls_a_month,
)
from emrg_tick.model.instants import DAY, Instant, iso_seconds
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.words import clock, count, duration
from emrg_tick.operations.status import survey
from emrg_tick.state import pauses

_CELLS = 48


def forecast(
    settings: Settings,
    hours: Annotated[int, typer.Option("--hours", min=1, max=744, help="How far ahead.")] = 24,
) -> int:
    """Show the coming scheduled runs, and what each task can cost.

    Example: emrg-tick forecast --hours 48
    """
    world = real_world(settings, read_only=True)
    report = survey(world)
    now, seconds = report.now, hours * 3600
    inputs, paused = TickInputs(now, overrun=report.overrun), pauses.read(world.directory, now)
    found = list(outlooks(report.decisions, paused, inputs, seconds, limits_of(settings)))
    polls = polls_a_month(report.decisions, "feishu", now)
    calls_a_poll = max(feishu.SEARCHES, calls_of_last_poll(report.decisions, "feishu"))
    # A turn is a wake, so the last 24 hours tell how many there are.
    replying = [one for one in report.decisions if one.task and _replies_in_feishu(one.task)]
    turns = 30 * sum(at > now - DAY for one in replying for at in one.state.wakes)
    if settings.json:
        tasks = [
            {
                "name": outlook.task.name,
                "runs": [iso_seconds(at) for at in outlook.runs],
                "fewest_a_day": outlook.fewest,
                "most_a_day": outlook.most,
                "estimate": outlook.task.is_a_daemons,
            }
            for outlook in found
        ]
        output.emit_json(
            {
                "now": iso_seconds(now),
                "hours": hours,
                "tasks": tasks,
                "feishu_calls_a_month": polls * calls_a_poll + turns * feishu.CALLS_A_TURN,
                "feishu_calls_a_turn": feishu.CALLS_A_TURN if replying else 0,
                "feishu_turns_a_month": turns,
                "feishu_polls_a_month": polls,
                "problems": [problem.text for problem in report.problems],
            }
        )
        return report.status

    # Long names leave less room, and the timeline must not wrap.
    cells = _CELLS // (2 if any(len(outlook.task.name) > 11 for outlook in found) else 1)
    rows = [_row(outlook, now, seconds / cells, cells) for outlook in found]
    scale = "".join(_label(now + seconds * cell / cells, hours) for cell in range(0, cells, 12))
    notes = [
        f"Each mark counts the runs in {duration(seconds / cells)}.",
        '"a day" is the fewest and the most runs on any day of the coming week. The most assumes '
        "that every check finds work.",
    ]
    if any(outlook.task.is_a_daemons for outlook in found):
        notes.append("~ An estimate: emrgd counts from a run's end, and slows idle tasks down.")
    if polls:
        notes += ["", _feishu_note(polls, calls_a_poll, turns if replying else None)]
    title = screen.text(
        f"Scheduled runs in the {count(hours, 'hour')} from {clock(now, now)}", "dim"
    )
    table = screen.table(rows, ("task", scale.rstrip(), "runs", "a day"))
    screen.show(title, "", table, "", *notes)
    explain.show_problems(report.problems)
    return report.status


def _replies_in_feishu(task: Task) -> bool:
    return task.enabled and "feishu" in task.when and task.when["feishu"].converses


def _feishu_note(polls: int, calls_a_poll: int, turns: int | None) -> str:
    """`turns` are those of a month, or None if no task has any."""
    calls = polls * calls_a_poll
    note = f"Feishu: {count(calls, 'API call')} a month"
    if calls_a_poll == feishu.SEARCHES:
        busy = polls * feishu.SEARCHES * feishu.api_calls(hits=1)
        note += f" with an empty inbox, and {busy:,} with one message in each search."
    else:
        note += f", if each poll costs {calls_a_poll} as the last one did."
    if turns is not None:
        calls += turns * feishu.CALLS_A_TURN
        note += (
            f" Each turn adds {feishu.CALLS_A_TURN} calls, and one for each attachment or thread."
        )
        note += (
            f" With as many turns as in the last 24 hours, that makes {calls:,}." if turns else ""
        )
    if passed := [quota for quota in feishu.FREE_QUOTAS if calls > quota]:
        note += (
            f" {calls:,} is over a free quota of {passed[-1]:,}; poll less often if you have one."
        )
    return note if turns is not None else f"{note} The runs' own calls come on top."


def _label(at: Instant, hours: int) -> str:
    form = "|%H:%M" if hours <= 24 else "|%a %H:%M" if hours <= 168 else "|%m-%d"
    return time.strftime(form, time.localtime(at)).ljust(12)


def _row(outlook: Outlook, now: Instant, step: float, cells: int) -> tuple[str | Text, ...]:
    runs = Counter(int((at - now) / step) for at in outlook.runs)
    line = Text()
    for number in (runs[cell] for cell in range(cells)):
        line.append("+" if number > 9 else str(number or "."), "green" if number else "dim")
    span = (
        str(outlook.most) if outlook.fewest == outlook.most else f"{outlook.fewest}-{outlook.most}"
    )
    estimate = "~" if outlook.task.is_a_daemons else ""
    return outlook.task.name, line, f"{estimate}{len(outlook.runs)}", span
