"""Sending one mail, always over verified TLS."""

import smtplib
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from emrg_tick.conditions.base import Request
from emrg_tick.conditions.mail import account
from emrg_tick.model.outbox import Fate, Outcome
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause, shorten

_SECONDS = 60
# On any other port TLS is tried first, since a server that begins with it would never greet.
_STARTTLS_PORTS = (25, 587)
# The machine's own name is nobody's business, and looking it up can take long.
_NAME = "[127.0.0.1]"
_LOGGED_IN, _CHALLENGE = 235, 334


def send(request: Request, sender: str, to: str, mail: bytes) -> Outcome:
    if "smtp" not in request.options:
        raise Failure("the task no longer has smtp")
    with logged_in(request) as server:
        code, said = server.mail(sender)
        if code < 300:
            code, said = server.rcpt(to)
        try:
            if code < 300:
                code, said = server.data(mail)
        except smtplib.SMTPDataError as error:
            code, said = error.smtp_code, b"it takes no mail now"
        except OSError as error:
            return Outcome(Fate.UNKNOWN, f"the connection broke while it was sent: {cause(error)}")
    if 200 <= code < 300:
        return Outcome(Fate.SENT)
    fate = {4: Fate.TRY_AGAIN, 5: Fate.REFUSED}.get(code // 100, Fate.UNKNOWN)
    return Outcome(fate, f"the server said {code} {shorten(said.decode('utf-8', 'replace'), 200)}")


@contextmanager
def logged_in(request: Request) -> Iterator[smtplib.SMTP]:
    """Whatever goes wrong with it becomes a Failure."""
    host, _, port = request.options["smtp"].rpartition(":")
    secret, context = account.secret_of(request), account.tls_context(request.options)
    try:
        with closing(_connect(host, int(port), context)) as server:
            _log_in(server, request, secret)
            yield server
            with suppress(OSError):
                server.quit()
    except ssl.SSLCertVerificationError as error:
        raise account.untrusted(host, error) from None
    except smtplib.SMTPAuthenticationError as error:
        # The server's words are not shown, since some repeat what they were sent.
        user = request.options["user"]
        raise Failure(
            f"{host} refused the login of {user} with the code {error.smtp_code}"
        ) from None
    except (OSError, OverflowError, UnicodeError) as error:
        why = shorten(cause(error).replace(secret, "***"), 200)
        raise Failure(f"cannot send through {host}:{port}: {why}") from None


def _connect(host: str, port: int, context: ssl.SSLContext) -> smtplib.SMTP:
    if port not in _STARTTLS_PORTS:
        try:
            return smtplib.SMTP_SSL(host, port, _NAME, timeout=_SECONDS, context=context)
        except ssl.SSLCertVerificationError:
            raise
        except ssl.SSLError:
            pass
    server = smtplib.SMTP(host, port, _NAME, timeout=_SECONDS)
    try:
        # It raises if the server does not offer that, so nothing is ever sent in the clear.
        server.starttls(context=context)
    except OSError:
        server.close()
        raise
    return server


def _log_in(server: smtplib.SMTP, request: Request, secret: str) -> None:
    user = request.options["user"]
    server.ehlo()
    if not server.has_extn("auth"):
        return
    if request.options.get("oauth2"):
        method, words = "XOAUTH2", f"user={user}\1auth=Bearer {secret}\1\1"
    elif (user + secret).isascii():
        server.login(user, secret)
        return
    else:
        # The library takes only ASCII.
        method, words = "PLAIN", f"\0{user}\0{secret}"
    code, said = server.docmd("AUTH", f"{method} {b64encode(words.encode()).decode()}")
    if code == _CHALLENGE:
        code, said = server.docmd("")
    if code != _LOGGED_IN:
        raise smtplib.SMTPAuthenticationError(code, said)
