"""A tick's decisions, for a person who asks "why did my task (not) run?"."""

import time

from rich.console import RenderableType
from rich.text import Text

from emrg_tick import cadence
from emrg_tick.cli import screen
from emrg_tick.cli.tick import conditions
from emrg_tick.decide.decision import Action, Decision
from emrg_tick.instants import Instant
from emrg_tick.problems import Level, Problem
from emrg_tick.report import Report
from emrg_tick.state.model import State
from emrg_tick.words import clock, duration

_WIDTH = 80
_VERBS = {Action.WAIT: "waits", Action.RUN: "is due"}


def show(report: Report, dry_run: bool) -> None:
    moment = time.strftime("%a %Y-%m-%d %H:%M %z", time.localtime(report.now))
    title = f"Dry run at {moment}. Nothing is changed." if dry_run else f"Tick at {moment}."
    parts: list[RenderableType] = [screen.text(title, "dim")]
    for decision in report.decisions:
        verb = _VERBS.get(decision.action, f"is {decision.action}")
        if decision.delivered:
            verb = "would run now" if dry_run else "runs now"
        name = screen.text(decision.name, "bold")
        rows = [("why", decision.reason), *_details(decision, report.now)]
        labelled = [(screen.text(label.ljust(8), "dim"), words) for label, words in rows]
        heading = Text.assemble(name, " ", screen.state(decision.action, verb))
        parts += ["", heading, screen.table(labelled, indent=2)]
    screen.show(*parts, width=_WIDTH)


def show_problems(problems: list[Problem]) -> None:
    rows = [
        (screen.state("warning" if problem.level is Level.WARNING else "error"), problem.text)
        for problem in problems
    ]
    if rows:
        screen.show("", screen.table(rows), width=_WIDTH, errors=True)


def last_run(state: State, now: Instant, age: bool = True) -> str:
    """When it started, what for, and how it went."""
    if state.last_run is None:
        return "never"
    words = clock(state.last_run, now) + f", {duration(now - state.last_run)} ago" * age
    if not (run := state.run):
        return words
    causes = f" ({', '.join(run.causes)})" if run.causes else ""
    return f"{words}{causes}, {run.result}"


def _details(decision: Decision, now: Instant) -> list[tuple[str, str | Text]]:
    if not (task := decision.task):
        return []
    interval, window = cadence.in_force(task, now)
    why = f"in the window {window.label}" if window else "the task's own"
    if task.schedule and not window:
        why += ", as no window is open"
    rows: list[tuple[str, str | Text]] = [
        ("interval", f"{duration(interval)}, {why}"),
        ("last run", last_run(decision.before or decision.state, now)),
    ]
    if decision.next_run and (decision.delivered or decision.action is not Action.RUN):
        wait = duration(decision.next_run - now)
        rows.append(("next run", f"{clock(decision.next_run, now)}, in {wait}"))
    for name, (verdict, reason) in conditions(decision, now).items():
        if verdict != "skipped":
            rows.append((name, Text.assemble(screen.state(verdict), ": ", screen.text(reason))))
        elif answer := decision.state.answers.get(name):
            rows.append((name, f"{reason} (was {answer.verdict} at {clock(answer.at, now)})"))
        else:
            rows.append((name, reason))
    return rows
