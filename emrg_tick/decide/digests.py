"""`collect`: items that wait for the task's `cron` or `interval`, which takes them all.

When that time has come, the sources are checked once more. The collected items then call for a run
as any others do. If there are none, the run is skipped.
"""

from emrg_tick.decide import check_times, slots
from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.model.event import EventKind
from emrg_tick.model.inbox import Item, Status, Verdict
from emrg_tick.model.instants import reached
from emrg_tick.model.run import CADENCE, CRON, MANUAL, RETRY
from emrg_tick.model.runner import DueTime
from emrg_tick.model.state import State
from emrg_tick.model.task import Task


def _names(task: Task) -> list[str]:
    return [name for name, when in task.when.items() if when.is_collected]


def follow(
    so_far: SoFar, situation: Situation, times: dict[str, DueTime]
) -> tuple[SoFar, dict[str, DueTime]]:
    """Also returns the causes that must wait for a check. The others must be worked out anew."""
    task, state, now = situation.task, so_far.state, situation.now
    due = [cause for cause in (CADENCE, CRON) if cause in times and times[cause].due]
    time = check_times.digest_time(task, state, now)
    if due and not all(reached(time, state.inbox(name).checked or 0) for name in _names(task)):
        return so_far, dict.fromkeys(due, DueTime(False, "its sources are checked first", now))
    is_a_retry = RETRY in times and times[RETRY].due and not state.hold
    if due or is_a_retry or MANUAL in state.requests:
        so_far = so_far.with_state(state := _released(state, _names(task)))
    if not due or any(map(state.waiting, _names(task))):
        return so_far, {}
    skipped = situation.event(EventKind.WITHDRAWN, _why_skipped(task, state), due)
    state = slots.follow(task, state._replace(last_digest=now), now)
    return so_far.with_state(state).with_events(skipped), {}


def unchecked(task: Task, state: State) -> list[str]:
    """The collected conditions whose last check could not tell."""
    checks = ((name, state.inbox(name).last_check) for name in _names(task))
    return [name for name, check in checks if check and check.verdict is Verdict.UNKNOWN]


def _why_skipped(task: Task, state: State) -> str:
    unknown = unchecked(task, state)
    doubt = f", but {' and '.join(unknown)} could not be checked" if unknown else ""
    return f"nothing was collected{doubt}"


def _released(state: State, names: list[str]) -> State:
    for name in names:
        collected = (one for one in state.inbox(name).pending.items() if one[1].is_collected)
        items = {id: item._replace(is_collected=False, not_before=None) for id, item in collected}
        state = state.with_items(name, items)
    return state


def follow_edits(task: Task, state: State) -> State:
    """The items of a condition that has moved from `collect` to `when` wake the task."""
    inboxes = ((name, state.inbox(name)) for name, one in task.when.items() if not one.is_collected)
    return _released(state, [name for name, one in inboxes if len(one.calling) < len(one.pending)])


def after_a_run(task: Task, before: State, state: State) -> State:
    """An item that has failed waits for the next digest, and so does one that gets one more try."""

    def has_to_wait(was: Item | None, item: Item) -> bool:
        if not was or was.status is Status.SET_ASIDE:
            return True
        return item.attempts.failures > was.attempts.failures

    for name in _names(task):
        earlier, calling = before.inbox(name).items, state.inbox(name).calling.items()
        back = ((id, item) for id, item in calling if has_to_wait(earlier.get(id), item))
        items = {id: item._replace(is_collected=True, not_before=None) for id, item in back}
        state = state.with_items(name, items)
    return state
