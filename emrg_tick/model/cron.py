"""Cron expressions, by way of cronsim, which is loaded only when one has to be worked out."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo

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
        else:
            # The clocks may change on the way. The library knows which slots then move or repeat,
            # but its next time can lie in the past, and it drops a slot where they change by half
            # an hour.
            times = CronSim(expression, datetime.fromtimestamp(after, zone or _MachineZone()))
            theirs = next((at for time in times if (at := time.timestamp()) > after), NEVER)
            after = min(theirs, slot) if exists and slot > after else theirs
            if after == NEVER:
                return
            start = _on_the_wall(after, zone)
            walls = CronSim(expression, start)
        yield after


def _on_the_wall(at: Instant, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(at, zone).replace(tzinfo=None, fold=0)


def in_words(expression: str) -> str:
    from cronsim import CronSim

    words = CronSim(expression, datetime(2000, 1, 1)).explain()
    return words[:1].lower() + words[1:]


class _MachineZone(tzinfo):
    """The library needs a zone to follow clock changes, and Python has none for the machine's."""

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        assert moment
        wall = moment.replace(tzinfo=None)
        return wall - datetime.fromtimestamp(wall.timestamp(), UTC).replace(tzinfo=None)

    def fromutc(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp(moment.replace(tzinfo=UTC).timestamp()).replace(tzinfo=self)

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> None:
        return None
