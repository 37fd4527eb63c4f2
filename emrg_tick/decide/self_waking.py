"""Slowing down a task whose runs write the very items that wake it."""

from emrg_tick.model.instants import NEVER, SLACK
from emrg_tick.model.reading import Items, handle_of
from emrg_tick.model.run import CADENCE, CRON, RETRY, Run
from emrg_tick.model.state import SelfWakes, State

_SLOWED_AFTER = 5
_LONGEST_FLOOR = 3600
_MOST_NAMED = 3


def follow_check(state: State, name: str, items: Items) -> State:
    """Note which of the waiting items were last written during the task's last run."""
    waiting, run = state.waiting(name), state.run
    if items.written is None or not run:
        return state
    if state.result and not waiting and not items.unsettled:
        # That run wrote nothing that wakes the task.
        return state._replace(self_wakes=SelfWakes())
    end = state.result.ended + SLACK if state.result else NEVER
    own = {
        id: item._replace(written_in=run.id)
        for id, item in waiting.items()
        if run.started <= items.written.get(id, 0) <= end
    }
    return state.with_items(name, own)


def count(state: State, run: Run) -> State:
    """For a run that is starting. One that only its time has started changes nothing."""
    wakers = [cause for cause in run.causes if cause not in (CADENCE, CRON, RETRY)]
    if not wakers:
        return state
    if not all(_has_only_own_items(state, name) for name in wakers):
        return state._replace(self_wakes=SelfWakes())
    handles = [handle_of(id) for name in wakers for id in run.items.get(name, ())]
    return state._replace(
        self_wakes=SelfWakes(state.self_wakes.number + 1, tuple(handles[:_MOST_NAMED]))
    )


def is_slowed(state: State) -> bool:
    return state.self_wakes.number >= _SLOWED_AFTER


def floor(state: State, cause: str, seconds: int) -> int:
    """The floor that is in force for a condition whose own is so many seconds."""
    if not is_slowed(state) or not _has_only_own_items(state, cause):
        return seconds
    doublings = min(state.self_wakes.number - _SLOWED_AFTER + 1, 10)
    return max(seconds, min(seconds << doublings, _LONGEST_FLOOR))


def _has_only_own_items(state: State, name: str) -> bool:
    writers = {item.written_in for item in state.waiting(name).values()}
    return state.run is not None and writers == {state.run.id}
