"""One HTTP request, within limits. All of a URL but its host is a secret, and no error has it."""

import ssl
import zlib
from base64 import b64encode
from collections.abc import Mapping
from http.client import HTTPException, IncompleteRead
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote, unquote_to_bytes, urlsplit
from urllib.request import Request, urlopen

from emrg_tick import __version__
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause

MAX_BYTES = 64 * 2**20
# What may stand in a URL as it is.
_SAFE = "%/:=&?~+!$,;'@()*[]"


class Answer(NamedTuple):
    status: int
    # By lower-case name.
    headers: dict[str, str] = {}
    body: bytes = b""


class Unreachable(Failure):
    def __init__(self, host: str | None, why: str) -> None:
        super().__init__(f"cannot fetch from {host}: {why}")
        self.why = why


def get(url: str, seconds: float, headers: Mapping[str, str] | None = None) -> Answer:
    """Raises Unreachable. The seconds bound each wait, and not the whole."""
    try:
        with urlopen(_request(url, headers or {}), timeout=max(seconds, 0.1)) as response:
            found = {name.lower(): value for name, value in response.headers.items()}
            return Answer(response.status, found, _body(response, found))
    except HTTPError as error:
        error.close()
        return Answer(error.code)
    except (OSError, HTTPException, ValueError, zlib.error) as error:
        raise Unreachable(urlsplit(url).hostname, _without_the_url(error)) from None


def _request(url: str, headers: Mapping[str, str]) -> Request:
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].encode("idna").decode()
    path, query = quote(parts.path, _SAFE), quote(parts.query, _SAFE)
    address = parts._replace(netloc=host, path=path, query=query).geturl()
    request = Request(address, headers={"User-Agent": f"emrg-tick/{__version__}", **headers})
    if parts.username is not None:
        login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {b64encode(login).decode()}")
    return request


def _body(response: Any, headers: dict[str, str]) -> bytes:
    body: bytes = b"" if (response.length or 0) > MAX_BYTES else response.read(MAX_BYTES + 1)
    # Some servers compress though they were not asked to.
    if headers.get("content-encoding") == "gzip" and len(body) <= MAX_BYTES:
        body = zlib.decompressobj(31).decompress(body, MAX_BYTES + 1)
    if max(len(body), response.length or 0) > MAX_BYTES:
        raise OSError(f"the answer is larger than {MAX_BYTES >> 20} MB, which is the limit")
    if response.length:
        raise IncompleteRead(b"")
    return body


def _without_the_url(error: Exception) -> str:
    """The system's errors never quote it. Those about its form do."""
    reason = error if isinstance(error, ssl.SSLError) else getattr(error, "reason", error)
    if isinstance(reason, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({reason.verify_message})"
    if isinstance(reason, IncompleteRead):
        return "the answer was cut off"
    return cause(reason) if isinstance(reason, OSError) else "its URL or its answer is not valid"
