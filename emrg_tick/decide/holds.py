"""Waiting out a usage limit or an outage.

A run that the agent's service refuses counts against nothing. Its task is held for a while, and
then runs once, with the cause `retry`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import tzinfo

from emrg_tick.decide import batches, slots
from emrg_tick.decide.attempts import Ending
from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import Instant, reached
from emrg_tick.model.problems import Problem, Severity, Step
from emrg_tick.model.run import CADENCE, CRON, OWN_CAUSES, RETRY, Kind, Result, Run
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
# An outage is tried again after 2, 4 and 8 minutes, and then after so many seconds.
_LONGEST_FOR_AN_OUTAGE = 900
_OUTAGE_IS_A_PROBLEM_AFTER = 1800


def after_a_run(before: Hold | None, run: Run, ending: Ending) -> Hold | None:
    """A hold has its run made up, so a lost run keeps it only for work that would be tried again
    anyway."""
    result = ending.result
    if ending.is_refused():
        return _after_a_refusal(before, run, result)
    has_shown_nothing = result.kind is Kind.LOST and not ending.has_worked()
    is_tried_again = ending.items or ending.task.retry
    return after_no_news(before, result.ended) if has_shown_nothing and is_tried_again else None


def after_no_news(before: Hold | None, ended: Instant) -> Hold | None:
    """For a run that has not shown whether the service works. A usage limit is over at its reset,
    but an outage may go on, so its wait begins again."""
    return before._replace(began=ended) if before and before.kind is Kind.OUTAGE else None


def _after_a_refusal(before: Hold | None, run: Run, result: Result) -> Hold:
    causes = run.causes
    if before:
        causes = (*before.causes, *(one for one in causes if one not in (RETRY, *before.causes)))
    is_the_same = before is not None and before.kind is result.kind
    refusals, since = (before.refusals + 1, before.since) if before and is_the_same else (1, None)
    reset = result.reset if (result.reset or 0) + _AFTER_THE_RESET > result.ended else None
    if result.kind is Kind.OUTAGE:
        seconds = float(min(60 << min(refusals, 10), _LONGEST_FOR_AN_OUTAGE))
    elif before and before.reset and before.reset <= run.started:
        seconds = max(_until_the_reset(reset, result.ended), _AFTER_A_WRONG_TIME)
    else:
        seconds = _until_the_reset(reset, result.ended)
    since = since or result.ended
    hold = Hold(result.kind, seconds, causes, refusals, since, began=result.ended)
    return hold._replace(reason=result.reason, reset=reset, login=result.login)


def _until_the_reset(reset: Instant | None, now: Instant) -> float:
    if not reset:
        return _WITH_NO_TIME
    return _LONGEST if reset - now > _LONGEST else round(reset + _AFTER_THE_RESET - now, 3)


def what_refused(hold: Hold) -> str:
    if hold.kind is Kind.LIMITED:
        return "a usage limit"
    return "a refused login" if hold.login else "an outage of its agent's service"


def next_change(state: State, now: Instant) -> list[Instant]:
    """When a tick next has something to say of the hold, if there is one."""
    if not state.hold or not state.held_until or state.held_until <= now:
        return []
    told = state.hold.since + _OUTAGE_IS_A_PROBLEM_AFTER
    is_untold = state.hold.kind is Kind.OUTAGE and not reached(told, now)
    return [state.held_until, told] if is_untold else [state.held_until]


def is_owed_a_run(task: Task, state: State, at: Instant) -> bool:
    """Whether a run at this instant would still have a refused run's work to do."""
    causes = state.hold.causes if state.hold else ()
    # A digest has nothing to do but its items.
    of_a_digest = (CADENCE, CRON) if task.collects else ()
    return any(_stands(task, state, cause, at) for cause in causes if cause not in of_a_digest)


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
    return any(batches.is_ready(item, at) for item in state.waiting(cause).values())


def drop_late_slot(so_far: SoFar, situation: Situation) -> SoFar:
    """A refused slot is missed once it is older than `late`, as any other is."""
    task, state, hold = situation.task, so_far.state, so_far.state.hold
    if not hold or not state.held_until or CRON not in hold.causes:
        return so_far
    if not task.late or _stands(task, state, CRON, situation.now):
        return so_far
    slot = slots.first_from(task, (state.last_run or 0) - task.late)
    why = f"{what_refused(hold)} let no run start within {duration(task.late)} of the slot"
    hold = hold._replace(causes=tuple(cause for cause in hold.causes if cause != CRON))
    missed = Event(slot, task.name, EventKind.MISSED, why, (CRON,))
    return so_far.with_state(state._replace(hold=hold)).with_events(missed)


def problems(decisions: Iterable[Decision], now: Instant, zone: tzinfo | None) -> Iterator[Problem]:
    """One for each reset, login or outage, however many tasks wait for it."""
    by_topic: dict[str, list[tuple[Decision, Hold]]] = defaultdict(list)
    for decision in decisions:
        hold, is_off = decision.state.hold, decision.action in (Action.PAUSED, Action.DISABLED)
        if hold and not is_off and _is_in_force(hold, decision.state, now):
            by_topic[topic_of(hold)].append((decision, hold))
    for topic, held in by_topic.items():
        first = min((hold for _, hold in held), key=lambda hold: hold.since)
        # The end of a run that this tick started is known only if the tick has waited for it.
        was_waited_for = any(one.hand_over and one.state.held_until for one, _ in held)
        is_brief = not reached(first.since + _OUTAGE_IS_A_PROBLEM_AFTER, now)
        if first.kind is Kind.LIMITED or first.login or was_waited_for or not is_brief:
            names = some_of([decision.name for decision, _ in held], most=8)
            severity = Severity.FAILURE if was_waited_for else Severity.WARNING
            problem = Problem(topic, _describe(first, names, now, zone), severity)
            log_in = Step("renew its API key or token, or log in again with", first.login)
            yield problem.advising(log_in) if first.login else problem


def topic_of(hold: Hold) -> str:
    if hold.kind is Kind.LIMITED:
        return f"usage limit:{(hold.reset or 0) // 60 * 60:.0f}"
    return f"login:{hold.login}" if hold.login else "outage"


def _describe(hold: Hold, names: str, now: Instant, zone: tzinfo | None) -> str:
    if hold.login:
        return f"a refused login holds up {names} ({hold.reason})"
    if hold.kind is Kind.OUTAGE:
        return (
            f"an outage has held up {names} since {clock(hold.since, now, zone)} ({hold.reason}); "
            "each keeps trying, and nothing is lost"
        )
    if hold.reset:
        return (
            f"a usage limit holds up {names} until {clock(hold.reset, now, zone)}; each then runs"
        )
    return f"a usage limit holds up {names} and names no reset; each tries again every hour"


def _is_in_force(hold: Hold, state: State, now: Instant) -> bool:
    """A try before the reset does not clear the problem, or each try would be another alert."""
    if not state.held_until and not state.open_run:
        return False
    is_trying = not hold.reset and bool(state.open_run or state.trigger)
    return is_trying or now < max(hold.reset or 0, state.held_until or 0)
