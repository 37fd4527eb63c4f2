"""The times of a task's `cron`.

A slot is served by any run that starts at or after it. With `collect`, only a digest serves it.
"""

from datetime import datetime
from itertools import takewhile

from emrg_tick.decide import wall_time
from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.model import cron, words
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import DAY, NEVER, Instant
from emrg_tick.model.run import CRON
from emrg_tick.model.state import Slots, State
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration

# A task whose hours hold no slot within this time is taken to have none.
_HORIZON = 400 * DAY
# Just before an instant, so that a slot at that very instant comes after it.
_JUST = 0.001


def follow(task: Task, state: State, now: Instant) -> State:
    """A new expression waits for its next slot, and so does a task that is enabled again."""
    if not task.cron or not task.enabled:
        return state._replace(slots=None) if state.slots else state
    slots, last_run = state.slots, (state.last_digest if task.collects else state.last_run) or 0
    if not slots or slots.expressions != task.cron:
        return _counting_from(now, task, state)
    if not slots.next or slots.next <= last_run:
        return _counting_from(max(slots.since, last_run), task, state)
    # In a new zone too it waits for its next slot, though one that has come is still owed.
    is_elsewhere = slots.next > now and slots.zone != _zone_key(task, slots.since)
    return _counting_from(now, task, state) if is_elsewhere else state


def drop_unserved(so_far: SoFar, situation: Situation) -> SoFar:
    """Pass over the slots that lay outside the hours, and those that it is now too late for."""
    task, state, now = situation.task, so_far.state, situation.now
    if not state.slots or (state.slots.next or NEVER) > now:
        return so_far
    first = _within_hours(task, state.slots.next or NEVER)
    if first > now:
        return so_far.with_state(_counting_from(now, task, state))
    if not task.late or now - first <= task.late:
        return so_far
    why = f"no run could start within {duration(task.late)} of the slot"
    too_late = now - task.late
    if first_from(task, first + 1) < too_late:
        why += f", nor of those up to {words.clock(too_late, first, situation.inputs.zone)}"
    missed = Event(first, task.name, EventKind.MISSED, why, (CRON,))
    state = state._replace(slots=state.slots._replace(last_missed=first))
    return so_far.with_state(_counting_from(too_late - _JUST, task, state)).with_events(missed)


def unserved(task: Task, state: State, at: Instant) -> Instant:
    """The first slot that a run at this instant would be for, or else the next to come."""
    slot = (state.slots and state.slots.next) or NEVER
    if task.late and slot < at - task.late:
        return first_from(task, at - task.late)
    return _within_hours(task, slot)


def too_late(situation: Situation, state: State) -> Instant:
    """When the slot that is waiting will be dropped."""
    return unserved(situation.task, state, situation.now) + (situation.task.late or NEVER)


def first_from(task: Task, at: Instant) -> Instant:
    """The first slot within the task's hours, at this instant or later."""
    return _within_hours(task, _after(task, at - _JUST))


def all_between(task: Task, start: Instant, end: Instant) -> list[Instant]:
    """The slots within the task's hours, in order. It is quicker than asking for each."""
    series = (cron.slots_after(one, start - _JUST, task.timezone) for one in task.cron)
    found = {slot for slots in series for slot in takewhile(lambda at: at < end, slots)}
    return sorted(slot for slot in found if wall_time.is_within_hours(task, slot))


def _within_hours(task: Task, slot: Instant) -> Instant:
    """This slot, or else the first after it that is not skipped."""
    horizon = slot + _HORIZON
    while slot < horizon:
        if (opening := wall_time.next_opening(task, slot)) == slot:
            return slot
        slot = _after(task, opening - _JUST)
    return NEVER


def _after(task: Task, at: Instant) -> Instant:
    return min((cron.slot_after(one, at, task.timezone) for one in task.cron), default=NEVER)


def _counting_from(since: Instant, task: Task, state: State) -> State:
    slot = _after(task, since)
    missed = state.slots.last_missed if state.slots else None
    slots = Slots(task.cron, since, slot if slot < NEVER else None, _zone_key(task, since), missed)
    return state._replace(slots=slots)


def _zone_key(task: Task, at: Instant) -> str:
    """The machine's zone has no name, but its offsets in winter and in summer tell a change."""
    if task.timezone:
        return str(task.timezone)
    year = datetime.fromtimestamp(at).year
    return " ".join(f"{datetime(year, month, 1).astimezone():%z}" for month in (1, 7))
