"""The runs and polls to come, found by making the tick's own decisions ahead of time."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from emrg_tick.decide import checks
from emrg_tick.decide.decision import decide
from emrg_tick.decide.runs import apply_runs
from emrg_tick.decide.situation import Situation, TickInputs
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.instants import DAY, SLACK, Instant
from emrg_tick.model.pause import Pauses, pause_of
from emrg_tick.model.reading import Level
from emrg_tick.model.run import Run
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

MONTH = 30 * DAY
_HOLDS = Level(holds=True, reason="")


class Outlook(NamedTuple):
    task: Task
    runs: list[Instant]
    # Runs in 24 hours: on the quietest day with no wake, and on the busiest with every wake.
    fewest: int
    most: int


def outlooks(
    decisions: Sequence[Decision], paused: Pauses, now: Instant, seconds: float
) -> Iterator[Outlook]:
    # Working out a week takes a while, and many tasks are timed alike.
    runs_a_day: dict[str, tuple[int, int]] = {}
    for decision in decisions:
        if not (task := decision.task) or not task.enabled:
            continue
        state, start = decision.state, now
        if pause := pause_of(paused, task.name):
            start = pause.until or now + seconds
        elif task.run is None and decision.action is Action.WAIT and decision.next_run:
            # The daemon's timer sets the first run. After that it is taken to keep the cadence.
            state, start = State(), decision.next_run
        timing = repr(
            (task.interval, task.schedule, task.when, task.timezone, task.max_wakes_per_day)
        )
        if timing not in runs_a_day:
            fewest = min(_runs_each_day(task, now, always_holds=False))
            runs_a_day[timing] = fewest, max(_runs_each_day(task, now, always_holds=True))
        runs = list(_coming_runs(task, state, start, now + seconds, always_holds=False))
        yield Outlook(task, runs, *runs_a_day[timing])


def _coming_runs(
    task: Task, state: State, start: Instant, end: Instant, always_holds: bool
) -> Iterator[Instant]:
    """When runs would start, with a tick on every minute and runs that end before the next."""
    state = state._replace(last_run=state.cadence_start, run=None, failures=0)
    now = next_minute(start)
    while now < end:
        # With nothing holding, a check cannot change anything, so only what waits is read.
        holding = (
            name
            for name in task.when
            if name in state.causes or (always_holds and checks.is_due(task, state, name, now))
        )
        inputs = TickInputs(now, {name: {task.name: _HOLDS} for name in holding})
        decision = decide(Situation(task, now, inputs), state)
        state = decision.state
        if decision.action is Action.RUN and state.trigger:
            yield now
            done = Run(state.trigger.id, now, now)
            state, _ = apply_runs(task.name, state._replace(run=None), [done], now)
            now += 60
        else:
            until = decision.quiet_until if always_holds else decision.next_run or now
            now = max(now + 60, next_minute(until - SLACK))


def calls_of_last_poll(decisions: Sequence[Decision], condition: str) -> int:
    polls = filter(None, (decision.state.inbox(condition).last_check for decision in decisions))
    last = max(polls, key=lambda poll: poll.at, default=None)
    return last.calls if last else 0


def polls_a_month(decisions: Sequence[Decision], condition: str, now: Instant) -> int:
    """Tasks with the same seconds share their polls, and others do when their checks coincide."""
    firsts: dict[int, Instant] = {}
    for decision in decisions:
        if (task := decision.task) and task.enabled and condition in task.when:
            first = checks.next_check(task, decision.state, condition, now)
            seconds = task.when[condition].seconds
            firsts[seconds] = min(first, firsts.get(seconds, first))
    polls: set[int] = set()
    for seconds, first in firsts.items():
        step = int(next_minute(seconds - SLACK))
        polls.update(range(int(next_minute(max(now, first) - SLACK)) % step, MONTH, step))
    return len(polls)


def _runs_each_day(task: Task, now: Instant, always_holds: bool) -> list[int]:
    """For a week. The day before it only lets the rhythm settle."""
    start, days = next_minute(now), [0] * 8
    for at in _coming_runs(task, State(), start, start + len(days) * DAY, always_holds):
        days[int(at - start) // DAY] += 1
    return days[1:]


def next_minute(at: Instant) -> Instant:
    return math.ceil(at / 60) * 60.0
