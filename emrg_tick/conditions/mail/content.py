"""Fetching some messages, and where the reply to them goes."""

import re
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from emrg_tick.conditions.base import MOST_MEMORY, TIMED_OUT, Order, Request
from emrg_tick.conditions.checks import apart
from emrg_tick.conditions.mail import account, body, headers
from emrg_tick.conditions.mail.headers import Headers
from emrg_tick.model.content import Fetched, Message, ReplyTo, Skip, SkipKind, gone, unfetched
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Options
from emrg_tick.model.words import shorten

# Of one message. If that does not fit into memory, its beginning is tried.
_MOST_BYTES, _BEGINNING = 56 * 2**20, 2**20
_SECONDS_TO_PARSE = 30
# An address that can be written in a header and given to any server as it is.
_PLAIN_ADDRESS = r"(?!.*=\?)[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9.-]+"
_MOST_REFERENCES = 20


def fetch(request: Request, order: Order) -> Fetched:
    return apart(partial(_fetch, request, order), request.seconds, MOST_MEMORY)


def _fetch(request: Request, order: Order) -> Fetched:
    items, read = dict[str, Message | Skip](), list[Headers]()
    deadline = time.monotonic() + request.seconds / 2
    with account.logged_in(request, request.memory or {}) as client:
        if account.open_folder(client, request.options["folder"]) != order.epoch:
            raise Failure("the server has numbered the mail anew, which the next check follows")
        flags = client.get_flags(list(map(int, order.items)))
        for uid in order.items:
            if why := _why_no_run(flags.get(int(uid)), uid in order.asked_for, request):
                items[uid] = gone(why)
            elif items and time.monotonic() > deadline:
                items[uid] = Skip(SkipKind.LATER)
            elif isinstance(data := _download(client, uid), Skip):
                items[uid] = data
            else:
                read.append(Headers.of(data))
                items[uid] = _read(data, read[-1], order)
    return Fetched(items, _reply_to(read, request.options) if read else ReplyTo())


def _why_no_run(flags: Sequence[bytes] | None, is_asked_for: bool, request: Request) -> str:
    names = {flag.lower() for flag in flags or ()}
    if flags is None or b"\\deleted" in names:
        return "it has been deleted or moved"
    if is_asked_for:
        return ""
    if b"\\answered" in names:
        return "you have answered it"
    # A command may have marked it as read itself, and then failed.
    return "you have read it" if b"\\seen" in names and request.tasks[0].agent else ""


def _download(client: Any, uid: str) -> bytes | Skip:
    try:
        data = account.peek(client, [int(uid)], "", _MOST_BYTES).get(uid)
    except IMAPClientAbortError:
        raise
    except IMAPClientError as error:
        return unfetched(f"the server did not give it: {shorten(str(error), 100)}")
    return data or unfetched("the server did not give it")


def _read(data: bytes, own: Headers, order: Order) -> Message:
    """In a process of its own, so that a mail which the parser cannot finish holds up no other."""
    why = ""
    for most in (_MOST_BYTES, *[_BEGINNING] * (len(data) > _BEGINNING)):
        try:
            message = apart(partial(body.read, data[:most], order.path_for), _SECONDS_TO_PARSE)
        except Failure as failure:
            why = "takes too long" if str(failure) == TIMED_OUT else "is too large or too complex"
            continue
        rest = f"all of it that follows the first {most >> 20} MB"
        return message.without(rest) if len(data) >= most else message
    message = Message(own.sender(), "[a mail that could not be read]", own.text("subject"))
    return message.without(f"its text and attachments, because it {why}")


def _reply_to(mails: list[Headers], options: Options) -> ReplyTo:
    last = mails[-1]
    # Only a draft goes to another address than the sender's, and a person sends that.
    to = _as_written(last, "reply-to" if last.other_reply_to() else "from")
    own = (
        headers.own_address(options),
        last.address("delivered-to"),
        _named(last, options["user"]),
    )
    thread = last.message_ids("references") or last.message_ids("in-reply-to")[:1]
    address = {
        "from": next((one for one in own if re.fullmatch(_PLAIN_ADDRESS, one)), ""),
        "to": to,
        "subject": shorten(last.text("subject"), 500),
        "references": [*thread[:1], *thread[1:][-_MOST_REFERENCES:]],
        "in_reply_to": "".join(last.message_ids("message-id")[:1]),
    }
    reasons = [_why_a_draft(one, options) for one in mails]
    reasons.append("" if to else "its sender has no address that a reply can go to")
    reasons.append(
        "" if address["from"] else "the account's own address is not known; give address"
    )
    reasons.append("" if "smtp" in options else "the task has no smtp")
    return ReplyTo(address, takes_drafts=True, why_a_draft=next(filter(None, reasons), ""))


def _named(mail: Headers, user: str) -> str:
    """The recipient whose address begins with the user's name. Any other is someone else."""
    recipients = re.split(r"""[\s,;<>"]+""", f"{mail.raw('to')} {mail.raw('cc')}".lower())
    return next((one for one in recipients if one.startswith(f"{user.lower()}@")), "")


def _as_written(mail: Headers, name: str) -> str:
    """With the sender's own capitals before the @. Empty unless it is one plain address."""
    if len(found := mail.addresses(name)) != 1:
        return ""
    address = f"{found[0].rpartition('@')[0]}@{mail.address(name).rpartition('@')[2]}"
    return address if re.fullmatch(_PLAIN_ADDRESS, address) else ""


def _why_a_draft(mail: Headers, options: Options) -> str:
    wanted = headers.wanted_senders(options)
    if mail.has_failed_dmarc():
        return "the mail failed DMARC"
    if mail.other_reply_to():
        return "the mail has another Reply-To"
    if why := mail.why_no_reply(headers.own_address(options), wanted):
        return f"the mail is {why}"
    return "its sender is not in from" if wanted and not mail.is_from(wanted) else ""
