"""The agents whose JSON is understood. Another one is a module with a `Format`, and a line here."""

from collections.abc import Callable

from emrg_tick.agents import codex, gemini
from emrg_tick.agents.base import Format
from emrg_tick.agents.claude_code import ClaudeCode
from emrg_tick.agents.codex import Codex
from emrg_tick.agents.gemini import Gemini
from emrg_tick.agents.opencode import OpenCode

FORMATS: tuple[Callable[[], Format], ...] = (ClaudeCode, Codex, Gemini, OpenCode)


def last_words(tail: bytes) -> str:
    """An agent's error at the end of an output, where that is not its last line. Else empty."""
    tail = tail[-(2**16) :]
    return codex.last_words(tail) or gemini.last_words(tail)
