"""What a run's start and end do to a task's state, whoever started it."""

from collections.abc import Sequence

from emrg_tick.decide import budgets, inboxes, queue
from emrg_tick.model.event import MOST_IDS, Event, EventKind
from emrg_tick.model.instants import DAY, SLACK, Instant
from emrg_tick.model.run import CADENCE, CRON, MANUAL, OWN_CAUSES, RETRY, Run, causes_key
from emrg_tick.model.state import Cost, State
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration

# The cadence counts from the beginning of a run's tick, if that was at most so many seconds
# before. Otherwise a start that waited for a poll would put the next one off by a minute.
_MOST_LEAD = 20
_STOPPED = "it was stopped by hand"


def new_run(task: Task, state: State, now: Instant, tick_began: Instant) -> Run:
    """The run that handing the trigger over now would start."""
    assert state.trigger
    lead = round(now - tick_began, 3)
    return Run(
        state.trigger.id,
        now,
        causes=tuple(state.causes),
        items={name: tuple(one.waiting) for name, one in state.inboxes.items() if one.waiting},
        lead=lead if 0 <= lead <= _MOST_LEAD else 0.0,
        group=task.group,
    )


def apply_runs(
    task: str, state: State, runs: Sequence[Run], now: Instant, is_paused: bool = False
) -> tuple[State, list[Event]]:
    """Bring the state up to date with runs that a runner has told of, oldest first."""
    events = []
    for run in runs:
        if not state.run or run.id != state.run.id:
            taking = _with_adopted(run, state) if run is runs[-1] else run
            before, state = state, _begin(state, taking, now, is_paused)
            assert state.run
            events.append(_start_event(task, before, state.run))
        if (current := state.open_run) and run.ended is not None:
            run = run._replace(
                started=current.started,
                causes=current.causes,
                items=current.items,
                lead=current.lead,
                is_stopped=current.is_stopped,
                failure=_STOPPED if current.is_stopped else run.failure,
            )
            state, event = _end(task, state, run, now)
            events.append(event)
    # A newer daemon's unlocked write can undo ours.
    if state.run and state.runner_memory and (state.last_run or 0) < state.run.started:
        state = state._replace(last_run=state.run.started)
    return state, events


def _start_event(task: str, before: State, run: Run) -> Event:
    ids = [id for taken in run.items.values() for id in taken]
    found = [
        before.inbox(name).waiting.get(id) for name, taken in run.items.items() for id in taken
    ]
    # A level has no ids, and waits from when it became a cause.
    levels = (name for name in run.causes if name in before.inboxes and name not in run.items)
    found += [before.causes.get(name) for name in levels]
    waits = tuple(round(max(0, run.started - at), 3) for at in found[:MOST_IDS] if at)
    sender = before.trigger and MANUAL in run.causes and before.trigger.sent_by
    detail = f"triggered by {sender}" if sender else ""
    event = Event(run.started, task, EventKind.STARTED, detail, run.causes)
    return event._replace(ids=tuple(ids[:MOST_IDS]), id_count=len(ids), waits=waits)


def _with_adopted(run: Run, state: State) -> Run:
    """Ids that another program marked as seen go with the latest run, to come back if it fails."""
    adopted = {
        name: run.items.get(name, ()) + inbox.adopted
        for name, inbox in state.inboxes.items()
        if inbox.adopted
    }
    return run._replace(items=run.items | adopted) if adopted else run


def _begin(state: State, run: Run, now: Instant, is_paused: bool) -> State:
    """A run satisfies what was found before it started, and nothing later."""
    is_ours = state.trigger is not None and state.trigger.id == run.id
    # Another's run satisfies nothing during a pause, or if another clock stamped it ahead.
    satisfies = is_ours or (not is_paused and run.started <= now + SLACK)
    served_until = run.started if satisfies else 0
    served = [cause for cause, found in state.causes.items() if is_ours or found <= served_until]
    state, items = _claim_items(state, run, served, served_until)

    started = min(run.started, now)
    causes = tuple(served) if is_ours else run.causes
    is_wake = is_ours and not any(cause in OWN_CAUSES for cause in causes)
    is_afresh = any(cause in (CADENCE, CRON, MANUAL) for cause in causes)
    unwoken = (state.unwoken or state.cadence_start) if is_wake else state.unwoken
    state = state._replace(
        last_run=max(started, state.last_run or 0),
        run=Run(run.id, started, causes=causes, items=items, lead=run.lead, group=run.group),
        retries=0 if is_afresh else state.retries + (RETRY in causes),
        wakes=tuple(at for at in state.wakes if at > now - DAY),
        unwoken=None if MANUAL in causes else unwoken,
        set_back={},
    )
    if is_wake and run.launched:
        state = _count_wake(state, causes, started)
    return state.with_count(f"run.{causes_key(causes)}")


def _claim_items(
    state: State, run: Run, served: list[str], until: Instant
) -> tuple[State, dict[str, tuple[str, ...]]]:
    """Drop the causes that are served. One whose inbox still has later items stays queued."""
    queued, items = state.causes, {}
    state = queue.drop(state, served)
    for name in dict.fromkeys((*state.inboxes, *run.items)):
        if not state.inbox(name).waiting and name not in run.items:
            continue
        inbox, taken = inboxes.claim(state.inbox(name), until, run.items.get(name, ()))
        state = queue.drop(state.with_inbox(name, inbox), [name])
        if name in queued and inbox.waiting:
            state = queue.add(state, name, min(inbox.waiting.values()))
        if taken:
            items[name] = taken
    return state, items


def _count_wake(state: State, causes: tuple[str, ...], started: Instant) -> State:
    for name in causes:
        inbox = state.inbox(name)
        if check := inbox.last_check:
            check = check._replace(wakes=check.wakes + 1)
            state = state.with_inbox(name, inbox._replace(last_check=check))
    return state._replace(wakes=(*state.wakes, started))


def _end(task: str, state: State, run: Run, now: Instant) -> tuple[State, Event]:
    seconds = round(max(0.0, (run.ended or 0) - run.started), 3)
    at = min(max(run.ended or 0, run.started), now)
    ended = run._replace(ended=at, items={})
    cost = _cost_of(ended, state)
    state = _with_cost(state._replace(run=ended, denied=run.denied), cost, now)
    if run.failure:
        for name, ids in run.items.items():
            state = state.with_inbox(name, inboxes.give_back(state.inbox(name), ids, run.started))
            state = queue.add(state, name, run.started)
        # Nobody needs to be alerted to a run that they stopped.
        last_failed = state.last_failed if run.is_stopped else ended
        state = state._replace(failures=state.failures + 1, last_failed=last_failed)
        state = state.with_count("failed")
        kind, detail = EventKind.FAILED, run.failure
    else:
        state = state._replace(failures=0, last_failed=None, retries=0)
        kind, detail = EventKind.SUCCEEDED, f"took {duration(seconds)}"
        if run.denied:
            detail += f"; it was denied {', '.join(run.denied)}"
    estimate = cost.usd if cost and cost.is_estimate else None
    return state, Event(at, task, kind, detail, run.causes, seconds, run.usage, estimate, run.id)


def _cost_of(run: Run, state: State) -> Cost | None:
    assert run.ended is not None
    if run.usage and run.usage.cost_usd is not None:
        return Cost(run.ended, run.usage.cost_usd)
    estimate = budgets.estimate(state.costs) if run.launched else None
    return Cost(run.ended, estimate, is_estimate=True) if estimate else None


def _with_cost(state: State, cost: Cost | None, now: Instant) -> State:
    if cost:
        state = state._replace(costs=budgets.worth_keeping((*(state.costs or ()), cost), now))
    if state.run and state.run.launched:
        state = state._replace(is_cost_unknown=not cost or cost.is_estimate)
    return state
