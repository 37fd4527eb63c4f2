"""Why a task runs or waits: now, by what its sources hold; and in the past, by the history."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from enum import StrEnum
from typing import NamedTuple

from emrg_tick.decide import (
    cadence,
    check_times,
    inboxes,
    queue,
    slots,
    timetable,
    wall_time,
)
from emrg_tick.decide.observe import judge
from emrg_tick.decide.situation import Situation
from emrg_tick.decide.timetable import NextRun
from emrg_tick.explain.forecast import next_minute
from emrg_tick.model import words
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import LISTINGS, VERDICTS, Event, EventKind, History
from emrg_tick.model.inbox import Finding, Inbox, Status, Verdict
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.pause import EVERY_TASK, Pause, Pauses, pause_of
from emrg_tick.model.problems import Problem
from emrg_tick.model.reading import Items, Level, Reading
from emrg_tick.model.run import RETRY, Kind
from emrg_tick.model.state import State
from emrg_tick.model.task import Task, When


class Pile(NamedTuple):
    """Some of what a source returned, and what becomes of it."""

    fate: str
    number: int
    ids: tuple[str, ...] = ()


class Sifted(NamedTuple):
    finding: Finding
    returned: int
    counted: list[Pile]
    left_out: list[Pile]


def sift(state: State, name: str, reading: Reading, when: When, now: Instant) -> Sifted:
    inbox, (after, finding) = state.inbox(name), judge(state, name, reading, when, now)
    if isinstance(reading, Level):
        counted = [Pile("open", reading.number, reading.lines)]
        left_out = [Pile(why, number) for why, number in reading.left_out.items()]
        returned = reading.number + sum(reading.left_out.values())
    else:
        items = reading if isinstance(reading, Items) else Items(())
        before = inboxes.for_epoch(inbox, items, when.traits) if items is reading else inbox
        fates = _by_fate(before, after, items, state.taken(name))
        counted = [Pile(fate, len(ids), ids) for fate, ids in fates.items()]
        left_out = [Pile(why, len(ids), ids) for why, ids in items.left_out.items()]
        returned = len(items.ids) + sum(pile.number for pile in left_out)
        for why in dict.fromkeys(items.unwanted.values()):
            ids = tuple(id for id, own in items.unwanted.items() if own == why)
            ids = tuple(id for id in ids if id not in after.open_items)
            left_out.append(Pile(why, len(ids), ids))
    return Sifted(finding, returned, _not_empty(counted), _not_empty(left_out))


def _by_fate(
    before: Inbox, after: Inbox, items: Items, taken: frozenset[str]
) -> dict[str, tuple[str, ...]]:
    waited, waits = before.pending, after.pending
    known = (id for id in items.ids if id in after.items and id not in items.unwanted)
    closed = [id for id in known if after.items[id].is_closed]
    return {
        "new": tuple(id for id in items.ids if id in waits and id not in waited),
        "passed over by the warm-up": tuple(id for id in closed if id not in before.items),
        "waiting": tuple(id for id in waited if id in waits and id not in taken),
        "dealt with elsewhere": tuple(id for id in waited if id not in waits),
        "taken by the run in progress": tuple(id for id in waits if id in taken),
        "set aside": tuple(after.having(Status.SET_ASIDE)),
        "seen before": tuple(id for id in closed if id in before.items),
    }


def _not_empty(piles: list[Pile]) -> list[Pile]:
    return [pile for pile in piles if pile.number]


def coming_run(
    situation: Situation, decision: Decision, found: dict[str, Sifted]
) -> NextRun | None:
    """If the sources stay as they are, and a run in progress ends at once. None is never."""
    task, now = situation.task, situation.now
    if not task.enabled:
        return None
    verdicts = {name: sifted.finding.verdict for name, sifted in found.items()}
    lapsed = [name for name, verdict in verdicts.items() if verdict is Verdict.ABSENT]
    state = queue.drop(decision.state, lapsed)
    causes = [cause for cause in queue.causes(task, state) if cause not in lapsed]
    if causes and (decision.action is Action.RUN or decision.is_in_line):
        return NextRun(now, ", ".join(causes))
    known = timetable.called_for(situation, state)
    calls = {cause: call for cause, call in known.items() if cause not in lapsed}
    for name, verdict in verdicts.items():
        if verdict is Verdict.HOLDS and name not in calls and not task.when[name].is_collected:
            check = max(now, check_times.next_check(task, state, name, now))
            calls[name] = NextRun(check, name, f"that is when a tick next checks {name}")
    first = timetable.next_run(situation, state, calls)
    return None if first.at == NEVER else first._replace(at=max(now, next_minute(first.at - SLACK)))


class Explanation(StrEnum):
    """Where several are true, the first of these comes first."""

    OUT_OF_REACH = "out_of_reach"
    RAN = "ran"
    RUNNING = "running"
    NO_TICK = "no_tick"
    REMOVED = "removed"
    INVALID = "invalid"
    DISABLED = "disabled"
    PAUSED = "paused"
    MISSED = "missed"
    PUT_OFF = "put_off"
    OUTSIDE_HOURS = "outside_hours"
    UNKNOWN = "unknown"
    UNEXPLAINED = "unexplained"
    FOUND_NOTHING = "found_nothing"
    NOT_DUE = "not_due"
    # What is said of the cadence always comes with this, and before it.
    UNCHECKED = "unchecked"


class Fact(NamedTuple):
    answer: Explanation
    sentence: str


class PastRun(NamedTuple):
    start: Event
    end: Event | None = None


class Present(NamedTuple):
    """What holds today. It held at any time since which the history has no change."""

    # None if it has no valid record.
    task: Task | None
    state: State
    pauses: Pauses
    listing: EventKind
    # The last tick, if ticks have stopped since.
    stopped_at: Instant | None
    zone: tzinfo | None = None


class PastAnswer(NamedTuple):
    # The answer first. There is always one.
    facts: list[Fact]
    # Damage to the history, which makes the answer partial.
    problems: list[Problem]
    # The last run to start by the end of that minute, and the first after it.
    run: PastRun | None = None
    next_run: PastRun | None = None


def look_back(name: str, at: Instant, history: History, present: Present) -> PastAnswer:
    minute = _Minute(at // 60 * 60, [e for e in history.events if e.concerns(name)], present)
    history.raise_if_unreadable()
    problems = list(history.problems)
    if minute.end <= history.begins:
        reach = "There is no history yet"
        if history.events:
            reach = f"The history reaches back only to {minute.clock(history.begins)}"
        return PastAnswer(
            [Fact(Explanation.OUT_OF_REACH, f"{reach}, so it cannot tell.")], problems
        )

    runs = _runs(minute.events)
    run = next((run for run in reversed(runs) if run.start.at < minute.end), None)
    next_run = next((run for run in runs if run.start.at >= minute.end), None)
    facts = list(_of_run(minute, run, next_run))
    is_in_hole = any(after < minute.end and minute.start < to for after, to in history.holes)
    if is_in_hole and not (run and run.start.at >= minute.start):
        lost = "The history of that time cannot be read, so it cannot tell."
        return PastAnswer([Fact(Explanation.OUT_OF_REACH, lost)], problems)
    if not facts:
        facts = [*_of_ticks(minute), *_of_listing(minute), *_of_pause(minute, name)]
        facts = facts or [*_of_hold(minute, run), *_of_trigger(minute), *_of_checks(minute)]
        of_checks = Explanation.UNKNOWN, Explanation.FOUND_NOTHING, Explanation.UNCHECKED
        if all(fact.answer in of_checks for fact in facts):
            facts.append(_of_cadence(minute, run, next_run, history.begins))
    for missed in minute.so_far(EventKind.MISSED):
        if missed.at >= minute.start:
            facts.append(Fact(Explanation.MISSED, f"Its slot was missed: {missed.detail}."))
    facts.sort(key=lambda fact: list(Explanation).index(fact.answer))
    return PastAnswer(facts, problems, run, next_run)


class _Minute(NamedTuple):
    start: Instant
    # All that concern the task, earlier and later.
    events: Sequence[Event]
    present: Present

    @property
    def end(self) -> Instant:
        return self.start + 60

    def clock(self, at: Instant) -> str:
        return words.clock(at, self.start, self.present.zone)

    def so_far(self, *kinds: EventKind) -> list[Event]:
        return [event for event in self.events if event.kind in kinds and event.at < self.end]

    def standing(self, changes: Sequence[Event], today: str) -> tuple[str, str]:
        """What held, by the rows of its changes; and a clause with since when, if that is known."""
        if earlier := [event for event in changes if event.at < self.end]:
            detail = f" (at first: {earlier[-1].detail})" if earlier[-1].detail else ""
            return earlier[-1].kind, f" since {self.clock(earlier[-1].at)}{detail}"
        return changes[0].was if changes else today, ""


def _runs(events: Sequence[Event]) -> list[PastRun]:
    runs: list[PastRun] = []
    for event in events:
        if event.kind is EventKind.STARTED:
            runs.append(PastRun(event))
        elif event.ends_a_run and (number := _run_ended_by(event, runs)) is not None:
            runs[number] = PastRun(runs[number].start, event)
        elif event.ends_a_run:
            # The row of its start has been dropped.
            start = event._replace(at=event.at - (event.seconds or 0), kind=EventKind.STARTED)
            runs.append(PastRun(start, event))
    return runs


def _run_ended_by(end: Event, runs: list[PastRun]) -> int | None:
    """Turns overlap, so their rows have their ids. Any other run is the last to have started."""
    for number in range(len(runs) - 1, max(-1, len(runs) - 1000), -1):
        if runs[number].start.run_id in ("", end.run_id):
            return None if runs[number].end else number
    return None


def _of_run(minute: _Minute, run: PastRun | None, next_run: PastRun | None) -> Iterator[Fact]:
    if not run:
        return
    causes = f" ({', '.join(run.start.causes)})" if run.start.causes else ""
    # With no end in the history, it is known to have run only while ticks were there to look.
    unrecorded_end = run.start.at if next_run else minute.present.stopped_at or NEVER
    if run.start.at >= minute.start:
        yield Fact(Explanation.RAN, f"It ran{causes}.")
    elif minute.start < (run.end.at if run.end else unrecorded_end):
        since = minute.clock(run.start.at)
        yield Fact(Explanation.RUNNING, f"It was running, since {since}{causes}.")


def _of_ticks(minute: _Minute) -> Iterator[Fact]:
    caveat = "The machine was off or asleep, or ticks could not read the task file"
    stopped_at = minute.present.stopped_at
    if stopped_at and stopped_at < minute.start:
        yield Fact(Explanation.NO_TICK, f"No tick ran after {minute.clock(stopped_at)}. {caveat}.")
        return
    for gap in minute.so_far(EventKind.GAP):
        if gap.at < minute.start and minute.end <= (end := gap.at + (gap.seconds or 0)):
            between = f"between {minute.clock(gap.at)} and {minute.clock(end)}"
            yield Fact(Explanation.NO_TICK, f"No tick ran {between}. {caveat}.")


def _of_listing(minute: _Minute) -> Iterator[Fact]:
    changes = [event for event in minute.events if event.kind in LISTINGS]
    listing, since = minute.standing(changes, minute.present.listing)
    if listing == EventKind.REMOVED:
        yield Fact(Explanation.REMOVED, f"It had been out of the task file{since}.")
    elif listing == EventKind.INVALID:
        yield Fact(Explanation.INVALID, f"Its record had been invalid{since}.")
    elif listing == EventKind.DISABLED:
        yield Fact(Explanation.DISABLED, f"It had been disabled{since}.")


def _of_pause(minute: _Minute, name: str) -> Iterator[Fact]:
    pauses = {key: one for key, one in minute.present.pauses.items() if one.since < minute.end}
    for event in minute.so_far(EventKind.PAUSED, EventKind.RESUMED):
        if event.kind is EventKind.PAUSED:
            pauses[event.task.lower()] = Pause(event.at, event.seconds and event.at + event.seconds)
        elif event.at <= minute.start and event.task == EVERY_TASK:
            pauses.clear()
        elif event.at <= minute.start:
            pauses.pop(event.task.lower(), None)
    if (pause := pause_of(pauses, name)) and pause.holds(minute.start):
        until = f", until {minute.clock(pause.until)}" if pause.until else ""
        yield Fact(
            Explanation.PAUSED, f"It had been paused since {minute.clock(pause.since)}{until}."
        )


def _of_hold(minute: _Minute, run: PastRun | None) -> Iterator[Fact]:
    if run and run.end and run.end.until and minute.start < run.end.until:
        what = "An outage" if run.end.result is Kind.OUTAGE else "A usage limit"
        yield Fact(Explanation.PUT_OFF, f"{what} held it until {minute.clock(run.end.until)}.")


def _of_trigger(minute: _Minute) -> Iterator[Fact]:
    waiting, causes = None, set[str]()
    for event in minute.so_far(EventKind.DEFERRED, EventKind.WITHDRAWN, EventKind.STARTED):
        if event.kind is EventKind.DEFERRED:
            waiting, causes = event, set(event.causes)
        else:
            causes = set() if event.kind is EventKind.STARTED else causes - set(event.causes)
    if waiting and causes:
        found = f"at {minute.clock(waiting.at)} ({', '.join(sorted(causes))})"
        why = words.put_off(waiting.detail)
        yield Fact(Explanation.PUT_OFF, f"A run was called for {found}, and was {why}.")


def _of_checks(minute: _Minute) -> Iterator[Fact]:
    kinds = (*VERDICTS, EventKind.UNCHECKED)
    for name, inbox in minute.present.state.inboxes.items():
        if not inbox.last_check:
            continue
        changes = [e for e in minute.events if e.kind in kinds and e.causes == (name,)]
        verdict, since = minute.standing(changes, inbox.last_check.standing)
        if verdict == EventKind.UNKNOWN:
            yield Fact(Explanation.UNKNOWN, f"The check of {name} had been unknown{since}.")
        elif verdict == EventKind.ABSENT:
            yield Fact(Explanation.FOUND_NOTHING, f"The check of {name} had found nothing{since}.")
        elif verdict == EventKind.UNCHECKED:
            out = f"{name} had been out of its when{since}"
            yield Fact(Explanation.UNCHECKED, f"{out}, so it was not checked.")


def _has_every_run(minute: _Minute) -> bool:
    counts = minute.present.state.counts
    runs = sum(number for key, number in counts.items() if key.startswith("run."))
    return runs <= sum(event.kind is EventKind.STARTED for event in minute.events)


def _of_cadence(
    minute: _Minute, run: PastRun | None, next_run: PastRun | None, begins: Instant
) -> Fact:
    """The history does not keep the task file, so this goes by today's."""
    task = minute.present.task
    if not task:
        return Fact(Explanation.UNEXPLAINED, "It has no valid record now to tell its cadence by.")
    if task.is_a_daemons:
        return Fact(Explanation.NOT_DUE, "Its daemon's own timer had not started a run.")
    if not wall_time.is_within_hours(task, minute.start):
        outside = wall_time.outside_hours(task, minute.start)
        return Fact(Explanation.OUTSIDE_HOURS, f"By today's task file it was {outside}.")
    if next_run and RETRY in next_run.start.causes:
        return Fact(Explanation.NOT_DUE, "Its last run had failed, and the retry was not yet due.")
    if not run and task.interval < NEVER and _has_every_run(minute):
        return Fact(
            Explanation.NO_TICK, "No tick had met it yet, since one would have run it at once."
        )
    last_run = run.start.at if run else begins
    # An older slot that had no run came before its expression did, or has a row that says why.
    slot = slots.first_from(task, max(last_run + 1, minute.start - 300))
    due = min(cadence.next_due(task, last_run, minute.start), slot)
    if due <= minute.start:
        why = "The file has changed since, or ticks were missed for under five minutes"
        return Fact(Explanation.UNEXPLAINED, f"By today's task file it was due. {why}.")
    if run and run.end and run.end.kind is EventKind.FAILED and task.retry and not next_run:
        return Fact(Explanation.NOT_DUE, "Its last run had failed, and no retry was due.")
    if due == NEVER:
        return Fact(Explanation.NOT_DUE, "By today's task file it has no cadence.")
    due = wall_time.next_opening(task, due)
    if not run and due != slot:
        return Fact(Explanation.NOT_DUE, "It was not due, as far as the history can tell.")
    return Fact(
        Explanation.NOT_DUE, f"By today's task file it was not due until {minute.clock(due)}."
    )
