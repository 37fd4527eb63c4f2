"""Gemini CLI's `--output-format json` and `stream-json`. It reports tokens, and no cost."""

import json
from contextlib import suppress
from typing import Any

from emrg_tick.agents.base import (
    CUT_SHORT,
    MAX_ANSWER,
    NO_LOGIN,
    NO_REASON,
    AgentReport,
    has_key,
    http_status,
    text,
    tokens,
)
from emrg_tick.model.run import Usage
from emrg_tick.model.value import dig

# The code of its own error for a missing login. Other codes are the service's.
_AUTHENTICATION_FAILED = 41


def last_words(tail: bytes) -> str:
    """With `--output-format json` its error is an indented object at the end of stderr."""
    start = tail.rfind(b"\n{") + 1
    with suppress(ValueError, RecursionError):
        event = json.loads(tail[start:].decode("utf-8", "replace"))
        if isinstance(event, dict) and (report := Gemini().read(event)) and report.error:
            status = f" (Status: {report.status})" if report.status else ""
            return f"Gemini CLI: {' '.join(report.error.split())}{status}"
    return ""


class Gemini:
    def __init__(self) -> None:
        # The stream that is under way, if any.
        self._turn: AgentReport | None = None

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        match event:
            case {"type": "init", "timestamp": _, "session_id": str(session), "model": _}:
                self._turn = AgentReport("", CUT_SHORT, session=session, agent="gemini")
                return self._turn
            case {
                "session_id": str(session),
                "response": str(answer),
                "stats": {"models": dict(models)},
            }:
                return AgentReport(
                    answer, _error(event), _usage(models), session=session, agent="gemini"
                )
            case {"session_id": str(session), "error": {"type": _, "message": _} as error}:
                code = error.get("code")
                status = NO_LOGIN if code == _AUTHENTICATION_FAILED else http_status(code)
                return AgentReport(
                    "", _error(event), session=session, agent="gemini", status=status
                )
            case {"timestamp": _} if self._turn:
                return self._follow_stream(self._turn, event)
        return None

    def recognises(self, clipped: bytes) -> bool:
        if self._turn:
            return has_key(clipped, "role", "assistant") or has_key(clipped, "type", "result")
        return all(has_key(clipped, key) for key in ("session_id", "response", "stats", "models"))

    def _follow_stream(self, turn: AgentReport, event: dict[str, Any]) -> AgentReport | None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(piece)}:
                self._turn = turn._replace(answer=(turn.answer + piece)[-MAX_ANSWER:])
            case {"type": "tool_use", "tool_name": _}:
                # What it said before it used a tool is not its final text.
                self._turn = turn._replace(answer="")
            case {"type": "result", "status": status}:
                self._turn = None
                keys = "input_tokens", "output_tokens", "total_tokens"
                read, written, total = (tokens(dig(event, "stats", key)) for key in keys)
                if read and total:
                    # Only the total includes the thinking.
                    written = max(written or 0, total - read)
                error = None if status == "success" else _error(event) or NO_REASON
                return turn._replace(error=error, usage=Usage(None, read, written))
            case _:
                return None
        return self._turn


def _error(event: dict[str, Any]) -> str | None:
    return text(dig(event, "error", "message")) or NO_REASON if event.get("error") else None


def _usage(models: dict[str, Any]) -> Usage:
    def count(*keys: str) -> int | None:
        return tokens(*(dig(model, "tokens", key) for model in models.values() for key in keys))

    return Usage(None, count("prompt"), count("candidates", "thoughts"))
