"""The events that `opencode run --format json` prints, one a line. Each step has its own cost."""

from typing import Any

from emrg_tick.model.run import Usage
from emrg_tick.runners.command.agents.base import (
    CUT_SHORT,
    MAX_ANSWER,
    NO_REASON,
    AgentReport,
    dig,
    dollars,
    text,
    tokens,
)


class OpenCode:
    def __init__(self) -> None:
        # The text of the present step.
        self._answer = ""

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        error: str | None = CUT_SHORT
        usage = Usage()
        match event:
            case {"sessionID": str(), "type": "step_start"}:
                self._answer = ""
            case {"sessionID": str(), "type": "text", "part": {"text": str(piece)}}:
                self._answer = f"{self._answer}\n{piece}".lstrip("\n")[-MAX_ANSWER:]
            case {"sessionID": str(), "type": "step_finish", "part": dict(part)}:
                error = CUT_SHORT if part.get("reason") == "tool-calls" else None
                usage = _usage(part)
            case {"sessionID": str(), "type": "error", "error": found}:
                error = text(dig(found, "data", "message") or dig(found, "name")) or NO_REASON
            case _:
                return None
        return AgentReport(self._answer, error, usage, session=event["sessionID"])


def _usage(step: dict[str, Any]) -> Usage:
    counts = step.get("tokens")
    return Usage(
        dollars(step.get("cost")),
        tokens(dig(counts, "input"), dig(counts, "cache", "read"), dig(counts, "cache", "write")),
        tokens(dig(counts, "output"), dig(counts, "reasoning")),
    )
