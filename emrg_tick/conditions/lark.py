"""The lark-cli client: its version, its login, and one search. What is unclear raises Failure."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import cause, shorten

if TYPE_CHECKING:
    from emrg_tick.system.processes import Done

# Runs an argv within so many seconds, in an environment. Raises OSError.
RunProgram = Callable[[Sequence[str], float, Mapping[str, str]], "Done"]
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


def run_program(argv: Sequence[str], seconds: float, env: Mapping[str, str]) -> "Done":
    from emrg_tick.system import processes

    return processes.call(argv, seconds, env)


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
        user = _dig(self._call(["auth", "status", "--json"]), "identities", "user")
        host = _dig(user, "openId")
        # An expired login still gives an id.
        if _dig(user, "available") is not True or not re.fullmatch(r"\w[\w-]*", str(host or "")):
            status = shorten(str(_dig(user, "status") or "missing"), 40)
            raise Failure(f"lark-cli has no usable login ({status}); {LOG_IN}")
        scopes = str(_dig(user, "scope") or "").split()
        return Login(str(host), scopes, str(_dig(user, "refreshExpiresAt") or ""))

    def search(self, start: str, narrow: list[str]) -> SearchResult:
        search = ["im", "+messages-search", "--as", "user", "--no-reactions"]
        answer = self._call([*search, "--page-all", "--json", "--start", start, *narrow])
        if _dig(answer, "ok") is not True:
            raise Failure(f"lark-cli failed: {_explain(answer) or 'it did not answer ok'}")
        if not isinstance(messages := _dig(answer, "data", "messages"), list):
            raise Failure(
                "lark-cli found messages and could not fetch them (no data.messages); "
                f"the login probably lacks a scope, so {LOG_IN}"
            )
        found = [
            Message(
                _dig(one, "message_id"),
                _dig(one, "sender", "id"),
                _dig(one, "sender", "sender_type"),
            )
            for one in messages
        ]
        if not all(isinstance(message.id, str) and message.id for message in found):
            raise Failure("lark-cli answered with a message that has no id")
        return SearchResult(found, bool(_dig(answer, "data", "has_more")))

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


def _dig(value: Any, *keys: str) -> Any:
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
    parts = (_dig(answer, "error", key) for key in ("message", "hint"))
    return "; ".join(shorten(part) for part in parts if part and isinstance(part, str))
