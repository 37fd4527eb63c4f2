"""What needs the user: each held answer, item set aside and standing problem."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from emrg_tick.decide import holds
from emrg_tick.decide.problems import held_entry, stuck_item, stuck_items
from emrg_tick.decide.situation import Situation, TickInputs
from emrg_tick.model.decision import Decision
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem, Severity, Step


class Need(NamedTuple):
    # None if it concerns several tasks, or none.
    task: str | None
    what: str
    # There is always one, and the first is the usual cure.
    steps: tuple[Step, ...]
    # Whether it is one of what may be very many.
    is_chore: bool = False


def needs(decisions: Sequence[Decision], problems: Sequence[Problem], now: Instant) -> list[Need]:
    """A tick names only the newest chores, and none of a paused task's items. These are all."""
    valid = {decision.name: decision for decision in decisions if decision.task}
    others = (one for one in problems if not (one.is_chore and one.task in valid))
    chores = (one for decision in valid.values() for one in _chores(decision, now))
    return [_as_need(problem, valid) for problem in (*others, *chores)]


def _chores(decision: Decision, now: Instant) -> Iterator[Problem]:
    task, state = decision.task, decision.state
    assert task
    situation = Situation(task, now, TickInputs(now))
    yield from (held_entry(situation, entry) for entry in state.outbox if entry.is_held)
    for name in task.wakers:
        yield from (stuck_item(task, name, *one) for one in stuck_items(state, name))


def _as_need(problem: Problem, valid: dict[str, Decision]) -> Need:
    task = problem.task or _only_task_held(problem, valid)
    what = (problem.what or problem.text).removeprefix(f'task "{task}": ')
    return Need(task, what, problem.steps or (_usual_step(problem, valid),), problem.is_chore)


def _only_task_held(problem: Problem, valid: dict[str, Decision]) -> str | None:
    topics = {name: holds.topic_of(one.state.hold) for name, one in valid.items() if one.state.hold}
    held = [name for name, topic in topics.items() if topic == problem.topic]
    return held[0] if len(held) == 1 else None


def _usual_step(problem: Problem, valid: dict[str, Decision]) -> Step:
    """For a problem that names no command of its own."""
    if problem.severity is Severity.CONFIG:
        return Step("mend that, and then run", "emrg-tick check")
    decision = valid.get(problem.task or "")
    if not decision or not decision.task or problem.topic in decision.task.when:
        return Step("for a diagnosis, run", "emrg-tick doctor")
    view = "logs" if problem.topic in decision.state.flaws else "why"
    return Step("see", f"emrg-tick {view} {decision.name}")
