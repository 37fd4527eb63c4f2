"""Which days are workdays."""

from datetime import date
from enum import StrEnum

from emrg_tick.model.value import Value


class DayKind(StrEnum):
    WORKDAYS = "workdays"
    HOLIDAYS = "holidays"


class Country(Value):
    """How the years around the present differ there from Monday to Friday."""

    code: str = ""
    # Each with its name, if it has one.
    days_off: dict[date, str] = {}
    workdays: frozenset[date] = frozenset()
    # The years whose make-up workdays are still to be announced, or to reach the library.
    doubtful_years: tuple[int, ...] = ()


class Calendar(Value):
    country: Country = Country()
    # The user's own dates, which beat the country's.
    days_off: frozenset[date] = frozenset()
    workdays: frozenset[date] = frozenset()

    def kind_of(self, day: date) -> DayKind:
        for source in (self, self.country):
            if day in source.days_off:
                return DayKind.HOLIDAYS
            if day in source.workdays:
                return DayKind.WORKDAYS
        return DayKind.WORKDAYS if day.weekday() < 5 else DayKind.HOLIDAYS

    def name_of(self, day: date) -> str:
        """Empty for a workday, and for an ordinary weekend."""
        if self.kind_of(day) is DayKind.WORKDAYS:
            return ""
        return self.country.days_off.get(day) or ("a day off" if day in self.days_off else "")
