"""The feishu condition: its items are mentions, @alls and direct messages to the host.

lark-cli does the searching. An answer of its that is unclear raises Failure.
"""

import json
import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from emrg_tick.conditions.base import Condition, Request
from emrg_tick.model import instants
from emrg_tick.model.diagnosis import Doubt
from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Items, Reading, Traits
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import cause, clock, duration, shorten
from emrg_tick.system import processes

# Runs an argv within so many seconds, in an environment. Raises OSError.
RunProgram = Callable[[Sequence[str], float, Mapping[str, str]], processes.Done]
# The first two let a search run. Without the others, one that has a hit cannot fetch it.
SCOPES = (
    "search:message",
    "im:message.reactions:read",
    "im:message.group_msg:get_as_user",
    "im:message.p2p_msg:get_as_user",
    "im:message:readonly",
)
LOG_IN = f'run `lark-cli auth login --scope "{" ".join(SCOPES)}"`'
_NO_UPDATE_CHECKS = {
    "LARKSUITE_CLI_NO_UPDATE_NOTIFIER": "1",
    "LARKSUITE_CLI_NO_SKILLS_NOTIFIER": "1",
}
SEARCHES = 2
# The first versions of lark-cli with which the searches work, and the examples' prompt.
_FOR_SEARCHES = (1, 0, 53)
_FOR_PROMPTS = (1, 0, 77)
_UPDATE = "run `npm install -g @larksuite/cli`"
# API calls a month that free tenants have been reported to get, for all of their apps together.
FREE_QUOTAS = (10_000, 50_000)


class Message(NamedTuple):
    """All that is taken from one. The sender's parts are whatever lark-cli gave."""

    id: str
    sender: object
    sender_type: object


class SearchResult(NamedTuple):
    messages: list[Message]
    has_more: bool


class Login(NamedTuple):
    host: str
    scopes: list[str]
    # When it can no longer be refreshed, in ISO 8601; empty if lark-cli does not say.
    expires: str


class Lark:
    """Its calls share so many seconds between them."""

    def __init__(self, settings: Settings, seconds: float, run: RunProgram) -> None:
        self._program, self._run = settings.lark_cli, run
        self._environment = settings.environment | _NO_UPDATE_CHECKS
        self._deadline = time.monotonic() + seconds

    def version(self) -> tuple[int, ...] | None:
        """None for a build that has no number."""
        found = re.search(rb"\b(\d{1,9})\.(\d{1,9})\.(\d{1,9})", self._output(["--version"]))
        return tuple(map(int, found.groups())) if found else None

    def login(self) -> Login:
        user = _pick(self._call(["auth", "status", "--json"]), "identities", "user")
        host = _pick(user, "openId")
        # An expired login still gives an id.
        if _pick(user, "available") is not True or not re.fullmatch(r"\w[\w-]*", str(host or "")):
            status = shorten(str(_pick(user, "status") or "missing"), 40)
            raise Failure(f"lark-cli has no usable login ({status}); {LOG_IN}")
        scopes = str(_pick(user, "scope") or "").split()
        return Login(str(host), scopes, str(_pick(user, "refreshExpiresAt") or ""))

    def search(self, start: str, narrow: list[str]) -> SearchResult:
        search = ["im", "+messages-search", "--as", "user", "--no-reactions"]
        answer = self._call([*search, "--page-all", "--json", "--start", start, *narrow])
        if _pick(answer, "ok") is not True:
            raise Failure(f"lark-cli failed: {_explain(answer) or 'it did not answer ok'}")
        if not isinstance(messages := _pick(answer, "data", "messages"), list):
            raise Failure(
                "lark-cli found messages and could not fetch them (no data.messages); "
                f"the login probably lacks a scope, so {LOG_IN}"
            )
        found = [
            Message(
                _pick(one, "message_id"),
                _pick(one, "sender", "id"),
                _pick(one, "sender", "sender_type"),
            )
            for one in messages
        ]
        if not all(isinstance(message.id, str) and message.id for message in found):
            raise Failure("lark-cli answered with a message that has no id")
        return SearchResult(found, bool(_pick(answer, "data", "has_more")))

    def _call(self, arguments: list[str]) -> Any:
        try:
            return orjson.loads(self._output(arguments))
        except ValueError:
            # The output is not quoted: it may hold the text of a message.
            raise Failure("lark-cli answered with something that is not JSON") from None

    def _output(self, arguments: list[str]) -> bytes:
        try:
            if (seconds := self._deadline - time.monotonic()) <= 0:
                raise TimeoutError
            done = self._run([self._program, *arguments], seconds, self._environment)
        except FileNotFoundError:
            raise Failure(
                f"{self._program} is not found; add it to PATH or give --lark-cli"
            ) from None
        except TimeoutError:
            raise Failure("lark-cli timed out; see --check-timeout") from None
        except OSError as error:
            raise Failure(f"{self._program} failed: {cause(error)}") from None
        if done.status:
            said = _explain(_error_object(done.err))
            detail = f"exit status {done.status}: {said}" if said else done.complaint
            advice = "; its launcher needs node on PATH" if done.status == 127 else ""
            raise Failure(f"lark-cli failed with {detail}{advice}")
        return done.out


def _pick(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _error_object(stderr: bytes) -> Any:
    """The JSON object on stderr, which plain lines may surround."""
    said = stderr.decode("utf-8", "replace")
    try:
        return json.JSONDecoder().raw_decode(said, ("\n" + said).index("\n{"))[0]
    except (ValueError, RecursionError):
        return None


def _explain(answer: Any) -> str:
    parts = (_pick(answer, "error", key) for key in ("message", "hint"))
    return "; ".join(shorten(part) for part in parts if part and isinstance(part, str))


def api_calls(hits: int) -> int:
    """What one search costs: pages of 20, fetches of 50, and a look-up of the conversations."""
    return math.ceil(hits / 20) + math.ceil(hits / 50) + 1


class Feishu(Condition):
    traits = Traits("message", slow=True, reach=DAY, known_to_daemons=True, most_kept=2000)
    link = "lark-cli"

    def __init__(self, run: RunProgram = processes.call) -> None:
        self._run = run

    def read(self, request: Request) -> Mapping[str, Reading]:
        lark = Lark(request.settings, request.seconds, self._run)
        items = _search(lark, lark.login().host, request.now)
        return {task.name: items for task in request.tasks}

    def diagnose(self, request: Request) -> str:
        lark, now = Lark(request.settings, request.seconds, self._run), request.now
        version = lark.version()
        name = f"lark-cli {_dotted(version)}" if version else "lark-cli of an unknown version"
        if version and version < _FOR_SEARCHES:
            raise Failure(f"{name} is too old, as {_dotted(_FOR_PROMPTS)} is needed; {_UPDATE}")
        login = lark.login()
        if missing := ", ".join(scope for scope in SCOPES if scope not in login.scopes):
            raise Failure(f"the login lacks {missing}; {LOG_IN}")
        _search(lark, login.host, now)
        works = f"{name} is logged in as {login.host} with every scope, and both searches work"
        doubts = []
        try:
            expires = instants.parse(login.expires)
        except ValueError:
            works += "; it does not say when the login expires"
        else:
            works += f"; the login expires {clock(expires, now)}, in {duration(expires - now)}"
            if expires - now < 2 * DAY:
                doubts.append(LOG_IN)
        if version and version < _FOR_PROMPTS:
            doubts.append(f"the examples' prompt needs {_dotted(_FOR_PROMPTS)}, so {_UPDATE}")
        if doubts:
            raise Doubt("; ".join([works, *doubts]))
        return works


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _search(lark: Lark, host: str, now: Instant) -> Items:
    # Never a cursor: the index lags, and message times are only to the minute.
    since = instants.iso(int(now) - DAY)
    mentions = lark.search(since, ["--at-chatter-ids", host])
    direct = lark.search(since, ["--chat-type", "p2p"])
    # Mentions are not tested again, because an @all has none.
    messages = {message.id: message for message in mentions.messages + direct.messages}
    from_apps = tuple(id for id, message in messages.items() if message.sender_type == "app")
    from_people = [message for message in messages.values() if message.sender_type != "app"]
    own = tuple(message.id for message in from_people if message.sender == host)
    return Items(
        tuple(message.id for message in from_people if message.sender != host),
        left_out={"from an app": from_apps, "your own": own},
        cut_off="lark-cli's answer was cut off" if mentions.has_more or direct.has_more else None,
        since=since,
        calls=api_calls(len(mentions.messages)) + api_calls(len(direct.messages)),
    )
