"""The life of an item, for every condition: warm-up, one wake an id, claiming and giving back."""

from collections.abc import Iterable
from dataclasses import replace

from emrg_tick.model.inbox import Finding, Inbox, Verdict
from emrg_tick.model.instants import Instant
from emrg_tick.model.reading import Items
from emrg_tick.model.words import count

# More than the 1,600 that one poll can return, so an id outlasts its time in the source.
MAX_IDS = 2000


def receive(inbox: Inbox, items: Items, noun: str, now: Instant) -> tuple[Inbox, Finding]:
    """Take in what a source holds. A new id waits until a run claims it."""
    if inbox.seen is None:
        return _warm_up(inbox, items, noun)
    known = {*inbox.seen, *inbox.waiting}
    inbox = _with_waiting(inbox, [id for id in items.ids if id not in known], now)
    if number := len(inbox.waiting):
        verb = "needs" if number == 1 else "need"
        return inbox, Finding(Verdict.HOLDS, f"{count(number, f'new {noun}')} {verb} you")
    if items.cut_off:
        reason = f"{items.cut_off}, with nothing new in the part that came"
        return inbox, Finding(Verdict.UNKNOWN, reason)
    return inbox, Finding(Verdict.ABSENT, f"no new {noun} needs you")


def _warm_up(inbox: Inbox, items: Items, noun: str) -> tuple[Inbox, Finding]:
    reason = f"warm-up: {count(len(items.ids), f'earlier {noun}')} recorded as seen"
    if items.cut_off:
        reason += "; the answer was cut off, so others may still wake it"
    return replace(inbox, seen=_with_seen((), items.ids)), Finding(Verdict.ABSENT, reason)


def claim(inbox: Inbox, started: Instant) -> tuple[Inbox, tuple[str, ...]]:
    """A run takes on the ids that were found before it started, and no later ones."""
    taken = tuple(id for id, found in inbox.waiting.items() if found <= started)
    if not taken:
        return inbox, ()
    left = {id: found for id, found in inbox.waiting.items() if found > started}
    seen = None if inbox.seen is None else _with_seen(inbox.seen, taken)
    return replace(inbox, seen=seen, waiting=left), taken


def give_back(inbox: Inbox, ids: tuple[str, ...], found: Instant) -> Inbox:
    """A failed run's ids wait again. Forgetting them is not enough: a check may not reach them."""
    returned = set(ids)
    seen = None if inbox.seen is None else tuple(id for id in inbox.seen if id not in returned)
    return _with_waiting(replace(inbox, seen=seen), ids, found)


def _with_waiting(inbox: Inbox, ids: Iterable[str], found: Instant) -> Inbox:
    waiting = inbox.waiting | {id: found for id in ids if id not in inbox.waiting}
    return replace(inbox, waiting=dict(list(waiting.items())[-MAX_IDS:]))


def _with_seen(seen: tuple[str, ...], ids: tuple[str, ...]) -> tuple[str, ...]:
    """In first-seen order, trimmed from the oldest."""
    return tuple(dict.fromkeys(seen + ids))[-MAX_IDS:]
