"""A task's situation and its state go in; a decision with its reason comes out."""

from emrg_tick.decide import cadence, checks, gates, inboxes, queue, runs, stamps
from emrg_tick.decide.gates import NotUntil
from emrg_tick.decide.situation import Draft, Situation
from emrg_tick.decide.standing import hung_round, standing_problems
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import EventKind
from emrg_tick.model.inbox import Verdict
from emrg_tick.model.instants import NEVER, Instant, iso_seconds, reached
from emrg_tick.model.problems import one_off_problem, task_problem
from emrg_tick.model.run import CADENCE, MANUAL
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, duration

_BLOCKED_TOO_LONG = 15 * 60


def decide(situation: Situation, state: State) -> Decision:
    draft = _correct_for_the_clock(Draft(state), situation)
    draft = _follow_the_runner(draft, situation)
    if not situation.task.enabled:
        draft = queue.withdraw(draft, situation, draft.state.causes, "the task is disabled")
        return _conclude(draft, situation, Action.DISABLED, "enabled is false", None, NEVER)
    if paused := gates.pause(situation):
        return _conclude(draft, situation, Action.PAUSED, paused.because, None, paused.at)

    draft = checks.apply_checks(draft, situation)
    if situation.inputs.manual:
        draft = draft.with_state(queue.add(draft.state, MANUAL, situation.now))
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
    if runner.memory and runner.memory != state.runner_memory:
        state = state._replace(runner_memory=runner.memory)
    is_paused = situation.pause is not None
    state, events = runs.apply_runs(task.name, state, runner.runs, situation.now, is_paused)
    state = cadence.follow_unwoken(task, state)
    return draft if state is draft.state else draft.with_state(state).with_events(*events)


def _while_running(draft: Draft, situation: Situation) -> Decision:
    task, state, now = situation.task, draft.state, situation.now
    reason = "it is running"
    if state.open_run:
        reason = f"running since {situation.clock(state.open_run.started)}"
    afterwards = _with_remembered_items(task, state).causes
    if state.trigger:
        reason += "; its trigger waits for the run to end"
    elif afterwards:
        reason += "; what has arrived wakes it afterwards"
    elif any(finding.verdict is Verdict.HOLDS for _, finding in draft.findings):
        reason += "; what holds is checked again afterwards"
    soonest = (
        gates.earliest_wake(situation, state, cause).at if cause in task.when else now
        for cause in afterwards
    )
    next_run = max(now, min([cadence.turn(task, state, now).next_run, *soonest]))
    draft = draft.with_problems(*hung_round(situation, state))
    quiet_until = checks.next_of_any(task, state, now)
    return _conclude(draft, situation, Action.BUSY, reason, next_run, quiet_until)


def _with_remembered_items(task: Task, state: State) -> State:
    """Items that wait are a cause by themselves, whether or not their source still answers."""
    for name in task.when:
        if waiting := state.inbox(name).waiting:
            state = queue.add(state, name, min(waiting.values()))
    return state


def _when_idle(draft: Draft, situation: Situation) -> Decision:
    task, now = situation.task, situation.now
    draft = draft.with_state(_with_remembered_items(task, draft.state))
    turn = situation.runner.turn or cadence.turn(task, draft.state, now)
    if turn.due:
        draft = draft.with_state(queue.add(draft.state, CADENCE, now))
    elif CADENCE in draft.state.causes:
        draft = queue.withdraw(draft, situation, [CADENCE], turn.reason)
    state = draft.state
    quiet_until = min(turn.next_run, turn.timer or NEVER, checks.next_of_any(task, state, now))
    if not state.trigger:
        return _conclude(draft, situation, Action.WAIT, turn.reason, turn.next_run, quiet_until)

    reasons = (
        turn.reason if cause == CADENCE else _reason_for(cause, draft, situation)
        for cause in state.causes
    )
    reason = "; ".join(reasons)
    if turn.due or MANUAL in state.causes:
        return _due(draft, situation, reason)
    gate = min(_gate_for(cause, draft, situation) for cause in state.causes)
    if reached(gate.at, now):
        return _due(draft, situation, reason)
    if not state.trigger.put_off:
        draft = draft.with_events(situation.event(EventKind.DEFERRED, gate.because, state.causes))
    trigger = state.trigger._replace(put_off=True, blocked_since=None)
    draft = draft.with_state(state._replace(trigger=trigger))
    reason += f"; the wake is {gate.because}"
    next_run = min(gate.at, turn.next_run)
    return _conclude(draft, situation, Action.WAIT, reason, next_run, min(gate.at, quiet_until))


def _gate_for(condition: str, draft: Draft, situation: Situation) -> NotUntil:
    gate = gates.earliest_wake(situation, draft.state, condition)
    if not reached(gate.at, situation.now):
        return NotUntil(gate.at, f"put off until {situation.clock(gate.at)}: {gate.because}")
    is_quick = not situation.task.when[condition].traits.slow
    if is_quick and condition not in dict(draft.findings):
        why = f"due at the next tick, which reads {condition} again first"
        return NotUntil(situation.now + 60, why)
    return gate


def _reason_for(cause: str, draft: Draft, situation: Situation) -> str:
    if cause == MANUAL:
        return "triggered by hand"
    inbox = draft.state.inbox(cause)
    last = dict(draft.findings).get(cause) or inbox.last_check
    if last and last.verdict is Verdict.HOLDS:
        return last.reason
    noun = situation.task.when[cause].traits.noun
    if draft.state.failures and inbox.waiting:
        return f"a failed run gave {count(len(inbox.waiting), noun)} back"
    if inbox.waiting:
        return inboxes.describe_waiting(inbox, noun)
    return f"{cause} held at {situation.clock(draft.state.causes[cause])}"


def _due(draft: Draft, situation: Situation, reason: str) -> Decision:
    trigger, now, unavailable = draft.state.trigger, situation.now, situation.runner.unavailable
    assert trigger
    blocked_since = (trigger.blocked_since or now) if unavailable else None
    if unavailable and not trigger.blocked_since:
        draft = draft.with_events(situation.event(EventKind.DEFERRED, unavailable, trigger.causes))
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
    return Decision(
        situation.task.name,
        action,
        reason,
        draft.state,
        situation.task,
        causes=tuple(draft.state.causes),
        ready=action is Action.RUN and not situation.runner.unavailable,
        doubt=situation.runner.unavailable if situation.runner.is_unsure else None,
        next_run=next_run,
        quiet_until=quiet_until,
        findings=dict(draft.findings),
        events=draft.events,
        problems=draft.problems,
    )
