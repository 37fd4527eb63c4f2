"""Working out the daemon's runs from what it says now and what it said last time. Pure.

The daemon has no log of runs to ask for. It tells when the present run started, when the
last good one did, and when its timer fires; a failed run shows there only as a new timer.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from emrg_tick.model import instants
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.run import Kind, Progress, Result, Run
from emrg_tick.model.state import State
from emrg_tick.runners.emrgd.judging import Judgement, Span, readings
from emrg_tick.runners.emrgd.snapshot import DaemonSnapshot, remembered
from emrg_tick.runners.emrgd.traces import Traces, history_path

_UNRECORDED = "emrgd did not record the run"
_CUT_SHORT = "emrgd was stopped during the run"
# A newer daemon takes a trigger during a poll of its own, and starts the run when that ends.
_LONGEST_POLL = 420
# A run that starts this soon after a trigger is that trigger's.
_SAME_RUN = 60
# The timer is given in whole seconds from now, so it wobbles.
_WOBBLE = 3
# It answers None if it cannot tell.
Judge = Callable[[Span], Judgement | None]
# Gives what to add to the reason of a run with no answer, and is told whether it was recorded.
Advise = Callable[[bool], str]


class Followed(NamedTuple):
    runs: tuple[Progress, ...]
    busy: bool
    snapshot: DaemonSnapshot


def is_newer(row: dict[str, Any]) -> bool:
    return "effective_interval" in row


def serves(row: dict[str, Any]) -> bool:
    """Newer daemons also list the tasks that they hold disabled or invalid."""
    if row.get("running") or _number(row.get("next_run_in_seconds")) is not None:
        return True
    return row.get("enabled") is not False and bool(row.get("saturation"))


def follow(
    row: dict[str, Any],
    daemon: str,
    traces: Traces,
    judge: Judge,
    advise: Advise,
    state: State,
    now: Instant,
) -> Followed:
    before = remembered(state)
    running, started = bool(row.get("running")), _number(row.get("started_at"))
    snapshot = before._replace(
        daemon=daemon,
        recorded=str(row.get("last_run_at") or before.recorded),
        started=str(started) if running else "",
        timer=None if running else _timer(row, before, now),
        slowed=isinstance(slow := row.get("saturation"), dict)
        and bool(slow.get("heartbeat_active")),
        history=history_path(row),
    )
    log_time = traces.recorded_at if (traces.recorded_at or NEVER) <= now + SLACK else None
    recorded = (
        _start(snapshot.recorded, log_time or now) if snapshot.recorded != before.recorded else None
    )
    # With no history to go by, an empty record after a restart is all that shows a stopped run.
    cut_short = _CUT_SHORT if traces.was_empty and before.daemon not in ("", daemon) else None
    runs = []

    def end_of(start: Instant, otherwise: Instant) -> Instant:
        return log_time if log_time and log_time >= start else otherwise

    def judged(
        run: Run, ended: Instant, judgement: Judgement, is_recorded: bool = True
    ) -> Progress:
        failure, answer, _ = judgement
        if not failure:
            return Progress(run, Result(Kind.SUCCEEDED, ended, answer=answer or ""))
        reason = failure + (advise(is_recorded) if answer is None else "")
        return Progress(run, Result(Kind.FAILED, ended, reason, answer=answer or ""))

    def unrecorded(run: Run, ended: Instant) -> Progress:
        failure = _why_unrecorded(row, traces, run.started)
        return judged(run, ended, Judgement(failure), is_recorded=False)

    # A run is recorded a moment before it stops running.
    is_closing = started and abs((_start(snapshot.recorded, now) or 0) - started) < 1
    next_start = started if started and running and not is_closing else NEVER
    judgement = None
    if recorded:
        recorded_at = log_time if log_time and log_time >= recorded else None
        judgement = judge(Span(recorded, recorded_at, next_start))
    outcome = judgement or Judgement(cut_short)
    if recorded:
        snapshot = snapshot._replace(is_unjudged=not judgement, was_traceless=outcome.is_traceless)

    if run := state.open_run:
        patience = _time_to_start(row, before, snapshot, _status_since(traces, run.started), now)
        # While the same daemon lives, any new record is this run's or a later one's, whatever
        # its clock and zone say.
        if recorded and (daemon == before.daemon or recorded >= run.started - SLACK):
            is_the_record = not run.started + _SAME_RUN < recorded <= now
            earlier = Span(run.started, next_start=recorded)
            own = outcome if is_the_record else judge(earlier) or Judgement(None)
            runs.append(judged(run, end_of(run.started, now), own))
            recorded = None if is_the_record else recorded
        elif running and before.started in ("", snapshot.started):
            return Followed((), busy=True, snapshot=snapshot)
        elif not before.started and now < run.started + patience:
            return Followed((), busy=True, snapshot=before)
        else:
            runs.append(unrecorded(run, _end_by_the_timer(row, snapshot, run.started, now)))
    elif not recorded and not running:
        missed = _fired_in_vain(before, snapshot, now) or _left_a_status(traces, before, state, now)
        if missed:
            runs.append(unrecorded(_daemons_run(missed), now))
    if recorded:
        runs.append(judged(_daemons_run(recorded), end_of(recorded, recorded), outcome))
    if running and not is_closing:
        # With no start given, take the earliest possible, so that it satisfies nothing new.
        runs.append(Progress(_daemons_run(started or state.last_run or now - instants.DAY)))
    return Followed(tuple(runs), busy=running, snapshot=snapshot)


def last_span(row: dict[str, Any], traces: Traces, state: State, now: Instant) -> Span | None:
    """The times of the task's last run, whether or not a tick has seen it."""
    text = str(row.get("last_run_at") or remembered(state).recorded)
    recorded = _start(text, traces.recorded_at or now)
    starts = (recorded, _number(row.get("started_at")), state.last_run)
    if not (started := max(filter(None, starts), default=None)):
        return None
    return Span(started, traces.recorded_at if (traces.recorded_at or 0) >= started else None)


def _end_by_the_timer(
    row: dict[str, Any], snapshot: DaemonSnapshot, started: Instant, now: Instant
) -> Instant:
    """The timer counts from a run's end, so it tells when one ended that left no record."""
    interval = _number(row.get("effective_interval", row.get("interval")))
    end = snapshot.timer - interval if snapshot.timer and interval else now
    return end if started <= end <= now else now


def _time_to_start(
    row: dict[str, Any], before: DaemonSnapshot, snapshot: DaemonSnapshot, status: str, now: Instant
) -> int:
    """How long a run that was triggered, and has not been seen to run, may take to begin."""
    has_new_timer = snapshot.timer != before.timer and (snapshot.timer or 0) > now
    may_be_polling = is_newer(row) and before.daemon == snapshot.daemon and not has_new_timer
    return _LONGEST_POLL if may_be_polling and not status else SLACK


def _why_unrecorded(row: dict[str, Any], traces: Traces, started: Instant) -> str | None:
    """None if that is no failure: it was merged into a busy session, or skipped on purpose."""
    if status := _status_since(traces, started):
        return None if status == "queued" else f"{_UNRECORDED}; its status is {status}"
    return None if row.get("type") == "life-review" else _UNRECORDED


def _status_since(traces: Traces, started: Instant) -> str:
    return traces.status if (traces.status_at or 0) >= started - SLACK else ""


def _left_a_status(
    traces: Traces, before: DaemonSnapshot, state: State, now: Instant
) -> Instant | None:
    """The time of a run of the daemon's own that came and went between two ticks."""
    if before.daemon and traces.status and state.last_end + SLACK < (traces.status_at or 0) <= now:
        return traces.status_at
    return None


def _daemons_run(started: Instant) -> Run:
    return Run(f"emrgd-{started}", started, causes=("emrgd",))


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
    """A local time, as the later of its two readings that is not after `latest`."""
    try:
        first, second = readings(text)
    except ValueError:
        return None
    return second if first < second <= latest + SLACK else first


def _number(value: object) -> float | None:
    if isinstance(value, int | float) and 0 <= value < NEVER:
        return round(float(value), 6)
    return None
