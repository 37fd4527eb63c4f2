"""Claude Code's result object, with which `--output-format json` and `stream-json` end."""

import re
from typing import Any

from emrg_tick.runners.command.agents import AgentReport, usage_of


class ClaudeCode:
    def read(self, event: dict[str, Any]) -> AgentReport | None:
        if event.get("type") != "result" or not isinstance(event.get("is_error"), bool):
            return None
        answer = str(event.get("result") or "")
        error = None
        # `subtype` is no guide, since it says "success" for a refused key too.
        if event["is_error"]:
            errors = "; ".join(map(str, _list(event.get("errors"))))
            error = answer or errors or "it gave no reason"
        denied = (_tool(denial) for denial in _list(event.get("permission_denials")))
        usage = usage_of(event.get("usage"), event.get("total_cost_usd"))
        return AgentReport(answer, error, usage, tuple(dict.fromkeys(denied)))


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
