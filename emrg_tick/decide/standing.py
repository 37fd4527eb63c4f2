"""What a task's state says is wrong. Each problem stands until a check or a run mends it."""

from collections.abc import Iterator

from emrg_tick.decide.checks import describe_gap
from emrg_tick.decide.situation import Situation
from emrg_tick.model.inbox import LastCheck
from emrg_tick.model.problems import Problem, one_off_problem, task_problem
from emrg_tick.model.run import Run
from emrg_tick.model.state import State
from emrg_tick.model.words import count

_STUCK_AFTER = 10


def standing_problems(situation: Situation, state: State) -> list[Problem]:
    problems: list[Problem] = []
    for name in situation.task.when:
        if check := state.inbox(name).last_check:
            problems += _of_check(situation, name, check)
    if state.last_failed:
        problems.append(failed_run(situation, state.last_failed, state.failures))
    if state.denied:
        text = f"its agent was denied {', '.join(state.denied)}; allow what it needs, and no more"
        problems.append(task_problem(situation.task.name, "denied", text))
    return problems


def failed_run(situation: Situation, run: Run, failures: int) -> Problem:
    task = situation.task
    text = f"its run of {situation.clock(run.started)} failed: {run.failure}"
    if failures > 1:
        text += f" ({count(failures, 'failure')} in a row)"
    if task.run:
        text += f"; see `emrg-tick logs {task.name}`"
    return task_problem(task.name, "run", text)


def _of_check(situation: Situation, name: str, check: LastCheck) -> Iterator[Problem]:
    task = situation.task
    if check.unknown_since:
        text = f"{name} is unknown since {situation.clock(check.unknown_since)}: {check.reason}"
        yield task_problem(task.name, name, text)
    if check.gap:
        yield one_off_problem(task.name, f"gap:{name}", describe_gap(situation, name, check))
    if check.digest and check.wakes >= _STUCK_AFTER:
        text = (
            f"{name} has woken it {check.wakes} times in a row with nothing changed; "
            f"complete the stuck {task.when[name].traits.noun}, or set max_wakes_per_day"
        )
        yield task_problem(task.name, f"stuck:{name}", text)
