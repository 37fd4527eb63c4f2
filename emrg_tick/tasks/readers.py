"""Reading the fields for a task's times, its command and its calendar."""

import os
import re
import sys
from contextlib import suppress
from datetime import UTC, date, timedelta
from functools import cache, partial

from emrg_tick.model import cron
from emrg_tick.model.calendar import Calendar, Country
from emrg_tick.model.instants import NEVER
from emrg_tick.tasks import values
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader
from emrg_tick.tasks.values import Invalid

_CALENDAR_KEYS = ("country", "days_off", "workdays")
_MOST_EXPRESSIONS = 100
_EXAMPLE = 'five fields in quotes, such as "0 9 * * 1-5", or one of @hourly to @yearly'
_RANGES = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day-of-month": "1 to 31 or L, within the month",
    "month": "1 to 12 or JAN to DEC",
    "day-of-week": "0 to 7 or SUN to SAT; a range cannot wrap, so SAT-SUN is 6-7",
}


def read_interval(reader: RecordReader, key: str, node: Node) -> float | None:
    if str(node.value).strip().lower() != "never":
        return reader.read_length(key, node)
    if not reader.has_run:
        reader.refuse_value(key, node, f"write whole seconds, {values.DAEMON_READS}")
    return NEVER


def read_cron(reader: RecordReader, key: str, node: Node) -> tuple[str, ...]:
    written = node.value if isinstance(node.value, list) else [node]
    if not 0 < len(written) <= _MOST_EXPRESSIONS:
        reader.refuse_value(key, node, f"write from 1 to {_MOST_EXPRESSIONS} expressions")
        return ()
    expressions = (reader.read(key, one, _expression) for one in written)
    return tuple(sorted(set(filter(None, expressions))))


def _expression(node: Node) -> str:
    written = " ".join(node.value.split()) if isinstance(node.value, str) else ""
    expression = cron.NICKNAMES.get(written.lower(), written.upper())
    if len(expression.split()) != 5 or len(expression) > 500:
        raise Invalid(f"write {_EXAMPLE}")
    if advice := _fault(expression):
        raise Invalid(advice)
    return expression


@cache
def _fault(expression: str) -> str | None:
    from cronsim import CronSimError

    try:
        is_empty = cron.slot_after(expression, 0, UTC) == NEVER
        cron.in_words(expression)
    except (CronSimError, ValueError) as error:
        field = re.sub("^Bad ", "", str(error))
        return (
            f"its {field} is wrong; write {_RANGES[field]}"
            if field in _RANGES
            else f"write {_EXAMPLE}"
        )
    return "no day ever matches it; change its day or its month" if is_empty else None


def read_run(reader: RecordReader, key: str, node: Node) -> str | tuple[str, ...]:
    reader.need_known_encoding(key, node)
    run = reader.read(key, node, values.command) or ""
    if isinstance(run, str):
        return _for_system(run)
    return tuple(map(_for_system, (os.path.expanduser(run[0]), *run[1:])))


def read_path(reader: RecordReader, key: str, node: Node) -> str:
    reader.need_known_encoding(key, node)
    written = _for_system(reader.read(key, node, values.text) or "")
    return os.path.join(os.path.dirname(reader.document.path), os.path.expanduser(written))


def read_confirm(reader: RecordReader, key: str, node: Node) -> str | None:
    reader.need_known_encoding(key, node)
    return reader.read(key, node, values.closing_line)


def read_env(reader: RecordReader, key: str, node: Node) -> dict[str, str]:
    """No error quotes a value, since a secret may have been put here by mistake."""
    reader.need_known_encoding(key, node)
    if not isinstance(node.value, dict):
        reader.refuse(node, "env is not a mapping; write {NAME: value}")
    variables = {}
    for name, value in node.fields.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            start = re.split(r"[=:]", name)[0]
            reader.refuse(node.key(name), f'env has a bad name at "{start}"; write NAME: value')
        elif value.null or not isinstance(value.value, str) or "\0" in value.value:
            reader.refuse(value, f'env.{name} is not text; write a value, or "" for none')
        else:
            variables[name] = _for_system(value.value)
    return variables


def _for_system(text: str) -> str:
    """Under an ASCII locale, text reaches the system as its UTF-8 bytes."""
    return os.fsdecode(text.encode()) if sys.getfilesystemencoding() == "ascii" else text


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
        found := _look_up(code, year)
    ):
        raise Invalid("write a country's code such as CN, or with a region, such as US-CA")
    return found


@cache
def _look_up(code: str, year: int) -> Country | None:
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
    return Country(
        code,
        days_off={
            day: table.get(day, "")
            for day in days
            if day not in working and (day.weekday() < 5 or day in table)
        },
        workdays=frozenset(day for day in working if day.weekday() >= 5),
        doubtful_years=tuple(
            y for y in years[1:] if y - 1 in with_make_up and y not in with_make_up
        ),
    )
