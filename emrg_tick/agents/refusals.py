"""How agents say that their service refused them: a usage limit with its reset, or an outage."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from emrg_tick.agents.base import AgentReport
from emrg_tick.model.instants import Instant
from emrg_tick.model.words import parse_duration

# An empty balance and an API quota are worded otherwise, and waiting does not mend them.
_REFUSAL = re.compile(
    r"(?i)(error: )?(you['\u2019]ve hit your ([\w-]+ ){0,3}limit"
    r"|(claude ai usage|\d+-hour|(\w+ )?weekly|session) limit reached)"
)
_OUTAGE = re.compile(r"(ERROR: )?(API Error:|unexpected status) (503|529)\b")
_STAMP = re.compile(r"\|([0-9]{10})\b")
_LENGTH = re.compile(r"(?i)(?:try again|resets) in ((?:[0-9]{1,4} (?:day|hour|min|sec)\w*,? ?)+)")
_WALL_TIME = re.compile(
    r"(?i)(?:try again at|resets) "
    r"(?:(?P<month>[a-z]{3}) (?P<day>[0-9]{1,2})[a-z]*(?:, (?P<year>2[0-9]{3}))?(?:,| at)? )?"
    r"(?P<hour>1[0-2]|0?[1-9])(?::(?P<minute>[0-9]{2}))?\s?(?P<half>[ap]m)(?: \((?P<zone>.+?)\))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A time of day that is further ahead than this has just passed.
_MOST_AHEAD = 23 * 3600
# Tasks that are told of one reset at different moments should come to the same instant.
_ROUNDED_TO = 300


class Refusal(NamedTuple):
    # False for an outage.
    is_limit: bool
    # When a usage limit resets, if the agent says.
    reset: Instant | None = None
    # What to do about a login that was refused. It is empty for any other outage.
    cure: str = ""


def refusal_of(
    report: AgentReport | None, last_lines: Sequence[str], now: Instant
) -> Refusal | None:
    """Only the agent's own error counts, since a stranger can put any words into an answer.
    `last_lines` are those of stdout and stderr, if the command exited with an error."""
    for error in filter(None, [report.error] if report else last_lines):
        if _REFUSAL.match(error) or (report and report.is_limited):
            return Refusal(True, (report and report.reset) or reset_in(error, now))
        if _OUTAGE.match(error):
            return Refusal(False)
    return None


def reset_in(error: str, now: Instant) -> Instant | None:
    """None if it names no time that can be read."""
    if found := _STAMP.search(error):
        return float(found[1])
    if found := _LENGTH.search(error):
        seconds = parse_duration("".join(re.findall(r"[0-9]+ \w", found[1]))) or 0
        return float(math.ceil((now + seconds) / _ROUNDED_TO) * _ROUNDED_TO)
    with suppress(ValueError, KeyError, OSError):
        if found := _WALL_TIME.search(error):
            return _from_wall_time(found, now)
    return None


def _from_wall_time(found: re.Match[str], now: Instant) -> Instant | None:
    """With no zone it is the machine's. In the hour that clocks repeat, it can be either time."""
    zone = ZoneInfo(found["zone"]) if found["zone"] else None
    hour = int(found["hour"]) % 12 + (12 if found["half"].lower() == "pm" else 0)
    times = [time(hour, int(found["minute"] or 0), tzinfo=zone, fold=fold) for fold in (0, 1)]
    today = datetime.fromtimestamp(now, zone).date()
    days = [_day(found, today)] if found["month"] else [today, today + timedelta(days=1)]
    instants = [datetime.combine(day, one).timestamp() for day in days for one in times]
    # The seconds are left out, so a reset within this very minute may still be to come.
    first = min((at for at in instants if at + 60 > now), default=None)
    return first if found["month"] or (first and first - now <= _MOST_AHEAD) else None


def _day(found: re.Match[str], today: date) -> date:
    """With no year, it is the nearest such day."""
    month = _MONTHS.index(found["month"].lower()) + 1
    nearest_year = today.year + round((today.month - month) / 12)
    return date(int(found["year"] or nearest_year), month, int(found["day"]))
