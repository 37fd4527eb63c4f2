"""Cron expressions, by way of cronsim, which is loaded only when one has to be worked out."""

from datetime import UTC, datetime, timedelta, tzinfo

from emrg_tick.model.instants import NEVER, Instant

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

    times = CronSim(expression, datetime.fromtimestamp(after, zone or _MachineZone()))
    # In the hour that clocks repeat, the library's next time can lie in the past.
    return next((at for time in times if (at := time.timestamp()) > after), NEVER)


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
