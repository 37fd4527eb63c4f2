"""What a tick found: a decision for every record, and each problem once."""

from collections.abc import Sequence
from dataclasses import dataclass

from emrg_tick.decide.decision import Action, Decision
from emrg_tick.dispatch import Dispatcher
from emrg_tick.instants import Instant
from emrg_tick.problems import Problem
from emrg_tick.tasks import load
from emrg_tick.tasks.load import Record


@dataclass(frozen=True)
class Report:
    now: Instant
    decisions: list[Decision]
    problems: list[Problem]
    # False if it left work to another tick, or broke off.
    complete: bool

    @property
    def status(self) -> int:
        return int(max((problem.level for problem in self.problems), default=0))


def gather(records: Sequence[Record], dispatcher: Dispatcher, now: Instant) -> Report:
    problems = load.problems(records)
    problems += [warning for record in records for warning in record.warnings]
    if not records:
        problems.append(Problem("tasks", "the task file holds no tasks"))
    decisions = []
    for record in records:
        if not record.task:
            reason = "; ".join(problem.text for problem in record.problems)
            decisions.append(Decision(record.name, Action.INVALID, reason))
        elif decision := dispatcher.decisions.get(record.name):
            decisions.append(decision)
            problems += decision.problems
        else:
            reason = dispatcher.stopped or ""
            decisions.append(Decision(record.name, Action.WAIT, reason, task=record.task))
    distinct = {problem.key: problem for problem in problems + dispatcher.problems}
    return Report(now, decisions, list(distinct.values()), complete=not dispatcher.stopped)
