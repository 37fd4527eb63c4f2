"""What an agent's own output format says about its run."""

import math
from typing import Any, NamedTuple, Protocol

from emrg_tick.model.run import Usage


class AgentReport(NamedTuple):
    # The agent's final text.
    answer: str
    error: str | None = None
    usage: Usage = Usage()
    # The tools that it was not allowed to use.
    denied: tuple[str, ...] = ()


class Format(Protocol):
    def read(self, event: dict[str, Any]) -> AgentReport | None:
        """Take the next JSON object of stdout. If the output were to end here, and is in this
        format, what would it say?"""


def usage_of(tokens: Any, cost: Any = None) -> Usage:
    """Both agents name their tokens alike. What is missing or no amount stays unknown."""
    counts = tokens if isinstance(tokens, dict) else {}

    def total(*keys: str) -> int | None:
        found = [counts[key] for key in keys if type(counts.get(key)) is int]
        return sum(found) if found and 0 <= sum(found) < 2**53 else None

    is_amount = type(cost) in (int, float) and 0 <= cost < math.inf
    return Usage(
        cost_usd=float(cost) if is_amount else None,
        # Claude Code counts the input that was cached apart from the rest.
        input_tokens=total(
            "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"
        ),
        output_tokens=total("output_tokens"),
    )
