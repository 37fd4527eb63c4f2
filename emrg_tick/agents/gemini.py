"""Gemini CLI's `--output-format json` and `stream-json`. It reports tokens, and no cost."""

from typing import Any

from emrg_tick.agents.base import (
    CUT_SHORT,
    MAX_ANSWER,
    NO_REASON,
    AgentReport,
    dig,
    has_key,
    text,
    tokens,
)
from emrg_tick.model.run import Usage


class Gemini:
    def __init__(self) -> None:
        # The stream that is under way, if any.
        self._turn: AgentReport | None = None

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        match event:
            case {"type": "init", "timestamp": _, "session_id": str(session), "model": _}:
                self._turn = AgentReport("", CUT_SHORT, session=session)
                return self._turn
            case {
                "session_id": str(session),
                "response": str(answer),
                "stats": {"models": dict(models)},
            }:
                return AgentReport(answer, _error(event), _usage(models), session=session)
            case {"session_id": str(session), "error": {"type": _, "message": _}}:
                return AgentReport("", _error(event), session=session)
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
                counts = (dig(event, "stats", key) for key in ("input_tokens", "output_tokens"))
                error = None if status == "success" else _error(event) or NO_REASON
                return turn._replace(error=error, usage=Usage(None, *map(tokens, counts)))
            case _:
                return None
        return self._turn


def _error(event: dict[str, Any]) -> str | None:
    return text(dig(event, "error", "message")) or NO_REASON if event.get("error") else None


def _usage(models: dict[str, Any]) -> Usage:
    def count(key: str) -> int | None:
        return tokens(*(dig(model, "tokens", key) for model in models.values()))

    return Usage(None, count("prompt"), count("candidates"))
