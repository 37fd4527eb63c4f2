"""Logging in to an account's IMAP server. No error quotes its password, its token or a header."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError, ProtocolError

from emrg_tick import __version__
from emrg_tick.conditions.base import TIMED_OUT, Request, read_secret
from emrg_tick.model.instants import reached
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import MAX_ITEMS, Options
from emrg_tick.model.words import cause, clock, nearest_first, shorten
from emrg_tick.system import children, processes
from emrg_tick.system.faults import failing_as

# Many servers lock an account after a few refused logins. A file shows when it has been mended,
# and a command does not, so that is tried sooner.
_RETRY_AFTER, _RETRY_A_COMMAND_AFTER = 3600, 900
# How servers say that the password is wrong, and that they are only busy.
_REFUSED = r"(?i)AUTHENTICATIONFAILED|EXPIRED|password|credential|(log ?in|authenticat\w+) fail"
_BUSY = r"(?i)\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)|connections|temporar|socket error"
_TLS_PORT, _STARTTLS_PORT = 993, 143


def secret_of(request: Request) -> str:
    """The password or the token. Of a command's output it is the first line, as `pass` has it."""
    options, settings = request.options, request.settings
    if not (command := options.get("password_command")):
        return read_secret("password_file", options["password_file"])
    with failing_as("password_command failed"), children.without_a_memory_limit():
        done = processes.call(
            command, request.seconds, settings.environment, cwd=settings.tasks.parent
        )
    secret = next(iter(done.out.decode("utf-8", "replace").strip().splitlines()), "").strip()
    if done.status:
        # Such a command may write its secret to stderr too.
        raise Failure(f"password_command failed with exit status {done.status}; run it to see why")
    if not secret:
        raise Failure("password_command printed nothing")
    return secret


def tls_context(options: Options) -> ssl.SSLContext:
    with failing_as(f"cannot use ca_file {options.get('ca_file')}"):
        return ssl.create_default_context(cafile=options.get("ca_file"))


def untrusted(host: str, error: ssl.SSLCertVerificationError) -> Failure:
    advice = "check host, or give the certificate that signed it as ca_file"
    return Failure(f"the certificate of {host} is not trusted ({error.verify_message}); {advice}")


@contextmanager
def logged_in(request: Request, memory: dict[str, Any]) -> Iterator[Any]:
    """The library's client. Whatever goes wrong with it becomes a Failure."""
    options = request.options
    _wait_after_a_refusal(request, memory)
    secret, not_imap = secret_of(request), f"the answer from {options['host']} is not valid IMAP"
    try:
        with _connect(options, request.seconds) as client:
            _log_in(client, request, secret, memory)
            yield client
    except TimeoutError:
        raise Failure(TIMED_OUT) from None
    except ProtocolError:
        # The library's own words are not shown, since they may quote a header.
        raise Failure(not_imap) from None
    except (OSError, IMAPClientError) as error:
        why = shorten(cause(error).replace(secret, "***"))
        if "got more than" in why:
            why = f"there are over {MAX_ITEMS:,} unread messages, which is the limit"
        raise Failure(f"cannot read the mail at {options['host']}: {why}") from None
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError, RecursionError):
        raise Failure(not_imap) from None


def _connect(options: Options, seconds: float) -> Any:
    host, port, context = options["host"], options["port"], tls_context(options)
    try:
        if not options.get("starttls"):
            return IMAPClient(host, port, ssl_context=context, timeout=max(seconds, 0.1))
        port = _STARTTLS_PORT if port == _TLS_PORT else port
        client = IMAPClient(host, port, ssl=False, timeout=max(seconds, 0.1))
        if not client.has_capability("STARTTLS"):
            client.shutdown()
            raise Failure(f"{host} does not offer STARTTLS on port {port}, so no login was sent")
        client.starttls(context)
        return client
    except ssl.SSLCertVerificationError as error:
        raise untrusted(host, error) from None
    except ssl.SSLError:
        cure = "that is usually 993, and any other port may need `starttls: true`"
        raise Failure(f"{host} does not speak TLS on port {port}; {cure}") from None


def _log_in(client: Any, request: Request, password: str, memory: dict[str, Any]) -> None:
    user = request.options["user"]
    try:
        if request.options.get("oauth2"):
            client.oauth2_login(user, password)
        # The plain command takes only ASCII.
        elif (user + password).isascii():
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
    is_recent = refused_at <= request.now and not reached(_next_login(request, memory), request.now)
    if is_recent and memory.get("password_file") == _password_file_time(request.options):
        raise Failure(_refusal(request, memory))


def _next_login(request: Request, memory: dict[str, Any]) -> float:
    wait = _RETRY_AFTER if "password_file" in request.options else _RETRY_A_COMMAND_AFTER
    return float(memory.get("refused_at", 0) + wait)


def _refusal(request: Request, memory: dict[str, Any]) -> str:
    options, again = request.options, clock(_next_login(request, memory), request.now)
    hint = (
        "the token may have expired"
        if options.get("oauth2")
        else "many servers want an app password"
    )
    sooner = ", or when password_file changes" if "password_file" in options else ""
    return (
        f"{options['host']} refused the login of {options['user']} "
        f"({shorten(memory.get('said', 'no reason given'), 200)}); {hint}. "
        f"It is tried again at {again}{sooner}"
    )


def _password_file_time(options: Options) -> int:
    """Not a digest of the password, which could be guessed from that."""
    with suppress(OSError, KeyError):
        return os.stat(options["password_file"]).st_mtime_ns // 1000
    return 0


def open_folder(client: Any, folder: str) -> str:
    """Read-only, so that not even the Recent flag changes. Returns its epoch."""
    try:
        opened = client.select_folder(folder, readonly=True)
    except IMAPClientAbortError:
        raise
    except IMAPClientError as error:
        names = nearest_first(folder, [str(name) for _, _, name in client.list_folders()])
        raise Failure(
            f'cannot open the folder "{folder}" ({shorten(str(error), 100)}); there are: {names}'
        ) from None
    return shorten(str(opened.get(b"UIDVALIDITY", "")), 40)


def peek(client: Any, uids: list[int], section: str, most: int) -> dict[str, bytes]:
    """By UID, the first bytes of that section. It marks nothing as read."""
    answers = client.fetch(uids, [f"BODY.PEEK[{section}]<0.{most}>"]).items()
    return {
        str(uid): part or b""
        for uid, parts in answers
        for key, part in parts.items()
        if key.startswith(b"BODY[")
    }
