"""An inbox as format 1 has it.

`seen` and `waiting` say which ids can wake the task, as they do to daemons and older releases. The
rest of each record follows in the same order, so that no long id is written twice.
"""

from itertools import groupby, repeat
from typing import NamedTuple

from emrg_tick.model.inbox import Inbox
from emrg_tick.model.instants import Instant
from emrg_tick.model.item import DONE, Item, Status
from emrg_tick.model.run import Run
from emrg_tick.state.codec import (
    COUNT,
    FLAG,
    INSTANT,
    TEXT,
    TEXTS,
    choice,
    list_of,
    map_of,
    optional,
    record,
)


class Alike(NamedTuple):
    """So many ids in a row that have this record."""

    number: int
    item: Item


class StoredInbox(NamedTuple):
    seen: tuple[str, ...] | None = None
    waiting: dict[str, Instant] = {}
    since: str | None = None
    given_back: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    cold: tuple[str, ...] = ()
    epoch: str = ""
    records: tuple[Alike, ...] = ()
    # 0 for an id that has none.
    stamps: tuple[int, ...] = ()


_ITEM = record(
    Item,
    {
        "status": ("status", choice(Status)),
        "found": ("found", optional(INSTANT)),
        "run": ("run", TEXT),
        "given_back": ("is_given_back", FLAG),
        "failures": ("failures", COUNT),
        "batch": ("last_batch", COUNT),
        "alone": ("failures_alone", COUNT),
        "success": ("has_seen_success", FLAG),
        "reason": ("reason", TEXT),
        "note": ("note", TEXT),
        "written_in": ("written_in", TEXT),
        "gone": ("gone_since", optional(INSTANT)),
    },
    is_sparse=True,
)
_ALIKE = record(Alike, {"ids": ("number", COUNT), "have": ("item", _ITEM)})
STORED_INBOX = record(
    StoredInbox,
    {
        "seen": ("seen", optional(TEXTS)),
        "waiting": ("waiting", map_of(INSTANT)),
        "since": ("since", optional(TEXT)),
        "given_back": ("given_back", TEXTS),
        "places": ("places", TEXTS),
        "cold": ("cold", TEXTS),
        "epoch": ("epoch", TEXT),
        "records": ("records", list_of(_ALIKE)),
        "stamps": ("stamps", list_of(COUNT)),
    },
)


def to_stored(inbox: Inbox) -> StoredInbox:
    """What a daemon has added to `seen` is left out, so that it can be told again from ours."""
    items, waiting = inbox.items, inbox.waiting
    own = (id for id, item in items.items() if id not in waiting and not item.is_adopted)
    seen = tuple(own) if inbox.is_warm else None
    ids = (*(seen or ()), *waiting)
    return StoredInbox(
        seen,
        {id: item.found or 0 for id, item in waiting.items()},
        inbox.since,
        tuple(id for id, item in waiting.items() if item.is_given_back),
        inbox.places,
        inbox.cold,
        inbox.epoch,
        tuple(Alike(len(list(same)), item) for item, same in groupby(items[id] for id in ids)),
        tuple(inbox.stamps.get(id, 0) for id in ids) if inbox.stamps else (),
    )


def from_stored(stored: StoredInbox, name: str, run: Run | None) -> Inbox:
    """`run` is the task's open run, if it has one."""
    ids = (*(stored.seen or ()), *stored.waiting)
    items = _recorded(stored, ids) or _unrecorded(stored)
    # An older release starts and ends runs, and knows nothing of the records.
    if any(alike.item.status is Status.TAKEN for alike in stored.records):
        is_over = {id for id, item in items.items() if item.run and item.run != (run and run.id)}
        items |= dict.fromkeys(is_over, DONE)
    if run:
        taken = Item(Status.TAKEN, run.started, run.id)
        items |= {id: taken for id in run.items.get(name, ()) if items.get(id) == DONE}
    return Inbox(
        items=items,
        is_warm=stored.seen is not None,
        stamps=dict(zip(ids, stored.stamps, strict=True)) if len(stored.stamps) == len(ids) else {},
        since=stored.since,
        places=stored.places,
        cold=stored.cold,
        epoch=stored.epoch,
    )


def _recorded(stored: StoredInbox, ids: tuple[str, ...]) -> dict[str, Item] | None:
    """None if the records do not fit the ids, which someone must then have edited."""
    waiting = sum(number for number, item in stored.records if item.status is Status.WAITING)
    if (sum(alike.number for alike in stored.records), waiting) != (len(ids), len(stored.waiting)):
        return None
    records = (one for number, item in stored.records for one in repeat(item, number))
    return dict(zip(ids, records, strict=True))


def _unrecorded(stored: StoredInbox) -> dict[str, Item]:
    given_back = set(stored.given_back)
    return dict.fromkeys(stored.seen or (), DONE) | {
        id: Item(
            Status.WAITING, found, is_given_back=id in given_back, failures=int(id in given_back)
        )
        for id, found in stored.waiting.items()
    }
