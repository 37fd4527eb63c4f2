"""Whether a run did its job, judged by how its command ended and by what it printed."""

import json
import re
from collections.abc import Collection
from urllib.parse import quote

import orjson

from emrg_tick.model.run import Run
from emrg_tick.model.words import bare_words, shorten
from emrg_tick.runners.command.agents import AgentReport, Format
from emrg_tick.runners.command.claude_code import ClaudeCode
from emrg_tick.runners.command.codex import Codex

_MAX_QUOTE = 200
_MAX_DENIED = 10
# A shorter value, such as the 1 of DEBUG=1, is masked only where it is a word of its own.
_SHORT_SECRET = 6
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class AgentReader:
    """Takes stdout a line at a time, and knows whether it ends in an agent's report."""

    def __init__(self) -> None:
        self._formats: list[Format] = [ClaudeCode(), Codex()]
        self.report: AgentReport | None = None

    def read_line(self, line: bytes) -> None:
        self.report = None
        if not line.startswith((b"{", b"[{")):
            return
        try:
            value = orjson.loads(line)
        except ValueError:
            return
        # With --verbose, Claude Code prints one list whose last item is the result.
        event = value[-1] if isinstance(value, list) else value
        if isinstance(event, dict):
            reports = [format.read(event) for format in self._formats]
            self.report = next(filter(None, reports), None)


def judge(
    run: Run,
    bad_end: str | None,
    report: AgentReport,
    last_output: str,
    confirm: str | None,
    secrets: Collection[str],
) -> Run:
    """The run with its result. `bad_end` is why the process failed, such as its exit status."""
    failure, evidence = bad_end, report.error or last_output
    if not failure and report.error:
        failure = "the agent reported an error"
    elif not failure and confirm and bare_words(last_line(report.answer)) != bare_words(confirm):
        failure = f'its answer does not end in "{confirm}"'
        evidence = last_line(report.answer) or last_output or "it printed nothing"
    if failure and evidence:
        failure += f": {_quoted(evidence, secrets)}"
    denied = tuple(_quoted(tool, secrets) for tool in report.denied[:_MAX_DENIED])
    if failure and denied:
        failure += f"; it was denied {', '.join(denied)}"
    return run._replace(failure=failure, usage=report.usage, denied=denied)


def last_line(text: str) -> str:
    """The last line that a terminal would show. A progress bar ends its lines with a return."""
    lines = _COLOUR.sub("", text).strip().replace("\r", "\n")
    return lines.rpartition("\n")[2].strip()


def mask(text: str, secrets: Collection[str]) -> str:
    """Hide each value, each line of one, and the forms that JSON and URLs give them."""
    parts = {line.strip() for secret in secrets for line in secret.splitlines()} - {""}
    forms = {form for part in parts for form in (part, json.dumps(part)[1:-1], quote(part, ""))}
    patterns = [
        re.escape(form) if len(form) >= _SHORT_SECRET else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.sub("|".join(patterns), "***", text) if patterns else text


def _quoted(text: str, secrets: Collection[str]) -> str:
    # Masked before it is cut, or the cut could leave half of a secret.
    masked = mask(text, secrets)
    return shorten(" ".join(masked[: 10 * _MAX_QUOTE].split()), _MAX_QUOTE)
