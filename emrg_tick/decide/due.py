"""What is due: a task's situation and state go in, and a decision with its reason comes out."""

from emrg_tick.decide import (
    batches,
    bookings,
    cadence,
    check_times,
    conversations,
    digests,
    gates,
    holds,
    inboxes,
    outbox,
    queue,
    slots,
    stamps,
    timetable,
    wall_time,
)
from emrg_tick.decide.gates import NotUntil
from emrg_tick.decide.observe import observe
from emrg_tick.decide.problems import hung_run, of_the_outbox, standing_problems
from emrg_tick.decide.settle import apply_runs
from emrg_tick.decide.situation import Draft, Situation
from emrg_tick.decide.timetable import Coming
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import EventKind
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import NEVER, Instant, iso_seconds, reached
from emrg_tick.model.problems import one_off_problem, task_problem
from emrg_tick.model.run import BOOKED, CADENCE, CRON, MANUAL, is_a_wake
from emrg_tick.model.runner import Turn
from emrg_tick.model.state import State
from emrg_tick.model.words import count, duration

_BLOCKED_TOO_LONG = 15 * 60


def decide(situation: Situation, state: State) -> Decision:
    draft = _correct_for_the_clock(Draft(state), situation)
    draft = _follow_the_runner(draft, situation)
    draft = draft.with_state(slots.follow(situation.task, draft.state, situation.now))
    draft = draft.with_state(bookings.follow(draft.state, situation.now))
    if draft.state.outbox:
        draft = _follow_the_outbox(draft, situation)
    if not situation.task.enabled:
        causes = queue.causes(situation.task, draft.state)
        draft = queue.withdraw(draft, situation, causes, "the task is disabled")
        draft = (
            draft.with_state(draft.state._replace(trigger=None)) if draft.state.trigger else draft
        )
        return _conclude(draft, situation, Action.DISABLED, "enabled is false", None, NEVER)
    if paused := gates.pause(situation, draft.state, CADENCE, situation.now):
        return _while_paused(draft, situation, paused)

    draft = observe(draft, situation)
    draft = draft.with_state(digests.follow_edits(situation.task, draft.state))
    if situation.inputs.manual == situation.task.name:
        draft = draft.with_state(_with_manual_trigger(draft.state, situation))
    draft = draft.with_state(queue.in_step(situation.task, draft.state, situation.runner.busy))
    if problems := standing_problems(situation, draft.state):
        draft = draft.with_problems(*problems)
    if situation.runner.problem:
        draft = draft.with_problems(situation.runner.problem)
    return (
        _while_running(draft, situation) if situation.runner.busy else _when_idle(draft, situation)
    )


def _correct_for_the_clock(draft: Draft, situation: Situation) -> Draft:
    state, ahead = stamps.correct(draft.state, situation.now)
    if not ahead:
        return draft.with_state(state)
    text = f"a stamp lay in the future ({iso_seconds(ahead)}); it is pulled back to now"
    return draft.with_state(state).with_problems(
        one_off_problem(situation.task.name, "clock", text)
    )


def _follow_the_runner(draft: Draft, situation: Situation) -> Draft:
    task, state, runner = situation.task, draft.state, situation.runner
    if runner.memory is not None and runner.memory != (state.runner_memory or {}):
        state = state._replace(runner_memory=runner.memory)
    is_paused = situation.pause is not None
    state, events = apply_runs(task, state, runner.runs, situation.now, is_paused)
    state = cadence.move_anchor(task, state)
    return draft if state is draft.state else draft.with_state(state).with_events(*events)


def _follow_the_outbox(draft: Draft, situation: Situation) -> Draft:
    """Its problems stand even while the task is paused or disabled."""
    task, now = situation.task, situation.now
    state, events = outbox.follow(task.name, draft.state, situation.has_sender, now)
    draft = draft.with_state(state).with_events(*events)
    is_off = situation.pause or not task.enabled
    return draft.with_problems(*of_the_outbox(situation, state)) if is_off else draft


def _with_manual_trigger(state: State, situation: Situation) -> State:
    """A note travels as a booking that is due at once, so that a failed run gives it back."""
    inputs, now = situation.inputs, situation.now
    if inputs.note:
        state = bookings.follow(bookings.add(situation.task, state, now, inputs.note)[0], now)
    return queue.add_manual(state, inputs.sent_by, now)


def _while_paused(draft: Draft, situation: Situation, pause: NotUntil) -> Decision:
    """A source that would forget its items meanwhile is still checked."""
    task, quiet_until = situation.task, pause.at
    if task.is_checked_while_paused:
        draft = observe(draft, situation)
        draft = draft.with_problems(*standing_problems(situation, draft.state))
        quiet_until = min(quiet_until, check_times.next_of_any(task, draft.state, situation.now))
    return _conclude(draft, situation, Action.PAUSED, pause.because, None, quiet_until)


def _while_running(draft: Draft, situation: Situation) -> Decision:
    task, state, now = situation.task, draft.state, situation.now
    reason = "it is running"
    if state.open_run:
        reason = f"running since {situation.clock(state.open_run.started)}"
    elif outbox.in_flight(state):
        reason = "its run has succeeded, and its on_success is running"
    if state.trigger:
        reason += "; its trigger waits for the run to end"
    elif timetable.called_for(situation, state):
        reason += "; what has arrived wakes it afterwards"
    elif any(finding.verdict is Verdict.HOLDS for _, finding in draft.findings):
        reason += "; what holds is checked again afterwards"
    next_run = max(now, timetable.next_run(situation, state).at)
    draft = draft.with_problems(*hung_run(situation, state))
    quiet_until = check_times.next_of_any(task, state, now)
    return _conclude(draft, situation, Action.BUSY, reason, next_run, quiet_until)


def _when_idle(draft: Draft, situation: Situation) -> Decision:
    task, now = situation.task, situation.now
    draft = holds.drop_late_slot(slots.drop_unserved(draft, situation), situation)
    turns = timetable.turns(situation, draft.state)
    if task.collects:
        draft, put_off = digests.follow(draft, situation, turns)
        turns = timetable.turns(situation, draft.state) | put_off
    draft = _queue_what_is_due(draft, situation, turns)
    draft = draft.with_state(state := queue.in_step(task, draft.state, is_running=False))
    coming = [turn.next_run for turn in turns.values() if not turn.due]
    held = gates.hold(situation, state, CADENCE, now)
    coming += holds.next_change(state, now)
    quiet_until = min(
        turns[CADENCE].timer or NEVER, check_times.next_of_any(task, state, now), *coming
    )
    if state.trigger:
        return _with_a_trigger(draft, situation, turns, quiet_until)
    # With no trigger, no item waits, and only time can bring a run.
    first = timetable.next_run(situation, state, calls={}, timed=turns)
    reason = turns[first.cause].reason
    if held:
        reason = f"{held.because}, and starts nothing until {situation.clock(held.at)}"
    if not wall_time.is_within_hours(task, now):
        reason += f"; it is {wall_time.outside_hours(task, now)}"
    return _conclude(draft, situation, Action.WAIT, reason, first.at, quiet_until)


def _with_a_trigger(
    draft: Draft, situation: Situation, turns: dict[str, Turn], quiet_until: Instant
) -> Decision:
    """It is due if any of its causes is past every gate."""
    causes = queue.causes(situation.task, draft.state)
    reason = "; ".join(
        turns[cause].reason if cause in timetable.CAUSES else _reason_for(cause, draft, situation)
        for cause in causes
    )
    closed = {cause: gate for cause in causes if (gate := _gate_for(cause, draft, situation))}
    if len(closed) < len(causes):
        return _due(draft, situation, reason + _size_of_the_batch(draft, situation))

    first = min(closed.values())
    until = f" until {situation.clock(first.at)}" if first.at < NEVER else ""
    words = f"put off{until}: {first.because}"
    reason += f"; the {'wake' if is_a_wake(causes) else 'run'} is {words}"
    too_late = slots.too_late(situation, draft.state) if CRON in causes else NEVER
    if too_late < first.at:
        reason += ", and by then it is too late for the slot"
    draft = _put_off(draft, situation, first.because, words)
    called = (cause for cause in closed if cause not in timetable.CAUSES)
    calls = {cause: Coming(closed[cause].at, cause) for cause in called}
    next_run = timetable.next_run(situation, draft.state, calls, turns).at
    quiet_until = min(first.at, too_late, quiet_until)
    return _conclude(draft, situation, Action.WAIT, reason, next_run, quiet_until)


def _size_of_the_batch(draft: Draft, situation: Situation) -> str:
    """Nothing is said if the run takes all that waits."""
    task, state = situation.task, draft.state
    if number := len(conversations.waiting(task, state)):
        return f", in {count(number, 'conversation')}"
    if not task.items:
        return ""
    size = batches.size_of(batches.choose(task, state, situation.now))
    return f"; this run takes {size or 'none'}" if size < len(batches.waiting(task, state)) else ""


def _queue_what_is_due(draft: Draft, situation: Situation, turns: dict[str, Turn]) -> Draft:
    """These causes stand only while their turn does."""
    for cause in timetable.CAUSES if draft.state.trigger else turns:
        turn = turns.get(cause)
        if turn and turn.due:
            draft = draft.with_state(queue.add(draft.state, cause, situation.now))
        elif cause in draft.state.requests:
            why = turn.reason if turn else f"it has no {cause} to come"
            draft = queue.withdraw(draft, situation, [cause], why)
    return draft


def _gate_for(cause: str, draft: Draft, situation: Situation) -> NotUntil | None:
    if gate := gates.last_closed(situation, draft.state, cause, situation.now):
        return gate
    when = situation.task.when.get(cause)
    if when and not when.traits.slow and cause not in dict(draft.findings):
        return NotUntil(situation.now + 60, f"the next tick reads {cause} again first")
    return None


def _put_off(draft: Draft, situation: Situation, why: str, words: str) -> Draft:
    """The history is told once of each reason."""
    trigger = draft.state.trigger
    assert trigger
    if trigger.put_off_for != why:
        draft = _deferred(draft, situation, words)
    return draft.with_state(draft.state._replace(trigger=trigger.as_put_off_for(why)))


def _deferred(draft: Draft, situation: Situation, why: str) -> Draft:
    causes = queue.causes(situation.task, draft.state)
    return draft.with_events(situation.event(EventKind.DEFERRED, why, causes))


def _reason_for(cause: str, draft: Draft, situation: Situation) -> str:
    if cause == MANUAL:
        return f"triggered by {(draft.state.trigger and draft.state.trigger.sent_by) or 'hand'}"
    last = dict(draft.findings).get(cause) or draft.state.inbox(cause).last_check
    holds, waiting = last and last.verdict is Verdict.HOLDS, draft.state.waiting(cause).values()
    noun = situation.task.wakers[cause].traits.noun
    if waiting and all(item.is_given_back for item in waiting):
        return f"an earlier run gave {count(len(waiting), noun)} back"
    if waiting and cause == BOOKED:
        return f"it was booked for {situation.clock(min(item.found or 0 for item in waiting))}"
    if waiting and situation.task.wakers[cause].is_collected:
        return f"it has collected {count(len(waiting), noun)}"
    if waiting:
        return inboxes.describe_waiting(len(waiting), noun)
    if last and holds:
        return last.reason
    return f"{cause} held at {situation.clock(draft.state.requests[cause])}"


def _due(draft: Draft, situation: Situation, reason: str) -> Decision:
    trigger, now, unavailable = draft.state.trigger, situation.now, situation.runner.unavailable
    assert trigger
    blocked_since = (trigger.blocked_since or now) if unavailable else None
    if unavailable and not trigger.blocked_since:
        draft = _deferred(draft, situation, unavailable)
    trigger = trigger._replace(blocked_since=blocked_since)
    draft = draft.with_state(draft.state._replace(trigger=trigger))
    if blocked_since:
        reason += f"; its trigger waits, because {unavailable}"
        if reached(blocked_since + _BLOCKED_TOO_LONG, now):
            text = f"its trigger has waited {duration(now - blocked_since)}: {unavailable}"
            draft = draft.with_problems(task_problem(situation.task.name, "waiting", text))
    return _conclude(draft, situation, Action.RUN, reason, now, now)


def _conclude(
    draft: Draft,
    situation: Situation,
    action: Action,
    reason: str,
    next_run: Instant | None,
    quiet_until: Instant,
) -> Decision:
    state, now, needs_sender = draft.state, situation.now, False
    if state.outbox:
        task = situation.task
        open_to = task.destinations if task.enabled and not situation.pause else ()
        needs_sender = not situation.has_sender and bool(outbox.due(state, open_to, now))
        quiet_until = min(quiet_until, outbox.next_change(state, open_to, now))
    return Decision(
        situation.task.name,
        action,
        reason,
        draft.state,
        situation.task,
        causes=tuple(queue.causes(situation.task, draft.state)),
        ready=action is Action.RUN and not situation.runner.unavailable,
        doubt=situation.runner.unavailable if situation.runner.is_unsure else None,
        next_run=None if next_run == NEVER else next_run,
        is_running=situation.runner.busy,
        pid=situation.runner.pid,
        needs_sender=needs_sender,
        runners_turn=situation.runner.turn,
        quiet_until=quiet_until,
        findings=dict(draft.findings),
        events=draft.events,
        problems=draft.problems,
    )
