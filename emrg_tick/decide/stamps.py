"""What to do with stamps that lie ahead, because the clock was set back.

They count as now. What they were is kept until the task next runs, so that a set-back which is
put right before then costs nothing.
"""

from collections.abc import Callable

from emrg_tick.model.inbox import Inbox, Item, Status
from emrg_tick.model.instants import DAY, SLACK, Instant, reached
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.run import Progress, Trigger
from emrg_tick.model.state import Cost, Hold, Slots, State, Times

# Is given a name that is the stamp's alone, and the stamp. Returns the new stamp.
Move = Callable[[str, Instant], Instant]


def correct(state: State, now: Instant) -> tuple[State, Instant | None]:
    """The state with no stamp after `now`; and the latest stamp, if any had to be pulled back."""
    if (originals := state.set_back) and reached(max(originals.values()), now):
        state = _moved(state, lambda name, at: max(at, originals.get(name, at)))
        state = state._replace(set_back={})
    latest = _latest(state, now)
    if latest <= now + SLACK:
        return state, None
    kept = dict(state.set_back)

    def pull_back(name: str, at: Instant) -> Instant:
        if at > now:
            kept[name] = max(at, kept.get(name, at))
        return min(at, now)

    slots = state.slots and _slots_after_a_set_back(state.slots, state.last_run or 0, now)
    state = _with_tries_sooner(_moved(state, pull_back), latest - now)
    return state._replace(set_back=kept, slots=slots), latest


def _with_tries_sooner(state: State, seconds: float) -> State:
    """A failed item must not wait for the clock to catch up."""
    for name, inbox in state.inboxes.items():
        times = ((id, item, item.not_before) for id, item in inbox.pending.items())
        sooner = {id: item._replace(not_before=at - seconds) for id, item, at in times if at}
        state = state.with_items(name, sooner)
    return state


def _slots_after_a_set_back(slots: Slots, last_run: Instant, now: Instant) -> Slots:
    slots = slots._replace(since=max(slots.since, last_run), next=None)
    return slots if _stays_served(slots, now) else slots._replace(since=now)


def _stays_served(slots: Slots, now: Instant) -> bool:
    """A slot that has had its run gets no second one when the clock passes it again. But after a
    long set-back the clock was simply wrong, and the task must not wait until it catches up."""
    is_hourly = any(expression.split()[1].startswith("*") for expression in slots.expressions)
    return slots.since - now <= (3 * 3600 if is_hourly else DAY)


def _latest(state: State, now: Instant) -> Instant:
    """Each of the other stamps is no later than one of these."""
    stamps = [state.last_run or 0, state.last_end, state.last_digest or 0, *state.requests.values()]
    stamps += (entry.tried or 0 for entry in state.outbox)
    if state.slots and not _stays_served(state.slots, now):
        stamps.append(state.slots.since)
    for inbox in state.inboxes.values():
        stamps += (inbox.checked or 0, inbox.last_check.at if inbox.last_check else 0)
    return max(stamps)


def _moved(state: State, move: Move) -> State:
    """A stamp records something that has happened. Amounts and times to come are no stamps."""
    inboxes, hold, last = state.inboxes.items(), state.hold, state.streak.last
    last = last and last._replace(started=move("failed", last.started))
    return state._replace(
        cadence_anchor=state.cadence_anchor and move("anchor", state.cadence_anchor),
        trigger=state.trigger and _moved_trigger(state.trigger, _within("trigger", move)),
        inboxes={name: _moved_inbox(inbox, _within(name, move)) for name, inbox in inboxes},
        latest=state.latest and _moved_run(state.latest, _within("run", move)),
        streak=state.streak._replace(last=last),
        hold=hold and _moved_hold(hold, _within("hold", move)),
        wakes=tuple(move(f"wake.{number}", at) for number, at in enumerate(state.wakes)),
        costs=_moved_costs(state.costs, _within("cost", move)),
        last_digest=state.last_digest and move("digest", state.last_digest),
        turn_times=_moved_times(state.turn_times, _within("turn", move)),
        reply_times=_moved_times(state.reply_times, _within("reply", move)),
        outbox=tuple(_moved_entry(entry, _within(entry.id, move)) for entry in state.outbox),
    )


def _within(part: str, move: Move) -> Move:
    return lambda name, at: move(f"{part}.{name}", at)


def _moved_times(times: Times, move: Move) -> Times:
    return {
        key: tuple(move(f"{key}.{number}", at) for number, at in enumerate(own))
        for key, own in times.items()
    }


def _moved_trigger(trigger: Trigger, move: Move) -> Trigger:
    return trigger._replace(
        requests={cause: move(cause, found) for cause, found in trigger.requests.items()},
        blocked_since=trigger.blocked_since and move("blocked", trigger.blocked_since),
    )


def _moved_hold(hold: Hold, move: Move) -> Hold:
    return hold._replace(began=move("began", hold.began), since=move("since", hold.since))


def _moved_costs(costs: tuple[Cost, ...], move: Move) -> tuple[Cost, ...]:
    return tuple(cost._replace(at=move(str(n), cost.at)) for n, cost in enumerate(costs))


def _moved_entry(entry: OutboxEntry, move: Move) -> OutboxEntry:
    return entry._replace(
        queued=move("queued", entry.queued),
        tried=entry.tried and move("tried", entry.tried),
        failing_since=entry.failing_since and move("failing", entry.failing_since),
    )


def _moved_run(latest: Progress, move: Move) -> Progress:
    run, result = latest.run, latest.result
    return latest._replace(
        run=run._replace(started=move("started", run.started)),
        result=result and result._replace(ended=move("ended", result.ended)),
    )


def _moved_item(id: str, item: Item, move: Move) -> Item:
    if not item.found or item.status is Status.BOOKED:
        return item
    return item._replace(found=move(f"waiting.{id}", item.found))


def _moved_inbox(inbox: Inbox, move: Move) -> Inbox:
    if check := inbox.last_check:
        check = check._replace(
            at=move("at", check.at),
            last_good=check.last_good and move("good", check.last_good),
            unknown_since=check.unknown_since and move("unknown", check.unknown_since),
            holds_since=check.holds_since and move("holds", check.holds_since),
        )
    return inbox._replace(
        checked=inbox.checked and move("checked", inbox.checked),
        last_check=check,
        items={id: _moved_item(id, item, move) for id, item in inbox.items.items()},
    )
