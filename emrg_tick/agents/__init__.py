"""The agents whose JSON is understood. Another one is a module with a `Format`, and a line here."""

from collections.abc import Callable

from emrg_tick.agents.base import Format
from emrg_tick.agents.claude_code import ClaudeCode
from emrg_tick.agents.codex import Codex
from emrg_tick.agents.gemini import Gemini
from emrg_tick.agents.opencode import OpenCode

FORMATS: tuple[Callable[[], Format], ...] = (ClaudeCode, Codex, Gemini, OpenCode)
