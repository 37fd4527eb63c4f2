"""Working out the daemon's rounds from what it says now and what it said last time. Pure.

The daemon has no log of rounds to ask for. It tells when the present round started, when the
last good one did, and when its timer fires; a failed round leaves no trace but a new timer.
"""

from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from emrg_tick.model import instants
from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.run import Run
from emrg_tick.model.state import State
from emrg_tick.runners.emrgd.snapshot import DaemonSnapshot, remembered

_UNRECORDED = "emrgd did not record the round"
# A round that starts this soon after a trigger is that trigger's.
_SAME_ROUND = 60
# The timer is given in whole seconds from now, so it wobbles.
_WOBBLE = 3


class Rounds(NamedTuple):
    runs: tuple[Run, ...]
    busy: bool
    snapshot: DaemonSnapshot


def serves(row: dict[str, Any]) -> bool:
    """Newer daemons also list the tasks that they hold disabled or invalid."""
    if row.get("running") or _number(row.get("next_run_in_seconds")) is not None:
        return True
    return row.get("enabled") is not False and bool(row.get("saturation"))


def follow(
    row: dict[str, Any], daemon: str, log_time: Instant | None, state: State, now: Instant
) -> Rounds:
    """`log_time` is when the daemon last wrote the task's log: the end of the last good round."""
    before = remembered(state)
    running, started = bool(row.get("running")), _number(row.get("started_at"))
    snapshot = DaemonSnapshot(
        daemon,
        recorded=str(row.get("last_run_at") or before.recorded),
        started=str(started) if running else "",
        timer=None if running else _timer(row, before, now),
        slowed=isinstance(slow := row.get("saturation"), dict)
        and bool(slow.get("heartbeat_active")),
    )
    log_time = log_time if log_time and log_time <= now + SLACK else None
    recorded = (
        _start(snapshot.recorded, log_time or now) if snapshot.recorded != before.recorded else None
    )
    runs = []

    def end_of(start: Instant, otherwise: Instant) -> Instant:
        return log_time if log_time and log_time >= start else otherwise

    if run := state.open_run:
        # While the same daemon lives, any new record is this round's or a later one's, whatever
        # its clock and zone say.
        if recorded and (daemon == before.daemon or recorded >= run.started - SLACK):
            runs.append(replace(run, ended=end_of(run.started, now)))
            if not run.started + _SAME_ROUND < recorded <= now:
                recorded = None
        elif running and before.started in ("", snapshot.started):
            return Rounds((), busy=True, snapshot=snapshot)
        elif not before.started and now - run.started < SLACK:
            # Triggered a moment ago, and about to start.
            return Rounds((), busy=True, snapshot=before)
        else:
            runs.append(replace(run, ended=now, failure=_UNRECORDED))
    elif not recorded and not running and (missed := _fired_in_vain(before, snapshot, now)):
        runs.append(_round(missed, now, _UNRECORDED))
    if recorded:
        runs.append(_round(recorded, end_of(recorded, recorded)))
    # A round is recorded a moment before it stops running.
    closing = started and abs((_start(snapshot.recorded, now) or 0) - started) < 1
    if running and not closing:
        # With no start given, take the earliest possible, so that it satisfies nothing new.
        runs.append(_round(started or state.last_run or now - instants.DAY))
    return Rounds(tuple(runs), busy=running, snapshot=snapshot)


def _round(started: Instant, ended: Instant | None = None, failure: str | None = None) -> Run:
    return Run(f"emrgd-{started}", started, ended, failure, causes=("emrgd",))


def _fired_in_vain(
    before: DaemonSnapshot, snapshot: DaemonSnapshot, now: Instant
) -> Instant | None:
    """The announced time, if it has passed and the same daemon has set a new timer."""
    if before.daemon != snapshot.daemon or before.timer is None or snapshot.timer is None:
        return None
    return before.timer if before.timer - 1 <= now < snapshot.timer - _WOBBLE else None


def _timer(row: dict[str, Any], before: DaemonSnapshot, now: Instant) -> Instant | None:
    if (seconds := _number(row.get("next_run_in_seconds"))) is None:
        return None
    timer = now + min(seconds, 36500 * instants.DAY)
    # A timer that stays at zero has stalled, and the time to remember is when it was due.
    if before.timer and (abs(timer - before.timer) <= _WOBBLE or before.timer <= timer <= now):
        return before.timer
    return float(round(timer))


def _start(text: str, latest: Instant) -> Instant | None:
    """A local time, which in the hour that clocks repeat can mean either of two instants."""
    try:
        first = instants.parse(text)
        second = datetime.fromisoformat(text).replace(fold=1).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
    return second if first < second <= latest + SLACK else first


def _number(value: object) -> float | None:
    if isinstance(value, int | float) and value >= 0:
        return round(float(value), 6)
    return None
