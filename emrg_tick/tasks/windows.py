"""Reading `schedule`: windows, each with its days, its times and its interval."""

from collections.abc import Callable

from emrg_tick.model.task import WEEK, Window
from emrg_tick.tasks import values
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader

KEYS = ("days", "from", "to", "interval")


def read_schedule(reader: RecordReader, key: str, node: Node) -> tuple[Window, ...]:
    if not node.items:
        reader.refuse_value(key, node, "write a list of {days, from, to, interval}")
    windows: list[Window] = []
    for number, item in enumerate(node.items):
        if not (window := _window(reader, f"{key}.{number}", item)):
            continue
        if other := next((other for other in windows if _overlap(window, other)), None):
            reader.refuse(item, f"window {window.label} overlaps {other.label}; move one")
        else:
            windows.append(window)
    return tuple(windows)


def _window(reader: RecordReader, path: str, node: Node) -> Window | None:
    if not isinstance(fields := node.value, dict):
        reader.refuse_value(path, node, "write a mapping of days, from, to and interval")
        return None

    def required(key: str, read_value: Callable[[Node], int]) -> int | None:
        if key not in fields:
            reader.refuse(node, f"{path}.{key} is missing")
            return None
        return reader.read(f"{path}.{key}", fields[key], read_value)

    start, end = required("from", values.time_of_day), required("to", values.time_of_day)
    interval = required("interval", values.seconds)
    days: tuple[int, ...] | None = tuple(range(7))
    label = "daily"
    if "days" in fields and not fields["days"].null:
        days = reader.read(f"{path}.days", fields["days"], values.days)
        written = fields["days"].data()
        label = ",".join(written) if days and isinstance(written, list) else str(written)
    if start is None or end is None or interval is None or days is None:
        return None
    if not (length := end - start if end >= start else end + 1440 - start):
        advice = 'it equals from; a whole day is 00:00 to "24:00"'
        reader.refuse_value(f"{path}.to", fields["to"], advice)
        return None
    label += f" {values.hh_mm(start)}-{values.hh_mm(end)}"
    return Window(tuple(day * 1440 + start for day in days), length, interval, label)


def _overlap(one: Window, other: Window) -> bool:
    return any(
        (mine - theirs) % WEEK < other.length or (theirs - mine) % WEEK < one.length
        for mine in one.starts
        for theirs in other.starts
    )
