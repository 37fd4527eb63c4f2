"""The life of an item, for every condition: warm-up, one wake an id, claiming and giving back."""

from collections.abc import Collection
from itertools import islice

from emrg_tick.model.inbox import Finding, Inbox, Verdict
from emrg_tick.model.instants import Instant
from emrg_tick.model.reading import Items, Traits
from emrg_tick.model.words import count

# The oldest ids beyond this many are forgotten, unless the source still returns them.
MAX_IDS = 2000


def receive(inbox: Inbox, items: Items, traits: Traits, now: Instant) -> tuple[Inbox, Finding]:
    """Take in what a source holds. A new id waits until a run claims it."""
    noun, inbox = traits.noun, _with_places_warmed(for_epoch(inbox, items), items)
    if inbox.seen is None and traits.warms_up:
        return _warm_up(inbox, items, noun)
    if inbox.seen is None:
        inbox = inbox._replace(seen=())
    if traits.lists_waiting and inbox.waiting and not items.cut_off:
        inbox = _without_those_dealt_with(inbox, items, traits, now)
    assert inbox.seen is not None
    known = {*inbox.seen, *inbox.waiting}
    new = {id: now for id in items.ids if id not in known}
    if new or len(known) > MAX_IDS:
        inbox = _trimmed(inbox.seen, inbox._replace(waiting=inbox.waiting | new), set(items.ids))
    if inbox.waiting:
        return inbox, Finding(Verdict.HOLDS, describe_waiting(inbox, noun))
    if items.cut_off:
        reason = f"{items.cut_off}, with nothing new in the part that came"
        return inbox, Finding(Verdict.UNKNOWN, reason)
    return inbox, Finding(Verdict.ABSENT, f"no new {noun} needs you")


def for_epoch(inbox: Inbox, items: Items) -> Inbox:
    """Ids from another epoch of the source are forgotten."""
    if items.epoch == inbox.epoch:
        return inbox
    return inbox._replace(epoch=items.epoch, seen=None, waiting={}, given_back=())


def has_warm_up_due(inbox: Inbox, items: Items) -> bool:
    return for_epoch(inbox, items).seen is None or bool(in_cold_places(inbox, items))


def in_cold_places(inbox: Inbox, items: Items) -> list[str]:
    return [id for place in inbox.cold for id in items.by_place.get(place, ())]


def _with_places_warmed(inbox: Inbox, items: Items) -> Inbox:
    """What was in a place before it was added is recorded as seen, as at the first check."""
    if inbox.cold and inbox.seen is not None:
        seen = dict.fromkeys((*inbox.seen, *in_cold_places(inbox, items)))
        inbox = inbox._replace(seen=tuple(seen))
    return inbox._replace(cold=())


def _without_those_dealt_with(inbox: Inbox, items: Items, traits: Traits, now: Instant) -> Inbox:
    """An item that has waited long may only have fallen out of the source's reach, so it stays."""
    staying = {*items.ids, *inbox.given_back}
    old = now - traits.reach / 2 if traits.reach else 0
    waiting = {id: found for id, found in inbox.waiting.items() if id in staying or found < old}
    return inbox._replace(waiting=waiting)


def describe_waiting(inbox: Inbox, noun: str) -> str:
    number = len(inbox.waiting)
    return f"{count(number, f'new {noun}')} {'needs' if number == 1 else 'need'} you"


def _warm_up(inbox: Inbox, items: Items, noun: str) -> tuple[Inbox, Finding]:
    reason = f"warm-up: {count(len(items.ids), f'earlier {noun}')} recorded as seen"
    if items.cut_off:
        reason += "; the answer was cut off, so others may still wake it"
    return inbox._replace(seen=tuple(dict.fromkeys(items.ids))), Finding(Verdict.ABSENT, reason)


def claim(
    inbox: Inbox, started: Instant, also: tuple[str, ...] = ()
) -> tuple[Inbox, tuple[str, ...]]:
    """A run takes on the ids that were found before it started, and no later ones. `also` are
    ids that it is known to have taken in some other way."""
    earlier = (id for id, found in inbox.waiting.items() if found <= started)
    taken = dict.fromkeys((*earlier, *also))
    if not taken:
        return inbox, ()
    left = {id: found for id, found in inbox.waiting.items() if id not in taken}
    seen = None if inbox.seen is None else tuple(dict.fromkeys((*inbox.seen, *taken)))
    adopted = tuple(id for id in inbox.adopted if id not in taken)
    given_back = tuple(id for id in inbox.given_back if id in left)
    inbox = inbox._replace(seen=seen, waiting=left, adopted=adopted, given_back=given_back)
    return inbox, tuple(taken)


def give_back(inbox: Inbox, ids: tuple[str, ...], found: Instant) -> Inbox:
    """A failed run's ids wait again. Forgetting them is not enough: a check may not reach them."""
    returned = set(ids)
    seen = None if inbox.seen is None else tuple(id for id in inbox.seen if id not in returned)
    waiting = dict.fromkeys(ids, found) | inbox.waiting
    return inbox._replace(seen=seen, waiting=waiting, given_back=(*inbox.given_back, *ids))


def _trimmed(seen: tuple[str, ...], inbox: Inbox, returned: set[str]) -> Inbox:
    """Only a check knows which ids would come back, so it also makes the room in `seen` that
    the waiting ones will need."""
    waiting = {id: inbox.waiting[id] for id in _newest(inbox.waiting, MAX_IDS, returned)}
    return inbox._replace(seen=_newest(seen, MAX_IDS - len(waiting), returned), waiting=waiting)


def _newest(ids: Collection[str], most: int, spared: set[str]) -> tuple[str, ...]:
    surplus = max(0, len(ids) - most)
    dropped = set(islice((id for id in ids if id not in spared), surplus))
    return tuple(id for id in ids if id not in dropped)
