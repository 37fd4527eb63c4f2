"""The events that `codex exec --json` prints, one a line. It reports tokens, and no cost."""

from typing import Any

from emrg_tick.runners.command.agents import AgentReport, usage_of

_CUT_SHORT = "its turn did not complete"


class Codex:
    def __init__(self) -> None:
        self._has_started = False
        self._answer = ""

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        if event.get("type") == "thread.started":
            self._has_started, self._answer = True, ""
        if not self._has_started:
            return None
        # Only `turn.completed` is a success. An error before it is one that Codex got over.
        match event:
            case {"type": "turn.completed"}:
                return AgentReport(self._answer, usage=usage_of(event.get("usage")))
            case {"type": "turn.failed", "error": {"message": str(error)}}:
                return AgentReport(self._answer, error)
            case {"type": "error", "message": str(error)}:
                return AgentReport(self._answer, error)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self._answer = text
        return AgentReport(self._answer, _CUT_SHORT) if "type" in event else None
