"""Cron expressions, by way of cronsim, which is loaded only when one has to be worked out."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo

from emrg_tick.model.instants import DAY, NEVER, Instant

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def slot_after(expression: str, after: Instant, zone: tzinfo | None) -> Instant:
    """NEVER if there is none. Raises cronsim's error for a bad expression."""
    return next(slots_after(expression, after, zone), NEVER)


def slots_after(expression: str, after: Instant, zone: tzinfo | None) -> Iterator[Instant]:
    from cronsim import CronSim

    start = _on_the_wall(after, zone)
    walls = CronSim(expression, start)
    while wall := next(walls, None):
        slot = wall.replace(tzinfo=zone).timestamp()
        exists = _on_the_wall(slot, zone) == wall
        by_the_wall = (wall - start).total_seconds()
        if exists and abs(slot - after - by_the_wall) < 1 and by_the_wall < DAY:
            after, start = slot, wall
        elif rules := zone or _machine_zone(after):
            # The clocks may change on the way. The library knows which slots then move or repeat,
            # but its next time can lie in the past, and it drops a slot where they change by half
            # an hour.
            times = CronSim(expression, datetime.fromtimestamp(after, rules))
            theirs = next((at for time in times if (at := time.timestamp()) > after), NEVER)
            after = min(theirs, slot) if exists and slot > after else theirs
            if after == NEVER:
                return
            start = _on_the_wall(after, zone)
            walls = CronSim(expression, start)
        elif slot > after:
            # Without the zone's rules, each time on the wall clock is one slot.
            after, start = slot, wall
        else:
            continue
        yield after


def _on_the_wall(at: Instant, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(at, zone).replace(tzinfo=None, fold=0)


def in_words(expression: str) -> str:
    from cronsim import CronSim

    words = CronSim(expression, datetime(2000, 1, 1)).explain()
    return words[:1].lower() + words[1:]


def _machine_zone(at: Instant) -> tzinfo | None:
    """None if the zone that the machine follows has no name, as with TZ=CST-8."""
    import tzlocal

    # Its advice on the machine's settings would be printed by every tick.
    logging.getLogger("tzlocal").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), suppress(LookupError, ValueError, OSError):
        # The library remembers its answer, and --env may have changed TZ since.
        for find_zone in (tzlocal.get_localzone, tzlocal.reload_localzone):
            zone = find_zone()
            if _on_the_wall(at, zone) == _on_the_wall(at, None):
                return zone
    return None
