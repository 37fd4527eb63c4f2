"""A run's result, by how its command ended, what it printed, and what it reported on its items."""

from collections.abc import Collection
from typing import NamedTuple

from emrg_tick.agents import refusals
from emrg_tick.agents.base import AgentReport
from emrg_tick.model.instants import Instant
from emrg_tick.model.run import ItemResult, Kind, Result, Run
from emrg_tick.runners.answers import confirms, last_line, quoted, unconfirmed
from emrg_tick.runners.command.results import Reported

_LEFT_OUT = ItemResult(
    False, "its run reported on other items, and not on this one", is_left_out=True
)


class BadEnd(NamedTuple):
    """How a process ended, if that was not with the status 0."""

    reason: str
    kind: Kind = Kind.FAILED
    # None if it was ended from outside.
    status: int | None = None


class LastLines(NamedTuple):
    stdout: str
    # Empty if stdout went on after it.
    later_stderr: str = ""


class Evidence(NamedTuple):
    """All that a run's command has left."""

    ended: Instant
    bad_end: BadEnd | None
    printed: LastLines
    report: AgentReport | None = None
    reported: Reported = Reported()
    # Whether its stdout may hold a message's content, which no reason may quote.
    is_private: bool = False


def judge(run: Run, evidence: Evidence, confirm: str | None, secrets: Collection[str]) -> Result:
    ended, bad_end, printed, report, (per_item, flaws), _ = evidence
    said = report or AgentReport(printed.stdout)
    if not bad_end:
        # The command had the time to report on every item.
        per_item = {
            name: dict.fromkeys(run.items[name], _LEFT_OUT) | per_item[name] for name in per_item
        }
    elif not any(per_item.values()):
        # With only lines that cannot be read, its items share its failure, and can be halved.
        per_item = {}
    failure, words = _failure(run, evidence, said, confirm, per_item)
    reason = f"{failure}: {quoted(words, secrets)}" if failure and words else failure
    if denied := ", ".join(quoted(tool, secrets) for tool in said.denied):
        reason += f"; it was denied {denied}" if failure else ""
        flaws = flaws | {
            "denied": f"its agent was denied {denied}; allow what it needs, and no more"
        }
    kind = bad_end.kind if bad_end else Kind.FAILED if failure else Kind.SUCCEEDED
    result = Result(kind, ended, reason, per_item, said.usage, session=said.session, flaws=flaws)
    # Codex waits for a connection until its time-out.
    may_have_been_refused = bad_end and (bad_end.status or bad_end.kind is Kind.TIMED_OUT)
    lines = list(map(last_line, printed)) if may_have_been_refused else []
    if not (refusal := refusals.refusal_of(report, lines, ended)):
        return result
    kind = Kind.LIMITED if refusal.is_limit else Kind.OUTAGE
    return result._replace(kind=kind, reset=refusal.reset, login=refusal.login)


def _failure(
    run: Run,
    evidence: Evidence,
    said: AgentReport,
    confirm: str | None,
    per_item: dict[str, dict[str, ItemResult]],
) -> tuple[str, str]:
    """Why it failed, and the run's own words for that. The first is empty if it succeeded."""
    answer, printed = last_line(said.answer), evidence.printed
    quotable = "" if evidence.is_private else answer
    words = said.error or last_line(printed.later_stderr) or quotable
    reports = [one for own in per_item.values() for one in own.values()]
    if evidence.bad_end:
        return evidence.bad_end.reason, words
    if said.is_too_long:
        return "the agent's report could not be read", words
    if said.error:
        return "the agent reported an error", words
    if confirm and not (confirms(answer, confirm) or confirms(printed.stdout, confirm)):
        return unconfirmed(confirm), quotable or words or ("" if answer else "it printed nothing")
    if reports and not any(one.is_done for one in reports):
        return "it did none of its items", reports[0].reason
    if said.denied and run.items and not confirm and not reports:
        return "its items may not be done", ""
    return "", ""
