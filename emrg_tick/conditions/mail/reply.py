"""Putting a reply into the folder of drafts, or sending it."""

import re
from collections.abc import Iterator
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.policy import compat32
from email.utils import formatdate
from typing import Any

from emrg_tick.conditions.base import Request
from emrg_tick.conditions.mail import account, smtp
from emrg_tick.conditions.mail.check import OUR_IDS
from emrg_tick.model.outbox import Fate, OutboxEntry, Outcome, Payload
from emrg_tick.model.problems import Failure

_NO_DRAFTS = "the account has no folder for drafts; create one named Drafts"


def send(request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
    if not (address := payload.address):
        return Outcome(Fate.REFUSED, "it is not known where it goes")
    id = f"{OUR_IDS}{entry.run_id}@{address['from'].rpartition('@')[2] or 'localhost'}>"
    mail = _compose(request, address, id, payload.text, entry.is_draft)
    if not entry.is_draft:
        return smtp.send(request, address["from"], address["to"], mail)
    with account.logged_in(request, request.memory or {}) as client:
        if not (folder := _drafts(client)):
            return Outcome(Fate.REFUSED, _NO_DRAFTS)
        if not entry.attempts or not _has(client, folder, id):
            client.append(folder, mail, flags=(b"\\Draft", b"\\Seen"))
    return Outcome(Fate.SENT)


def _compose(
    request: Request, address: dict[str, Any], id: str, text: str, is_draft: bool
) -> bytes:
    """The library's newer policy would encode a long Message-ID, which breaks the thread."""
    subject = address["subject"]
    subject = subject if re.match(r"(?i)re:", subject) else f"Re: {subject}".strip()
    is_plain = subject.isascii() and subject.isprintable() and "=?" not in subject
    fields = {
        "From": address["from"],
        "To": address["to"],
        "Subject": subject if is_plain else Header(subject, "utf-8").encode(),
        "Date": formatdate(request.now, localtime=True),
        "Message-ID": id,
        "In-Reply-To": address["in_reply_to"],
        "References": " ".join((*address["references"], address["in_reply_to"])).strip(),
        # A person sends a draft, so that is not automatic.
        "Auto-Submitted": "" if is_draft else "auto-replied",
        "X-Auto-Response-Suppress": "" if is_draft else "OOF, AutoReply",
    }
    mail, charset = Message(), Charset("utf-8")
    for name, value in fields.items():
        if value:
            mail[name] = value
    charset.body_encoding = QP
    mail.set_payload(f"{text}\n", charset)
    return mail.as_bytes(policy=compat32.clone(linesep="\r\n", max_line_length=900))


def _drafts(client: Any) -> str | None:
    """Its name varies, so it is found by its flag, and only then by the usual names."""
    folders = client.list_folders()
    flagged = (name for flags, _, name in folders if b"\\drafts" in map(bytes.lower, flags))
    named = (name for *_, name in folders if re.search(r"(?i)(^|[./])(drafts?|草稿箱)$", str(name)))
    return next((str(name) for name in (*flagged, *named)), None)


def _has(client: Any, folder: str, id: str) -> bool:
    """Some servers ignore a search by header, so what it finds is looked at."""
    account.open_folder(client, folder)
    uids = sorted(client.search(["HEADER", "Message-ID", id]))[-500:]
    found = account.peek(client, uids, "HEADER.FIELDS (MESSAGE-ID)", 1024) if uids else {}
    return any(id.encode() in header for header in found.values())


def diagnose(request: Request) -> Iterator[str]:
    """For tasks that reply. It sends nothing. Raises Failure."""
    if not any(task.when["mail"].converses for task in request.tasks):
        return
    with account.logged_in(request, {}) as client:
        if not (folder := _drafts(client)):
            raise Failure(_NO_DRAFTS)
    yield f'drafts go to "{folder}"'
    if "smtp" in request.options:
        with smtp.logged_in(request):
            yield f"{request.options['smtp']} takes the login"
