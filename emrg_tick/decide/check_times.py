"""When a condition is checked."""

from emrg_tick.decide import cadence, wall_time
from emrg_tick.model.instants import NEVER, SLACK, Instant, reached
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

_OUTSIDE_HOURS = 4 * 3600


def next_check(task: Task, state: State, name: str, now: Instant) -> Instant:
    """Each condition has its own clock. Only a digest, or the source itself, changes the time."""
    inbox, when = state.inbox(name), task.when[name]
    if (checked := inbox.checked if inbox.places == when.places else None) is None:
        return now
    due = check_after(task, name, checked)
    if when.is_collected and not reached(time := digest_time(task, state, now), checked):
        due = min(due, time)
    return max(due, checked + (inbox.last_check.rest if inbox.last_check else 0))


def digest_time(task: Task, state: State, now: Instant) -> Instant:
    """When the next digest is due, or became so."""
    by_cadence = (state.last_digest or 0) + cadence.in_force(task, now)[0]
    return min(by_cadence, (state.slots and state.slots.next) or NEVER)


def check_after(task: Task, name: str, checked: Instant) -> Instant:
    """Outside its hours a task polls only enough to keep items in reach, and as they open."""
    when = task.when[name]
    due = checked + when.seconds
    if not task.hours or not when.traits.slow or when.traits.scrolls or when.is_confirmed:
        return due
    was_open = wall_time.is_within_hours(task, checked)
    if was_open and wall_time.is_within_hours(task, due):
        return due
    # The allowance is taken back, so that the poll does not come just before the opening.
    opening = wall_time.next_opening(task, due if was_open else checked) + SLACK
    return min(opening, max(due, checked + _OUTSIDE_HOURS))


def next_of_any(task: Task, state: State, now: Instant) -> Instant:
    return min([NEVER] + [next_check(task, state, name, now) for name in task.when])


def is_due(task: Task, state: State, name: str, now: Instant) -> bool:
    return reached(next_check(task, state, name, now), now)


def _is_a_cause(state: State, name: str) -> bool:
    return name in state.requests or bool(state.trigger and state.waiting(name))


def needs_reading_again(task: Task, state: State, name: str, now: Instant) -> bool:
    """Whether a waiting trigger that a quick condition caused may be handed over now."""
    when = task.when[name]
    is_waiting = _is_a_cause(state, name) and not when.traits.slow
    return is_waiting and reached((state.last_run or 0) + when.seconds, now)


def needs_recheck(task: Task, state: State, name: str, now: Instant) -> bool:
    """Whether a run that is about to start is for items which were last seen at an earlier tick,
    and which may have gone since or have no content yet."""
    when, last = task.when[name], state.inbox(name).last_check
    lacks_content = when.reply is not None and any(not o.size for o in state.waiting(name).values())
    return (
        (when.traits.lists_waiting or lacks_content)
        and _is_a_cause(state, name)
        and (not last or (last.at < now and reached(last.at + last.rest, now)))
    )
