"""Which of a folder's unread messages count. Each one's headers are read once."""

import time
from typing import Any, NamedTuple

from emrg_tick.conditions.base import Request, refuse_past_the_limit, wants_content
from emrg_tick.conditions.mail import account, headers
from emrg_tick.conditions.mail.headers import Headers
from emrg_tick.model.content import About, Message
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Items, Options
from emrg_tick.model.words import count, some_of

# It begins the Message-ID of each reply, which a bounce quotes.
OUR_IDS = "<emrg-tick."
_HEADERS_AT_ONCE = 500
# No more is read of a message, so that one with huge headers cannot stop every check.
_HEADER_BYTES, _BOUNCE_BYTES = 2**14, 2**17
# What a message counts as until it has been fetched.
_SIZE = 1000


class _Known(NamedTuple):
    """What the memory keeps of a message, as a list."""

    stamp: int
    counts: bool
    # These are only for tasks that are given content.
    conversation: str = ""
    label: str = ""
    party: str = ""
    why_no_reply: str = ""
    is_our_bounce: bool = False


def unread(request: Request, memory: dict[str, Any]) -> Items:
    deadline = time.monotonic() + request.seconds
    with account.logged_in(request, memory) as client:
        epoch = account.open_folder(client, request.options["folder"])
        uids = tuple(map(str, sorted(set(client.search(["UNSEEN", "UNDELETED"])))))
        refuse_past_the_limit(len(uids), "unread message")
        known = _read_new_headers(client, request, Items(uids, epoch=epoch), memory, deadline)
    items = Items(
        uids, epoch=epoch, stamps={uid: one.stamp for uid, one in known.items() if one.counts}
    )
    # Some servers ignore or refuse a search by sender, so the sender is tested here.
    if headers.wanted_senders(request.options):
        missing = count(len(uids) - len(known), "message") if len(known) < len(uids) else None
        items = items._replace(
            ids=tuple(items.stamps),
            left_out={"from another sender": tuple(uid for uid in known if not known[uid].counts)},
            cut_off=missing and f"the server gave no sender for {missing}",
        )
    return _with_content(items, known) if wants_content(request) else items


def _read_new_headers(
    client: Any, request: Request, listed: Items, memory: dict[str, Any], deadline: float
) -> dict[str, _Known]:
    has_content = wants_content(request)
    earlier = memory.get("messages", {}) if memory.get("epoch") == listed.epoch else {}
    is_enough = memory.get("has_content") or not has_content
    kept = {uid: earlier[uid] for uid in listed.ids if uid in earlier and is_enough}
    # It is filled as the answers come, so a check that times out leaves less for the next.
    memory.clear()
    memory.update(epoch=listed.epoch, messages=kept, has_content=has_content)
    to_read = [int(uid) for uid in listed.ids if uid not in kept]
    fields = " ".join(headers.IDENTIFYING + headers.DESCRIBING * has_content).upper()
    for start in range(0, len(to_read), _HEADERS_AT_ONCE):
        if time.monotonic() > deadline:
            so_far = f"{len(kept):,} of {count(len(listed.ids), 'unread message')}"
            raise Failure(f"it timed out after the headers of {so_far}; the next check goes on")
        some = to_read[start : start + _HEADERS_AT_ONCE]
        blocks = account.peek(client, some, f"HEADER.FIELDS ({fields})", _HEADER_BYTES)
        for uid, block in blocks.items():
            known = _know(Headers.of(block), request.options, has_content)
            if known.why_no_reply == headers.BOUNCE:
                whole = account.peek(client, [int(uid)], "", _BOUNCE_BYTES).get(uid, b"")
                known = known._replace(is_our_bounce=OUR_IDS.encode() in whole)
            kept[uid] = list(known if has_content else known[:2])
    return {uid: _Known(*kept[uid]) for uid in listed.ids if uid in kept}


def _know(own: Headers, options: Options, has_content: bool) -> _Known:
    wanted = headers.wanted_senders(options)
    counts = not wanted or own.is_from(wanted) or (has_content and own.is_of_a_list_in(wanted))
    if not has_content:
        return _Known(own.identity(), counts)
    label = Message(own.sender(), "", own.text("subject")).label
    why = own.why_no_reply(headers.own_address(options), wanted)
    return _Known(own.identity(), counts, own.conversation(), label, own.address("from")[:100], why)


def _with_content(items: Items, known: dict[str, _Known]) -> Items:
    counting = {uid: known[uid] for uid in items.ids if uid in known}
    warning = ""
    if bounces := [uid for uid, one in known.items() if one.is_our_bounce]:
        which = some_of([f"{uid} from {known[uid].label}" for uid in bounces], most=3)
        warning = f"a reply has bounced; read the message {which}, which ends this problem"
    return items._replace(
        about={uid: About(k.conversation, k.label, _SIZE, k.party) for uid, k in counting.items()},
        unwanted={uid: one.why_no_reply for uid, one in counting.items() if one.why_no_reply},
        warning=warning,
    )
