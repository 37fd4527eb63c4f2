"""Windows on the wall clock, for `schedule` and for `hours`."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from emrg_tick.model.instants import Instant
from emrg_tick.model.task import WEEK, Task, Window

# Clocks change on a quarter of an hour, in every zone.
_QUARTER = 900


def open_window(task: Task, windows: Sequence[Window], at: Instant) -> Window | None:
    moment = local(task, at)
    for window in windows:
        age = _minutes_since_opening(window, moment)
        if age >= window.length:
            continue
        # A window over midnight belongs to the day on which it starts.
        day = (moment - timedelta(minutes=age)).date()
        if not window.day_kind or window.day_kind is task.calendar.kind_of(day):
            return window
    return None


def opened_at(task: Task, window: Window, at: Instant) -> Instant:
    """For a window that is open at that instant."""
    return (at // 60 - _minutes_since_opening(window, local(task, at))) * 60


def next_edge(task: Task, windows: Sequence[Window], at: Instant) -> Instant:
    """An instant before which none of the windows can open or close."""
    moment = local(task, at)
    minute = _minute_of_week(moment)
    ahead = min(
        (edge - minute - 1) % WEEK + 1
        for window in windows
        for start in window.starts
        for edge in (start, start + window.length)
    )
    edge = at // 60 * 60 + ahead * 60
    if local(task, edge).utcoffset() != moment.utcoffset():
        return min(edge, (at // _QUARTER + 1) * _QUARTER)
    return edge


def is_within_hours(task: Task, at: Instant) -> bool:
    return not task.hours or open_window(task, task.hours, at) is not None


def next_opening(task: Task, at: Instant) -> Instant:
    """The first instant from `at` on that is within the task's hours."""
    while not is_within_hours(task, at):
        at = next_edge(task, task.hours, at)
    return at


def holiday(task: Task, at: Instant) -> str:
    """The name of the day, if it is a holiday and the task's windows heed those."""
    heeds = any(window.day_kind for window in (*task.hours, *task.schedule))
    return task.calendar.name_of(local(task, at).date()) if heeds else ""


def outside_hours(task: Task, at: Instant) -> str:
    name = holiday(task, at)
    return f"outside its hours, on {name}" if name else "outside its hours"


def local(task: Task, at: Instant) -> datetime:
    return datetime.fromtimestamp(at, UTC).astimezone(task.timezone)


def _minutes_since_opening(window: Window, moment: datetime) -> int:
    minute = _minute_of_week(moment)
    return min((minute - start) % WEEK for start in window.starts)


def _minute_of_week(moment: datetime) -> int:
    return moment.weekday() * 1440 + moment.hour * 60 + moment.minute
