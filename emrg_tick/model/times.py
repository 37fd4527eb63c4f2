"""A time in the past or to come, as a person types it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from emrg_tick.model.instants import YEARS, Instant
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.words import LONGEST_DURATION, WEEKDAYS, clock, parse_duration

_DAY_AND_TIME = r"([a-z]*) *(?:([0-9]{1,2}):([0-9]{2})(?::[0-9]{2})?)?"
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}


def parse_past(option: str, text: str, now: Instant) -> Instant:
    """Raises ConfigError."""
    at = _read_past(text.strip(), now)
    if at is None:
        forms = '14:00, "yesterday 14:00", "2026-10-28 14:00" or 7d'
        raise ConfigError(f'{option} is "{text}"; write a time such as {forms}')
    if at // 60 > now // 60:
        raise ConfigError(f"{option} is {clock(at, now)}, which is still to come; try `forecast`")
    return at


def parse_wait(option: str, text: str) -> int:
    """The seconds. Raises ConfigError."""
    seconds = parse_duration(text)
    if not seconds or seconds > LONGEST_DURATION:
        raise ConfigError(f'{option} is "{text}"; write a length such as 20m or 3d, up to 3650d')
    return seconds


def parse_future(option: str, text: str, now: Instant, zone: tzinfo | None) -> Instant:
    """A zone of None is the machine's. Raises ConfigError."""
    if parse_duration(text):
        return now + parse_wait(option, text)
    try:
        moment = _read_future(text.strip(), now, zone)
        first, second = (moment.replace(fold=fold).timestamp() for fold in (0, 1))
    except (ValueError, OverflowError, OSError):
        forms = '15:00, "fri 15:00", "tomorrow 9:00" or "2027-01-31 15:00"'
        raise ConfigError(f'{option} is "{text}"; write a time of day, as in {forms}') from None
    if max(first, second) <= now:
        raise ConfigError(f"{option} is {clock(first, now, zone)}, which is in the past")
    if first > now + LONGEST_DURATION:
        raise ConfigError(f'{option} is "{text}", which is over ten years away')
    if first > second:
        raise ConfigError(f'{option} is "{text}", which the clocks skip that day; give another')
    if first < second:
        both = (datetime.fromtimestamp(at, UTC).astimezone(zone) for at in (first, second))
        choices = " or ".join(one.isoformat(timespec="minutes") for one in both)
        raise ConfigError(f'{option} is "{text}", which comes twice that day; write {choices}')
    return first


def _with_date(text: str) -> datetime:
    """ISO 8601 has no name of the day, and wants two digits for the hour. Raises ValueError."""
    text = re.sub(r"^[A-Za-z]{3} | (?=[+-])", "", text)
    return datetime.fromisoformat(re.sub(r"[ T](?=[0-9]:)", "T0", text))


def _is_day(day: str, moment: datetime) -> bool:
    weekday = WEEKDAYS[moment.weekday()]
    return day in ("", weekday, weekday[:3])


def _read_future(text: str, now: Instant, zone: tzinfo | None) -> datetime:
    """The first such time to come. Raises ValueError, also for a day with no time."""
    if ":" not in text:
        raise ValueError
    if not (found := re.fullmatch(_DAY_AND_TIME, text.lower())):
        moment = _with_date(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    day, hour, minute = found[1], int(found[2]), int(found[3])
    today = datetime.fromtimestamp(now, zone)
    today = today.replace(hour=hour, minute=minute, second=0, microsecond=0)
    if day in _DAYS_AHEAD:
        return today + timedelta(days=_DAYS_AHEAD[day])
    for moment in (today + timedelta(days=ahead) for ahead in range(8)):
        if _is_day(day, moment) and moment.replace(fold=1).timestamp() > now:
            return moment
    raise ValueError


def _read_past(text: str, now: Instant) -> Instant | None:
    length = "0s" if text.lower() == "now" else text.lower().removesuffix("ago")
    if (seconds := parse_duration(length)) is not None:
        return max(now - seconds, datetime(YEARS.start, 1, 1).timestamp())
    with suppress(ValueError):
        if found := re.fullmatch(_DAY_AND_TIME, text.lower()):
            return _latest(found[1], int(found[2] or 0), int(found[3] or 0), now) if text else None
        moment = _with_date(text)
        return moment.timestamp() if moment.year in YEARS else None
    return None


def _latest(day: str, hour: int, minute: int, now: Instant) -> Instant | None:
    """The last such time on a day of that name, or on any day."""
    today = datetime.fromtimestamp(now).replace(hour=hour, minute=minute, second=0, microsecond=0)
    if day in _DAYS_AHEAD:
        return (today + timedelta(days=_DAYS_AHEAD[day])).timestamp()
    for moment in (today - timedelta(days=back) for back in range(8)):
        # In the hour that clocks repeat, a time comes twice.
        past = [at for fold in (0, 1) if (at := moment.replace(fold=fold).timestamp()) <= now]
        if _is_day(day, moment) and past:
            return max(past)
    return None
