"""What a tick found: a decision for every record, and each problem once."""

from collections.abc import Sequence
from typing import NamedTuple

from emrg_tick.decide import holds
from emrg_tick.decide.budgets import Overrun
from emrg_tick.engine.journal import Journal
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.problems import Problem
from emrg_tick.tasks import load
from emrg_tick.tasks.load import Record


class Report(NamedTuple):
    now: Instant
    decisions: list[Decision]
    problems: list[Problem]
    # False if it left work to another tick, or broke off.
    complete: bool
    # How far the budget for all tasks is passed, if it is.
    overrun: Overrun | None = None
    has_unlisted_run: bool = False

    @property
    def status(self) -> int:
        return int(max((problem.severity for problem in self.problems), default=0))

    @property
    def quiet_until(self) -> Instant:
        """Until then a tick has nothing to do, unless a file changes or a run ends."""
        return min((decision.quiet_until for decision in self.decisions), default=NEVER) - SLACK

    @property
    def has_open_run(self) -> bool:
        listed = (one.state.open_run or one.is_running for one in self.decisions)
        return self.has_unlisted_run or any(listed)


def gather(records: Sequence[Record], journal: Journal) -> Report:
    problems = load.errors(records)
    decisions = [_decision_for(record, journal) for record in records]
    problems += [problem for decision in decisions for problem in decision.problems]
    problems += holds.problems(decisions, journal.inputs.began, journal.inputs.zone)
    distinct = {problem.key: problem for problem in problems + journal.problems}
    inputs, is_complete = journal.inputs, not journal.stopped
    return Report(
        inputs.began,
        decisions,
        list(distinct.values()),
        is_complete,
        inputs.overrun,
        journal.has_unlisted_run,
    )


def _decision_for(record: Record, journal: Journal) -> Decision:
    if not record.task:
        reason = "; ".join(error.text for error in record.errors)
        return Decision(record.name, Action.INVALID, reason, quiet_until=NEVER)
    if decision := journal.decisions.get(record.name):
        return decision
    return Decision(record.name, Action.WAIT, journal.stopped or "", task=record.task)
