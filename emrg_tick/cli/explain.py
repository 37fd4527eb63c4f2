"""A tick's decisions, for a person who asks "why did my task (not) run?"."""

import json

from rich.text import Text

from emrg_tick.cli import screen
from emrg_tick.cli.tick_json import conditions
from emrg_tick.cli.timing import timing_rows
from emrg_tick.engine.report import Report
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem, Severity
from emrg_tick.model.run import Progress
from emrg_tick.model.words import clock, duration, in_full

_PAST = {Verdict.HOLDS: "held", Verdict.ABSENT: "found nothing", Verdict.UNKNOWN: "could not tell"}
_VERBS = {Action.WAIT: "waits", Action.RUN: "is due"}


def show(report: Report, dry_run: bool) -> None:
    moment = in_full(report.now)
    title = f"Dry run at {moment}. Nothing is changed." if dry_run else f"Tick at {moment}."
    parts: list[screen.Part] = [screen.text(title, "dim")]
    for decision in report.decisions:
        rows = [*details(decision, report.now), *_outlook(decision, report.now)]
        parts += ["", heading(decision, dry_run), screen.labelled(rows)]
    screen.show(*parts, width=screen.WIDTH)


def heading(decision: Decision, dry_run: bool) -> Text:
    verb = _VERBS.get(decision.action, f"is {decision.action}")
    if decision.hand_over and decision.hand_over.progress.result:
        verb = "could not start"
    elif decision.hand_over:
        verb = "would run now" if dry_run else "runs now"
    name = screen.text(decision.name, "bold")
    return Text.assemble(name, " ", screen.state(decision.action, verb))


def show_problems(problems: list[Problem]) -> None:
    rows = [
        (screen.state("warning" if problem.severity is Severity.WARNING else "error"), problem.text)
        for problem in problems
    ]
    if rows:
        screen.show("", screen.Listing(rows), width=screen.WIDTH, errors=True)


def last_run(decision: Decision, now: Instant, with_age: bool = True) -> str:
    """When it started, what for, and how it went."""
    state = decision.hand_over.state_before if decision.hand_over else decision.state
    if not state.latest:
        return "never"
    run = state.latest.run
    words = clock(run.started, now) + (f", {duration(now - run.started)} ago" if with_age else "")
    causes = f" ({', '.join(run.causes)})" if run.causes else ""
    return f"{words}{causes}, {result(state.latest, decision.doubt)}"


def result(progress: Progress, doubt: str | None) -> str:
    return "result unknown" if doubt and not progress.result else progress.words


def details(decision: Decision, now: Instant) -> list[tuple[str, str | Text]]:
    rows: list[tuple[str, str | Text]] = [("why", decision.reason)]
    if not (task := decision.task):
        return rows
    for label, command in (("command", task.run), ("then", task.on_success)):
        if command:
            # As JSON, which shows where each word of an argv begins and ends.
            rows.append((label, json.dumps(command, ensure_ascii=False)))
    return [*rows, *timing_rows(task, decision.state, now), ("last run", last_run(decision, now))]


def _outlook(decision: Decision, now: Instant) -> list[tuple[str, str | Text]]:
    rows: list[tuple[str, str | Text]] = []
    if decision.next_run and (decision.hand_over or decision.action is not Action.RUN):
        wait = duration(decision.next_run - now)
        rows.append(("next run", f"{clock(decision.next_run, now)}, in {wait}"))
    for name, (verdict, reason) in conditions(decision, now).items():
        if verdict != "skipped":
            rows.append((name, Text.assemble(screen.state(verdict), ": ", screen.text(reason))))
        elif check := decision.state.inbox(name).last_check:
            rows.append((name, f"{reason}; at {clock(check.at, now)} it {_PAST[check.verdict]}"))
        else:
            rows.append((name, reason))
    return rows
