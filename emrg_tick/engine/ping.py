"""The ping of a dead-man's switch. All of its URL but the host is a secret."""

from urllib.parse import urlsplit

from emrg_tick.model.words import cause
from emrg_tick.system import threads

SECONDS = 10.0


def send(address: str, failing: bool) -> str | None:
    """Why it failed, if it did."""
    from urllib.request import urlopen

    url = urlsplit(address)
    if failing:
        url = url._replace(path=url.path.rstrip("/") + "/fail")
    try:
        threads.within(SECONDS, lambda: urlopen(url.geturl(), timeout=SECONDS).close())
    except Exception as error:
        return f"the ping to {url.hostname} failed: {_without_the_url(error)}"
    return None


def _without_the_url(error: Exception) -> str:
    """The system's errors and the server's never quote it. Those about its form do."""
    reason = getattr(error, "reason", None)
    if isinstance(reason, OSError):
        return cause(reason)
    return cause(error) if isinstance(error, OSError) else "its URL or its answer is not valid"
