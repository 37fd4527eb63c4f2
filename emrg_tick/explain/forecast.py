"""The runs and polls to come, found by making the tick's own decisions ahead of time."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from emrg_tick.decide import batches, budgets, cadence, check_times, slots, wall_time
from emrg_tick.decide.admission import Limits, admit
from emrg_tick.decide.due import decide
from emrg_tick.decide.settle import apply_runs
from emrg_tick.decide.situation import Situation, TickInputs
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.instants import DAY, NEVER, SLACK, Instant
from emrg_tick.model.pause import Pauses, pause_of
from emrg_tick.model.reading import Level, Readings
from emrg_tick.model.run import BOOKED, Kind, Progress, Result
from emrg_tick.model.state import State, Streak
from emrg_tick.model.task import Task

MONTH = 30 * DAY
_TIMING = (
    "interval",
    "schedule",
    "when",
    "timezone",
    "cron",
    "hours",
    "calendar",
)
# A week is played, after a day that only lets the rhythm settle.
_DAYS = 8
_HOLDS = Level(holds=True, reason="")


class Outlook(NamedTuple):
    task: Task
    runs: list[Instant]
    # Runs in 24 hours: on the quietest day with no wake, and on the busiest with every wake.
    fewest: int
    most: int


class _Player(NamedTuple):
    task: Task
    state: State
    # The next tick at which it may have something to do.
    next_tick: Instant
    # How many runs its waiting items need, beside the one for those that `state` has.
    backlog: int = 0


def outlooks(
    decisions: Sequence[Decision],
    paused: Pauses,
    inputs: TickInputs,
    seconds: float,
    limits: Limits,
) -> Iterator[Outlook]:
    now, players = inputs.began, list(_players(decisions, paused, inputs.began, seconds))
    rivals: dict[str, list[_Player]] = defaultdict(list)
    for player in players:
        own_line = f"group {player.task.group}" if player.task.group else player.task.name
        rivals["all" if any(limits) else own_line].append(player)
    runs: dict[str, list[Instant]] = defaultdict(list)
    for some in rivals.values():
        for name, at in _coming_runs(some, inputs, now + seconds, limits):
            runs[name].append(at)
    # Working out a week takes a while, and many tasks are timed alike.
    runs_a_day: dict[str, tuple[int, int]] = {}
    for task, state, *_ in players:
        cap = int(limit.amount) if (limit := budgets.wake_limit(task, state)) else 0
        timing = repr([cap, *(getattr(task, field) for field in _TIMING)])
        if timing not in runs_a_day:
            timed = woken = _runs_each_day(task, now, NEVER, cap)
            if task.when:
                floor = min(one.seconds for one in task.when.values())
                woken = _runs_each_day(task, now, floor, cap)
            runs_a_day[timing] = min(timed), max(woken)
        yield Outlook(task, runs[task.name], *runs_a_day[timing])


def _players(
    decisions: Sequence[Decision], paused: Pauses, now: Instant, seconds: float
) -> Iterator[_Player]:
    for decision in decisions:
        if not decision.task or not decision.task.enabled:
            continue
        task, state, start = _as_forecast(decision.task), decision.state, now
        if decision.task.collects and not task.cron and state.last_digest and not state.open_run:
            start = max(now, min(state.last_digest + task.interval, now + seconds))
        if pause := pause_of(paused, task.name):
            start = pause.until or now + seconds
        elif task.is_a_daemons and decision.action is Action.WAIT and decision.next_run:
            # The daemon's timer sets the first run. After that it is taken to keep the cadence.
            state, start = State().with_inbox(BOOKED, state.inbox(BOOKED)), decision.next_run
        state = slots.follow(task, state, now)._replace(streak=Streak())
        if run := state.open_run:
            state, _ = apply_runs(task, state, [Progress(run, Result(Kind.SUCCEEDED, now))], now)
        state, backlog = _with_one_batch(task, state)
        yield _Player(task, state, next_minute(start), backlog)


def _as_forecast(task: Task) -> Task:
    """A wake that has turns counts as one run, and a digest is taken to have something to do."""
    waking = {
        name: one._replace(reply=None) for name, one in task.when.items() if not one.is_collected
    }
    return task._replace(when=waking)


def _with_one_batch(task: Task, state: State) -> tuple[State, int]:
    """Playing a long backlog item by item would be slow, so one batch stands for them all."""
    waiting = [one for one in batches.waiting(task, state) if one.condition != BOOKED]
    size = int(min(task.items or NEVER, max(1, len(waiting))))
    for name, inbox in state.inboxes.items():
        kept = {one.id: one.item for one in waiting[:size] if one.condition == name}
        kept = inbox.items if name == BOOKED else kept
        state = state.with_inbox(name, inbox._replace(items=kept, stamps={}))
    return state, max(0, math.ceil(len(waiting) / size) - 1)


def _coming_runs(
    players: Sequence[_Player], inputs: TickInputs, end: Instant, limits: Limits
) -> Iterator[tuple[str, Instant]]:
    """When runs would start, with a tick on every minute and runs that end before the next."""
    by_name = {player.task.name: player for player in players}
    while (now := min(player.next_tick for player in by_name.values())) < end:
        awake = [player for player in by_name.values() if player.next_tick <= now]
        decisions = [_decide(player, inputs._replace(began=now)) for player in awake]
        ready = (decision for decision in decisions if decision.ready)
        admitted = {decision.name for decision in admit(ready, 0, {}, limits).admitted}
        for (task, _, _, backlog), decision in zip(awake, decisions, strict=True):
            state, until = decision.state, decision.next_run or NEVER
            if task.name in admitted and state.trigger:
                yield task.name, now
                # The trigger has no id yet, and each run needs one of its own.
                state = state._replace(trigger=state.trigger._replace(id=str(now)))
                run = batches.new_run(task, state, now, now)
                done = Progress(
                    run._replace(items={}) if backlog else run, Result(Kind.SUCCEEDED, now)
                )
                state, _ = apply_runs(task, state, [done], now)
                backlog = max(0, backlog - 1)
            next_tick = max(now + 60, next_minute(min(until, end + 60) - SLACK))
            by_name[task.name] = _Player(task, state, next_tick, backlog)


def _decide(player: _Player, inputs: TickInputs) -> Decision:
    """With nothing holding, a check cannot change anything, so only what waits is read."""
    task, state, now = player.task, player.state, inputs.began
    readings: Readings = {name: {task.name: _HOLDS} for name in task.when if name in state.requests}
    return decide(Situation(task, now, inputs._replace(readings=readings)), state)


def calls_of_last_poll(decisions: Sequence[Decision], condition: str) -> int:
    polls = filter(None, (decision.state.inbox(condition).last_check for decision in decisions))
    last = max(polls, key=lambda poll: poll.at, default=None)
    return last.calls if last else 0


def polls_a_month(decisions: Sequence[Decision], condition: str, now: Instant) -> int:
    """Tasks with the same seconds share their polls, and others do when their checks coincide."""
    start, polls = next_minute(now), set[Instant]()
    firsts: dict[int, Instant] = {}
    rhythms: dict[int, dict[str, Task]] = defaultdict(dict)
    for decision in decisions:
        if (task := decision.task) and task.enabled and condition in task.when:
            first = check_times.next_check(task, decision.state, condition, now)
            seconds = task.when[condition].seconds
            firsts[seconds] = min(first, firsts.get(seconds, first))
            rhythms[seconds][repr((task.hours, task.calendar, task.timezone))] = task
    for seconds, at in firsts.items():
        at = max(at, start)
        end = next_minute(at - SLACK) + MONTH
        while (at := next_minute(at - SLACK)) < end:
            polls.add(at % MONTH)
            at = min(
                check_times.check_after(task, condition, at) for task in rhythms[seconds].values()
            )
    return len(polls)


def _runs_each_day(task: Task, now: Instant, wakes_every: float, cap: int) -> list[int]:
    """For a week, if a condition would wake it so often. Whole decisions would be too slow."""
    start, days, wakes = next_minute(now), [0] * _DAYS, list[Instant]()
    at, last_run, slot, end = start, 0.0, 0.0, start + _DAYS * DAY
    coming = iter(slots.all_between(task, start, end))

    def tick_for(due: Instant) -> Instant:
        return next_minute(min(max(due, at), end + 60) - SLACK)

    while True:
        while slot < at:
            slot = next(coming, NEVER)
        due = tick_for(cadence.next_due(task, last_run, at))
        room = wakes[-cap] + DAY if cap and len(wakes) >= cap else 0
        wake = tick_for(max(last_run + wakes_every, room))
        if (at := min(slot, due, wake)) >= end:
            return days[1:]
        is_timed = at == slot or (at == due and not task.cadence_heeds_hours)
        if is_timed or wall_time.is_within_hours(task, at):
            days[int(at - start) // DAY] += 1
            wakes += [at] if at not in (slot, due) else []
            last_run, at = at, at + 60
        else:
            at = min(wall_time.next_opening(task, at), end if task.cadence_heeds_hours else due)


def next_minute(at: Instant) -> Instant:
    return math.ceil(at / 60) * 60.0
