"""Windows, the interval in force, and when a task is next due."""

from emrg_tick.decide import wall_time
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.runner import DueTime
from emrg_tick.model.state import State
from emrg_tick.model.task import WEEK, Task, Window
from emrg_tick.model.words import duration


def in_force(task: Task, now: Instant) -> tuple[float, Window | None]:
    """How often the task runs right now, which may be NEVER; and the window that says so."""
    window = wall_time.open_window(task, task.schedule, now) if task.schedule else None
    return window.interval if window else task.interval, window


def next_due(task: Task, last_run: Instant | None, now: Instant) -> Instant:
    """The first instant from `now` on at which the interval then in force has passed."""
    last_run = last_run or 0
    if not task.schedule:
        return max(now, last_run + task.interval)
    shortest = min(task.interval, *(window.interval for window in task.schedule))
    at = max(now, last_run + shortest - SLACK)
    while True:
        due = max(at, last_run + in_force(task, at)[0])
        edge = wall_time.next_edge(task, task.schedule, at)
        if due < edge:
            return due
        at = edge


def due_time(task: Task, state: State, now: Instant) -> DueTime:
    # A wake takes no collected item, so it must not put a digest off.
    start = state.last_digest if task.collects else state.cadence_start
    if is_due(task, start, now):
        since = state.last_run and f"{duration(now - state.last_run)} since its last run"
        return DueTime(True, since or "it has never run", now)
    if (due := next_due(task, start, now)) == NEVER:
        return DueTime(False, "it has no cadence, and nothing calls for a run", NEVER)
    return owed_to_a_window(task, state, due, now) or DueTime(
        False, f"not due for {duration(due - now)}", due
    )


def owed_to_a_window(task: Task, state: State, due: Instant, now: Instant) -> DueTime | None:
    """A wake must not cost a faster window its run. If the task would have run in one without
    its wakes, and is now not `due` until that has closed, it is due as the window opens."""
    if (
        not task.schedule
        or task.collects
        or not state.last_run
        or not (at := move_anchor(task, state).cadence_anchor)
    ):
        return None
    while (at := next_due(task, at, at)) < due:
        _, window = in_force(task, at)
        if not window or window.interval >= task.interval:
            continue
        opens = wall_time.opened_at(task, window, at)
        if state.last_run < opens and now < opens + window.length * 60 <= due:
            if opens <= now:
                return DueTime(
                    True, f"a wake would have cost the window {window.label} its run", now
                )
            return DueTime(False, f"not due for {duration(opens - now)}", opens)
    return None


def move_anchor(task: Task, state: State) -> State:
    """Move the rhythm that the task would have had without wakes on, as far as its last run."""
    at, last_run = state.cadence_anchor, state.last_run
    if not task.schedule or at is None or last_run is None:
        return state
    if last_run - at > task.interval + WEEK * 60:
        return state._replace(cadence_anchor=None)
    while (following := next_due(task, at, at)) <= last_run + SLACK:
        at = following
    return state if at == state.cadence_anchor else state._replace(cadence_anchor=at)


def is_due(task: Task, last_run: Instant | None, now: Instant) -> bool:
    return now - (last_run or 0) >= in_force(task, now)[0] - SLACK
