"""The events that `opencode run --format json` prints, one a line. Each step has its own cost."""

from typing import Any

from emrg_tick.agents.base import (
    CUT_SHORT,
    MAX_ANSWER,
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

# The reasons for the end of a step that leave the answer unfinished.
_UNFINISHED = {
    "tool-calls": CUT_SHORT,
    "length": "its answer was cut off at the model's length limit",
}


class OpenCode:
    def __init__(self) -> None:
        # The text of the present step.
        self._answer = ""

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        if "timestamp" not in event or not isinstance(event.get("sessionID"), str):
            return None
        error: str | None = CUT_SHORT
        usage, status = Usage(), None
        match event:
            case {"type": "step_start", "part": dict()}:
                self._answer = ""
            case {"type": "text", "part": {"text": str(piece)}}:
                self._answer = f"{self._answer}\n{piece}".lstrip("\n")[-MAX_ANSWER:]
            case {"type": "step_finish", "part": dict(part)}:
                error = _UNFINISHED.get(text(part.get("reason")))
                usage = _usage(part)
            case {"type": "error", "error": found}:
                error = text(dig(found, "data", "message") or dig(found, "name")) or NO_REASON
                status = _status(found)
            case _:
                return None
        session = event["sessionID"]
        return AgentReport(
            self._answer, error, usage, session=session, agent="opencode", status=status
        )

    def recognises(self, clipped: bytes) -> bool:
        return has_key(clipped, "sessionID") and has_key(clipped, "type", "text", "error")


def _status(error: Any) -> int | None:
    if dig(error, "name") == "ProviderAuthError":
        return NO_LOGIN
    if '"insufficient_quota"' in text(dig(error, "data", "responseBody")):
        return NO_MONEY
    return http_status(dig(error, "data", "statusCode"))


def _usage(step: dict[str, Any]) -> Usage:
    counts = step.get("tokens")
    return Usage(
        dollars(step.get("cost")),
        tokens(dig(counts, "input"), dig(counts, "cache", "read"), dig(counts, "cache", "write")),
        tokens(dig(counts, "output"), dig(counts, "reasoning")),
    )
