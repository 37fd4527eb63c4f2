"""The causes that time alone brings: the cadence, a slot of `cron`, and a retry."""

from emrg_tick.decide import cadence, gates, slots, wall_time
from emrg_tick.decide.situation import Situation
from emrg_tick.model.instants import DAY, NEVER, Instant, reached
from emrg_tick.model.run import CADENCE, CRON, RETRY
from emrg_tick.model.runner import Turn
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

CAUSES = (CADENCE, CRON, RETRY)
_FIRST_RETRY = 300
# How many openings are looked through for one at which a cause stands.
_MOST_OPENINGS = 400


def turns(situation: Situation, state: State) -> dict[str, Turn]:
    """By cause, for those that the task has."""
    task, now = situation.task, situation.now
    found = {CADENCE: situation.runner.turn or cadence.turn(task, state, now)}
    if state.slots and (slot := slots.unserved(task, state, now)) < NEVER:
        # A slot gets no allowance: a job for 09:00 must not start at 08:59:58.
        words = "its slot of {} has come" if slot <= now else "its next slot is at {}"
        found[CRON] = Turn(slot <= now, words.format(situation.clock(slot)), max(slot, now))
    if due := _retry_time(task, state):
        retry = f"retry {state.retries + 1} of {task.retry}"
        if reached(due, now):
            found[RETRY] = Turn(True, f"its last run failed, and this is {retry}", now)
        else:
            found[RETRY] = Turn(False, f"{retry} is due at {situation.clock(due)}", due)
    return found


def next_run(situation: Situation, state: State) -> tuple[Instant, str]:
    """When one of these causes next gets past the hours and the budgets, and which. It may be
    NEVER."""
    return first_through_gates(situation, state, turns(situation, state))


def first_through_gates(
    situation: Situation, state: State, found: dict[str, Turn]
) -> tuple[Instant, str]:
    budget = gates.budget(situation, state)
    if not budget and not situation.task.cadence_heeds_hours:
        return min([(turn.next_run, cause) for cause, turn in found.items()])
    start = budget.at if budget else situation.now
    return min((_within_hours(situation, state, cause, start), cause) for cause in found)


def _within_hours(situation: Situation, state: State, cause: str, at: Instant) -> Instant:
    """A cause can lapse before the opening: a faster window closes, or a slot gets too late."""
    for _ in range(_MOST_OPENINGS):
        due = _stands_from(situation, state, cause, at)
        if due == NEVER or (at := wall_time.next_opening(situation.task, due)) == due:
            return due
    return NEVER


def _stands_from(situation: Situation, state: State, cause: str, at: Instant) -> Instant:
    task = situation.task
    if cause == CADENCE:
        return max(at, (situation.runner.turn or cadence.turn(task, state, at)).next_run)
    return max(
        at, slots.unserved(task, state, at) if cause == CRON else _retry_time(task, state) or 0
    )


def _retry_time(task: Task, state: State) -> Instant | None:
    run = state.run
    if state.retries >= task.retry or not run or not run.failure or run.is_stopped:
        return None
    return (run.ended or run.started) + min(_FIRST_RETRY << min(state.retries, 10), DAY)
