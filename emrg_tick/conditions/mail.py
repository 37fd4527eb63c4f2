"""The mail condition: its items are the unread messages of one IMAP folder."""

import os
from typing import Any

from emrg_tick import __version__
from emrg_tick.conditions.base import TIMED_OUT, ItemSource, Request, read_secret
from emrg_tick.model.instants import Instant, reached
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import MAX_ITEMS, Form, Items, Option, Options, Traits
from emrg_tick.model.words import cause, clock, nearest_first, shorten

# Many servers lock an account after a few refused logins.
_RETRY_AFTER = 3600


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
                return _unread(client, options)
        except TimeoutError:
            raise Failure(TIMED_OUT) from None
        except (OSError, IMAPClientError) as error:
            why = shorten(cause(error).replace(password, "<password>"))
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
        if "UNAVAILABLE" in str(error) or "socket error" in str(error):
            raise
        memory.update(refused_at=request.now, password_file=_stamp(request.options))
        raise Failure(_refusal(request, request.now)) from None
    memory.clear()
    # 163.com and 126.com refuse every folder to a client that has not said what it is.
    if client.has_capability("ID"):
        client.id_({"name": "emrg-tick", "version": __version__})


def _wait_after_a_refusal(request: Request, memory: dict[str, Any]) -> None:
    refused_at = memory.get("refused_at", 0)
    is_recent = refused_at <= request.now and not reached(refused_at + _RETRY_AFTER, request.now)
    if is_recent and memory.get("password_file") == _stamp(request.options):
        raise Failure(_refusal(request, refused_at))


def _refusal(request: Request, at: Instant) -> str:
    options = request.options
    return (
        f"{options['host']} refused the login of {options['user']}; many servers want an app "
        f"password. It is tried again at {clock(at + _RETRY_AFTER, request.now)}, or when "
        "password_file changes"
    )


def _stamp(options: Options) -> int:
    """Not a digest of the password, which could be guessed from that."""
    return os.stat(options["password_file"]).st_mtime_ns // 1000


def _unread(client: Any, options: Options) -> Items:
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
    unread, uids = ["UNSEEN", "UNDELETED"], set[int]()
    for sender in options.get("from", [""]):
        criteria = [*unread, "FROM", sender] if sender else unread
        uids.update(client.search(criteria, charset=None if sender.isascii() else "UTF-8"))
    return Items(tuple(map(str, sorted(uids))), epoch=str(opened.get(b"UIDVALIDITY", "")))
