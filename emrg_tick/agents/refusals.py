"""How agents say that their service refused them: a usage limit with its reset, or an outage."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from emrg_tick.agents.base import NO_CONNECTION, NO_LOGIN, AgentReport
from emrg_tick.model.instants import Instant
from emrg_tick.model.words import parse_duration


class _Wording(NamedTuple):
    """How an agent's errors begin. Each is narrow, so that no other program's line fits it."""

    # The command that logs in.
    login: str
    # A missing or refused login that names no status 401.
    logged_out: str = "(?!)"
    # Any other outage. A group captures the status, if the words have one.
    outage: str = "(?!)"


_CODEX = r"(?:ERROR: )?(?:Reconnecting\.\.\. [0-9/]+ \()?"
_GEMINI = r"(?:Gemini CLI: |An unexpected critical error occurred: )"
_WORDINGS = {
    "claude": _Wording(
        "claude auth login",
        r".{1,40} · (Please run /login|Fix external )"
        r"|Failed to authenticate(\. API Error: |: (OAuth|this login|your claude\.ai) )",
        r"API Error: (?:Repeated |Request rejected \()?([0-9]{3})\b"
        r"|API Error: (?:Connection (?:refused|error|dropped)|Unable to connect to API"
        r"|Server is temporarily limiting|Request timed out"
        r"|.* \((?:E(?:CONN|NET|HOST)[A-Z]+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|FailedToOpenSocket)\))"
        r"|Request timed out\. Check your internet|\w+ is experiencing high load.* Sonnet",
    ),
    "codex": _Wording(
        "codex login",
        _CODEX + "Your access token could not be refreshed",
        _CODEX + r"(?:unexpected status ([0-9]{3}) .*, url: "
        r"|exceeded retry limit, last status: ([0-9]{3})"
        r"|Selected model is at capacity|We['\u2019]re currently experiencing high demand"
        r"|Reconnecting\.\.\. waiting for network"
        r"|(?:Connection failed|stream disconnected before completion): error sending request)",
    ),
    "gemini": _Wording(
        "gemini",
        rf"({_GEMINI}|\[API Error: ).*(API key not valid|invalid authentication credentials)"
        r"|Update your environment and try again \(no reload",
        rf"{_GEMINI}.* \(Status: ([0-9]{{3}})\)$"
        rf"|(?:{_GEMINI}|\[API Error: )?exception TypeError: fetch failed"
        r"|\[API Error: (?:The model is overloaded|.*\]\nPlease wait and try again later)",
    ),
    "opencode": _Wording("opencode auth login", outage="Cannot connect to API: E"),
    "qwen": _Wording("qwen"),
}
# Claude Code's JSON calls a subscription's spent credits a usage limit, so its text does too.
_LIMIT = re.compile(
    r"(?i)(error: )?(you['\u2019]ve (hit|reached) your ([\w'\u2019.-]+ ){0,4}limit"
    r"|you['\u2019]re out of (extra )?usage|your org is out of usage|your group's usage limit"
    r"|your seat type doesn't include|your usage allocation has been disabled"
    r"|(claude ai usage|\d+-hour|(\w+ )?weekly|session) limit reached)"
)
# Waiting does not mend an empty balance or an API quota, though either can have the status 429.
_SPENT = re.compile(r"(?i)your (current|daily) quota|insufficient.(quota|balance)|credit balance")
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
    # The command that mends a refused login. It is empty for any other outage.
    login: str = ""


def login_command(agent: str) -> str:
    return _WORDINGS[agent].login


def refusal_of(
    report: AgentReport | None, last_lines: Sequence[str], now: Instant
) -> Refusal | None:
    """Only the agent's own error counts, since a stranger can put any words into an answer.
    `last_lines` are those of stdout and stderr, if the command exited with an error."""
    errors = [report] if report else [AgentReport("", line) for line in last_lines]
    for one in errors:
        if not one.error:
            continue
        if one.is_limited or _LIMIT.match(one.error):
            return Refusal(True, one.reset or reset_in(one.error, now))
        for wording in [_WORDINGS[one.agent]] if one.agent else _WORDINGS.values():
            status = _status(one.error, one.status, wording)
            if status == NO_LOGIN:
                return Refusal(False, login=wording.login)
            is_outage = status in (NO_CONNECTION, 429) or (status or 0) >= 500
            if is_outage and not _SPENT.search(one.error):
                return Refusal(False)
    return None


def _status(error: str, given: int | None, wording: _Wording) -> int | None:
    # Google refuses a wrong key with 400, and Anthropic a revoked token with 403.
    if given in (None, 400, 403) and re.match(wording.logged_out, error):
        return NO_LOGIN
    if given is None and (found := re.match(wording.outage, error, re.DOTALL)):
        # An outage whose words name no status is treated like a lost connection.
        return int(found[found.lastindex]) if found.lastindex else NO_CONNECTION
    return given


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
