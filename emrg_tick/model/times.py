"""A time in the past, as a person types it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from emrg_tick.model.instants import YEARS, Instant
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.words import WEEKDAYS, clock, parse_duration


def parse_past(option: str, text: str, now: Instant) -> Instant:
    """Raises ConfigError."""
    at = _read(text.strip(), now)
    if at is None:
        forms = '14:00, "yesterday 14:00", "2026-10-28 14:00" or 7d'
        raise ConfigError(f'{option} is "{text}"; write a time such as {forms}')
    if at // 60 > now // 60:
        raise ConfigError(f"{option} is {clock(at, now)}, which is still to come; try `forecast`")
    return at


def _read(text: str, now: Instant) -> Instant | None:
    length = re.sub(r"^([0-9]{1,4}) *w", lambda weeks: f"{int(weeks[1]) * 7}d", text.lower())
    if (
        seconds := parse_duration("0s" if length == "now" else length.removesuffix("ago"))
    ) is not None:
        return max(now - seconds, datetime(YEARS.start, 1, 1).timestamp())
    with suppress(ValueError):
        if found := re.fullmatch(
            r"([a-z]*) *(?:([0-9]{1,2}):([0-9]{2})(?::[0-9]{2})?)?", text.lower()
        ):
            return _latest(found[1], int(found[2] or 0), int(found[3] or 0), now) if text else None
        # ISO 8601 has no name of the day, and wants two digits for the hour.
        text = re.sub(r"^[A-Za-z]{3} | (?=[+-])", "", text)
        moment = datetime.fromisoformat(re.sub(r"[ T](?=[0-9]:)", "T0", text))
        return moment.timestamp() if moment.year in YEARS else None
    return None


def _latest(day: str, hour: int, minute: int, now: Instant) -> Instant | None:
    """The last such time on a day of that name, or on any day."""
    today = datetime.fromtimestamp(now).replace(hour=hour, minute=minute, second=0, microsecond=0)
    if day in ("today", "yesterday"):
        return (today - timedelta(days=1 if day == "yesterday" else 0)).timestamp()
    for moment in (today - timedelta(days=back) for back in range(8)):
        weekday = WEEKDAYS[moment.weekday()]
        # In the hour that clocks repeat, a time comes twice.
        past = [at for fold in (0, 1) if (at := moment.replace(fold=fold).timestamp()) <= now]
        if day in ("", weekday, weekday[:3]) and past:
            return max(past)
    return None
