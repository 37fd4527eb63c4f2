"""Cron expressions, by way of cronsim, which is loaded only when one has to be worked out."""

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
    from cronsim import CronSim

    start = datetime.fromtimestamp(after, zone)
    wall = next(CronSim(expression, start.replace(tzinfo=None, fold=0)), None)
    if not wall:
        return NEVER
    slot = wall.replace(tzinfo=zone).timestamp()
    exists = datetime.fromtimestamp(slot, zone).replace(tzinfo=None) == wall
    on_the_wall = (wall - start.replace(tzinfo=None)).total_seconds()
    if exists and abs(slot - after - on_the_wall) < 1 and on_the_wall < DAY:
        return slot
    # The clocks may change on the way. The library knows which slots then move or repeat, but its
    # next time can lie in the past, and it drops a slot where they change by half an hour.
    times = CronSim(expression, datetime.fromtimestamp(after, zone or _MachineZone()))
    theirs = next((at for time in times if (at := time.timestamp()) > after), NEVER)
    return min(theirs, slot) if exists and slot > after else theirs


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
