"""What a task's state says is wrong. Each problem stands until a check or a run mends it."""

import shlex
from collections.abc import Iterator
from datetime import date, timedelta

from emrg_tick.decide import attempts, batches, budgets, queue, self_waking, wall_time
from emrg_tick.decide.observe import describe_gap
from emrg_tick.decide.settle import NO_ANSWER
from emrg_tick.decide.situation import Situation
from emrg_tick.model.inbox import LastCheck, Status
from emrg_tick.model.instants import reached
from emrg_tick.model.problems import Problem, one_off_problem, task_problem
from emrg_tick.model.reading import digest, handle_of
from emrg_tick.model.run import Kind
from emrg_tick.model.state import Failed, SelfWakes, State, Undelivered
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, dollars, duration

_STUCK_AFTER = 10
# How many of a condition's items that are set aside each get a problem of their own.
_MOST_NAMED = 10
_WARNING_TIME = timedelta(days=14)
_LONGEST_WAIT = 4 * 3600


def standing_problems(situation: Situation, state: State) -> list[Problem]:
    problems: list[Problem] = []
    for name in situation.task.when:
        if check := state.inbox(name).last_check:
            problems += _of_check(situation, name, check)
    if state.streak.last:
        problems.append(failed_run(situation, state.streak.last, state.streak.failures))
    if state.undelivered:
        problems.append(_undelivered(situation, state.undelivered))
    if state.inboxes:
        problems += _of_items(situation.task, state)
    for topic, text in state.flaws.items():
        # A later run cannot bring an answer back, so that problem is never said to have cleared.
        problem = one_off_problem if topic == NO_ANSWER else task_problem
        problems.append(problem(situation.task.name, topic, text))
    problems += _of_limits(situation, state)
    if self_waking.is_slowed(state):
        problems.append(_wakes_itself(situation.task, state.self_wakes))
    if situation.task.calendar.country.doubtful_years:
        problems += _of_calendar(situation)
    return problems


def _undelivered(situation: Situation, undelivered: Undelivered) -> Problem:
    name, since, number = situation.task.name, undelivered.since, undelivered.number
    what = "its answer of" if number == 1 else f"its {number:,} answers since"
    text = (
        f"{what} {situation.clock(since)} may not have been delivered, because on_success failed: "
        f"{undelivered.reason}; see `emrg-tick answers {name}`"
    )
    return task_problem(name, "on_success", text)


def _of_items(task: Task, state: State) -> Iterator[Problem]:
    for name, when in task.wakers.items():
        if not (set_aside := state.inbox(name).having(Status.SET_ASIDE)):
            continue
        # The newest, so that each one is told of as it comes.
        for id, item in list(set_aside.items())[-_MOST_NAMED:]:
            text = (
                f"the {when.traits.noun} {handle_of(id)} is set aside after "
                f"{count(item.attempts.failures, 'failed run')}: {item.attempts.reason}; once that "
                f"is mended, run `{_items_command(task, 'again', id)}`, or give it up with --drop"
            )
            yield _chore(task, f"set aside:{name}:{digest(id)}", text)
        if (more := len(set_aside) - _MOST_NAMED) > 0:
            text = f"{count(more, f'more {when.traits.noun}')} set aside"
            see = f"see `emrg-tick items {task.name}`"
            yield _chore(task, f"set aside:{name}", f"it has {text}; {see}")
    for name, id, item in batches.waiting(task, state) if state.streak.failures else ():
        if item.attempts.alone >= attempts.FAILURES_ALONE and not item.attempts.has_seen_success:
            text = (
                f"the {task.wakers[name].traits.noun} {handle_of(id)} has failed alone "
                f"{item.attempts.alone} times, and no run has succeeded since, so either it or the "
                f"task is at fault; to give it up, run `{_items_command(task, 'drop', id)}`"
            )
            yield task_problem(task.name, "suspect", text)
            break


def _chore(task: Task, topic: str, text: str) -> Problem:
    return task_problem(task.name, topic, text)._replace(is_chore=True)


def _items_command(task: Task, option: str, id: str) -> str:
    return f"emrg-tick items {task.name} --{option} {shlex.quote(handle_of(id))}"


def _wakes_itself(task: Task, wakes: SelfWakes) -> Problem:
    text = (
        f"it wakes itself, so it is slowed down: its last {wakes.number:,} runs were each woken "
        f"by what the run before had written ({', '.join(wakes.handles)}); have it write "
        "elsewhere, or narrow its path"
    )
    return task_problem(task.name, "wakes itself", text)


def _of_limits(situation: Situation, state: State) -> Iterator[Problem]:
    task, now = situation.task, situation.now
    budget, cap = budgets.cost_limit(task, state), budgets.wake_limit(task, state)
    if overrun := budgets.overrun(state.costs, budget, now):
        text = f"{overrun.describe('its runs')}; {held_until(situation.clock(overrun.until))}"
        yield task_problem(task.name, "budget", text)
    # A user who has written a cap expects it to be reached.
    if cap and cap.is_default and not reached(until := budgets.wakes_resume(cap, state), now):
        text = (
            f"it was woken {cap.amount} times in 24 hours, which is {cap.setting}; no wake comes "
            f"until {situation.clock(until)}, unless you give it a higher one"
        )
        yield task_problem(task.name, "wakes", text)
    has_a_budget = situation.inputs.has_budget or (budget and not budget.is_default)
    if has_a_budget and state.is_cost_unknown and (why := _unknown_cost(task, state)):
        yield task_problem(task.name, "no cost", why)


def _unknown_cost(task: Task, state: State) -> str | None:
    has_timed_out = state.streak.last is not None and state.streak.last.kind is Kind.TIMED_OUT
    what = f"its last run {'timed out, and ' if has_timed_out else ''}reported no cost"
    if estimate := budgets.highest_recent(state):
        return f"{what}, so the budget counts an estimate of {dollars(estimate)} for it"
    # The budget of all tasks may be meant for only some: those that report a cost.
    if has_timed_out and not budgets.estimate(task, state):
        return f"{what}, so --max-cost-per-day does not count it; give it max_cost_per_day"
    return None


def held_until(time: str) -> str:
    return f"nothing starts until {time}, unless you `trigger` it"


def _of_calendar(situation: Situation) -> Iterator[Problem]:
    task, calendar = situation.task, situation.task.calendar
    for year in calendar.country.doubtful_years:
        today = wall_time.local(task, situation.now).date()
        is_near = date(year, 1, 1) - _WARNING_TIME <= today <= date(year, 12, 31)
        if is_near and not any(day.year == year for day in calendar.days_off | calendar.workdays):
            text = (
                f"the holidays library has no make-up workdays for {calendar.country.code} in "
                f"{year}; upgrade it, or list that year's days_off and workdays in calendar"
            )
            yield task_problem(task.name, "calendar", text)


def hung_run(situation: Situation, state: State) -> list[Problem]:
    """Only a task with `run` has a time-out. Any other can go on for ever, with work waiting."""
    task = situation.task
    found = [*state.requests.values(), *queue.waiting_since(task, state).values()]
    for inbox in map(state.inbox, task.wakers):
        if inbox.last_check and inbox.last_check.digest and inbox.last_check.holds_since:
            found.append(inbox.last_check.holds_since)
    if not task.is_a_daemons or not found:
        return []
    since = max(min(found), state.last_run or 0)
    if not reached(since + _LONGEST_WAIT, situation.now):
        return []
    text = (
        f"work has waited {duration(situation.now - since)} behind one run, which may have "
        "hung; look at it, or restart its daemon"
    )
    return [task_problem(task.name, "hung", text)]


def failed_run(situation: Situation, run: Failed, failures: int) -> Problem:
    task = situation.task
    text = f"its run of {situation.clock(run.started)} failed: {run.reason}"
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
        # A part that cannot be read is the same problem, whether or not the rest has new items.
        topic = f"warning:{name}" if task.when[name].traits.is_level else name
        yield task_problem(task.name, topic, check.warning)
    if check.flaw_stays:
        yield task_problem(task.name, f"flaw:{name}", check.flaw)
    if check.digest and check.wakes >= _STUCK_AFTER:
        text = (
            f"{name} has woken it {check.wakes} times in a row with nothing changed; "
            f"complete the stuck {task.when[name].traits.noun}, or set max_wakes_per_day"
        )
        yield task_problem(task.name, f"stuck:{name}", text)
