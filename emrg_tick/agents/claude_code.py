"""Claude Code's `--output-format json` and `stream-json`. Qwen Code prints the same shapes."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from emrg_tick.agents.base import (
    MAX_ANSWER,
    NO_CONNECTION,
    NO_LOGIN,
    NO_MONEY,
    NO_REASON,
    AgentReport,
    dollars,
    has_key,
    http_status,
    text,
    tokens,
)
from emrg_tick.model.run import Usage
from emrg_tick.model.value import dig

_NAMED_ERRORS = {
    "connection_failed": NO_CONNECTION,
    "no_credential": NO_LOGIN,
    "billing_error": NO_MONEY,
    "insufficient_quota": NO_MONEY,
}


class ClaudeCode:
    def __init__(self) -> None:
        # The id and the text of the last message in a stream.
        self._message_id, self._message = "", ""
        # When the usage limit that has refused it resets. Only a stream tells this.
        self._reset: int | None = None

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        if not isinstance(event.get("session_id"), str):
            return None
        if event.get("type") == "assistant" and not event.get("parent_tool_use_id"):
            self._follow_message(event.get("message"))
        if event.get("type") == "rate_limit_event":
            self._reset = _reset(event.get("rate_limit_info"))
        if event.get("type") != "result" or not isinstance(event.get("is_error"), bool):
            return None
        result, message = text(event.get("result")), self._message
        self._message_id, self._message = "", ""
        denied = (_tool(denial) for denial in _list(event.get("permission_denials")))
        return AgentReport(
            # A stream's result can be empty, or hold only the first block of the last message.
            answer=message if message.lstrip().startswith(result.strip()) else result,
            error=_error(event, result),
            usage=_tokens(event),
            session_usage=Usage(dollars(event.get("total_cost_usd"))),
            session=event["session_id"],
            denied=tuple(dict.fromkeys(denied)),
            agent="claude" if event["is_error"] else "qwen",
            status=_status(event, result),
            is_limited=event.get("api_error") == "usage_limit_reached",
            reset=self._reset,
            structured=json.dumps(event.get("structured_output")),
        )

    def recognises(self, clipped: bytes) -> bool:
        # The keys come in any order, so some of them can be in the part that was cut out.
        return has_key(clipped, "session_id") and (
            has_key(clipped, "type", "result")
            or has_key(clipped, "total_cost_usd")
            or has_key(clipped, "permission_denials")
        )

    def _follow_message(self, message: Any) -> None:
        """Each block of a message can come in an event of its own."""
        id = text(dig(message, "id"))
        earlier = [self._message] if id and id == self._message_id else []
        blocks = [text(dig(block, "text")) for block in _list(dig(message, "content"))]
        self._message_id = id
        self._message = "\n".join(filter(None, earlier + blocks))[-MAX_ANSWER:]


def is_its_process(argv: Sequence[str]) -> bool:
    """On SIGINT it reports its cost, and on SIGTERM it prints nothing."""
    is_script = re.fullmatch(r"(node|bun|(ba|da|z)?sh|python)[0-9.]*", PurePath(argv[0]).name)
    programs = map(PurePath, argv[: 2 if is_script else 1])
    return any(one.stem == "claude" or one.parent.name == "claude-code" for one in programs)


def _error(event: dict[str, Any], result: str) -> str | None:
    # `subtype` is no guide, since it says "success" for a refused key too.
    if event["is_error"]:
        return result or "; ".join(map(text, _list(event.get("errors")))) or NO_REASON
    # Qwen Code calls a refused key a success, and gives the error as its answer.
    return result if result.startswith("[API Error: ") else None


def _status(event: dict[str, Any], result: str) -> int | None:
    for key in ("api_error", "api_error_type"):
        if (name := text(event.get(key))) in _NAMED_ERRORS:
            return _NAMED_ERRORS[name]
    # What Qwen Code gives as its answer is surely an error only if no model wrote anything.
    if (found := re.match(r"\[API Error: ([0-9]{3}) ", result)) and not _tokens(
        event
    ).output_tokens:
        return int(found[1])
    return http_status(event.get("api_error_status"))


def _reset(limit: Any) -> int | None:
    match limit:
        case {"status": "rejected", "resetsAt": int(at)} if 10**9 <= at < 10**10:
            return at
    return None


def _tokens(event: dict[str, Any]) -> Usage:
    def count(*keys: str) -> int | None:
        return tokens(*(dig(event, "usage", key) for key in keys))

    # Claude Code counts cached input apart from the rest. Qwen Code, which alone gives a total,
    # counts it within.
    cached = ("cache_creation_input_tokens", "cache_read_input_tokens")
    apart = cached if count("total_tokens") is None else ()
    return Usage(None, count("input_tokens", *apart), count("output_tokens"))


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _tool(denial: Any) -> str:
    """A tool's name. A shell command adds its first words, which is what a permission names."""
    match denial:
        case {"tool_name": str(name), "tool_input": {"command": str(command)}}:
            start = re.match(r"[\w./-]+( [a-z+][\w+-]*(?!\S)){0,2}", command, re.ASCII)
            return f"{name}({start[0]})" if start else name
        case {"tool_name": str(name)}:
            return name
    return "a tool"
