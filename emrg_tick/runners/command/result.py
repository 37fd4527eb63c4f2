"""Whether a run did its job, judged by how its command ended and by what it printed."""

from collections.abc import Collection
from typing import NamedTuple

from emrg_tick.model.run import Run
from emrg_tick.runners.answers import confirms, last_line, quoted, unconfirmed
from emrg_tick.runners.command.agents.base import AgentReport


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
    is_confirmed = not confirm or confirms(answer, confirm) or confirms(printed.stdout, confirm)
    if not failure and report.error:
        failure = "the agent reported an error"
    elif not failure and confirm and not is_confirmed:
        failure = unconfirmed(confirm)
        evidence = answer or evidence or "it printed nothing"
    if failure and evidence:
        failure += f": {quoted(evidence, secrets)}"
    denied = tuple(quoted(tool, secrets) for tool in report.denied)
    if failure and denied:
        failure += f"; it was denied {', '.join(denied)}"
    return run._replace(failure=failure, usage=report.usage, denied=denied)
