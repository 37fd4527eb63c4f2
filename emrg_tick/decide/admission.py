"""Which of the tasks that are ready start now, and in what order."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from emrg_tick.decide import queue
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.instants import Instant
from emrg_tick.model.run import MANUAL
from emrg_tick.model.task import Task
from emrg_tick.model.words import some_of


class Limits(NamedTuple):
    max_starts: int | None = None
    max_running: int | None = None


class InLine(NamedTuple):
    decision: Decision
    why: str
    # Whether it waits for a run to end, and not only for the next tick.
    waits_for_a_run: bool

    def as_decided(self) -> Decision:
        reason = f"{self.decision.reason}; it waits, because {self.why}"
        decision = self.decision._replace(reason=reason, is_in_line=True)
        return (
            decision._replace(action=Action.WAIT, next_run=None)
            if self.waits_for_a_run
            else decision
        )


class Admission(NamedTuple):
    admitted: list[Decision]
    in_line: list[InLine]


def admit(
    ready: Iterable[Decision], started: int, running: Mapping[str, set[str]], limits: Limits
) -> Admission:
    """The longest-waiting go first. `started` is how many runs this tick has started already, and
    `running` has the groups of each task that is running."""
    admission, running = Admission([], []), dict(running)
    holders = {group: name for name, groups in running.items() for group in groups if group}
    for decision in sorted(ready, key=partial(_order_in_line, limits)):
        group = decision.task.group if decision.task else ""
        if group in holders:
            why = f'{holders[group]} has the turn in the group "{group}"'
            admission.in_line.append(InLine(decision, why, waits_for_a_run=True))
        elif limits.max_running and len(running) >= limits.max_running:
            names = some_of(running, most=3)
            why = f"--max-running is {limits.max_running}, which is taken up by {names}"
            admission.in_line.append(InLine(decision, why, waits_for_a_run=True))
        elif not has_room(decision, started + len(admission.admitted), limits.max_starts):
            why = f"--max-starts is {limits.max_starts}"
            admission.in_line.append(InLine(decision, why, waits_for_a_run=False))
        else:
            admission.admitted.append(decision)
            running[decision.name] = {group}
            holders |= {group: decision.name} if group else {}
    return admission


def has_room(decision: Decision, started: int, max_starts: int | None) -> bool:
    return max_starts is None or started < max_starts or MANUAL in decision.causes


def with_rivals(tasks: Sequence[Task], all_tasks: Sequence[Task], limits: Limits) -> list[Task]:
    """These tasks and all that compete with them for a turn, since one may have waited longer."""
    names, groups = {task.name for task in tasks}, {task.group for task in tasks if task.group}
    if not groups and not limits.max_running:
        return list(tasks)
    return [t for t in all_tasks if limits.max_running or t.name in names or t.group in groups]


def _order_in_line(limits: Limits, decision: Decision) -> tuple[Instant, Instant]:
    """Where a run can keep others out for long, the order must also starve no task."""
    task, state = decision.task, decision.state
    assert task
    found = min(queue.causes(task, state).values())
    if not limits.max_running and not task.group:
        return found, 0
    # Items that a failed run gave back wait only from its end, or its task would always be first.
    last_end = state.last_end
    # A slot that was missed keeps the turn, or its task could always be last.
    has_missed = state.slots and (state.slots.last_missed or 0) > last_end
    # Of two that have waited as long, the one that ran longer ago goes first.
    return max(0 if has_missed else found, last_end), state.last_run or 0
