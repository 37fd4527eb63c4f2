"""What a reading that is made out of turn means for a task, and when the task will really run."""

from typing import NamedTuple

from emrg_tick.decide import cadence, checks, gates
from emrg_tick.decide.forecast import next_minute
from emrg_tick.decide.situation import Situation
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.inbox import Finding, Inbox, Verdict
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.reading import Items, Level, Reading
from emrg_tick.model.run import CADENCE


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


def sift(inbox: Inbox, reading: Reading, noun: str, now: Instant) -> Sifted:
    _, finding = checks.judge(inbox, reading, noun, now)
    if isinstance(reading, Level):
        counted = [Pile("open", reading.number, reading.places)]
        left_out = [Pile(why, number) for why, number in reading.left_out.items()]
        returned = reading.number + sum(reading.left_out.values())
    else:
        items = reading if isinstance(reading, Items) else Items(())
        counted = [Pile(fate, len(ids), ids) for fate, ids in _by_fate(inbox, items).items()]
        left_out = [Pile(why, len(ids), ids) for why, ids in items.left_out.items()]
        returned = len(items.ids) + sum(pile.number for pile in left_out)
    return Sifted(finding, returned, _not_empty(counted), _not_empty(left_out))


def _by_fate(inbox: Inbox, items: Items) -> dict[str, tuple[str, ...]]:
    seen = set(inbox.seen or ())
    others = [id for id in items.ids if id not in inbox.waiting]
    new = tuple(id for id in others if id not in seen)
    return {
        "passed over by the warm-up" if inbox.seen is None else "new": new,
        "waiting": tuple(inbox.waiting),
        "seen before": tuple(id for id in others if id in seen),
    }


def _not_empty(piles: list[Pile]) -> list[Pile]:
    return [pile for pile in piles if pile.number]


def coming_run(situation: Situation, decision: Decision, found: dict[str, Sifted]) -> Coming | None:
    """If the sources stay as they are, and a run in progress ends at once. None is never."""
    task, state, now = situation.task, decision.state, situation.now
    pause = gates.pause(situation)
    if not task.enabled or (pause and pause.at == NEVER):
        return None
    if decision.action is Action.RUN:
        return Coming(now, ", ".join(decision.causes))
    start = pause.at if pause else now
    turn = decision.next_run if decision.action is Action.WAIT and not state.trigger else None
    options = [Coming(turn or cadence.turn(task, state, start).next_run, CADENCE)]
    options += [Coming(start, cause) for cause in state.causes if cause not in task.when]
    for name, sifted in found.items():
        gate = gates.earliest_wake(situation, state, name)
        wake = Coming(gate.at, name, f"it is put off until then, as {gate.because}")
        is_remembered = bool(state.inbox(name).waiting)
        is_lapsed = sifted.finding.verdict is Verdict.ABSENT
        if is_remembered or (name in state.causes and not is_lapsed):
            options.append(max(Coming(start, name), wake))
        elif sifted.finding.verdict is Verdict.HOLDS:
            check = checks.next_check(task, state, name, now)
            checked = Coming(check, name, f"that is when a tick next checks {name}")
            options.append(max(Coming(start, name), checked, wake))
    first = min(options)
    return first._replace(at=max(now, next_minute(first.at - SLACK)))
