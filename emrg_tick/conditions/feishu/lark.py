"""Calling lark-cli. An answer of its that is unclear raises Failure."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from emrg_tick.model.problems import Failure
from emrg_tick.model.settings import Settings
from emrg_tick.model.value import dig
from emrg_tick.model.words import cause, shorten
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
# Its exit statuses for a call that Feishu has refused, and for one that is not valid.
REFUSED, INVALID = 1, 2
# Error codes that pass by themselves: too many calls, a used-up quota, a message still on its way.
_PASSING = (99991400, 99991403, 230020, 230049)


class Failed(Failure):
    """lark-cli has run. `status` is None if it was ended, or if its answer cannot be read."""

    def __init__(self, text: str, status: int | None = None, error: Any = None) -> None:
        super().__init__(text)
        code, wait = dig(error, "error", "code"), dig(error, "error", "retry_after_seconds")
        self.status, self.code = status, code if isinstance(code, int) else None
        self.wait = wait if isinstance(wait, int | float) and wait >= 0 else None

    @property
    def is_about_one_thing(self) -> bool:
        """Whether Feishu has refused this chat, message or file, and so can be reached."""
        is_of_messages = self.code is not None and 230000 <= self.code < 240000
        return self.status == REFUSED and is_of_messages and self.code not in _PASSING


class Page(NamedTuple):
    # As lark-cli gives them. Each has a `message_id`.
    messages: list[Any]
    has_more: bool


class Login(NamedTuple):
    host: str
    scopes: list[str]
    # When it can no longer be refreshed, in ISO 8601; empty if lark-cli does not say.
    expires: str
    # The id of the app, whose bot speaks for the tick.
    app: str


class Lark:
    """Its calls share so many seconds between them."""

    def __init__(
        self, settings: Settings, seconds: float, run: RunProgram = processes.call
    ) -> None:
        self._program, self._run = settings.lark_cli, run
        self._environment = settings.environment | _NO_UPDATE_CHECKS
        self._deadline = time.monotonic() + seconds

    def version(self) -> tuple[int, ...] | None:
        """None for a build that has no number."""
        found = re.search(rb"\b(\d{1,9})\.(\d{1,9})\.(\d{1,9})", self._output(["--version"]))
        return tuple(map(int, found.groups())) if found else None

    def login(self) -> Login:
        answer = self._call(["auth", "status", "--json"])
        user = dig(answer, "identities", "user")
        host = dig(user, "openId")
        # An expired login still gives an id.
        if dig(user, "available") is not True or not is_an_id(host):
            status = shorten(str(dig(user, "status") or "missing"), 40)
            raise Failure(f"lark-cli has no usable login ({status}); {LOG_IN}")
        scopes, expires = (str(dig(user, key) or "") for key in ("scope", "refreshExpiresAt"))
        return Login(host, scopes.split(), expires, str(dig(answer, "appId") or ""))

    def messages(self, command: str, *arguments: str) -> Page:
        """For a search or a list."""
        data = self.im(command, "--as", "user", "--no-reactions", *arguments)
        if not isinstance(messages := dig(data, "messages"), list):
            raise Failure(
                "lark-cli found messages and could not fetch them (no data.messages); "
                f"the login probably lacks a scope, so {LOG_IN}"
            )
        ids = (dig(one, "message_id") for one in messages)
        if not all(isinstance(id, str) and id for id in ids):
            raise Failure("lark-cli answered with a message that has no id")
        return Page(messages, bool(dig(data, "has_more")))

    def im(self, *arguments: str) -> Any:
        """The `data` of its answer."""
        answer = self._call(["im", *arguments])
        if dig(answer, "ok") is not True:
            said = _explain(answer) or "it did not answer ok"
            raise Failed(f"lark-cli failed: {said}", REFUSED, answer)
        return dig(answer, "data")

    def _call(self, arguments: list[str]) -> Any:
        try:
            return orjson.loads(self._output(arguments))
        except ValueError:
            # The output is not quoted: it may hold the text of a message.
            raise Failed("lark-cli answered with something that is not JSON") from None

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
            raise Failed("lark-cli timed out; see --check-timeout") from None
        except OSError as error:
            raise Failure(f"{self._program} failed: {cause(error)}") from None
        if done.status:
            said = _explain(answer := _error_object(done.err))
            detail = f"exit status {done.status}: {said}" if said else done.complaint
            advice = "; its launcher needs node on PATH" if done.status == 127 else ""
            raise Failed(f"lark-cli failed with {detail}{advice}", done.status, answer)
        return done.out


def _error_object(stderr: bytes) -> Any:
    """The JSON object on stderr, which plain lines may surround."""
    said = stderr.decode("utf-8", "replace")
    try:
        return json.JSONDecoder().raw_decode(said, ("\n" + said).index("\n{"))[0]
    except (ValueError, RecursionError):
        return None


def _explain(answer: Any) -> str:
    parts = (dig(answer, "error", key) for key in ("message", "hint"))
    return "; ".join(shorten(part) for part in parts if part and isinstance(part, str))


def is_an_id(value: Any) -> bool:
    """An id becomes an argument, so it must not look like an option or a file's name."""
    return isinstance(value, str) and bool(re.fullmatch(r"\w[\w-]*", value))
