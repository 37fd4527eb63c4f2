"""What a reading that is made out of turn means for a task, and when the task will really run."""

from typing import NamedTuple

from emrg_tick.decide import check_times, checks, gates, inboxes, timetable
from emrg_tick.decide.forecast import next_minute
from emrg_tick.decide.situation import Situation
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.inbox import Finding, Inbox, Verdict
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.reading import Items, Level, Reading, Traits
from emrg_tick.model.run import CADENCE, MANUAL
from emrg_tick.model.state import State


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


class Coming(NamedTuple):
    at: Instant
    cause: str
    # What it waits for, if not only for its time.
    after: str = ""


def sift(inbox: Inbox, reading: Reading, traits: Traits, now: Instant) -> Sifted:
    after, finding = checks.judge(inbox, reading, traits, now)
    if isinstance(reading, Level):
        counted = [Pile("open", reading.number, reading.places)]
        left_out = [Pile(why, number) for why, number in reading.left_out.items()]
        returned = reading.number + sum(reading.left_out.values())
    else:
        items = reading if isinstance(reading, Items) else Items(())
        before = inboxes.for_epoch(inbox, items) if items is reading else inbox
        fates = _by_fate(before, after, items)
        counted = [Pile(fate, len(ids), ids) for fate, ids in fates.items()]
        left_out = [Pile(why, len(ids), ids) for why, ids in items.left_out.items()]
        returned = len(items.ids) + sum(pile.number for pile in left_out)
    return Sifted(finding, returned, _not_empty(counted), _not_empty(left_out))


def _by_fate(before: Inbox, after: Inbox, items: Items) -> dict[str, tuple[str, ...]]:
    seen = set(before.seen or ())
    unknown = [id for id in items.ids if id not in before.waiting and id not in seen]
    return {
        "new": tuple(id for id in unknown if id in after.waiting),
        "passed over by the warm-up": tuple(id for id in unknown if id not in after.waiting),
        "waiting": tuple(id for id in before.waiting if id in after.waiting),
        "dealt with elsewhere": tuple(id for id in before.waiting if id not in after.waiting),
        "seen before": tuple(id for id in items.ids if id in seen and id not in before.waiting),
    }


def _not_empty(piles: list[Pile]) -> list[Pile]:
    return [pile for pile in piles if pile.number]


def coming_run(situation: Situation, decision: Decision, found: dict[str, Sifted]) -> Coming | None:
    """If the sources stay as they are, and a run in progress ends at once. None is never."""
    task, state, now = situation.task, decision.state, situation.now
    pause = gates.pause(situation)
    if not task.enabled or (pause and pause.at == NEVER):
        return None
    lapsed = {name for name, one in found.items() if one.finding.verdict is Verdict.ABSENT}
    causes = [cause for cause in decision.causes if cause not in lapsed]
    if causes and (decision.action is Action.RUN or decision.is_in_line):
        return Coming(now, ", ".join(causes))
    # From here on, the situation is that of the first tick that may start it.
    later = situation._replace(now=pause.at if pause else now)
    options = [Coming(*timetable.next_run(later, state))]
    if task.run is None and decision.action is Action.WAIT and not state.trigger:
        # Only the decision knows of its daemon's timer.
        options = [Coming(decision.next_run or NEVER, CADENCE)]
    if MANUAL in state.causes:
        gate = gates.last_closed(later, state, MANUAL)
        options.append(Coming(gate.at if gate else later.now, MANUAL))
    options += filter(None, (_wake(later, state, name, one) for name, one in found.items()))
    first = min(options)
    return None if first.at == NEVER else first._replace(at=max(now, next_minute(first.at - SLACK)))


def _wake(situation: Situation, state: State, name: str, sifted: Sifted) -> Coming | None:
    verdict, start = sifted.finding.verdict, Coming(situation.now, name)
    if verdict is Verdict.ABSENT or not (state.inbox(name).waiting or name in state.causes):
        if verdict is not Verdict.HOLDS:
            return None
        check = check_times.next_check(situation.task, state, name, situation.now)
        start = max(start, Coming(check, name, f"that is when a tick next checks {name}"))
    gate = gates.last_closed(situation._replace(now=start.at), state, name)
    return Coming(gate.at, name, f"it is put off until then, as {gate.because}") if gate else start
