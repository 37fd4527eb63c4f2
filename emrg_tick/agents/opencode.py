"""The events that `opencode run --format json` prints, one a line. Each step has its own cost."""

from typing import Any

from emrg_tick.agents.base import (
    CUT_SHORT,
    MAX_ANSWER,
    NO_REASON,
    AgentReport,
    dig,
    dollars,
    has_key,
    text,
    tokens,
)
from emrg_tick.model.run import Usage


class OpenCode:
    def __init__(self) -> None:
        # The text of the present step.
        self._answer = ""

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        if "timestamp" not in event or not isinstance(event.get("sessionID"), str):
            return None
        error: str | None = CUT_SHORT
        usage = Usage()
        match event:
            case {"type": "step_start", "part": dict()}:
                self._answer = ""
            case {"type": "text", "part": {"text": str(piece)}}:
                self._answer = f"{self._answer}\n{piece}".lstrip("\n")[-MAX_ANSWER:]
            case {"type": "step_finish", "part": dict(part)}:
                error = CUT_SHORT if part.get("reason") == "tool-calls" else None
                usage = _usage(part)
            case {"type": "error", "error": found}:
                error = text(dig(found, "data", "message") or dig(found, "name")) or NO_REASON
            case _:
                return None
        return AgentReport(self._answer, error, usage, session=event["sessionID"])

    def recognises(self, clipped: bytes) -> bool:
        return has_key(clipped, "sessionID") and has_key(clipped, "type", "text", "error")


def _usage(step: dict[str, Any]) -> Usage:
    counts = step.get("tokens")
    return Usage(
        dollars(step.get("cost")),
        tokens(dig(counts, "input"), dig(counts, "cache", "read"), dig(counts, "cache", "write")),
        tokens(dig(counts, "output"), dig(counts, "reasoning")),
    )
