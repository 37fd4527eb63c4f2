"""Calling GitHub's API through `gh`, which has the user's login."""

import json
import re
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from emrg_tick.conditions.base import TIMED_OUT, Request, failing_on_bad_json
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause, shorten
from emrg_tick.system import processes
from emrg_tick.system.faults import failing_as

_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
# These would put colour or a log into its output.
_UNWANTED = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_NOT_LOGGED_IN = 4
# An issue or a pull request, at the end of its URL.
SUBJECT = (
    r"/repos/(?P<repo>[\w-][\w.-]*/(?!\.\.?/)[\w.-]+)/(?P<kind>issues|pulls)/(?P<number>[0-9]+)$"
)
_BEFORE_A_PAGE = re.compile(r"\s*HTTP/.*?\r?\n\r?\n\s*|\s+", re.DOTALL)


class Refused(Failure):
    """GitHub has refused one thing, though it can be reached and the login works."""

    def __init__(self, text: str, status: int) -> None:
        super().__init__(text)
        self.status = status


class Gh:
    """Its calls share the request's seconds between them, and raise Failure."""

    def __init__(self, request: Request) -> None:
        shell, self._host = request.settings.environment, request.options.get("host")
        self._env = {name: value for name, value in shell.items() if name not in _UNWANTED} | _QUIET
        self._env |= {"GH_HOST": self._host} if self._host else {}
        self._deadline = time.monotonic() + request.seconds

    def get(self, path: str) -> Any:
        return json.loads(self._call("GET", path))

    def get_all(self, path: str) -> list[Any]:
        return _rows(self._call("GET", f"{path}?per_page=100", "--paginate"))

    def diff(self, path: str) -> str:
        return self._call("GET", path, "-H", "Accept: application/vnd.github.diff")

    def notifications(self) -> tuple[list[Any], int]:
        """With the seconds that GitHub asks for before the next poll."""
        text = self._call("GET", "notifications", "--paginate", "--include")
        head = found[0] if (found := _BEFORE_A_PAGE.match(text)) else ""
        seconds = re.search(r"(?im)^X-Poll-Interval: *([0-9]{1,9})", head)
        return _rows(text), int(seconds[1]) if seconds else 0

    def write(self, method: str, path: str, fields: dict[str, Any]) -> None:
        """As arguments, a field that begins with @ would be taken for a file's name."""
        with failing_as("cannot write a temporary file"), tempfile.TemporaryDirectory() as folder:
            (body := Path(folder, "body.json")).write_bytes(json.dumps(fields).encode())
            self._call(method, path, "--input", str(body))

    def _call(self, method: str, path: str, *more: str) -> str:
        # Without -X GET, any parameter would make it a POST.
        argv = ("gh", "api", "-X", method, path, *more)
        try:
            done = processes.call(argv, self._deadline - time.monotonic(), self._env)
        except FileNotFoundError:
            cure = "install GitHub's CLI, then run `emrg-tick install`"
            raise Failure(f"gh is not found; {cure}") from None
        except TimeoutError:
            raise Failure(TIMED_OUT) from None
        except OSError as error:
            raise Failure(f"gh failed: {cause(error)}") from None
        if done.status:
            raise self._failure(done.status, done.err.decode("utf-8", "replace"))
        return done.out.decode("utf-8", "replace")

    def _failure(self, status: int, said: str) -> Failure:
        if status == _NOT_LOGGED_IN or "HTTP 401" in said or "gh auth login" in said:
            which = f" --hostname {self._host}" if self._host else ""
            return Failure(f"gh is not logged in; run `gh auth login{which}`")
        if "rate limit" in said.lower() or "HTTP 429" in said:
            return Failure("GitHub's rate limit is used up; poll less often")
        first = shorten(next(iter(said.strip().splitlines()), ""), 200)
        text = f"gh failed with exit status {status}: {first}"
        refusal = re.search(r"HTTP (4\d\d)", said)
        return Refused(text, int(refusal[1])) if refusal else Failure(text)


def _rows(text: str) -> list[Any]:
    """gh may print an array for each page, and each may follow the head of its answer."""
    decoder, text, at, rows = json.JSONDecoder(), text.strip(), 0, []
    while not at or at < len(text):
        before = _BEFORE_A_PAGE.match(text, at)
        page, at = decoder.raw_decode(text, before.end() if before else at)
        if not isinstance(page, list):
            raise TypeError
        rows += page
    return rows


def expecting(what: str) -> AbstractContextManager[None]:
    return failing_on_bad_json(f"gh answered with something that is not {what}")
