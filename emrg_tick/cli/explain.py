"""A task's decision, times and limits, for a person who asks "why did it (not) run?"."""

import json
from collections.abc import Iterator

from rich.text import Text

from emrg_tick.cli import screen
from emrg_tick.cli.tick_json import conditions
from emrg_tick.decide import batches, bookings, budgets, cadence, outbox, timetable, wall_time
from emrg_tick.engine.journal import Report
from emrg_tick.model import cron
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.inbox import Item, Status, Verdict
from emrg_tick.model.instants import NEVER, Instant, reached
from emrg_tick.model.problems import Problem, Severity
from emrg_tick.model.run import Progress
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import clock, dollars, duration, in_full, some_of

_PAST = {Verdict.HOLDS: "held", Verdict.ABSENT: "found nothing", Verdict.UNKNOWN: "could not tell"}
_VERBS = {Action.WAIT: "waits", Action.RUN: "is due"}
_MOST_FAILED = 3


def show(report: Report, dry_run: bool) -> None:
    moment = in_full(report.now)
    title = f"Dry run at {moment}. Nothing is changed." if dry_run else f"Tick at {moment}."
    parts: list[screen.Part] = [screen.text(title, "dim")]
    for decision in report.decisions:
        rows = [*details(decision, report.now), *_outlook(decision, report.now)]
        parts += ["", heading(decision, dry_run), screen.labelled(rows)]
    screen.show(*parts)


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
        screen.show("", screen.Listing(rows), errors=True)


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
    if task.agent:
        rows.append(("agent", " ".join(filter(None, (task.agent.use, task.agent.model)))))
    if replies := [f"{one.reply} for {name}" for name, one in task.when.items() if one.reply]:
        rows.append(("reply", ", ".join(replies)))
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


def timing_rows(task: Task, state: State, now: Instant) -> Iterator[tuple[str, str]]:
    if task.interval < NEVER or task.schedule or not task.cron:
        yield "interval", _interval(task, now)
    if task.cron:
        zone = f", in {task.timezone}" if task.timezone else ""
        late = f"; a slot is dropped after {duration(task.late)}" if task.late else ""
        yield "cron", "; ".join(map(cron.in_words, task.cron)) + zone + late
    if task.hours:
        yield (
            "hours",
            _hours(task, now) + ("; they bind only checks and wakes" if task.is_a_daemons else ""),
        )
    if items := _items(task, state):
        yield "items", items
    yield from (("failed", words) for words in _failed_items(task, state, now))
    if state.outbox:
        yield "outbox", _outbox(task, state, now)
    if booked := bookings.coming(state):
        yield "booked", some_of([clock(due, now) for due in booked[:3]], most=3, of=len(booked))
    if task.group:
        yield "group", task.group
    if limit := budgets.cost_limit(task, state):
        costs = budgets.recent(state.costs, now)
        spent = budgets.in_words(budgets.total(costs), any(cost.is_estimate for cost in costs))
        most = ("the default " if limit.is_default else "") + dollars(limit.amount)
        yield "budget", f"{spent} of {most} in the last 24 hours"


def _items(task: Task, state: State) -> str:
    tally = batches.tally(task, state)
    if not (task.items or tally[Status.SET_ASIDE]):
        return ""
    words = batches.in_words(tally, Status.WAITING, Status.TAKEN, Status.SET_ASIDE) or "none waits"
    if suspects := sum(one.item.attempts.is_suspect for one in batches.waiting(task, state)):
        words += f"; {suspects:,} failed twice or more, and will run apart"
    return words + (f"; a run takes up to {task.items:,}" if 0 < task.items < NEVER else "")


def _outbox(task: Task, state: State, now: Instant) -> str:
    waiting = outbox.waiting(state)
    numbers = {"waiting": len(waiting), "held": len(state.outbox) - len(waiting)}
    words = ", ".join(f"{number:,} {status}" for status, number in numbers.items() if number)
    if outbox.in_flight(state):
        return f"{words}; one is being sent"
    if not (firsts := [e for e in outbox.next_in_line(state) if not outbox.why_stranded(task, e)]):
        return words
    if due := len(outbox.due(state, task.destinations, now)):
        return f"{words}; {due:,} due to be sent, unless the task is paused"
    return f"{words}; the next try is at {clock(min(one.next_try for one in firsts), now)}"


def _failed_items(task: Task, state: State, now: Instant) -> Iterator[str]:
    """Those that a run has reported as failed. Any other has only the reason of its whole run."""
    failed = [one for one in batches.waiting(task, state) if one.item.attempts.was_last_reported]
    for name, id, item in failed[:_MOST_FAILED]:
        which = f"the {task.wakers[name].traits.noun} {item.named(id)}"
        yield f"{which}: {item.attempts.reason}; {next_try(task, state, item, now)}"
    if failed[_MOST_FAILED:]:
        yield f"{len(failed) - _MOST_FAILED:,} more; see `emrg-tick items {task.name}`"


def next_try(task: Task, state: State, item: Item, now: Instant) -> str:
    """Empty for an item that has not failed, or that waits for a person."""
    if item.attempts.is_owed_a_try:
        return "it gets one more try after the task's next success"
    if item.is_collected and item.status is Status.WAITING:
        return "it waits for the task's next run by the clock"
    if item.status is not Status.WAITING or not item.attempts.failures:
        return ""
    at = timetable.next_try(task, state, item) or 0
    return "it can be tried again " + ("now" if reached(at, now) else f"at {clock(at, now)}")


def _interval(task: Task, now: Instant) -> str:
    interval, window = cadence.in_force(task, now)
    words = "never" if interval == NEVER else duration(interval)
    words += f", in the window {window.label}" if window else ", the task's own"
    if task.schedule and not window:
        words += ", as no window is open"
    holiday = wall_time.holiday(task, now) if task.schedule else ""
    return f"{words}; today is {holiday}" if holiday else words


def _hours(task: Task, now: Instant) -> str:
    if window := wall_time.open_window(task, task.hours, now):
        return f"open, in {window.label}"
    holiday = wall_time.holiday(task, now)
    closed = f"closed for {holiday}" if holiday else "closed"
    return f"{closed}; they next open at {clock(wall_time.next_opening(task, now), now)}"
