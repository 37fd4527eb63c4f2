"""What a task's state says is wrong. Each problem stands until a check or a run mends it."""

from collections.abc import Iterator

from emrg_tick.decide.checks import describe_gap
from emrg_tick.decide.situation import Situation
from emrg_tick.model.inbox import LastCheck
from emrg_tick.model.instants import reached
from emrg_tick.model.problems import Problem, one_off_problem, task_problem
from emrg_tick.model.run import Run
from emrg_tick.model.state import State
from emrg_tick.model.words import count, duration

_STUCK_AFTER = 10
_LONGEST_WAIT = 4 * 3600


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


def hung_round(situation: Situation, state: State) -> list[Problem]:
    """Only a task with `run` has a time-out. Any other can go on for ever, with work waiting."""
    task, found = situation.task, list(state.causes.values())
    for inbox in map(state.inbox, task.when):
        found += inbox.waiting.values()
        if inbox.last_check and inbox.last_check.digest and inbox.last_check.holds_since:
            found.append(inbox.last_check.holds_since)
    if task.run is not None or not found:
        return []
    since = max(min(found), state.last_run or 0)
    if not reached(since + _LONGEST_WAIT, situation.now):
        return []
    text = (
        f"work has waited {duration(situation.now - since)} behind one round, which may have "
        "hung; look at it, or restart its daemon"
    )
    return [task_problem(task.name, "hung", text)]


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
    if check.warning:
        yield task_problem(task.name, f"warning:{name}", check.warning)
    if check.flaw_stays:
        yield task_problem(task.name, f"flaw:{name}", check.flaw)
    if check.digest and check.wakes >= _STUCK_AFTER:
        text = (
            f"{name} has woken it {check.wakes} times in a row with nothing changed; "
            f"complete the stuck {task.when[name].traits.noun}, or set max_wakes_per_day"
        )
        yield task_problem(task.name, f"stuck:{name}", text)
