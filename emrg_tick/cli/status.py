"""`status`."""

from typing import Any

from rich.text import Text

from emrg_tick import idle
from emrg_tick.cli import explain, output, review, screen
from emrg_tick.cli.arguments import AnyTask, Since
from emrg_tick.cli.explain import timing_rows
from emrg_tick.cli.tick_json import item_counts, outbox_counts
from emrg_tick.decide import queue
from emrg_tick.decide.outbox import why_full
from emrg_tick.engine.world import real_world
from emrg_tick.explain.needs import Need, needs
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.inbox import LastCheck
from emrg_tick.model.instants import Instant, iso_seconds
from emrg_tick.model.problems import Step
from emrg_tick.model.settings import Settings
from emrg_tick.model.times import parse_past
from emrg_tick.model.words import clock, duration
from emrg_tick.operations.status import survey
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore

_STATES = {Action.RUN: "due", Action.WAIT: "waiting", Action.BUSY: "running"}


def status(settings: Settings, task: AnyTask = None, since: Since = None) -> int:
    """Show what needs you, and each task's state, last run, next run and conditions.

    With --since it adds what each task has done and cost. It checks no condition.

    Example: emrg-tick status --since 7d
    """
    world = real_world(settings, read_only=True)
    start = None if since is None else parse_past("--since", since, world.clock())
    report = survey(world, task)
    now, last = report.now, idle.last_tick(str(settings.state_dir))
    stopped = last is None or idle.have_stopped(last, now)
    names = [decision.name for decision in report.decisions]
    period = None if start is None else review.period_since(world, names, start, task is None)
    report = report._replace(problems=report.problems + (period.problems if period else []))
    to_do = [_ticks_need(last, now)] if stopped else []
    to_do += needs(report.decisions, report.problems, now)
    # The survey also holds the triggers that the next tick would queue.
    waiting = {
        decision.name: causes
        for decision in report.decisions
        if decision.task and (causes := queue.causes(decision.task, decision.state))
        if TaskStore(StateDir(settings.state_dir), decision.name).state.trigger
    }
    if settings.json:
        tasks = [_as_json(d, waiting.get(d.name), now) for d in report.decisions]
        answer = {
            "now": iso_seconds(now),
            "last_tick": iso_seconds(last),
            "ticks_stopped": stopped,
            "needs_you": [review.need_as_json(settings, need) for need in to_do],
            "problems": [problem.text for problem in report.problems],
            "tasks": tasks,
        }
        if period:
            answer |= {"since": iso_seconds(period.since), "partial": period.is_partial}
            for one in tasks:
                one["totals"] = review.totals_as_json(period.by_task[one["name"]])
        output.emit_json(answer)
        return report.status

    screen.show(*review.needs_you(settings, to_do), "")
    if period:
        screen.show(*review.work_done(period, now), "", screen.text("Now", "bold"), is_wide=True)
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
    if last is not None:
        parts += ["", f"Last tick: {clock(last, now)}, {duration(now - last)} ago."]
    screen.show(*parts, is_wide=True)
    return report.status


def _ticks_need(last: Instant | None, now: Instant) -> Need:
    if last is None:
        return Need(None, "No tick has run yet.", (Step("find out why with", "emrg-tick doctor"),))
    what = f"Ticks have stopped. The last was at {clock(last, now)}, {duration(now - last)} ago."
    return Need(None, what, (Step("find out why with", "emrg-tick doctor"),))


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
    elif why_full(decision.state):
        next_run = "outbox is full"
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
        "outbox": outbox_counts(decision),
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
