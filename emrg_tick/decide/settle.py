"""What a run's start and its result do to a task's state, whoever started it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from emrg_tick.decide import (
    attempts,
    budgets,
    digests,
    failures,
    holds,
    outbox,
    queue,
    replies,
    self_waking,
)
from emrg_tick.decide.attempts import Ending
from emrg_tick.decide.batches import Entry
from emrg_tick.model.content import SkipKind
from emrg_tick.model.event import MOST_IDS, Event, EventKind
from emrg_tick.model.inbox import Item, Status, with_label
from emrg_tick.model.instants import DAY, SLACK, Instant
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import (
    CADENCE,
    CRON,
    MANUAL,
    NO_ANSWER,
    RETRY,
    Answer,
    Kind,
    Progress,
    Result,
    Run,
    Usage,
    causes_key,
    handles_of,
    is_a_wake,
    lost,
)
from emrg_tick.model.state import Cost, State, Streak
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration, some_of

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
                events.append(start_event(task.name, before, state.run))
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
    anchor = (state.cadence_anchor or state.cadence_start) if is_wake else state.cadence_anchor
    state = self_waking.count(queue.drop(state, served), run)._replace(
        latest=Progress(run),
        is_stopping=False,
        streak=state.streak._replace(retries=retries),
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


def start_event(task: str, before: State, run: Run) -> Event:
    ids = [(name, id) for name, taken in run.items.items() for id in taken]
    items = (before.inbox(name).items.get(id) for name, id in ids[:MOST_IDS])
    found = [item and item.found for item in items]
    # A level has no ids, and waits from when it became a cause.
    found += [before.requests.get(name) for name in run.causes if name in before.inboxes]
    waits = tuple(round(max(0, run.started - at), 3) for at in found[:MOST_IDS] if at)
    sender = before.trigger and MANUAL in run.causes and before.trigger.sent_by
    detail = f"triggered by {sender}" if sender else ""
    if senders := _senders(before, run):
        detail = "; ".join(filter(None, (detail, f"from {senders}")))
    event = Event(run.started, task, EventKind.STARTED, detail, run.causes, waits=waits)
    event = event._replace(run_id=run.id) if run.conversation else event
    return event.about([id for _, id in ids])


def _senders(state: State, run: Run) -> str:
    items = (state.inbox(name).items.get(id) for name, ids in run.items.items() for id in ids)
    labels = list(dict.fromkeys(item.label for item in items if item and item.label))
    return some_of(labels, len(labels), most=3)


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
    seconds, senders = round(max(0.0, result.ended - run.started), 3), _senders(state, run)
    result = _within_time(state, run, result, now)
    before, state = state, _with_what_was_seen(state, result)
    state, run, about_the_skipped = _without_the_skipped(task, state, run, result)
    if result.is_success and not result.launched:
        state, end = _after_no_work(task, digests.after_a_run(task, before, state), run, result)
        return state, [*about_the_skipped, end]
    outgoing = [one._replace(queued=result.ended) for one in result.outgoing if result.is_success]
    if task.items:
        state, result = attempts.expect_a_report(task, state, run, result)
    ending, cost = Ending.of(task, state, run, result), _cost_of(task, state, result)
    flaws = result.flaws | _if_an_answer_is_missing(ending)
    for entry in outgoing:
        party = next((one.item.party for one in ending.entries), "")
        state = replies.enter(task, state, entry, party or run.conversation)
    state = _with_cost(state, result, cost, now)._replace(
        has_just_worked=ending.has_worked(),
        flaws=flaws,
        hold=holds.after_a_run(state.hold, run, ending),
        streak=failures.streak_after(state.streak, run, ending),
    )
    if not result.is_success:
        state = _without_a_free_wake(task, state, run, result).with_count("failed")
    state, about_items = _settle_items(state, ending)
    if result.kind is not Kind.LOST:
        state = digests.after_a_run(task, before, state)

    end = Event(
        result.ended,
        task.name,
        EventKind.SUCCEEDED if result.is_success else EventKind.FAILED,
        result.reason or _describe_success(ending, seconds),
        run.causes,
        seconds,
        usage=result.usage,
        estimated_cost=cost.usd if cost and cost.is_estimate else None,
        run_id=run.id,
        result=result.kind,
        items_done=sum(map(ending.is_done, ending.entries)),
        until=state.hold.until if state.hold else None,
        answer=_answer_of(run, result, seconds)._replace(senders=senders),
    )
    told = [Event(end.at, task.name, EventKind.PROBLEM, text) for text in flaws.values()]
    drafts = (one for one in outgoing if one.is_held)
    held = [outbox.event(task.name, one, EventKind.HELD, one.reason, end.at) for one in drafts]
    return state, [*about_the_skipped, end, *about_items, *held, *told]


def _with_what_was_seen(state: State, result: Result) -> State:
    for name, seen in result.seen.items():
        pending = state.inbox(name).pending
        items = {id: pending[id]._replace(seen=seen[id]) for id in seen.keys() & pending.keys()}
        state = state.with_items(name, items)
    return state


def _without_the_skipped(
    task: Task, state: State, run: Run, result: Result
) -> tuple[State, Run, list[Event]]:
    """The items that it was not given are dropped, fail alone or go on waiting."""
    dropped, failed = defaultdict(list), []
    for name, skips in result.skipped.items():
        items, pending = dict[str, Item](), state.inbox(name).pending
        for id, skip in (one for one in skips.items() if one[0] in pending):
            if skip.kind is SkipKind.GONE:
                items[id] = attempts.done(task, name, pending[id])
                dropped[name, with_label(skip.reason, pending[id].label)].append(id)
            elif skip.kind is SkipKind.FAILED:
                is_a_turn = bool(run.conversation)
                items[id] = attempts.after_no_fetch(
                    pending[id], skip.reason, result.ended, is_a_turn
                )
                failed.append(Entry(name, id, items[id]))
        state = state.with_items(name, items)
        left = tuple(id for id in run.items.get(name, ()) if id not in skips)
        run = run._replace(items=run.items | {name: left})
    events = [
        Event(result.ended, task.name, EventKind.DROPPED, why, (name,)).about(ids)
        for (name, why), ids in dropped.items()
    ]
    return state, run, [*events, *_item_events(task, result, failed)]


def _after_no_work(task: Task, state: State, run: Run, result: Result) -> tuple[State, Event]:
    """For a run that was left with no item. It shows nothing about the task, and is no wake."""
    state = failures.without_back_off(task, _without_a_free_wake(task, state, run, result))
    detail = "no item was left for it, so nothing was started"
    end = Event(result.ended, task.name, EventKind.SUCCEEDED, detail, run.causes, 0.0, Usage(0.0))
    return state._replace(hold=None), end._replace(run_id=run.id, result=result.kind, items_done=0)


def _settle_items(state: State, ending: Ending) -> tuple[State, list[Event]]:
    state, entries = attempts.after_the_run(state, ending)
    events = list(islice(_item_events(ending.task, ending.result, entries), MOST_IDS))
    if state.has_just_worked:
        state, again = attempts.after_a_success(state)
        why, at = "one more try, after a success", ending.result.ended
        for name, ids in again.items():
            events.append(Event(at, ending.task.name, EventKind.AGAIN, why, (name,)).about(ids))
    elif not state.hold and not ending.is_a_turn:
        if any(entry.item.status is Status.SET_ASIDE for entry in entries):
            # The fault was the item's, so the task has nothing to back off from.
            state = state._replace(streak=Streak())
        state = attempts.after_a_failure(state, ending)
    return state, events


def _item_events(task: Task, result: Result, entries: list[Entry]) -> Iterator[Event]:
    """For those that are set aside or were reported as failed. Items that are alike share a row."""
    alike = defaultdict(list)
    for name, id, item in entries:
        reason = with_label(item.attempts.reason, item.label)
        until = None if name in task.when and task.when[name].is_collected else item.not_before
        if item.status is Status.SET_ASIDE:
            alike[EventKind.SET_ASIDE, name, reason, until].append(id)
        elif item.not_before:
            alike[EventKind.ITEM_FAILED, name, reason, until].append(id)
    for (kind, name, reason, until), ids in alike.items():
        event = Event(result.ended, task.name, kind, reason, (name,), until=until)
        yield event.about(ids)


def _if_an_answer_is_missing(ending: Ending) -> dict[str, str]:
    if ending.result.is_success or not ending.task.on_success:
        return {}
    if not (done := [handle_of(one.id) for one in ending.entries if ending.is_done(one)]):
        return {}
    text = (
        f"a run did {some_of(done, len(done), MOST_IDS)} and then failed, so on_success got no "
        "answer for that work"
    )
    return {NO_ANSWER: text}


def _describe_success(ending: Ending, seconds: float) -> str:
    done, size = sum(map(ending.is_done, ending.entries)), len(ending.entries)
    share = f", and did {done:,} of its {size:,} items" if done < size else ""
    silence = ", and had nothing to send" if ending.result.is_silent else ""
    return f"took {duration(seconds)}{share}{silence}"


def _answer_of(run: Run, result: Result, seconds: float) -> Answer:
    cost, session = result.usage.cost_usd, result.session
    handles = handles_of(run.items)
    answer = Answer(run.id, run.started, seconds, result.reason, cost, session, result.answer)
    return answer._replace(
        items=tuple(handles[:MOST_IDS]),
        item_count=len(handles),
        conversation=run.conversation,
        left_out=result.left_out,
        is_silent=result.is_silent,
    )


def _is_free(result: Result) -> bool:
    """Whether the run counts towards no cap and gets no estimate."""
    has_used_tokens = result.usage.input_tokens or result.usage.output_tokens
    return not result.counts_as_attempt and not (result.kind is Kind.OUTAGE and has_used_tokens)


def _without_a_free_wake(task: Task, state: State, run: Run, result: Result) -> State:
    is_counted = bool(state.hold or task.has_content) and run.started in state.wakes
    if not is_counted or not _is_free(result):
        return state
    wakes = list(state.wakes)
    wakes.remove(run.started)
    causes = state.hold.causes if state.hold else ()
    return _count_wakes(state, causes, -1)._replace(wakes=tuple(wakes))


def _cost_of(task: Task, state: State, result: Result) -> Cost | None:
    if result.usage.cost_usd is not None:
        return Cost(result.ended, result.usage.cost_usd)
    estimate = None if _is_free(result) else budgets.estimate(task, state)
    return Cost(result.ended, estimate, is_estimate=True) if estimate else None


def _with_cost(state: State, result: Result, cost: Cost | None, now: Instant) -> State:
    if cost:
        state = state._replace(costs=budgets.worth_keeping((*state.costs, cost), now))
    if not _is_free(result):
        state = state._replace(is_cost_unknown=not cost or cost.is_estimate)
    return state._replace(has_reported=state.has_reported or result.usage != Usage())
