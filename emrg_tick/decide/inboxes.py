"""What a check does to an inbox, for every condition: warming up, finding, and forgetting."""

from collections.abc import Collection, Iterator
from itertools import islice

from emrg_tick.decide import renumbering
from emrg_tick.model.inbox import PASSED_OVER, Finding, Inbox, Item, Status, Verdict
from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.reading import MAX_ITEMS, Items, Traits, handle_of
from emrg_tick.model.task import When
from emrg_tick.model.words import count

_KEPT_FOR = 7 * DAY
# The fewest that feeds commonly show. So many new ones make a full answer, whatever has left.
_A_FULL_PAGE = 10


def receive(
    inbox: Inbox, taken: Collection[str], items: Items, when: When, now: Instant
) -> tuple[Inbox, Finding]:
    """Take in what a source holds. A new id waits. `taken` are those that a run holds."""
    traits = when.traits
    inbox = for_epoch(inbox, items, traits)
    if not inbox.is_warm and traits.warms_up:
        return _warm_up(inbox, items, traits.noun)
    inbox = _pass_over(inbox, in_cold_places(inbox, items), items)
    listed = set(items.ids)
    new = _new_ids(inbox, items)
    inbox = _follow_unlisted(inbox, taken, listed, new, items.unknown_ids, traits, now)
    if when.reply:
        inbox, new = _without_the_unwanted(inbox, taken, items, new)
    room = max(0, MAX_ITEMS - len(inbox.pending))
    found = Item(Status.WAITING, now, is_collected=when.is_collected)
    inbox = inbox.with_items(dict.fromkeys(new[:room], found))
    inbox = inbox.with_items(dict(_described(inbox, items))) if items.about else inbox
    # One that had no room keeps its old stamp, so that it is still new at the next check.
    stamps = inbox.stamps | items.stamps | {id: inbox.stamps.get(id, 0) for id in new[room:]}
    inbox = _trimmed(
        inbox._replace(stamps=stamps if items.stamps else inbox.stamps), listed, traits
    )
    waiting = len(inbox.pending.keys() - taken)
    return inbox, _finding(waiting, items, when, is_full=len(new) > room)


def _without_the_unwanted(
    inbox: Inbox, taken: Collection[str], items: Items, new: list[str]
) -> tuple[Inbox, list[str]]:
    """Those that need no run are closed. Those that the task's options now leave out are
    forgotten, so that they come back if the options do."""
    left_out = {id for ids in items.left_out.values() for id in ids}
    free = [
        id for id, item in inbox.open_items.items() if id not in taken and not item.is_asked_for
    ]
    if gone := left_out.intersection(free):
        inbox = inbox._replace(items={id: one for id, one in inbox.items.items() if id not in gone})
    closed = dict.fromkeys(items.unwanted.keys() & {*new, *free}, PASSED_OVER)
    return inbox.with_items(closed), [id for id in new if id not in closed]


def _described(inbox: Inbox, items: Items) -> Iterator[tuple[str, Item]]:
    for id, item in inbox.open_items.items():
        if not item.size and (about := items.about.get(id)):
            yield id, item._replace(**about._asdict())


def _finding(waiting: int, items: Items, when: When, is_full: bool) -> Finding:
    noun = when.traits.noun
    if is_full:
        reason = (
            f"{count(MAX_ITEMS, noun)} wait, which is the limit, so newer ones are not taken in"
        )
        return Finding(Verdict.UNKNOWN, reason)
    if waiting and when.is_collected:
        return Finding(Verdict.HOLDS, f"it has collected {count(waiting, noun)} for its next run")
    if waiting:
        return Finding(Verdict.HOLDS, describe_waiting(waiting, noun))
    if items.cut_off:
        return Finding(Verdict.UNKNOWN, f"{items.cut_off}, with nothing new in the part that came")
    if items.unread:
        return Finding(Verdict.UNKNOWN, items.warning)
    if items.unsettled:
        reason = f"{count(items.unsettled, noun)} changed just now, and must wait for a later check"
        return Finding(Verdict.ABSENT, reason)
    return Finding(Verdict.ABSENT, f"no new {noun} needs you")


def describe_waiting(number: int, noun: str) -> str:
    return f"{count(number, f'new {noun}')} {'needs' if number == 1 else 'need'} you"


def for_epoch(inbox: Inbox, items: Items, traits: Traits) -> Inbox:
    """Ids from another epoch of the source are forgotten, unless their items can be followed."""
    if traits.renumbers and inbox.is_warm:
        return renumbering.follow(inbox, items).inbox
    if items.epoch == inbox.epoch:
        return inbox
    return inbox._replace(epoch=items.epoch, is_warm=False, items={})


def has_warm_up_due(inbox: Inbox, items: Items) -> bool:
    return not inbox.is_warm or inbox.epoch != items.epoch or bool(in_cold_places(inbox, items))


def may_have_scrolled_past(inbox: Inbox, items: Items) -> bool:
    """Whether a place has only new items, in place of as many that the last check listed."""
    listed, known = set(items.ids), inbox.items
    places = (ids for place, ids in items.by_place.items() if place not in inbox.cold)
    if not any(len(ids) > 1 and known.keys().isdisjoint(ids) for ids in places):
        return False
    left = sum(id not in listed and not item.gone_since for id, item in known.items())
    return left > 1 and len(listed - known.keys()) >= min(left, _A_FULL_PAGE)


def in_cold_places(inbox: Inbox, items: Items) -> list[str]:
    """What was in a place before it was added is passed over, as at the first check."""
    return [id for place in inbox.cold for id in items.by_place.get(place, ())]


def _warm_up(inbox: Inbox, items: Items, noun: str) -> tuple[Inbox, Finding]:
    reason = f"warm-up: {count(len(items.ids), f'earlier {noun}')} recorded as seen"
    if items.cut_off:
        reason += "; the answer was cut off, so others may still wake it"
    finding = (Verdict.UNKNOWN, items.warning) if items.unread else (Verdict.ABSENT, reason)
    inbox = inbox._replace(cold=inbox.places, stamps=inbox.stamps | items.stamps)
    return _pass_over(inbox, items.ids, items), Finding(*finding)


def _pass_over(inbox: Inbox, ids: Collection[str], items: Items) -> Inbox:
    """A place that could not be read still has its warm-up to come."""
    cold = tuple(one for one in inbox.cold if items.by_place and one not in items.by_place)
    unknown = {id: PASSED_OVER for id in ids if id not in inbox.items}
    return inbox.with_items(unknown)._replace(is_warm=True, cold=cold)


def _new_ids(inbox: Inbox, items: Items) -> list[str]:
    """One that was gone is new again only with another stamp, so an outage replays nothing."""

    def is_new(id: str) -> bool:
        if not (item := inbox.items.get(id)):
            return True
        stamp = inbox.stamps.get(id)
        return bool(item.gone_since and stamp and stamp != items.stamps.get(id, stamp))

    return list(filter(is_new, dict.fromkeys(items.ids)))


def _follow_unlisted(
    inbox: Inbox,
    taken: Collection[str],
    listed: set[str],
    new: list[str],
    unknown_ids: tuple[str, ...],
    traits: Traits,
    now: Instant,
) -> Inbox:
    """What becomes of each item that the source no longer lists, or lists again."""
    returning = set(new)
    newer = {handle_of(id) for id in (*new, *(listed & inbox.pending.keys()))}
    kept = {}
    for id, item in inbox.items.items():
        if id in listed:
            is_back = item.gone_since and id not in returning
            kept[id] = item._replace(gone_since=None) if is_back else item
        elif item.is_closed:
            if not (item.gone_since or traits.most_kept or id.startswith(unknown_ids)):
                item = item._replace(gone_since=now)
            if now - (item.gone_since or now) <= _KEPT_FOR:
                kept[id] = item
        elif id in taken or (
            not _is_replaced(id, item, newer, traits)
            and (id.startswith(unknown_ids) or _outlasts_its_listing(item, traits, now))
        ):
            kept[id] = item
    return inbox._replace(items=kept)


def _is_replaced(id: str, item: Item, newer: set[str], traits: Traits) -> bool:
    """Entries of a feed can share their link, and still each say something of their own."""
    return handle_of(id) in newer and (traits.lists_waiting or not item.saved)


def _outlasts_its_listing(item: Item, traits: Traits, now: Instant) -> bool:
    """For one that waits, or is set aside."""
    if traits.lists_all:
        return False
    # An agent may mark a mail as read, and then fail.
    if item.is_given_back or not traits.lists_waiting:
        return True
    # One that has waited long may only have fallen out of the source's reach.
    return bool(traits.reach and item.found and item.found < now - traits.reach / 2)


def dropped(before: Inbox, after: Inbox) -> dict[str, Item]:
    """Those that were open, and have gone with no newer version in their place."""
    gone = [(id, item) for id, item in before.open_items.items() if id not in after.open_items]
    newer = set(map(handle_of, after.pending)) if gone else set()
    return {id: item for id, item in gone if handle_of(id) not in newer}


def _trimmed(inbox: Inbox, listed: set[str], traits: Traits) -> Inbox:
    """Only the oldest closed ids go, and none that the source still lists. A newer daemon's cap
    must hold when the waiting ones have joined them, so there they count too."""
    if len(inbox.items) <= (most := traits.most_kept or MAX_ITEMS):
        return inbox
    closed = [id for id, item in inbox.items.items() if item.is_closed]
    surplus = max(0, len(inbox.items if traits.most_kept else closed) - most)
    dropped = set(islice((id for id in closed if id not in listed), surplus))
    return inbox._replace(items={id: item for id, item in inbox.items.items() if id not in dropped})
