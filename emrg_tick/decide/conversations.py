"""Conversations: when each may have a turn, and whether its reply is sent, drafted or held.

Each conversation fails and waits by itself.
"""

from collections import defaultdict

from emrg_tick.model.content import MOST_CHARACTERS, ReplyMode, ReplyTo
from emrg_tick.model.inbox import Item
from emrg_tick.model.instants import DAY, Instant, reached
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.state import State, Times
from emrg_tick.model.task import Task, When
from emrg_tick.model.value import Value

HOUR = 3600


class Conversation(Value):
    condition: str
    key: str
    # Its waiting messages by id, oldest first.
    items: dict[str, Item]

    @property
    def party(self) -> str:
        return next(iter(self.items.values())).party or self.key


def waiting(task: Task, state: State) -> list[Conversation]:
    """Those that have not met trouble go first. One whose turn is in progress is left out."""
    grouped: dict[tuple[str, str], dict[str, Item]] = defaultdict(dict)
    for name in (name for name, when in task.when.items() if when.converses):
        for id, item in state.waiting(name).items():
            grouped[name, item.conversation or id][id] = item
    busy = {turn.conversation for turn in state.turns}
    found = (Conversation(*key, items) for key, items in grouped.items() if key[1] not in busy)
    return sorted(found, key=_order_in_line)


def _order_in_line(conversation: Conversation) -> tuple[int, int, Instant]:
    attempts = ((item.attempts, item.found or 0) for item in conversation.items.values())
    return min((one.outages, one.failures, found) for one, found in attempts)


def opens(task: Task, state: State, conversation: Conversation) -> tuple[Instant, str]:
    """When it may have its next turn, and why no sooner. A new message ends a wait for failing."""
    next_try = min(item.not_before or 0 for item in conversation.items.values())
    times = state.turn_times.get(conversation.party, ())
    if len(times) >= task.max_turns_per_hour:
        most = int(task.max_turns_per_hour)
        if times[-most] + HOUR > next_try:
            return times[-most] + HOUR, f"max_turns_per_hour is {most}"
    return next_try, "a conversation that failed has its next try then"


def is_ready(task: Task, state: State, conversation: Conversation, now: Instant) -> bool:
    return reached(opens(task, state, conversation)[0], now)


def with_time(times: Times, party: str, now: Instant, seconds: float) -> Times:
    """With one more for this party, and without those that are older than so many seconds."""
    recent = ((key, tuple(at for at in own if at > now - seconds)) for key, own in times.items())
    kept = {key: own for key, own in recent if own}
    return kept | {party: (*kept.get(party, ()), now)}


def how_many_fit(items: list[Item], most: float) -> int:
    """For one run. There is always room for the first."""
    size = 0
    for number, item in enumerate(items):
        size += item.size
        if number >= most or (number and size > MOST_CHARACTERS):
            return number
    return len(items)


def route_reply(entry: OutboxEntry, when: When, to: ReplyTo, wants_a_draft: bool) -> OutboxEntry:
    """`wants_a_draft` is the agent's own wish."""
    is_asked_for = wants_a_draft or when.reply is ReplyMode.DRAFT
    if to.address and not is_asked_for and not to.why_a_draft:
        return entry._replace(may_repeat=when.traits.may_repeat)
    why = "" if is_asked_for else to.why_a_draft
    if to.address and to.takes_drafts:
        return _as_a_draft(entry, why)
    reason = f"it is a draft, because {why}" if why else "it is a draft"
    return entry._replace(is_held=True, reason=reason, may_repeat=when.traits.may_repeat)


def _as_a_draft(entry: OutboxEntry, why: str) -> OutboxEntry:
    """A second copy of a draft harms nobody."""
    return entry._replace(is_draft=True, why_a_draft=why, may_repeat=True)


def queue_answer(task: Task, state: State, entry: OutboxEntry, party: str) -> State:
    """Put an entry into the outbox. Replies are counted here, since turns end one at a time."""
    most = task.when[entry.to].traits.most_sent_a_day if entry.to in task.when else None
    if most and not entry.is_draft and not entry.is_held:
        times = with_time(state.reply_times, party, entry.queued, DAY)
        if len(times[party]) > most:
            entry = _as_a_draft(entry, f"that sender has had {most} replies in 24 hours")
        else:
            state = state._replace(reply_times=times)
    return state._replace(outbox=(*state.outbox, entry))
