"""The mail condition: its items are the unread messages of one IMAP folder."""

import os
import re
from typing import Any

from emrg_tick import __version__
from emrg_tick.conditions.base import (
    TIMED_OUT,
    ItemSource,
    Request,
    read_secret,
    refuse_past_the_limit,
)
from emrg_tick.model.instants import reached
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import MAX_ITEMS, Form, Items, Option, Options, Traits
from emrg_tick.model.words import cause, clock, count, nearest_first, shorten
from emrg_tick.system import text

# Many servers lock an account after a few refused logins.
_RETRY_AFTER = 3600
# How servers say that the password is wrong, and that they are only busy.
_REFUSED = r"(?i)AUTHENTICATIONFAILED|EXPIRED|password|credential|(log ?in|authenticat\w+) fail"
_BUSY = r"(?i)\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)|connections|temporar|socket error"
_HEADERS_AT_ONCE = 500


class Mail(ItemSource):
    traits = Traits(
        "message",
        slow=True,
        lists_waiting=True,
        options=(
            Option("host", Form.TEXT, "imap.example.com", is_required=True, pattern=r"[\w.-]+"),
            Option("port", Form.PORT, "993", default=993),
            Option("ca_file", Form.PATH, "ca.pem", points=False),
            Option("user", Form.TEXT, "me@example.com", is_required=True),
            Option("password_file", Form.PATH, "~/.mail-password", is_required=True, points=False),
            Option("folder", Form.TEXT, "INBOX", default="INBOX"),
            Option("from", Form.TEXT, "example.com", is_many=True, points=False),
        ),
    )
    link = "mail"

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        from imapclient.exceptions import IMAPClientError

        options = request.options
        password = read_secret("password_file", options["password_file"])
        _wait_after_a_refusal(request, memory)
        try:
            with _connect(options, request.seconds) as client:
                _log_in(client, request, password, memory)
                return _unread(client, options, memory)
        except TimeoutError:
            raise Failure(TIMED_OUT) from None
        except (OSError, IMAPClientError) as error:
            why = shorten(cause(error).replace(password, "***"))
            if "got more than" in why:
                why = f"there are over {MAX_ITEMS:,} unread messages, which is the limit"
            raise Failure(f"cannot read the mail at {options['host']}: {why}") from None


def _connect(options: Options, seconds: float) -> Any:
    import ssl

    from imapclient import IMAPClient

    host, port = options["host"], options["port"]
    try:
        context = ssl.create_default_context(cafile=options.get("ca_file"))
    except OSError as error:
        raise Failure(f"cannot use ca_file {options.get('ca_file')}: {cause(error)}") from None
    try:
        return IMAPClient(host, port, ssl_context=context, timeout=max(seconds, 0.1))
    except ssl.SSLCertVerificationError as error:
        advice = "check host, or give the certificate that signed it as ca_file"
        why = f"the certificate of {host} is not trusted ({error.verify_message}); {advice}"
        raise Failure(why) from None
    except ssl.SSLError:
        raise Failure(f"{host} does not speak TLS on port {port}; that is usually 993") from None


def _log_in(client: Any, request: Request, password: str, memory: dict[str, Any]) -> None:
    from imapclient.exceptions import LoginError

    user = request.options["user"]
    # The plain command takes only ASCII.
    log_in = client.login if (user + password).isascii() else client.plain_login
    try:
        log_in(user, password)
    except LoginError as error:
        # The library gives the server's bytes as Python would print them.
        said = re.sub(r"""^b(['"])(.*)\1$""", r"\2", str(error)).replace(password, "***")
        if re.search(_BUSY, said) or not re.search(_REFUSED, said):
            raise LoginError(said) from None
        memory.update(refused_at=request.now, password_file=_stamp(request.options), said=said)
        raise Failure(_refusal(request, memory)) from None
    memory.pop("refused_at", None)
    # 163.com and 126.com refuse every folder to a client that has not said what it is.
    if client.has_capability("ID"):
        client.id_({"name": "emrg-tick", "version": __version__})


def _wait_after_a_refusal(request: Request, memory: dict[str, Any]) -> None:
    refused_at = memory.get("refused_at", 0)
    is_recent = refused_at <= request.now and not reached(refused_at + _RETRY_AFTER, request.now)
    if is_recent and memory.get("password_file") == _stamp(request.options):
        raise Failure(_refusal(request, memory))


def _refusal(request: Request, memory: dict[str, Any]) -> str:
    options, again = request.options, clock(memory["refused_at"] + _RETRY_AFTER, request.now)
    return (
        f"{options['host']} refused the login of {options['user']} "
        f"({shorten(memory.get('said', 'no reason given'), 200)}); many servers want an app "
        f"password. It is tried again at {again}, or when password_file changes"
    )


def _stamp(options: Options) -> int:
    """Not a digest of the password, which could be guessed from that."""
    return os.stat(options["password_file"]).st_mtime_ns // 1000


def _unread(client: Any, options: Options, memory: dict[str, Any]) -> Items:
    from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

    folder = options["folder"]
    try:
        # Read-only, so that not even the Recent flag changes.
        opened = client.select_folder(folder, readonly=True)
    except IMAPClientAbortError:
        raise
    except IMAPClientError as error:
        names = nearest_first(folder, [str(name) for _, _, name in client.list_folders()])
        raise Failure(
            f'cannot open the folder "{folder}" ({shorten(str(error), 100)}); there are: {names}'
        ) from None
    uids = tuple(map(str, sorted(client.search(["UNSEEN", "UNDELETED"]))))
    items = Items(uids, epoch=str(opened.get(b"UIDVALIDITY", "")))
    return _from_the_senders(client, items, options["from"], memory) if "from" in options else items


def _from_the_senders(
    client: Any, unread: Items, senders: tuple[str, ...], memory: dict[str, Any]
) -> Items:
    """Some servers ignore or refuse a search by sender, so each header is tested here, once."""
    refuse_past_the_limit(len(unread.ids), "unread message")
    known = memory.get("wanted", {}) if memory.get("epoch") == unread.epoch else {}
    wanted = {uid: known[uid] for uid in unread.ids if uid in known}
    # It is filled as the answers come, so a check that times out leaves less for the next.
    memory.update(epoch=unread.epoch, wanted=wanted)
    untested = [int(uid) for uid in unread.ids if uid not in wanted]
    for start in range(0, len(untested), _HEADERS_AT_ONCE):
        some = untested[start : start + _HEADERS_AT_ONCE]
        for uid, parts in client.fetch(some, ["BODY.PEEK[HEADER.FIELDS (FROM)]"]).items():
            for header in (part for key, part in parts.items() if key.startswith(b"BODY[")):
                sender = _sender(header or b"")
                wanted[str(uid)] = any(one.casefold() in sender for one in senders)
    missing = sum(uid not in wanted for uid in unread.ids)
    return unread._replace(
        ids=tuple(uid for uid in unread.ids if wanted.get(uid)),
        left_out={"from another sender": tuple(uid for uid in wanted if not wanted[uid])},
        cut_off=f"the server gave no sender for {count(missing, 'message')}" if missing else None,
    )


def _sender(header: bytes) -> str:
    from email.policy import default

    saved = text.decode(header) if not header.isascii() else None
    written = (saved.text if saved else header.decode("utf-8", "replace")).partition(":")[2]
    # Mail that is labelled gb2312 often has characters that only the larger set knows.
    written = re.sub(r"(?i)=\?gb(2312|k)\?", "=?gb18030?", " ".join(written.split()))
    # It is read as plain text, since parsing a broken address would raise an error.
    return str(default.header_factory("comments", written)).casefold()
