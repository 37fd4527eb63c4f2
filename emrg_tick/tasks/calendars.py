"""Reading `calendar`, and looking its country up in the holidays library."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, partial

from emrg_tick.model.calendar import Calendar, Country
from emrg_tick.model.words import WEEKDAYS, some_of
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader
from emrg_tick.tasks.values import Invalid

_CALENDAR_KEYS = ("country", "days_off", "workdays")
# It announces make-up workdays for every year. Other countries have years with none.
_ALWAYS_MAKES_UP = "CN"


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
    makes_up = table.country == _ALWAYS_MAKES_UP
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
def describe(code: str, year: int) -> str:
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
                f"it leaves out regional holidays ({some_of(names, len(names), 4)}), so write a "
                f"region, such as {some_of(regions, len(regions), 4)}"
            )
    for kind in sorted({"bank", "government", "optional"} & set(table.supported_categories)):
        others = look_up(region or None, year, categories=kind)
        if names := sorted({name for day, name in others.items() if table.is_working_day(day)}):
            clauses.append(
                f"it leaves out {kind} holidays ({some_of(names, len(names), 4)}), so list yours "
                "in days_off"
            )
    return "; ".join(clauses)
