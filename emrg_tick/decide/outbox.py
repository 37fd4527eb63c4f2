"""The rules of the outbox: what is due, what an attempt's outcome means, and what is held.

An entry leaves the outbox only when it has been sent, or when a person drops it.
"""

from collections.abc import Collection, Sequence

from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import DAY, NEVER, SLACK, Instant, reached
from emrg_tick.model.outbox import SEND_TIME, Fate, OutboxEntry, Outcome, as_a_draft
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

MOST_ENTRIES = 1000
MOST_BYTES = 50 * 2**20
# An entry that fails is told of after so many seconds, and held after so many.
ALERTS_AFTER = 600
_HELD_AFTER = 3 * DAY
_FIRST_WAIT = 60
_LOST_SENDER = Outcome(Fate.UNKNOWN, "its sender was killed")

Change = tuple[State, list[Event]]


def find(state: State, id: str) -> OutboxEntry | None:
    return next((entry for entry in state.outbox if entry.id == id), None)


def waiting(state: State) -> list[OutboxEntry]:
    return [entry for entry in state.outbox if not entry.is_held]


def in_flight(state: State) -> list[OutboxEntry]:
    return [entry for entry in state.outbox if entry.is_sending]


def next_in_line(state: State) -> list[OutboxEntry]:
    """Each waits by itself, so one that always fails holds up no other. Only the replies of one
    conversation keep their order."""
    firsts: dict[tuple[str, str], OutboxEntry] = {}
    for entry in waiting(state):
        firsts.setdefault((entry.to, entry.conversation or entry.id), entry)
    return list(firsts.values())


def due(state: State, destinations: Collection[str], now: Instant) -> list[OutboxEntry]:
    """Oldest first."""
    ready = (one for one in next_in_line(state) if reached(one.next_try, now))
    return [one for one in ready if one.to in destinations and not one.is_sending]


def why_full(state: State) -> str | None:
    """Held entries count too, since none is ever trimmed."""
    if len(state.outbox) >= MOST_ENTRIES:
        return f"its outbox is full, with {MOST_ENTRIES:,} entries"
    if sum(entry.size for entry in state.outbox) >= MOST_BYTES:
        return f"its outbox is full, with {MOST_BYTES >> 20} MB"
    return None


def why_stranded(task: Task, entry: OutboxEntry) -> str | None:
    """What keeps an entry from being sent until a person changes the task file."""
    if not task.is_listed:
        return "the task file has no valid record for it"
    if entry.to not in task.destinations:
        return f"it has no {entry.to}"
    return None if task.enabled else "it is disabled"


def follow(task: str, state: State, has_sender: bool, now: Instant) -> Change:
    """Hold the entries whose sender has died during an attempt, and those that are too old."""
    events = []
    for entry in state.outbox:
        if entry.is_sending and not has_sender:
            state, more = after_attempt(task, state, entry.id, _LOST_SENDER, 0, now)
            events += more
        elif not (entry.is_sending or entry.is_held) and reached(entry.queued + _HELD_AFTER, now):
            reason = "; ".join(filter(None, ("three days have passed", entry.reason)))
            state, more = hold(task, state, entry, reason, now)
            events += more
    return state, events


def before_attempt(state: State, entry: OutboxEntry, now: Instant) -> State:
    return _with(state, entry._replace(is_sending=True, tried=now, attempts=entry.attempts + 1))


def after_attempt(
    task: str, state: State, id: str, outcome: Outcome, longest_wait: int, now: Instant
) -> Change:
    if not (entry := find(state, id)):
        return state, []
    if outcome.fate is Fate.SENT:
        words = outcome.reason or (as_a_draft(entry.why_a_draft) if entry.is_draft else "")
        return _without(state, entry), [event(task, entry, EventKind.DELIVERED, words, now)]
    entry = entry._replace(is_sending=False, tried=now)
    if outcome.fate is Fate.PART_SENT:
        fresh = entry._replace(attempts=0, wait=0.0, is_in_doubt=False, may_repeat=True)
        return _with(state, fresh._replace(parts_sent=entry.parts_sent + 1)), []
    entry = entry._replace(failing_since=entry.failing_since or now)
    if outcome.fate is Fate.TRY_AGAIN_IN_DOUBT:
        entry = entry._replace(is_in_doubt=True)
    if outcome.fate is Fate.UNKNOWN:
        may_repeat, entry = entry.may_repeat, entry._replace(is_in_doubt=True, may_repeat=False)
        if not may_repeat:
            return hold(task, state, entry, outcome.reason, now)
    if outcome.fate is Fate.REFUSED:
        return hold(task, state, entry, f"it was refused for good: {outcome.reason}", now)
    if entry.is_held:
        return hold(task, state, entry, outcome.reason, now)
    doubled = min(_FIRST_WAIT << min(entry.attempts - 1, 20), longest_wait)
    # A tick may come a little early, which a destination that has named a time would refuse.
    wait = doubled if outcome.wait is None else outcome.wait + SLACK
    entry = entry._replace(wait=float(wait), reason=outcome.reason)
    failed = event(task, entry, EventKind.UNDELIVERED, outcome.reason, now)
    return _with(state, entry), [failed._replace(until=entry.next_try)]


def hold(task: str, state: State, entry: OutboxEntry, reason: str, now: Instant) -> Change:
    if entry.is_in_doubt:
        reason = f"it may or may not have arrived: {reason}"
    held = entry._replace(is_held=True, reason=reason)
    return _with(state, held), [event(task, held, EventKind.HELD, reason, now)]


def drop(task: str, state: State, entry: OutboxEntry, now: Instant) -> Change:
    return _without(state, entry), [event(task, entry, EventKind.DROPPED, "by hand", now)]


def is_stuck(entry: OutboxEntry, now: Instant) -> bool:
    return entry.is_sending and reached((entry.tried or now) + SEND_TIME + ALERTS_AFTER, now)


def next_change(state: State, destinations: Collection[str], now: Instant) -> Instant:
    """When a tick next has something to do for the outbox. A sender can die at any time."""
    if in_flight(state):
        return now
    times = [entry.queued + _HELD_AFTER for entry in waiting(state)]
    times += [entry.next_try for entry in next_in_line(state) if entry.to in destinations]
    return max(now, min(times, default=NEVER))


def event(task: str, entry: OutboxEntry, kind: EventKind, detail: str, now: Instant) -> Event:
    return Event(now, task, kind, detail, (entry.to,), run_id=entry.run_id).about([entry.id])


def _with(state: State, changed: OutboxEntry) -> State:
    return _having(state, [changed if one.id == changed.id else one for one in state.outbox])


def _without(state: State, gone: OutboxEntry) -> State:
    return _having(state, [one for one in state.outbox if one.id != gone.id])


def _having(state: State, entries: Sequence[OutboxEntry]) -> State:
    return state._replace(outbox=tuple(entries))
