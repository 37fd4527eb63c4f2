"""The ping of a dead-man's switch. All of its URL but the host is a secret."""

from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from emrg_tick.system import processes

SECONDS = 10.0


def send(address: str, failing: bool) -> str | None:
    """Why it failed, if it did."""
    url = urlsplit(address)
    target = (_as_failure(url) if failing else url).geturl()
    try:
        why = processes.within(SECONDS, lambda: _why_it_fails(target))
    except TimeoutError:
        why = "timed out"
    return why and f"the ping to {url.hostname} failed: {why}"


def _why_it_fails(address: str) -> str | None:
    from emrg_tick.system import web

    try:
        with web.get(address, SECONDS) as answer:
            start = answer.body.read(100)
    except web.Unreachable as error:
        return error.why
    if not 200 <= answer.status < 300:
        return f"it answered with status {answer.status}"
    # Healthchecks.io answers so, with status 200, for a check that does not exist.
    if start.startswith(b"OK (not found)"):
        return "it has no such check; mend --ping-url"
    return None


def _as_failure(url: SplitResult) -> SplitResult:
    if "/api/push/" not in url.path:
        return url._replace(path=url.path.rstrip("/") + "/fail")
    # Uptime Kuma's form.
    others = [
        (name, value) for name, value in parse_qsl(url.query) if name not in ("status", "msg")
    ]
    return url._replace(query=urlencode([("status", "down"), ("msg", "problem"), *others]))
