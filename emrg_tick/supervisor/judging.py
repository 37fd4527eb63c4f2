"""Whether a run did its job, judged by how its command ended and by what it printed."""

from collections.abc import Collection
from typing import NamedTuple

from emrg_tick.agents import refusals
from emrg_tick.agents.base import AgentReport
from emrg_tick.model.run import Run
from emrg_tick.runners.answers import confirms, last_line, quoted, unconfirmed

# How the failure of a command that exited non-zero by itself begins.
EXITED = "exit status"


class LastLines(NamedTuple):
    stdout: str
    # Empty if stdout went on after it.
    later_stderr: str = ""


def judge(
    run: Run,
    bad_end: str | None,
    report: AgentReport | None,
    printed: LastLines,
    confirm: str | None,
    secrets: Collection[str],
) -> Run:
    """The ended run with its result. `bad_end` is why the process failed, if it did."""
    run = _with_refusal(run, bad_end, report, printed)
    report = report or AgentReport(printed.stdout)
    answer = last_line(report.answer)
    failure, evidence = bad_end, report.error or last_line(printed.later_stderr) or answer
    is_confirmed = not confirm or confirms(answer, confirm) or confirms(printed.stdout, confirm)
    denied = tuple(quoted(tool, secrets) for tool in report.denied)
    if not failure and report.is_too_long:
        failure = "the agent's report could not be read"
    elif not failure and report.error:
        failure = "the agent reported an error"
    elif not failure and confirm and not is_confirmed:
        failure = unconfirmed(confirm)
        evidence = answer or evidence or "it printed nothing"
    elif not failure and not confirm and denied and any(run.items.values()):
        failure, evidence = "its items may not be done", ""
    if failure and evidence:
        failure += f": {quoted(evidence, secrets)}"
    if failure and denied:
        failure += f"; it was denied {', '.join(denied)}"
    return run._replace(failure=failure, usage=report.usage, denied=denied)


def _with_refusal(
    run: Run, bad_end: str | None, report: AgentReport | None, printed: LastLines
) -> Run:
    lines = list(map(last_line, printed)) if (bad_end or "").startswith(EXITED) else []
    if refusal := refusals.refusal_of(report, lines, run.ended or 0):
        limited, reset, _ = refusal
        return run._replace(is_limited=limited, reset=reset, is_outage=not limited)
    return run
