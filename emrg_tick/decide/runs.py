"""What a run's start and end do to a task's state, whoever started it."""

from collections.abc import Sequence

from emrg_tick.decide import batches, budgets, holds, queue, self_waking
from emrg_tick.decide.batches import Batch
from emrg_tick.model.event import MOST_IDS, Event, EventKind
from emrg_tick.model.instants import DAY, SLACK, Instant
from emrg_tick.model.run import (
    CADENCE,
    CRON,
    MANUAL,
    OWN_CAUSES,
    RETRY,
    Answer,
    Run,
    Usage,
    causes_key,
)
from emrg_tick.model.state import Cost, State, Undelivered
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration

# The cadence counts from the beginning of a run's tick, if that was at most so many seconds
# before. Otherwise a start that waited for a poll would put the next one off by a minute.
_MOST_LEAD = 20
_STOPPED = "it was stopped by hand"


def new_run(task: Task, state: State, now: Instant, tick_began: Instant) -> Run:
    """The run that handing the trigger over now would start."""
    assert state.trigger
    lead, items = round(now - tick_began, 3), batches.choose(task, state, now)
    return Run(
        state.trigger.id,
        now,
        causes=_worked_on(state, items),
        items=items,
        lead=lead if 0 <= lead <= _MOST_LEAD else 0.0,
        group=task.group,
    )


def _worked_on(state: State, items: Batch) -> tuple[str, ...]:
    """The trigger's causes, less each condition all of whose items are left for a later run."""
    causes = (cause for cause in state.causes if cause in items or not state.inbox(cause).waiting)
    return tuple(causes) or tuple(state.causes)


def apply_runs(
    task: Task, state: State, runs: Sequence[Run], now: Instant, is_paused: bool = False
) -> tuple[State, list[Event]]:
    """Bring the state up to date with runs that a runner has told of, oldest first."""
    events = []
    for run in runs:
        if not state.run or run.id != state.run.id:
            before, state = state, _begin(task, state, run, now, is_paused, run is runs[-1])
            assert state.run
            events.append(_start_event(task.name, before, state.run))
        if (current := state.open_run) and run.ended is not None:
            run = run._replace(
                started=current.started,
                causes=current.causes,
                items=current.items,
                lead=current.lead,
                is_stopped=current.is_stopped,
                failure=_STOPPED if current.is_stopped else run.failure,
                is_limited=run.is_limited and not current.is_stopped,
            )
            state, last_events = _end(task, state, run, now)
            events += last_events
        if state.live_run and run.ended is not None and not run.is_delivering:
            state, last_events = _end_delivery(task, state, run.undelivered, now)
            events += last_events
    # A newer daemon's unlocked write can undo ours.
    if state.run and state.runner_memory and (state.last_run or 0) < state.run.started:
        state = state._replace(last_run=state.run.started)
    return state, events


def _start_event(task: str, before: State, run: Run) -> Event:
    ids = [(name, id) for name, taken in run.items.items() for id in taken]
    items = (before.inbox(name).items.get(id) for name, id in ids[:MOST_IDS])
    found = [item and item.found for item in items]
    # A level has no ids, and waits from when it became a cause.
    levels = (name for name in run.causes if name in before.inboxes and name not in run.items)
    found += [before.causes.get(name) for name in levels]
    waits = tuple(round(max(0, run.started - at), 3) for at in found[:MOST_IDS] if at)
    sender = before.trigger and MANUAL in run.causes and before.trigger.sent_by
    detail = f"triggered by {sender}" if sender else ""
    event = Event(run.started, task, EventKind.STARTED, detail, run.causes, waits=waits)
    return event.about([id for _, id in ids])


def _begin(
    task: Task, state: State, run: Run, now: Instant, is_paused: bool, is_latest: bool
) -> State:
    """A run satisfies the causes that were found before it started, and no later ones."""
    is_ours = state.trigger is not None and state.trigger.id == run.id
    # Another's run satisfies nothing during a pause, or if another clock stamped it ahead.
    satisfies = is_ours or (not is_paused and run.started <= now + SLACK)
    served_until = run.started if satisfies else 0
    served = [cause for cause, found in state.causes.items() if is_ours or found <= served_until]
    items = run.items
    if task.is_a_daemons:
        # What a daemon marked as seen goes with its latest run, to come back if that fails.
        items = items | batches.found_by(task, state, served_until, with_adopted=is_latest)
    causes = _worked_on(state, items) if is_ours else run.causes

    started = min(run.started, now)
    run = Run(
        run.id,
        started,
        causes=causes,
        items=items,
        lead=run.lead,
        group=run.group,
        launched=run.launched,
    )
    state = self_waking.count(state, run)
    state = _without_served(batches.take(state, run), [*served, *items])
    is_wake = is_ours and not any(cause in OWN_CAUSES for cause in causes)
    is_afresh = any(cause in (CADENCE, CRON, MANUAL) for cause in causes)
    hold = state.hold if state.held_until else None
    unwoken = (state.unwoken or state.cadence_start) if is_wake else state.unwoken
    state = state._replace(
        last_run=max(started, state.last_run or 0),
        run=run,
        retries=0 if is_afresh else state.retries + (RETRY in causes and not hold),
        hold=hold,
        wakes=tuple(at for at in state.wakes if at > now - DAY),
        unwoken=None if MANUAL in causes else unwoken,
        set_back={},
    )
    if is_wake and run.launched:
        state = _count_wakes(state, causes, 1)._replace(wakes=(*state.wakes, started))
    return state.with_count(f"run.{causes_key(causes)}")


def _without_served(state: State, served: list[str]) -> State:
    """A condition that has items left stays queued, in a new trigger if the old one is used up."""
    queued = [cause for cause in state.causes if cause in served]
    return queue.add_for_waiting(queue.drop(state, queued), queued)


def _count_wakes(state: State, causes: tuple[str, ...], change: int) -> State:
    for name in causes:
        inbox = state.inbox(name)
        if check := inbox.last_check:
            check = check._replace(wakes=max(0, check.wakes + change))
            state = state.with_inbox(name, inbox._replace(last_check=check))
    return state


def _end(task: Task, state: State, run: Run, now: Instant) -> tuple[State, list[Event]]:
    seconds = round(max(0.0, (run.ended or 0) - run.started), 3)
    at = min(max(run.ended or 0, run.started), now)
    run = run._replace(ended=at)
    cost = _cost_of(task, run, state)
    hold = holds.after_refusal(run, state.hold) if run.is_limited else None
    # A good run counts as delivering until `_end_delivery` has seen how that went.
    kept = run._replace(items={}, answer="", is_delivering=run.is_delivering or not run.failure)
    has_reported = state.has_reported or run.usage not in (None, Usage())
    state = state._replace(run=kept, denied=run.denied, hold=hold, has_reported=has_reported)
    state = _with_cost(state, cost, now)
    if run.failure:
        state, events = _after_a_failure(task, state, run, at)
        kind, detail = EventKind.FAILED, run.failure
    else:
        state, events = batches.finish(state)._replace(failures=0, last_failed=None, retries=0), []
        kind, detail = EventKind.SUCCEEDED, f"took {duration(seconds)}"
        if run.denied:
            detail += f"; it was denied {', '.join(run.denied)}"
    estimate = cost.usd if cost and cost.is_estimate else None
    end = Event(at, task.name, kind, detail, run.causes, seconds, run.usage, estimate, run.id)
    return state, [end._replace(until=state.held_until, answer=_answer_of(run, seconds)), *events]


def _answer_of(run: Run, seconds: float) -> Answer:
    cost = run.usage.cost_usd if run.usage else None
    return Answer(run.id, run.started, seconds, run.failure or "", cost, run.session, run.answer)


def _end_delivery(task: Task, state: State, why: str, now: Instant) -> tuple[State, list[Event]]:
    """`why` is empty if `on_success` did its job, or if the task has none."""
    assert state.run
    run = state.run._replace(is_delivering=False, undelivered=why)
    if not why:
        return state._replace(run=run, undelivered=None), []
    before = state.undelivered or Undelivered(run.started, 0, why)
    undelivered = Undelivered(before.since, before.number + 1, why)
    event = Event(now, task.name, EventKind.UNDELIVERED, why, run_id=run.id)
    return state._replace(run=run, undelivered=undelivered), [event]


def _after_a_failure(task: Task, state: State, run: Run, at: Instant) -> tuple[State, list[Event]]:
    state, set_aside = batches.give_back(task, state, run)
    state = queue.add_for_waiting(state, run.items).with_count("failed")
    if run.is_limited:
        return _without_its_wake(state, run), []
    events = [
        Event(at, task.name, EventKind.SET_ASIDE, run.failure or "", (name,)).about(ids)
        for name, ids in set_aside.items()
    ]
    if set_aside:
        # The fault was the item's, so the task has nothing to back off from.
        return state._replace(failures=0, last_failed=None, retries=0), events
    # Nobody needs to be alerted to a run that they stopped.
    last_failed = state.last_failed if run.is_stopped else state.run
    return state._replace(failures=state.failures + 1, last_failed=last_failed), events


def _without_its_wake(state: State, run: Run) -> State:
    if state.wakes[-1:] != (run.started,):
        return state
    return _count_wakes(state, run.causes, -1)._replace(wakes=state.wakes[:-1])


def _cost_of(task: Task, run: Run, state: State) -> Cost | None:
    assert run.ended is not None
    if run.usage and run.usage.cost_usd is not None:
        return Cost(run.ended, run.usage.cost_usd)
    estimate = budgets.estimate(task, state) if run.had_its_turn else None
    return Cost(run.ended, estimate, is_estimate=True) if estimate else None


def _with_cost(state: State, cost: Cost | None, now: Instant) -> State:
    if cost:
        state = state._replace(costs=budgets.worth_keeping((*(state.costs or ()), cost), now))
    if state.run and state.run.had_its_turn:
        state = state._replace(is_cost_unknown=not cost or cost.is_estimate)
    return state
