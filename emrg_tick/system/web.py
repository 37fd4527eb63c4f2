"""One HTTP request, within limits. All of a URL but its host is a secret, and no error has it."""

import errno
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from io import BytesIO
from typing import IO, Any
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from emrg_tick import __version__
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import MAX_ANSWER_BYTES
from emrg_tick.model.value import Value

_IN_WORDS: dict[type, str] = {
    requests.TooManyRedirects: "it redirects in a circle",
    requests.exceptions.ChunkedEncodingError: "the answer was cut off",
    requests.exceptions.ContentDecodingError: "the answer cannot be unpacked",
}


_BEFORE_SENDING = (
    urllib3.exceptions.ConnectTimeoutError,
    urllib3.exceptions.NewConnectionError,
    urllib3.exceptions.ProxyError,
    ssl.SSLCertVerificationError,
)


class Response(Value):
    status: int
    # Where it came from, after any redirects.
    url: str
    headers: Mapping[str, str]
    body: IO[bytes]

    def retry_time(self, now: Instant) -> Instant | None:
        """When a server that is overloaded asks to be tried again, if it says."""
        words = self.headers.get("retry-after", "").strip() if self.status >= 400 else ""
        with suppress(ValueError, OverflowError):
            date = parsedate_tz(words)
            return mktime_tz(date) if date else now + int(words)
        return None


class Unreachable(Failure):
    def __init__(self, host: str | None, why: str, may_have_arrived: bool = True) -> None:
        super().__init__(f"cannot fetch from {host}: {why}")
        self.why, self.may_have_arrived = why, may_have_arrived


class _SystemTrust(HTTPAdapter):
    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Given no bundle of the library's, a connection trusts the system and SSL_CERT_FILE."""


class _Session(requests.Session):
    def rebuild_auth(self, request: requests.PreparedRequest, response: requests.Response) -> None:
        """A login stays with its host. The library would also add one from ~/.netrc."""
        if self.should_strip_auth(response.url, request.url):  # type: ignore[no-untyped-call]
            request.headers.pop("Authorization", None)


@contextmanager
def get(
    url: str, seconds: float, headers: Mapping[str, str] | None = None, posting: object = None
) -> Iterator[Response]:
    """With `posting` it is a POST of that JSON, and the body of a refusal is read too.

    Raises Unreachable. A server that sends a byte at a time can outlast the seconds.
    """
    deadline = time.monotonic() + seconds
    with BytesIO() as body:
        try:
            with (
                _Session() as session,
                _send(session, url, seconds, headers or {}, posting) as response,
            ):
                if response.ok or posting is not None:
                    _read(response, body, deadline)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            host, why = urlsplit(url).hostname, _without_the_url(error)
            raise Unreachable(host, why, _was_connected(error)) from None
        yield Response(response.status_code, response.url, response.headers, body)


def _send(
    session: _Session, url: str, seconds: float, headers: Mapping[str, str], posting: object
) -> requests.Response:
    session.mount("https://", _SystemTrust())
    parts, login = urlsplit(url), None
    if parts.username is not None:
        login = unquote_to_bytes(parts.username), unquote_to_bytes(parts.password or "")
    request = requests.Request(
        "GET" if posting is None else "POST",
        parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
        {"User-Agent": f"emrg-tick/{__version__}", "Accept": "*/*"}
        | {"Accept-Encoding": "gzip, deflate", **headers},
        json=posting,
        auth=login,
        hooks={"response": _drop_a_redirects_body},
    )
    return session.send(
        request.prepare(), stream=True, timeout=max(seconds, 0.1), allow_redirects=posting is None
    )


def _drop_a_redirects_body(response: requests.Response, **_: Any) -> None:
    """The library would read it, whatever its size."""
    if response.is_redirect:
        response.close()


def _read(response: requests.Response, body: IO[bytes], deadline: float) -> None:
    limit = f"{MAX_ANSWER_BYTES >> 20} MB, which is the limit"
    too_large = OSError(errno.EFBIG, f"the answer is larger than {limit}")
    if (response.raw.length_remaining or 0) > MAX_ANSWER_BYTES:
        raise too_large
    for block in response.iter_content(2**16):
        body.write(block)
        if body.tell() > MAX_ANSWER_BYTES:
            raise too_large
        if time.monotonic() > deadline:
            raise TimeoutError
    body.seek(0)


def _was_connected(error: BaseException | None) -> bool:
    """If it was not, no byte of the request has left."""
    while error:
        if isinstance(error, _BEFORE_SENDING):
            return False
        error = error.__cause__ or error.__context__
    return True


def _without_the_url(error: BaseException) -> str:
    """The library's words quote it. The system's own error, at the root of those, never does."""
    if words := _IN_WORDS.get(type(error)):
        return words
    through = "its proxy failed: " if isinstance(error, requests.exceptions.ProxyError) else ""
    while deeper := error.__cause__ or error.__context__:
        if isinstance(error, ssl.SSLError | TimeoutError):
            break
        error = deeper
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    if isinstance(error, TimeoutError):
        return f"{through}timed out"
    return through + (getattr(error, "strerror", None) or "its URL or its answer is not valid")
