"""Reading `schedule`, `hours` and `calendar`: windows of time, and which days are workdays."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, partial

from emrg_tick.model.task import WEEK, Calendar, Country, DayKind, Window
from emrg_tick.model.value import Value
from emrg_tick.model.words import WEEKDAYS, some_of
from emrg_tick.tasks import values
from emrg_tick.tasks.document import Node
from emrg_tick.tasks.values import Invalid, RecordReader

KEYS = ("days", "from", "to", "interval")
_EVERY_DAY = tuple(range(7))
_WITH_NO_CALENDAR = {DayKind.WORKDAYS: _EVERY_DAY[:5], DayKind.HOLIDAYS: _EVERY_DAY[5:]}
_CALENDAR_KEYS = ("country", "days_off", "workdays")
# It announces make-up workdays for every year. Other countries have years with none.
_ALWAYS_HAS_MAKE_UP_DAYS = "CN"


class _Days(Value):
    numbers: tuple[int, ...]
    label: str
    kind: DayKind | None = None


def read_schedule(reader: RecordReader, key: str, node: Node) -> tuple[Window, ...]:
    if not node.items:
        reader.refuse_value(key, node, "write a list of {days, from, to, interval}")
    windows: list[Window] = []
    for number, item in enumerate(node.items):
        if not (window := _scheduled_window(reader, f"{key}.{number}", item)):
            continue
        if other := next((other for other in windows if _overlap(window, other)), None):
            reader.refuse(item, f"window {window.label} overlaps {other.label}; move one")
        else:
            windows.append(window)
    return tuple(windows)


def read_hours(reader: RecordReader, key: str, node: Node) -> tuple[Window, ...]:
    """These may overlap, and one with no times is the whole day."""
    example = '{days: mon-fri, from: "09:00", to: "18:00"}'
    if not (written := [node] if node.fields else node.items):
        reader.refuse_value(key, node, f"write a window such as {example}, or a list of them")
    windows = []
    for number, item in enumerate(written):
        path = f"{key}.{number}"
        if not item.fields:
            reader.refuse_value(path, item, f"write a mapping such as {example}")
            continue
        for name in item.fields.keys() - KEYS[:3]:
            reader.refuse(item.key(name), f'"{path}.{name}" is not a field; write days, from or to')
        has_times = "from" in item.fields or "to" in item.fields
        windows.append(
            _window(reader, path, item, _times(reader, path, item) if has_times else (0, 1440))
        )
    return tuple(dict.fromkeys(filter(None, windows)))


def _scheduled_window(reader: RecordReader, path: str, node: Node) -> Window | None:
    if not isinstance(node.value, dict):
        reader.refuse_value(path, node, "write a mapping of days, from, to and interval")
        return None
    window = _window(reader, path, node, _times(reader, path, node))
    written = _required(reader, path, node, "interval")
    interval = reader.read_length(f"{path}.interval", written) if written else None
    return window._replace(interval=interval) if window and interval else None


def _window(
    reader: RecordReader, path: str, node: Node, times: tuple[int, int] | None
) -> Window | None:
    days = _days(reader, f"{path}.days", node.fields.get("days"))
    if not times or not days:
        return None
    start, end = times
    if not (length := end - start if end >= start else end + 1440 - start):
        advice = 'it equals from; a whole day is 00:00 to "24:00"'
        reader.refuse_value(f"{path}.to", node.fields["to"], advice)
        return None
    label = f"{days.label} {values.hh_mm(start)}-{values.hh_mm(end)}"
    return Window(tuple(day * 1440 + start for day in days.numbers), length, 0, label, days.kind)


def _times(reader: RecordReader, path: str, node: Node) -> tuple[int, int] | None:
    def time_of(key: str) -> int | None:
        written = _required(reader, path, node, key)
        return reader.read(f"{path}.{key}", written, values.time_of_day) if written else None

    start, end = time_of("from"), time_of("to")
    return None if start is None or end is None else (start, end)


def _required(reader: RecordReader, path: str, node: Node, key: str) -> Node | None:
    if key not in node.fields:
        reader.refuse(node, f"{path}.{key} is missing")
    return node.fields.get(key)


def _days(reader: RecordReader, path: str, node: Node | None) -> _Days | None:
    if not node or node.null:
        return _Days(_EVERY_DAY, "daily")
    label = ",".join(str(one.value) for one in node.items or [node])
    if label.strip().lower() not in _WITH_NO_CALENDAR:
        numbers = reader.read(path, node, values.days)
        return _Days(numbers, label) if numbers else None
    kind, calendar = DayKind(label.strip().lower()), reader.record.fields.get("calendar")
    if not reader.has_command and path.startswith("schedule"):
        reader.refuse_value(path, node, f"write days such as mon-fri, {values.DAEMON_READS}")
    if not calendar or calendar.null:
        return _Days(_WITH_NO_CALENDAR[kind], label)
    return _Days(_EVERY_DAY, label, kind)


def _overlap(one: Window, other: Window) -> bool:
    """No day is both a workday and a holiday, but either can follow the other."""
    are_apart = one.day_kind and other.day_kind and one.day_kind is not other.day_kind
    return any(
        (mine - theirs) % WEEK < other.length or (theirs - mine) % WEEK < one.length
        for mine in one.starts
        for theirs in other.starts
        if not (are_apart and mine // 1440 == theirs // 1440)
    )


def read_calendar(reader: RecordReader, key: str, node: Node) -> Calendar:
    read_country = partial(_country, year=reader.year)
    if not isinstance(node.value, dict):
        return Calendar(reader.read(key, node, read_country) or Country())
    fields = {name: value for name, value in node.fields.items() if not value.null}
    for name in node.fields.keys() - _CALENDAR_KEYS:
        reader.refuse(
            node.key(name), f'"{key}.{name}" is not a field; write {", ".join(_CALENDAR_KEYS)}'
        )
    country = None
    if "country" in fields:
        country = reader.read(f"{key}.country", fields["country"], read_country)
    days_off, workdays = (
        _dates(reader, f"{key}.{name}", fields.get(name)) for name in _CALENDAR_KEYS[1:]
    )
    if both := days_off & workdays:
        reader.refuse(node, f"{min(both)} is in days_off and in workdays; keep one")
    return Calendar(country or Country(), days_off, workdays)


def _dates(reader: RecordReader, path: str, node: Node | None) -> frozenset[date]:
    if not node:
        return frozenset()
    written = node.value if isinstance(node.value, list) else [node]
    return frozenset(filter(None, (reader.read(path, one, _date) for one in written)))


def _date(node: Node) -> date:
    with suppress(ValueError):
        if found := re.fullmatch(r"(\d{4})-(\d\d?)-(\d\d?)", str(node.value).strip()):
            return date(*map(int, found.groups()))
    raise Invalid("write a date such as 2026-12-24")


def _country(node: Node, year: int) -> Country:
    code = str(node.value).strip().upper()
    if not re.fullmatch(r"[A-Z]{2,3}(-[A-Z0-9]{1,5})?", code) or not (
        found := _look_up_country(code, year)
    ):
        raise Invalid("write a country's code such as CN, or with a region, such as US-CA")
    return found


@cache
def _look_up_country(code: str, year: int) -> Country | None:
    """The year before and the year after are taken too, which is as far as anything looks."""
    import holidays

    country, _, region = code.partition("-")
    years = range(year - 1, year + 2)
    try:
        table = holidays.country_holidays(country, region or None, years, language="en_US")
    except (NotImplementedError, TypeError):
        return None
    first, end = date(years.start, 1, 1), date(years.stop, 1, 1)
    days = [first + timedelta(number) for number in range((end - first).days)]
    working = set(filter(table.is_working_day, days))
    with_make_up = {day.year for day in table.weekend_workdays}
    makes_up = table.country == _ALWAYS_HAS_MAKE_UP_DAYS
    return Country(
        code,
        days_off={
            day: table.get(day, "")
            for day in days
            if day not in working and (day.weekday() < 5 or day in table)
        },
        workdays=frozenset(day for day in working if day.weekday() >= 5),
        doubtful_years=tuple(y for y in years[1:] if makes_up and y not in with_make_up),
    )


@cache
def describe_calendar(code: str, year: int) -> str:
    """What a country's calendar is, and what it leaves out that its user may take to be in it."""
    import holidays

    country, _, region = code.partition("-")
    look_up = partial(holidays.country_holidays, country, language="en_US")
    table = look_up(region or None, year)
    weekend = " and ".join(WEEKDAYS[day].title() for day in sorted(table.weekend))
    clauses = [f"the weekend of {code} is {weekend}"]
    if not region and (regions := [f"{country}-{one}" for one in table.subdivisions]):
        days = {day: name for one in table.subdivisions for day, name in look_up(one, year).items()}
        if names := sorted({name for day, name in days.items() if day not in table}):
            clauses.append(
                f"it leaves out regional holidays ({some_of(names, most=4)}), so write a "
                f"region, such as {some_of(regions, most=4)}"
            )
    for kind in sorted({"bank", "government", "optional"} & set(table.supported_categories)):
        others = look_up(region or None, year, categories=kind)
        if names := sorted({name for day, name in others.items() if table.is_working_day(day)}):
            clauses.append(
                f"it leaves out {kind} holidays ({some_of(names, most=4)}), so list yours "
                "in days_off"
            )
    return "; ".join(clauses)
