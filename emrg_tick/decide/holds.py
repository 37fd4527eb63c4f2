"""Waiting out a usage limit.

A run that the limit refuses has not had its turn. Its task is held until the reset, and then runs
once, with the cause `retry`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import tzinfo

from emrg_tick.decide import slots
from emrg_tick.decide.situation import Draft, Situation
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem, Severity
from emrg_tick.model.run import CRON, OWN_CAUSES, RETRY, Run
from emrg_tick.model.state import Hold, State
from emrg_tick.model.task import Task
from emrg_tick.model.words import clock, duration, some_of

# Agents give the reset only to the minute.
_AFTER_THE_RESET = 60
# A refused start costs nothing, and a limit can be lifted early.
_LONGEST = 6 * 3600
_WITH_NO_TIME = 3600
# For an agent that still refuses after the reset that it named.
_AFTER_A_WRONG_TIME = 900


def after_refusal(run: Run, before: Hold | None) -> Hold:
    """`before` is the hold that this run came after, if any."""
    assert run.ended is not None
    reset = run.reset if run.reset and run.reset + _AFTER_THE_RESET > run.ended else None
    if not reset:
        seconds: float = _WITH_NO_TIME
    elif reset - run.ended > _LONGEST:
        seconds = _LONGEST
    else:
        seconds = round(reset + _AFTER_THE_RESET - run.ended, 3)
    if not before:
        return Hold(seconds, reset, run.causes)
    if before.reset and before.reset <= run.started:
        seconds = max(seconds, _AFTER_A_WRONG_TIME)
    added = (cause for cause in run.causes if cause != RETRY and cause not in before.causes)
    return Hold(seconds, reset, (*before.causes, *added))


def is_owed_a_run(task: Task, state: State, at: Instant) -> bool:
    """Whether a run at this instant would still have a refused run's work to do."""
    causes = state.hold.causes if state.hold else ()
    return any(_stands(task, state, cause, at) for cause in causes)


def _stands(task: Task, state: State, cause: str, at: Instant) -> bool:
    if cause == CRON and task.cron and task.late:
        return slots.first_from(task, at - task.late) <= (state.last_run or 0)
    if cause in OWN_CAUSES:
        return True
    if not (when := task.wakers.get(cause)):
        return False
    inbox = state.inbox(cause)
    if when.traits.is_level:
        return not inbox.last_check or inbox.last_check.verdict is not Verdict.ABSENT
    return bool(inbox.waiting)


def drop_late_slot(draft: Draft, situation: Situation) -> Draft:
    """A refused slot is missed once it is older than `late`, as any other is."""
    task, state, hold = situation.task, draft.state, draft.state.hold
    if not hold or not state.held_until or CRON not in hold.causes:
        return draft
    if not task.late or _stands(task, state, CRON, situation.now):
        return draft
    slot = slots.first_from(task, (state.last_run or 0) - task.late)
    why = f"a usage limit let no run start within {duration(task.late)} of the slot"
    hold = hold._replace(causes=tuple(cause for cause in hold.causes if cause != CRON))
    missed = Event(slot, task.name, EventKind.MISSED, why, (CRON,))
    return draft.with_state(state._replace(hold=hold)).with_events(missed)


def problems(decisions: Iterable[Decision], now: Instant, zone: tzinfo | None) -> Iterator[Problem]:
    """One for each reset, however many tasks wait for it."""
    by_reset: dict[Instant, list[Decision]] = defaultdict(list)
    for decision in decisions:
        hold, is_off = decision.state.hold, decision.action in (Action.PAUSED, Action.DISABLED)
        if hold and not is_off and _is_in_force(hold, decision.state, now):
            by_reset[(hold.reset or 0) // 60 * 60].append(decision)
    for reset, held in by_reset.items():
        names = some_of([decision.name for decision in held], len(held), most=8)
        text = f"a usage limit holds up {names} and names no reset; each tries again every hour"
        if reset:
            text = f"a usage limit holds up {names} until {clock(reset, now, zone)}; each then runs"
        # The end of a run that this tick started is known only if the tick has waited for it.
        was_waited_for = any(one.delivery and one.state.held_until for one in held)
        severity = Severity.FAILURE if was_waited_for else Severity.WARNING
        yield Problem(f"usage limit:{reset:.0f}", text, severity)


def _is_in_force(hold: Hold, state: State, now: Instant) -> bool:
    """A try before the reset does not clear the problem, or each try would be another alert."""
    if not state.held_until and not state.open_run:
        return False
    is_trying = not hold.reset and bool(state.open_run or state.trigger)
    return is_trying or now < max(hold.reset or 0, state.held_until or 0)
