"""A tick's decisions, for a person who asks "why did my task (not) run?"."""

import time

from rich.console import RenderableType
from rich.text import Text

from emrg_tick.cli import screen
from emrg_tick.cli.tick_json import conditions
from emrg_tick.decide import cadence
from emrg_tick.engine.report import Report
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem, Severity
from emrg_tick.model.state import State
from emrg_tick.model.words import clock, duration

_WIDTH = 80
_VERBS = {Action.WAIT: "waits", Action.RUN: "is due"}


def show(report: Report, dry_run: bool) -> None:
    moment = time.strftime("%a %Y-%m-%d %H:%M %z", time.localtime(report.now))
    title = f"Dry run at {moment}. Nothing is changed." if dry_run else f"Tick at {moment}."
    parts: list[RenderableType] = [screen.text(title, "dim")]
    for decision in report.decisions:
        verb = _VERBS.get(decision.action, f"is {decision.action}")
        if decision.delivery:
            verb = "would run now" if dry_run else "runs now"
        name = screen.text(decision.name, "bold")
        rows = [("why", decision.reason), *_details(decision, report.now)]
        labelled = [(screen.text(label.ljust(8), "dim"), words) for label, words in rows]
        heading = Text.assemble(name, " ", screen.state(decision.action, verb))
        parts += ["", heading, screen.table(labelled, indent=2)]
    screen.show(*parts, width=_WIDTH)


def show_problems(problems: list[Problem]) -> None:
    rows = [
        (screen.state("warning" if problem.severity is Severity.WARNING else "error"), problem.text)
        for problem in problems
    ]
    if rows:
        screen.show("", screen.table(rows), width=_WIDTH, errors=True)


def last_run(state: State, now: Instant, with_age: bool = True) -> str:
    """When it started, what for, and how it went."""
    if state.last_run is None:
        return "never"
    words = clock(state.last_run, now)
    if with_age:
        words += f", {duration(now - state.last_run)} ago"
    if not (run := state.run):
        return words
    causes = f" ({', '.join(run.causes)})" if run.causes else ""
    return f"{words}{causes}, {run.result}"


def _details(decision: Decision, now: Instant) -> list[tuple[str, str | Text]]:
    if not (task := decision.task):
        return []
    delivery = decision.delivery
    interval, window = cadence.in_force(task, now)
    why = f"in the window {window.label}" if window else "the task's own"
    if task.schedule and not window:
        why += ", as no window is open"
    rows: list[tuple[str, str | Text]] = [
        ("interval", f"{duration(interval)}, {why}"),
        ("last run", last_run(delivery.state_before if delivery else decision.state, now)),
    ]
    if decision.next_run and (decision.delivery or decision.action is not Action.RUN):
        wait = duration(decision.next_run - now)
        rows.append(("next run", f"{clock(decision.next_run, now)}, in {wait}"))
    for name, (verdict, reason) in conditions(decision, now).items():
        if verdict != "skipped":
            rows.append((name, Text.assemble(screen.state(verdict), ": ", screen.text(reason))))
        elif check := decision.state.inbox(name).last_check:
            rows.append((name, f"{reason} (was {check.verdict} at {clock(check.at, now)})"))
        else:
            rows.append((name, reason))
    return rows
