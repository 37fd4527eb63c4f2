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
from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.decide.timetable import NextRun
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import EventKind
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import NEVER, Instant, iso_seconds, reached
from emrg_tick.model.problems import one_off_problem, task_problem
from emrg_tick.model.run import BOOKED, CADENCE, CRON, MANUAL, RETRY, is_a_wake
from emrg_tick.model.runner import DueTime
from emrg_tick.model.state import State
from emrg_tick.model.words import count, duration

_BLOCKED_TOO_LONG = 15 * 60


def decide(situation: Situation, state: State) -> Decision:
    so_far = _correct_for_the_clock(SoFar(state), situation)
    so_far = _follow_the_runner(so_far, situation)
    so_far = so_far.with_state(slots.follow(situation.task, so_far.state, situation.now))
    so_far = so_far.with_state(bookings.follow(so_far.state, situation.now))
    if so_far.state.outbox:
        so_far = _follow_the_outbox(so_far, situation)
    if not situation.task.enabled:
        causes = queue.causes(situation.task, so_far.state)
        so_far = queue.withdraw(so_far, situation, causes, "the task is disabled")
        so_far = (
            so_far.with_state(so_far.state._replace(trigger=None))
            if so_far.state.trigger
            else so_far
        )
        return _conclude(so_far, situation, Action.DISABLED, "enabled is false", None, NEVER)
    if paused := gates.pause(situation, so_far.state, CADENCE, situation.now):
        return _while_paused(so_far, situation, paused)

    so_far = observe(so_far, situation)
    so_far = so_far.with_state(digests.follow_edits(situation.task, so_far.state))
    if situation.inputs.manual == situation.task.name:
        so_far = so_far.with_state(_with_manual_trigger(so_far.state, situation))
    so_far = so_far.with_state(queue.in_step(situation.task, so_far.state, situation.runner.busy))
    if problems := standing_problems(situation, so_far.state):
        so_far = so_far.with_problems(*problems)
    if situation.runner.problem:
        so_far = so_far.with_problems(situation.runner.problem)
    return (
        _while_running(so_far, situation)
        if situation.runner.busy
        else _when_idle(so_far, situation)
    )


def _correct_for_the_clock(so_far: SoFar, situation: Situation) -> SoFar:
    state, ahead = stamps.correct(so_far.state, situation.now)
    if not ahead:
        return so_far.with_state(state)
    text = f"a stamp lay in the future ({iso_seconds(ahead)}); it is pulled back to now"
    return so_far.with_state(state).with_problems(
        one_off_problem(situation.task.name, "clock", text)
    )


def _follow_the_runner(so_far: SoFar, situation: Situation) -> SoFar:
    task, state, runner = situation.task, so_far.state, situation.runner
    if runner.memory is not None and runner.memory != (state.runner_memory or {}):
        state = state._replace(runner_memory=runner.memory)
    is_paused = situation.pause is not None
    state, events = apply_runs(task, state, runner.runs, situation.now, is_paused)
    state = cadence.move_anchor(task, state)
    return so_far if state is so_far.state else so_far.with_state(state).with_events(*events)


def _follow_the_outbox(so_far: SoFar, situation: Situation) -> SoFar:
    """Its problems stand even while the task is paused or disabled."""
    task, now = situation.task, situation.now
    state, events = outbox.follow(task.name, so_far.state, situation.has_sender, now)
    so_far = so_far.with_state(state).with_events(*events)
    is_off = situation.pause or not task.enabled
    return so_far.with_problems(*of_the_outbox(situation, state)) if is_off else so_far


def _with_manual_trigger(state: State, situation: Situation) -> State:
    """A note travels as a booking that is due at once, so that a failed run gives it back."""
    inputs, now = situation.inputs, situation.now
    if inputs.note:
        state = bookings.follow(bookings.add(situation.task, state, now, inputs.note)[0], now)
    return queue.add_manual(state, inputs.sent_by, now)


def _while_paused(so_far: SoFar, situation: Situation, pause: NotUntil) -> Decision:
    """A source that would forget its items meanwhile is still checked."""
    task, quiet_until = situation.task, pause.at
    if task.is_checked_while_paused:
        so_far = observe(so_far, situation)
        so_far = so_far.with_problems(*standing_problems(situation, so_far.state))
        quiet_until = min(quiet_until, check_times.next_of_any(task, so_far.state, situation.now))
    return _conclude(so_far, situation, Action.PAUSED, pause.because, None, quiet_until)


def _while_running(so_far: SoFar, situation: Situation) -> Decision:
    task, state, now = situation.task, so_far.state, situation.now
    reason = "it is running"
    if state.open_run:
        reason = f"running since {situation.clock(state.open_run.started)}"
    elif outbox.in_flight(state):
        reason = "its run has succeeded, and its on_success is running"
    if state.trigger:
        reason += "; its trigger waits for the run to end"
    elif timetable.called_for(situation, state):
        reason += "; what has arrived wakes it afterwards"
    elif any(finding.verdict is Verdict.HOLDS for _, finding in so_far.findings):
        reason += "; what holds is checked again afterwards"
    next_run = max(now, timetable.next_run(situation, state).at)
    so_far = so_far.with_problems(*hung_run(situation, state))
    quiet_until = check_times.next_of_any(task, state, now)
    return _conclude(so_far, situation, Action.BUSY, reason, next_run, quiet_until)


def _when_idle(so_far: SoFar, situation: Situation) -> Decision:
    task, now = situation.task, situation.now
    so_far = holds.drop_late_slot(slots.drop_unserved(so_far, situation), situation)
    times = timetable.due_times(situation, so_far.state)
    if task.collects:
        so_far, put_off = digests.follow(so_far, situation, times)
        times = timetable.due_times(situation, so_far.state) | put_off
    so_far = _queue_what_is_due(so_far, situation, times)
    so_far = so_far.with_state(state := queue.in_step(task, so_far.state, is_running=False))
    coming = [time.next_run for time in times.values() if not time.due]
    held = gates.hold(situation, state, CADENCE, now)
    coming += holds.next_change(state, now)
    quiet_until = min(
        times[CADENCE].timer or NEVER, check_times.next_of_any(task, state, now), *coming
    )
    if state.trigger:
        return _with_a_trigger(so_far, situation, times, quiet_until)
    # With no trigger, no item waits, and only time can bring a run.
    first = timetable.next_run(situation, state, calls={}, timed=times)
    reason = times[first.cause].reason
    if held:
        reason = f"{held.because}, and starts nothing until {situation.clock(held.at)}"
    if not wall_time.is_within_hours(task, now):
        reason += f"; it is {wall_time.outside_hours(task, now)}"
    return _conclude(so_far, situation, Action.WAIT, reason, first.at, quiet_until)


def _with_a_trigger(
    so_far: SoFar, situation: Situation, times: dict[str, DueTime], quiet_until: Instant
) -> Decision:
    """It is due if any of its causes is past every gate."""
    causes = queue.causes(situation.task, so_far.state)
    reason = "; ".join(
        times[cause].reason if cause in timetable.CAUSES else _reason_for(cause, so_far, situation)
        for cause in causes
    )
    closed = {cause: gate for cause in causes if (gate := _gate_for(cause, so_far, situation))}
    if len(closed) < len(causes):
        return _due(so_far, situation, reason + _size_of_the_batch(so_far, situation))

    first = min(closed.values())
    until = f" until {situation.clock(first.at)}" if first.at < NEVER else ""
    words = f"put off{until}: {first.because}"
    reason += f"; the {'wake' if is_a_wake(causes) else 'run'} is {words}"
    too_late = slots.too_late(situation, so_far.state) if CRON in causes else NEVER
    if too_late < first.at:
        reason += ", and by then it is too late for the slot"
    so_far = _put_off(so_far, situation, first.because, words)
    called = (cause for cause in closed if cause not in timetable.CAUSES)
    calls = {cause: NextRun(closed[cause].at, cause) for cause in called}
    next_run = timetable.next_run(situation, so_far.state, calls, times)
    if next_run.cause == RETRY and next_run.at < first.at:
        reason += f"; but {times[RETRY].reason}"
    quiet_until = min(first.at, too_late, quiet_until)
    return _conclude(so_far, situation, Action.WAIT, reason, next_run.at, quiet_until)


def _size_of_the_batch(so_far: SoFar, situation: Situation) -> str:
    """Nothing is said if the run takes all that waits."""
    task, state = situation.task, so_far.state
    if number := len(conversations.waiting(task, state)):
        return f", in {count(number, 'conversation')}"
    if not task.items:
        return ""
    size = batches.size_of(batches.choose(task, state, situation.now))
    return f"; this run takes {size or 'none'}" if size < len(batches.waiting(task, state)) else ""


def _queue_what_is_due(so_far: SoFar, situation: Situation, times: dict[str, DueTime]) -> SoFar:
    """These causes stand only while they are due."""
    for cause in timetable.CAUSES if so_far.state.trigger else times:
        time = times.get(cause)
        if time and time.due:
            so_far = so_far.with_state(queue.add(so_far.state, cause, situation.now))
        elif cause in so_far.state.requests:
            why = time.reason if time else f"it has no {cause} to come"
            so_far = queue.withdraw(so_far, situation, [cause], why)
    return so_far


def _gate_for(cause: str, so_far: SoFar, situation: Situation) -> NotUntil | None:
    if gate := gates.last_closed(situation, so_far.state, cause, situation.now):
        return gate
    when = situation.task.when.get(cause)
    if when and not when.traits.slow and cause not in dict(so_far.findings):
        return NotUntil(situation.now + 60, f"the next tick reads {cause} again first")
    return None


def _put_off(so_far: SoFar, situation: Situation, why: str, words: str) -> SoFar:
    """The history is told once of each reason."""
    trigger = so_far.state.trigger
    assert trigger
    if trigger.put_off_for != why:
        so_far = _deferred(so_far, situation, words)
    return so_far.with_state(so_far.state._replace(trigger=trigger.as_put_off_for(why)))


def _deferred(so_far: SoFar, situation: Situation, why: str) -> SoFar:
    causes = queue.causes(situation.task, so_far.state)
    return so_far.with_events(situation.event(EventKind.DEFERRED, why, causes))


def _reason_for(cause: str, so_far: SoFar, situation: Situation) -> str:
    if cause == MANUAL:
        return f"triggered by {(so_far.state.trigger and so_far.state.trigger.sent_by) or 'hand'}"
    last = dict(so_far.findings).get(cause) or so_far.state.inbox(cause).last_check
    holds, waiting = last and last.verdict is Verdict.HOLDS, so_far.state.waiting(cause).values()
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
    return f"{cause} held at {situation.clock(so_far.state.requests[cause])}"


def _due(so_far: SoFar, situation: Situation, reason: str) -> Decision:
    trigger, now, unavailable = so_far.state.trigger, situation.now, situation.runner.unavailable
    assert trigger
    blocked_since = (trigger.blocked_since or now) if unavailable else None
    if unavailable and not trigger.blocked_since:
        so_far = _deferred(so_far, situation, unavailable)
    trigger = trigger._replace(blocked_since=blocked_since)
    so_far = so_far.with_state(so_far.state._replace(trigger=trigger))
    if blocked_since:
        reason += f"; its trigger waits, because {unavailable}"
        if reached(blocked_since + _BLOCKED_TOO_LONG, now):
            text = f"its trigger has waited {duration(now - blocked_since)}: {unavailable}"
            so_far = so_far.with_problems(task_problem(situation.task.name, "waiting", text))
    return _conclude(so_far, situation, Action.RUN, reason, now, now)


def _conclude(
    so_far: SoFar,
    situation: Situation,
    action: Action,
    reason: str,
    next_run: Instant | None,
    quiet_until: Instant,
) -> Decision:
    state, now, needs_sender = so_far.state, situation.now, False
    if state.outbox:
        task = situation.task
        open_to = task.destinations if task.enabled and not situation.pause else ()
        needs_sender = not situation.has_sender and bool(outbox.due(state, open_to, now))
        quiet_until = min(quiet_until, outbox.next_change(state, open_to, now))
    return Decision(
        situation.task.name,
        action,
        reason,
        so_far.state,
        situation.task,
        causes=tuple(queue.causes(situation.task, so_far.state)),
        ready=action is Action.RUN and not situation.runner.unavailable,
        doubt=situation.runner.unavailable if situation.runner.is_unsure else None,
        next_run=None if next_run == NEVER else next_run,
        is_running=situation.runner.busy,
        pid=situation.runner.pid,
        needs_sender=needs_sender,
        runners_cadence=situation.runner.cadence,
        quiet_until=quiet_until,
        findings=dict(so_far.findings),
        events=so_far.events,
        problems=so_far.problems,
    )
