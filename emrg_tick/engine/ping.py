"""The ping of a dead-man's switch. All of its URL but the host is a secret."""

from urllib.parse import SplitResult, parse_qsl, unquote_to_bytes, urlencode, urlsplit

from emrg_tick.model.words import cause
from emrg_tick.system import threads

SECONDS = 10.0


def send(address: str, failing: bool) -> str | None:
    """Why it failed, if it did."""
    url = urlsplit(address)
    try:
        answer = threads.within(SECONDS, lambda: _fetch(_as_failure(url) if failing else url))
    except Exception as error:
        return f"the ping to {url.hostname} failed: {_without_the_url(error)}"
    # Healthchecks.io answers so, with status 200, for a check that does not exist.
    if answer.startswith(b"OK (not found)"):
        return f"the ping to {url.hostname} failed: it has no such check; mend --ping-url"
    return None


def _as_failure(url: SplitResult) -> SplitResult:
    if "/api/push/" not in url.path:
        return url._replace(path=url.path.rstrip("/") + "/fail")
    # Uptime Kuma's form.
    others = [
        (name, value) for name, value in parse_qsl(url.query) if name not in ("status", "msg")
    ]
    return url._replace(query=urlencode([("status", "down"), ("msg", "problem"), *others]))


def _fetch(url: SplitResult) -> bytes:
    from base64 import b64encode
    from urllib.request import Request, urlopen

    request = Request(url._replace(netloc=url.netloc.rpartition("@")[2]).geturl())
    if url.username is not None:
        login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {b64encode(login).decode()}")
    with urlopen(request, timeout=SECONDS) as answer:
        return bytes(answer.read(100))


def _without_the_url(error: Exception) -> str:
    """The system's errors and the server's never quote it. Those about its form do."""
    reason = getattr(error, "reason", None)
    if isinstance(reason, OSError):
        return cause(reason)
    return cause(error) if isinstance(error, OSError) else "its URL or its answer is not valid"
