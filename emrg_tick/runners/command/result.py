"""Whether a run did its job, judged by how its command ended and by what it printed."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote

from emrg_tick.model.run import Run
from emrg_tick.model.words import bare_words, decoded, shorten
from emrg_tick.runners.command.agents.base import AgentReport

_MAX_QUOTE = 200
# A shorter value, such as the 1 of DEBUG=1, is masked only where it is a word of its own.
_SHORT_SECRET = 6
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class LastLines(NamedTuple):
    stdout: str
    # Empty if stdout went on after it.
    later_stderr: str = ""


def judge(
    run: Run,
    bad_end: str | None,
    report: AgentReport,
    printed: LastLines,
    confirm: str | None,
    secrets: Collection[str],
) -> Run:
    """The run with its result. `bad_end` is why the process failed, such as its exit status."""
    answer = last_line(report.answer)
    failure, evidence = bad_end, report.error or last_line(printed.later_stderr) or answer
    closing_lines = bare_words(answer), bare_words(last_line(printed.stdout))
    if not failure and report.error:
        failure = "the agent reported an error"
    elif not failure and confirm and bare_words(confirm) not in closing_lines:
        failure = f'its answer does not end in "{confirm}"'
        evidence = answer or evidence or "it printed nothing"
    if failure and evidence:
        failure += f": {_quoted(evidence, secrets)}"
    denied = tuple(_quoted(tool, secrets) for tool in report.denied)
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
    return shorten(" ".join(decoded(masked[: 10 * _MAX_QUOTE]).split()), _MAX_QUOTE)
