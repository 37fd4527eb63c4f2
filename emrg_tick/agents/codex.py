"""The events that `codex exec --json` prints, one a line. It reports tokens, and no cost."""

import re
from typing import Any

from emrg_tick.agents.base import CUT_SHORT, AgentReport, has_key, tokens
from emrg_tick.model.run import Usage


def last_words(tail: bytes) -> str:
    """Without --json, Codex can follow its error with a count of tokens or a word of farewell."""
    after = rb"(turn interrupted|tokens used\r?\n[0-9].*)"
    found = re.search(rb"(?m)^(.+)(\n%b\r?)+\s*\Z" % after, tail)
    return found[1].decode("utf-8", "replace").strip() if found else ""


class Codex:
    def __init__(self) -> None:
        # The turn that is under way, if any.
        self._turn: AgentReport | None = None

    def read(self, event: dict[str, Any]) -> AgentReport | None:
        if event.get("type") == "thread.started" and isinstance(event.get("thread_id"), str):
            self._turn = AgentReport("", CUT_SHORT, session=event["thread_id"], agent="codex")
            return self._turn
        if not (turn := self._turn):
            return None
        # Only `turn.completed` is a success. An error before it is one that Codex got over.
        match event:
            case {"type": "turn.completed", "usage": dict(usage)}:
                self._turn = None
                counts = (usage.get(key) for key in ("input_tokens", "output_tokens"))
                return turn._replace(error=None, session_usage=Usage(None, *map(tokens, counts)))
            case {"type": "turn.failed", "error": {"message": str(error)}}:
                self._turn = None
                return turn._replace(error=error or CUT_SHORT)
            case {"type": "error", "message": str(error)}:
                return turn._replace(error=error or CUT_SHORT)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(answer)}}:
                self._turn = turn._replace(answer=answer)
                return self._turn
            case {"type": "item.started" | "item.completed"}:
                return turn
        return None

    def recognises(self, clipped: bytes) -> bool:
        return self._turn is not None and has_key(clipped, "type", "agent_message", "turn.failed")
