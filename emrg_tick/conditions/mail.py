"""The mail condition: its items are the unread messages of one IMAP folder."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from emrg_tick import __version__
from emrg_tick.conditions.base import (
    MOST_MEMORY,
    TIMED_OUT,
    ItemSource,
    Request,
    read_secret,
    refuse_past_the_limit,
)
from emrg_tick.model.instants import reached
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import MAX_ITEMS, Form, Items, Option, Options, Traits, digest
from emrg_tick.model.words import cause, clock, count, nearest_first, shorten
from emrg_tick.system import text
from emrg_tick.system.faults import failing_as

# Many servers lock an account after a few refused logins.
_RETRY_AFTER = 3600
# How servers say that the password is wrong, and that they are only busy.
_REFUSED = r"(?i)AUTHENTICATIONFAILED|EXPIRED|password|credential|(log ?in|authenticat\w+) fail"
_BUSY = r"(?i)\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)|connections|temporar|socket error"
_HEADERS_AT_ONCE = 500
# Together these identify a message, even one whose Message-ID is missing or used twice.
_FIELDS = ("message-id", "from", "date", "subject")
# No more of them is read, so that one message with huge headers cannot stop every check.
_HEADER_BYTES = 8192
_ADDRESS_OR_DOMAIN = r"""([^\s@<>(),;:"*]*@)?[^\s@<>(),;:"*./]+(\.[^\s@<>(),;:"*./]+)+"""
# Where a From header can have any text: quotes, encoded words, and comments with none inside.
_FREE_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"|=\?[^?\s]+\?[bBqQ]\?[^?\s]*\?=|\((?:[^()\\]|\\.)*\)')


class Mail(ItemSource):
    traits = Traits(
        "message",
        slow=True,
        lists_waiting=True,
        renumbers=True,
        options=(
            Option("host", Form.TEXT, "imap.example.com", is_required=True, pattern=r"[\w.-]+"),
            Option("port", Form.PORT, "993", default=993),
            Option("ca_file", Form.PATH, "ca.pem", identifies_source=False),
            Option("user", Form.TEXT, "me@example.com", is_required=True),
            Option(
                "password_file",
                Form.PATH,
                "~/.mail-password",
                is_required=True,
                identifies_source=False,
            ),
            Option("folder", Form.TEXT, "INBOX", default="INBOX"),
            Option(
                "from",
                Form.TEXT,
                "example.com",
                is_many=True,
                pattern=_ADDRESS_OR_DOMAIN,
                identifies_source=False,
                advice="write a whole address (bob@example.com) or a whole domain (example.com)",
            ),
        ),
    )
    link = "mail"
    most_memory = MOST_MEMORY
    libraries = ("imapclient", "email.parser")

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        from imapclient.exceptions import IMAPClientError, ProtocolError

        options, deadline = request.options, time.monotonic() + request.seconds
        password = read_secret("password_file", options["password_file"])
        _wait_after_a_refusal(request, memory)
        try:
            with _connect(options, request.seconds) as client:
                _log_in(client, request, password, memory)
                unread = _unread(client, options["folder"])
                return _with_headers(client, unread, options.get("from", ()), memory, deadline)
        except TimeoutError:
            raise Failure(TIMED_OUT) from None
        except ProtocolError:
            raise Failure(_not_imap(options)) from None
        except (OSError, IMAPClientError) as error:
            why = shorten(cause(error).replace(password, "***"))
            if "got more than" in why:
                why = f"there are over {MAX_ITEMS:,} unread messages, which is the limit"
            raise Failure(f"cannot read the mail at {options['host']}: {why}") from None
        except (ValueError, LookupError, TypeError, AttributeError, AssertionError, RecursionError):
            raise Failure(_not_imap(options)) from None


def _not_imap(options: Options) -> str:
    """The library's own words are not shown, since they may quote a header."""
    return f"the answer from {options['host']} is not valid IMAP"


def _connect(options: Options, seconds: float) -> Any:
    import ssl

    from imapclient import IMAPClient

    host, port = options["host"], options["port"]
    with failing_as(f"cannot use ca_file {options.get('ca_file')}"):
        context = ssl.create_default_context(cafile=options.get("ca_file"))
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
    try:
        # The plain command takes only ASCII.
        if (user + password).isascii():
            client.login(_quoted(user), password)
        else:
            client.plain_login(user, password)
    except LoginError as error:
        # The library gives the server's bytes as Python would print them.
        said = re.sub(r"""^b(['"])(.*)\1$""", r"\2", str(error)).replace(password, "***")
        if re.search(_BUSY, said) or not re.search(_REFUSED, said):
            raise LoginError(said) from None
        saved_at = _password_file_time(request.options)
        memory.update(refused_at=request.now, password_file=saved_at, said=said)
        raise Failure(_refusal(request, memory)) from None
    memory.pop("refused_at", None)
    # 163.com and 126.com refuse every folder to a client that has not said what it is.
    if client.has_capability("ID"):
        client.id_({"name": "emrg-tick", "version": __version__})


def _quoted(user: str) -> str:
    """The library quotes the password, but sends the user as it is."""
    if re.fullmatch(r"[\w@.+-]+", user):
        return user
    return '"' + re.sub(r'(["\\])', r"\\\1", user) + '"'


def _wait_after_a_refusal(request: Request, memory: dict[str, Any]) -> None:
    refused_at = memory.get("refused_at", 0)
    is_recent = refused_at <= request.now and not reached(refused_at + _RETRY_AFTER, request.now)
    if is_recent and memory.get("password_file") == _password_file_time(request.options):
        raise Failure(_refusal(request, memory))


def _refusal(request: Request, memory: dict[str, Any]) -> str:
    options, again = request.options, clock(memory["refused_at"] + _RETRY_AFTER, request.now)
    return (
        f"{options['host']} refused the login of {options['user']} "
        f"({shorten(memory.get('said', 'no reason given'), 200)}); many servers want an app "
        f"password. It is tried again at {again}, or when password_file changes"
    )


def _password_file_time(options: Options) -> int:
    """Not a digest of the password, which could be guessed from that."""
    return os.stat(options["password_file"]).st_mtime_ns // 1000


def _unread(client: Any, folder: str) -> Items:
    from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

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
    uids = tuple(map(str, sorted(set(client.search(["UNSEEN", "UNDELETED"])))))
    refuse_past_the_limit(len(uids), "unread message")
    return Items(uids, epoch=shorten(str(opened.get(b"UIDVALIDITY", "")), 40))


def _with_headers(
    client: Any, unread: Items, senders: tuple[str, ...], memory: dict[str, Any], deadline: float
) -> Items:
    """Each message's headers are read once. The memory keeps its stamp, and whether it counts.

    Some servers ignore or refuse a search by sender, so the sender is tested here.
    """
    earlier = memory.get("messages", {}) if memory.get("epoch") == unread.epoch else {}
    known = {uid: earlier[uid] for uid in unread.ids if uid in earlier}
    # It is filled as the answers come, so a check that times out leaves less for the next.
    memory.clear()
    memory.update(epoch=unread.epoch, messages=known)
    wanted = {_normalised(sender).removeprefix("@") for sender in senders}
    to_read = [int(uid) for uid in unread.ids if uid not in known]
    for start in range(0, len(to_read), _HEADERS_AT_ONCE):
        if time.monotonic() > deadline:
            so_far = f"{len(known):,} of {count(len(unread.ids), 'unread message')}"
            raise Failure(f"it timed out after the headers of {so_far}; the next check goes on")
        for uid, headers in _headers(client, to_read[start : start + _HEADERS_AT_ONCE]):
            known[uid] = [_identity(headers), not wanted or _is_from(headers["from"], wanted)]
    stamps = {uid: known[uid][0] for uid in unread.ids if uid in known and known[uid][1]}
    if not wanted:
        return unread._replace(stamps=stamps)
    missing = sum(uid not in known for uid in unread.ids)
    return unread._replace(
        ids=tuple(stamps),
        stamps=stamps,
        left_out={"from another sender": tuple(uid for uid in known if uid not in stamps)},
        cut_off=f"the server gave no sender for {count(missing, 'message')}" if missing else None,
    )


def _headers(client: Any, uids: list[int]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each character of a value stands for one byte, since a header may be in any encoding."""
    from email.parser import HeaderParser

    asked = f"BODY.PEEK[HEADER.FIELDS ({' '.join(_FIELDS).upper()})]<0.{_HEADER_BYTES}>"
    for uid, parts in client.fetch(uids, [asked]).items():
        for block in (part for key, part in parts.items() if key.startswith(b"BODY[")):
            message = HeaderParser().parsestr((block or b"").decode("latin-1"))
            yield str(uid), {name: str(message.get(name, "")) for name in _FIELDS}


def _identity(headers: dict[str, str]) -> int:
    """A digest, as a stamp. Spaces are left out, since a server may fold a header anew."""
    return int(digest(ascii(["".join(value.split()) for value in headers.values()]))[:15], 16)


def _is_from(header: str, wanted: set[str]) -> bool:
    addresses = map(_normalised, _addresses(header))
    return any(one in wanted or one.rpartition("@")[2] in wanted for one in addresses)


def _addresses(header: str) -> list[str]:
    """Never the display name, which can look like an address.

    The standard parser finds none in common headers such as `bob@example.com <bob@example.com>`.
    """
    saved = None if header.isascii() else text.decode(header.encode("latin-1"))
    written, changes = " ".join((saved.text if saved else header).split()), 1
    while changes:
        written, changes = _FREE_TEXT.subn(" ", written)
    # What is left of the address of `"a b"@example.com` still has its domain.
    found = re.findall(r"<([^<>]*)>", written)[-1:] or re.split(r"[\s,;:]+", written)
    return [address.strip() for address in found if address.count("@") == 1]


def _normalised(address: str) -> str:
    """In lower case, and with its domain in ASCII, as most headers have it."""
    local, at, domain = address.lower().rpartition("@")
    with suppress(UnicodeError):
        domain = domain.encode("idna").decode() if len(domain) < 256 else domain
    return local + at + domain
