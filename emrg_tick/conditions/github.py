"""The github condition: its items are unread notifications, which `gh` fetches with its login."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from emrg_tick.conditions.base import TIMED_OUT, ItemSource, Request
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Options, Traits, item_id
from emrg_tick.model.words import cause, shorten
from emrg_tick.system import processes

_REASONS = (
    "approval_requested|assign|author|ci_activity|comment|invitation|manual|"
    "member_feature_requested|mention|review_requested|security_advisory_credit|security_alert|"
    "state_change|subscribed|team_mention"
)
# Without -X GET, any parameter would make it a POST.
_ARGV = ("gh", "api", "-X", "GET", "notifications", "--paginate")
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
# These would put colour or a log into its output.
_UNWANTED = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_NOT_LOGGED_IN = 4


class GitHub(ItemSource):
    traits = Traits(
        "notification",
        slow=True,
        lists_waiting=True,
        options=(
            Option(
                "reasons",
                Form.TEXT,
                _REASONS.replace("|", ", "),
                is_many=True,
                pattern=_REASONS,
                identifies_source=False,
            ),
            Option(
                "repos",
                Form.TEXT,
                "owner/name or owner/*",
                is_many=True,
                pattern=r"[\w.*-]+/[\w.*-]+",
                identifies_source=False,
            ),
            Option("host", Form.TEXT, "github.example.com", pattern=r"[\w.-]+(:[0-9]+)?"),
        ),
    )
    link = "gh"

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        ids_by_reason: dict[str, list[str]] = {
            "": [],
            "for another reason": [],
            "of another repository": [],
        }
        try:
            for thread in _threads(_run_gh(request)):
                if thread.get("unread") is not False:
                    ids_by_reason[_why_left_out(thread, request.options)].append(_id(thread))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Failure(
                "gh answered with something that is not a list of notifications"
            ) from None
        ids = tuple(dict.fromkeys(ids_by_reason.pop("")))
        return Items(ids, left_out={why: tuple(some) for why, some in ids_by_reason.items()})


def _run_gh(request: Request) -> str:
    shell = request.settings.environment
    env = {name: value for name, value in shell.items() if name not in _UNWANTED} | _QUIET
    if host := request.options.get("host"):
        env["GH_HOST"] = host
    try:
        done = processes.call(_ARGV, request.seconds, env)
    except FileNotFoundError:
        raise Failure(
            "gh is not found; install GitHub's CLI, then run `emrg-tick install`"
        ) from None
    except TimeoutError:
        raise Failure(TIMED_OUT) from None
    except OSError as error:
        raise Failure(f"gh failed: {cause(error)}") from None
    if done.status:
        raise Failure(_explain(done.status, done.err.decode("utf-8", "replace"), host))
    return done.out.decode("utf-8", "replace")


def _explain(status: int, said: str, host: str | None) -> str:
    if status == _NOT_LOGGED_IN or "HTTP 401" in said or "gh auth login" in said:
        return f"gh is not logged in; run `gh auth login{f' --hostname {host}' if host else ''}`"
    if "rate limit" in said.lower():
        return "GitHub's rate limit is used up; poll less often"
    first = shorten(next(iter(said.strip().splitlines()), ""), 200)
    advice = "; a fine-grained token cannot read notifications" if "HTTP 403" in said else ""
    return f"gh failed with exit status {status}: {first}{advice}"


def _threads(text: str) -> Iterator[Any]:
    """Older releases of gh print an array for each page."""
    decoder, text, at = json.JSONDecoder(), text.strip(), 0
    while not at or at < len(text):
        page, at = decoder.raw_decode(text, text.index("[", at) if at else 0)
        if not isinstance(page, list):
            raise TypeError
        yield from page


def _id(thread: Any) -> str:
    """Some subjects, such as a discussion, have no URL. The thread's own stands in."""
    url = (thread.get("subject") or {}).get("url") or thread.get("url") or thread["id"]
    return item_id(str(url), f"{thread['id']}@{thread['updated_at']}")


def _why_left_out(thread: Any, options: Options) -> str:
    if "reasons" in options and thread["reason"] not in options["reasons"]:
        return "for another reason"
    if "repos" in options:
        name = thread["repository"]["full_name"].lower()
        if not any(fnmatchcase(name, wanted.lower()) for wanted in options["repos"]):
            return "of another repository"
    return ""
