"""`status`."""

from typing import Any

from rich.text import Text

from emrg_tick import idle
from emrg_tick.cli import explain, output, screen
from emrg_tick.cli.arguments import AnyTask
from emrg_tick.cli.explain import timing_rows
from emrg_tick.cli.tick_json import item_counts
from emrg_tick.decide import queue
from emrg_tick.engine.world import real_world
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.inbox import LastCheck
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import clock, duration
from emrg_tick.operations.status import survey
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore

_STATES = {Action.RUN: "due", Action.WAIT: "waiting", Action.BUSY: "running"}


def status(settings: Settings, task: AnyTask = None) -> int:
    """Show each task's state, last run, next run and conditions.

    Also shows waiting triggers, and when the last tick happened. It checks no condition.

    Example: emrg-tick status inbox --json
    """
    report = survey(real_world(settings, read_only=True), task)
    now, last = report.now, idle.last_tick(str(settings.state_dir))
    stopped = last is None or idle.have_stopped(last, now)
    # The survey also holds the triggers that the next tick would queue.
    waiting = {
        decision.name: causes
        for decision in report.decisions
        if decision.task and (causes := queue.causes(decision.task, decision.state))
        if TaskStore(StateDir(settings.state_dir), decision.name).state.trigger
    }
    if settings.json:
        output.emit_json(
            {
                "now": iso_seconds(now),
                "last_tick": iso_seconds(last),
                "ticks_stopped": stopped,
                "problems": [problem.text for problem in report.problems],
                "tasks": [_as_json(d, waiting.get(d.name), now) for d in report.decisions],
            }
        )
        return report.status

    headers = ("task", "state", "last run", "next run", "conditions")
    parts: list[screen.Part] = [screen.table((_row(d, now) for d in report.decisions), headers)]
    triggers = [
        (d.name, f"for {duration(now - min(waiting[d.name].values()))}", d.reason)
        for d in report.decisions
        if d.name in waiting
    ]
    if triggers:
        parts += ["", screen.text("Waiting triggers", "bold"), screen.Listing(triggers)]
    if timed := [row for decision in report.decisions for row in _clock_rows(decision, now)]:
        parts += ["", screen.Listing(timed)]
    for doubt in dict.fromkeys(filter(None, (d.doubt for d in report.decisions))):
        parts += ["", f"It cannot tell if a run goes on, or when the next is, because {doubt}."]
    words = "No tick has run yet."
    if last is not None:
        words = f"Last tick: {clock(last, now)}, {duration(now - last)} ago."
        words += " Ticks have stopped." if stopped else ""
    if stopped:
        words += f" Run `{output.command(settings, 'doctor')}`."
    screen.show(*parts, "", screen.state("broken" if stopped else "", words))
    explain.show_problems(report.problems)
    return report.status


def _clock_rows(decision: Decision, now: Instant) -> list[tuple[str, str, str]]:
    """What the next run's time does not show by itself."""
    rows = timing_rows(decision.task, decision.state, now) if decision.task else ()
    return [(decision.name, *row) for row in rows if row[0] not in ("interval", "group")]


def _is_in_doubt(decision: Decision) -> bool:
    return bool(decision.doubt) and decision.action in (Action.RUN, Action.WAIT)


def _state(decision: Decision) -> str:
    return (
        "unknown" if _is_in_doubt(decision) else _STATES.get(decision.action, str(decision.action))
    )


def _row(decision: Decision, now: Instant) -> tuple[str | Text, ...]:
    next_run = clock(decision.next_run, now) if decision.next_run else "-"
    if decision.action is Action.PAUSED:
        next_run = decision.reason
    elif _is_in_doubt(decision):
        next_run = "cannot tell"
    elif decision.action is Action.RUN:
        next_run = "now"
    elif decision.is_in_line:
        next_run = "in its turn"
    elif decision.task and not decision.next_run and decision.action is not Action.DISABLED:
        next_run = "when woken"
    lines = [
        screen.text(f"{name}: ") + _describe_check(decision.state.inbox(name).last_check, now)
        for name in (decision.task.when if decision.task else ())
    ]
    return (
        decision.name,
        screen.state(_state(decision)) + (f"\npid {decision.pid}" if decision.pid else ""),
        explain.last_run(decision, now, with_age=False) if decision.task else "-",
        next_run,
        Text("\n").join(lines) if lines else "-",
    )


def _describe_check(check: LastCheck | None, now: Instant) -> Text:
    if not check:
        return screen.text("not checked yet", "dim")
    if check.unknown_since:
        return screen.state("unknown", f"unknown for {duration(now - check.unknown_since)}")
    return screen.state(check.verdict, f"{check.verdict} at {clock(check.at, now)}")


def _as_json(decision: Decision, causes: dict[str, Instant] | None, now: Instant) -> dict[str, Any]:
    state, run = decision.state, decision.state.run
    checks = {
        name: state.inbox(name).last_check for name in (decision.task.when if decision.task else ())
    }
    return {
        "name": decision.name,
        "state": _state(decision),
        "reason": decision.reason,
        "pid": decision.pid,
        "last_run": iso_seconds(state.last_run),
        "last_causes": run.causes if run else [],
        "last_result": state.latest and explain.result(state.latest, decision.doubt),
        "next_run": None if _is_in_doubt(decision) else iso_seconds(decision.next_run),
        "cannot_tell": decision.doubt,
        "items": item_counts(decision),
        "trigger": causes and {"causes": list(causes), "age": round(now - min(causes.values()))},
        "conditions": {
            name: check
            and {
                "verdict": check.verdict,
                "reason": check.reason,
                "at": iso_seconds(check.at),
                "unknown_for": check.unknown_since and round(now - check.unknown_since),
            }
            for name, check in checks.items()
        },
    }
