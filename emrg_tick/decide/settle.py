"""What a run's start and its result do to a task's state, whoever started it."""

from collections.abc import Sequence
from itertools import islice

from emrg_tick.decide import (
    attempts,
    batches,
    budgets,
    conversations,
    digests,
    failures,
    holds,
    outbox,
    queue,
    run_events,
    self_waking,
    silence,
)
from emrg_tick.decide.attempts import Ending
from emrg_tick.decide.batches import InboxItem
from emrg_tick.model.content import SkipKind
from emrg_tick.model.event import MOST_IDS, Event, EventKind
from emrg_tick.model.inbox import Item, Status
from emrg_tick.model.instants import DAY, SLACK, Instant
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import (
    CADENCE,
    CRON,
    MANUAL,
    NO_ANSWER,
    RETRY,
    Kind,
    Progress,
    Result,
    Run,
    causes_key,
    is_a_wake,
    lost,
)
from emrg_tick.model.state import State, Streak
from emrg_tick.model.task import Task
from emrg_tick.model.words import some_of

_STOPPED = "it was stopped by hand"


def apply_runs(
    task: Task, state: State, runs: Sequence[Progress], now: Instant, is_paused: bool = False
) -> tuple[State, list[Event]]:
    """Bring the state up to date with runs that a runner has told of, oldest first."""
    events = []
    for progress in runs:
        if not state.run or progress.run.id != state.run.id:
            before, state = state, _begin(task, state, progress, now, is_paused)
            if state.run and not state.run.has_turns:
                events.append(run_events.of_start(task.name, before, state.run))
        if state.open_run and progress.result:
            state, more = _end(task, state, _as_it_counts(state.open_run, progress), now)
            events += more
    return state, events


def _begin(task: Task, state: State, progress: Progress, now: Instant, is_paused: bool) -> State:
    """A run satisfies the causes that were found before it started, and no later ones."""
    run = progress.run
    is_ours = state.trigger is not None and state.trigger.id == run.id
    # Another's run satisfies nothing during a pause, or if another clock stamped it ahead.
    satisfies = is_ours or (not is_paused and run.started <= now + SLACK)
    served_until = run.started if satisfies else 0
    if task.is_a_daemons:
        run = _with_all_found_by(task, state, run, served_until)
    run = run._replace(started=max(min(run.started, now), state.last_run or 0))

    served = [cause for cause, found in state.requests.items() if is_ours or found <= served_until]
    hold = state.hold if state.held_until else None
    owed_for = [*(cause for cause in run.causes if cause != RETRY), *hold.causes] if hold else ()
    causes = dict.fromkeys(owed_for if RETRY in run.causes and hold else run.causes)
    is_wake = is_ours and is_a_wake(causes)
    is_afresh = any(cause in (CADENCE, CRON, MANUAL) for cause in run.causes)
    retries = 0 if is_afresh else state.streak.retries + (RETRY in run.causes and not hold)
    repeats_other_work = RETRY in causes and not state.streak.is_for_items
    has_other_work = not task.items or repeats_other_work or batches.has_other_work(task, causes)
    anchor = (state.cadence_anchor or state.cadence_start) if is_wake else state.cadence_anchor
    state = self_waking.count(queue.drop(state, served), run)._replace(
        latest=Progress(run),
        is_stopping=False,
        streak=state.streak._replace(retries=retries, is_for_items=not has_other_work),
        hold=hold,
        wakes=tuple(at for at in state.wakes if at > now - DAY),
        cadence_anchor=None if MANUAL in run.causes else anchor,
        last_digest=run.started if is_afresh and task.collects else state.last_digest,
        set_back={},
    )
    state = queue.in_step(task, state, is_running=True)
    if run.has_turns:
        return state
    if is_wake and (not progress.result or progress.result.launched):
        state = _count_wakes(state, tuple(causes), 1)._replace(wakes=(*state.wakes, run.started))
    return state.with_count(f"run.{causes_key(run.causes)}")


def _with_all_found_by(task: Task, state: State, run: Run, at: Instant) -> Run:
    """A daemon's run cannot be given a list, and is taken to deal with all that it could see."""
    items = dict(run.items)
    for name in task.wakers:
        found = [id for id, item in state.inbox(name).pending.items() if (item.found or 0) <= at]
        items |= {name: tuple(dict.fromkeys((*found, *items.get(name, ()))))} if found else {}
    return run._replace(items=items)


def _count_wakes(state: State, causes: tuple[str, ...], change: int) -> State:
    for name in causes:
        inbox = state.inbox(name)
        if check := inbox.last_check:
            check = check._replace(wakes=max(0, check.wakes + change))
            state = state.with_inbox(name, inbox._replace(last_check=check))
    return state


def _as_it_counts(run: Run, progress: Progress) -> Result:
    """`run` is as the state has it now. If a source has numbered its items anew since it started,
    what the result says of one item could be taken for another's."""
    result = progress.result
    assert result
    named = result.per_item.keys() | result.skipped.keys()
    stale = [name for name in named if progress.run.items.get(name) != run.items.get(name)]
    return result._replace(
        per_item=result.per_item | {name: {} for name in stale},
        skipped={name: skips for name, skips in result.skipped.items() if name not in stale},
    )


def _end(task: Task, state: State, result: Result, now: Instant) -> tuple[State, list[Event]]:
    """The end of the task's open run. Turns that are left then have lost their supervisor."""
    run, events = state.open_run, list[Event]()
    assert run
    if run.has_turns:
        streak = state.streak
        for turn in state.turns:
            # Turns that are lost together count as one failure.
            state, more = end_turn(
                task, state._replace(streak=streak), turn, lost(result.ended), now
            )
            events += more
        if not state.worst_turn:
            state = state._replace(hold=holds.after_no_news(state.hold, result.ended))
        result = (state.worst_turn or result)._replace(ended=result.ended)
    else:
        state, events = settle(task, state, run, result, now)
    latest = Progress(run._replace(items={}), _bare(_within_time(state, run, result, now)))
    return state._replace(latest=latest, is_stopping=False, worst_turn=None), events


def end_turn(
    task: Task, state: State, turn: Run, result: Result, now: Instant
) -> tuple[State, list[Event]]:
    if not (known := next((one for one in state.turns if one.id == turn.id), None)):
        return state, []
    before = state
    state, events = settle(task, state, known, _as_it_counts(known, Progress(turn, result)), now)
    worst = before.worst_turn
    if worst and worst.is_refusal and before.hold and state.hold:
        # Turns that are refused together count as one refusal.
        state = state._replace(hold=before.hold)
    if not worst or worst.is_success or not result.counts_as_attempt:
        state = state._replace(worst_turn=_bare(result))
    return state._replace(turns=tuple(one for one in state.turns if one.id != turn.id)), events


def _within_time(state: State, run: Run, result: Result, now: Instant) -> Result:
    """It ends no later than now, and has not succeeded if it was stopped first."""
    if state.is_stopping:
        result = result._replace(kind=Kind.STOPPED, reason=_STOPPED)
    return result._replace(ended=min(max(result.ended, run.started), now))


def _bare(result: Result) -> Result:
    """Without what settling has put elsewhere."""
    return result._replace(
        per_item={}, answer="", flaws={}, outgoing=(), skipped={}, seen={}, left_out=()
    )


def settle(
    task: Task, state: State, run: Run, result: Result, now: Instant
) -> tuple[State, list[Event]]:
    """What the end of a run means for its items, the outbox and the task."""
    seconds = round(max(0.0, result.ended - run.started), 3)
    before, result = state, _within_time(state, run, result, now)
    state, run, events = _settle_the_skipped(task, state, run, result)
    if result.is_success and not result.launched:
        # It was left with no item, so it shows nothing about the task, and is no wake.
        state = _without_a_free_wake(task, digests.after_a_run(task, before, state), run, result)
        state = failures.without_back_off(task, state)._replace(hold=None)
        return state, [*events, run_events.of_no_work(task, run, result)]

    outgoing = [one._replace(queued=result.ended) for one in result.outgoing if result.is_success]
    if task.items:
        state, result = silence.judge(task, state, run, result)
    ending, cost = Ending.of(task, state, run, result), budgets.cost_of(task, state, result)
    party = next((one.item.party for one in ending.items), "") or run.conversation
    for entry in outgoing:
        state = conversations.queue_answer(task, state, entry, party)
    state = budgets.after_a_run(state, result, cost, now)._replace(
        # What it did before its agent's service refused it says nothing of the time since.
        has_just_worked=ending.has_worked() and not ending.is_refused(),
        flaws=result.flaws | _if_an_answer_is_missing(ending),
        hold=holds.after_a_run(state.hold, run, ending),
        streak=failures.streak_after(state.streak, run, ending),
    )
    if not result.is_success:
        state = _without_a_free_wake(task, state, run, result).with_count("failed")
    state, about_items = _settle_items(state, ending)
    if result.kind is not Kind.LOST:
        state = digests.after_a_run(task, before, state)

    at, held = result.ended, (one for one in outgoing if one.is_held)
    events += [run_events.of_end(run, ending, seconds, cost, state.hold), *about_items]
    events += (outbox.event(task.name, one, EventKind.HELD, one.reason, at) for one in held)
    events += (Event(at, task.name, EventKind.PROBLEM, text) for text in state.flaws.values())
    return state, events


def _settle_the_skipped(
    task: Task, state: State, run: Run, result: Result
) -> tuple[State, Run, list[Event]]:
    """The items that it was not given are dropped, fail alone or go on waiting. Also returns the
    run without them."""
    for name, seen in result.seen.items():
        pending = state.inbox(name).pending
        items = {id: pending[id]._replace(seen=seen[id]) for id in seen.keys() & pending.keys()}
        state = state.with_items(name, items)
    dropped, failed = list[InboxItem](), list[InboxItem]()
    for name, skips in result.skipped.items():
        items, pending = dict[str, Item](), state.inbox(name).pending
        for id, skip in (one for one in skips.items() if one[0] in pending):
            if skip.kind is SkipKind.GONE:
                items[id] = attempts.done(task, name, pending[id])
                dropped.append(InboxItem(name, id, pending[id]))
            elif skip.kind is SkipKind.FAILED:
                items[id] = attempts.after_no_fetch(pending[id], skip.reason, run, result.ended)
                failed.append(InboxItem(name, id, items[id]))
        state = state.with_items(name, items)
        left = tuple(id for id in run.items.get(name, ()) if id not in skips)
        run = run._replace(items=run.items | {name: left})
    events = list(run_events.of_dropped_items(task, result, dropped))
    return state, run, [*events, *run_events.of_failed_items(task, result, failed)]


def _settle_items(state: State, ending: Ending) -> tuple[State, list[Event]]:
    state, items = attempts.after_the_run(state, ending)
    events = list(islice(run_events.of_failed_items(ending.task, ending.result, items), MOST_IDS))
    if state.has_just_worked:
        state, again = attempts.after_a_success(state, ending)
        why, at = "one more try, after a success", ending.result.ended
        for name, ids in again.items():
            events.append(Event(at, ending.task.name, EventKind.AGAIN, why, (name,)).about(ids))
    elif not state.hold and not ending.is_a_turn:
        if any(one.item.status is Status.SET_ASIDE for one in items):
            # The fault was the item's, so the task has nothing to back off from.
            state = state._replace(streak=Streak())
        state = attempts.after_a_failure(state, ending)
    return state, events


def _if_an_answer_is_missing(ending: Ending) -> dict[str, str]:
    if ending.result.is_success or not ending.task.on_success:
        return {}
    if not (done := [handle_of(one.id) for one in ending.done]):
        return {}
    text = (
        f"a run did {some_of(done, most=MOST_IDS)} and then failed, so on_success got no "
        "answer for that work"
    )
    return {NO_ANSWER: text}


def _without_a_free_wake(task: Task, state: State, run: Run, result: Result) -> State:
    is_counted = bool(state.hold or task.has_content) and run.started in state.wakes
    if not is_counted or not result.is_free:
        return state
    wakes = list(state.wakes)
    wakes.remove(run.started)
    causes = state.hold.causes if state.hold else ()
    return _count_wakes(state, causes, -1)._replace(wakes=tuple(wakes))
