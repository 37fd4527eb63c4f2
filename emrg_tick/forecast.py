"""The runs to come, found by running the tick's own decisions ahead of time. Pure."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from emrg_tick.conditions.base import Finding
from emrg_tick.conditions.feishu import SEARCHES
from emrg_tick.decide import checks
from emrg_tick.decide.decision import Action, Decision, Moment, decide
from emrg_tick.decide.runs import Sight, absorb
from emrg_tick.instants import DAY, SLACK, Instant
from emrg_tick.state import pauses
from emrg_tick.state.model import MESSAGES, Run, State, Verdict
from emrg_tick.tasks.record import Task

MONTH = 30 * DAY
_HOLDS = Finding(Verdict.HOLDS, "")


@dataclass(frozen=True)
class Outlook:
    task: Task
    runs: list[Instant]
    # Runs in 24 hours: on the quietest day with no wake, and on the busiest with every wake.
    fewest: int
    most: int


def outlooks(
    decisions: Sequence[Decision], paused: pauses.Pauses, now: Instant, seconds: float
) -> Iterator[Outlook]:
    costs: dict[str, tuple[int, int]] = {}
    for decision in decisions:
        if not (task := decision.task) or not task.enabled:
            continue
        state, start = decision.state, now
        if pause := pauses.of(paused, task.name):
            start = pause.until or now + seconds
        elif task.run is None and decision.action is Action.WAIT and decision.next_run:
            # The daemon's timer sets the first run. After that it is taken to keep the cadence.
            state, start = State(), decision.next_run
        timing = repr(
            (task.interval, task.schedule, task.when, task.timezone, task.max_wakes_per_day)
        )
        if timing not in costs:
            costs[timing] = min(_daily(task, now, False)), max(_daily(task, now, True))
        yield Outlook(task, list(simulate(task, state, start, now + seconds)), *costs[timing])


def simulate(
    task: Task, state: State, start: Instant, end: Instant, holding: bool = False
) -> Iterator[Instant]:
    """When runs would start, with a tick on every minute and runs that end before the next."""
    state = replace(state, run=None, failures=0)
    now = _next_minute(start)
    while now < end:
        # With nothing holding, a check cannot change anything.
        due = [name for name in task.when if holding and checks.is_due(task, state, name, now)]
        verdicts = dict.fromkeys({*due, *state.causes} & set(task.when), lambda *_: _HOLDS)
        decision = decide(task, state, Sight(), None, Moment(now, verdicts), now)
        state = decision.state
        if decision.action is Action.RUN and state.trigger:
            yield now
            done = Sight((Run(state.trigger.id, now, now),))
            state, _ = absorb(task.name, replace(state, run=None), done, now)
            now += 60
        else:
            until = decision.quiet_until if holding else decision.next_run or now
            now = max(now + 60, _next_minute(until - SLACK))


def feishu_calls_a_poll(decisions: Sequence[Decision]) -> int:
    """What the last poll cost, which grows with the messages of the day before it."""
    polls = [answer for d in decisions if (answer := d.state.answers.get(MESSAGES))]
    return max(SEARCHES, max(polls, key=lambda poll: poll.at).calls if polls else 0)


def feishu_polls(decisions: Sequence[Decision], now: Instant) -> int:
    """Polls in a month. Tasks share a poll when their checks coincide."""
    rhythms = {
        (checks.next_check(task, decision.state, MESSAGES, now), task.when[MESSAGES])
        for decision in decisions
        if (task := decision.task) and task.enabled and MESSAGES in task.when
    }
    polls: set[int] = set()
    for first, seconds in rhythms:
        step = int(_next_minute(seconds - SLACK))
        polls.update(range(int(_next_minute(max(now, first) - SLACK)) % step, MONTH, step))
    return len(polls)


def _daily(task: Task, now: Instant, holding: bool) -> list[int]:
    """Runs on each day of a week. The day before it only lets the rhythm settle."""
    start, days = _next_minute(now), [0] * 8
    for at in simulate(task, State(), start, start + len(days) * DAY, holding):
        days[int(at - start) // DAY] += 1
    return days[1:]


def _next_minute(at: Instant) -> Instant:
    return math.ceil(at / 60) * 60.0
