"""What a task's state says is wrong. Each problem stands until a check or a run mends it."""

from collections.abc import Iterator
from datetime import date, timedelta

from emrg_tick.decide import (
    attempts,
    budgets,
    by_hand,
    failures,
    outbox,
    queue,
    self_waking,
    wall_time,
)
from emrg_tick.decide.losses import describe_gap
from emrg_tick.decide.situation import Situation
from emrg_tick.model.inbox import Item, LastCheck, Status
from emrg_tick.model.instants import NEVER, reached
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.problems import Problem, Step, one_off_problem, task_problem
from emrg_tick.model.reading import digest
from emrg_tick.model.run import NO_ANSWER, Kind
from emrg_tick.model.state import SelfWakes, State
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, dollars, duration

_STUCK_AFTER = 10
# How many of a condition's items that are set aside, and how many held entries, each get a
# problem of their own.
_MOST_NAMED = 10
_WARNING_TIME = timedelta(days=14)
_UNDELIVERED = "undelivered"
_LONGEST_WAIT = 4 * 3600


def standing_problems(situation: Situation, state: State) -> list[Problem]:
    problems: list[Problem] = []
    for name in situation.task.when:
        if check := state.inbox(name).last_check:
            problems += _of_check(situation, name, check)
    problems += failures.problems(situation, state)
    if state.outbox:
        problems += of_the_outbox(situation, state)
    if state.inboxes:
        problems += _of_items(situation.task, state)
    problems += (_of_flaw(situation.task.name, *flaw) for flaw in state.flaws.items())
    problems += _of_limits(situation, state)
    if self_waking.is_slowed(state):
        problems.append(_wakes_itself(situation.task, state.self_wakes))
    if situation.task.calendar.country.doubtful_years:
        problems += _of_calendar(situation)
    return problems


def _of_flaw(task: str, topic: str, text: str) -> Problem:
    if topic == NO_ANSWER:
        # A later run cannot bring an answer back, so this is never said to have cleared.
        return one_off_problem(task, f"{topic}:{digest(text)}", text).advising(
            _see(f"answers {task}")
        )
    return task_problem(task, topic, text)


def _see(command: str) -> Step:
    return Step("see", f"emrg-tick {command}")


def of_the_outbox(situation: Situation, state: State) -> Iterator[Problem]:
    task, see = situation.task, _see(f"outbox {situation.task.name}")
    held, waiting = [entry for entry in state.outbox if entry.is_held], outbox.waiting(state)
    # The newest, so that each one is told of as it comes.
    yield from (held_entry(situation, entry) for entry in held[-_MOST_NAMED:])
    if (more := len(held) - _MOST_NAMED) > 0:
        problem = _chore(task, "outbox held", f"it has {count(more, 'more answer')} held")
        yield problem._replace(takes_over="outbox:").advising(see)
    if stranded := [why for entry in waiting if (why := outbox.why_stranded(task, entry))]:
        text = f"{count(len(stranded), 'answer')} in its outbox cannot be sent, because"
        problem = task_problem(task.name, "outbox stranded", f"{text} {stranded[0]}")
        enable = Step("to enable it, run", f"emrg-tick set {task.name} enabled=true")
        steps = [enable, see] if task.is_listed and not task.enabled else [see]
        yield problem._replace(takes_over=_UNDELIVERED).advising(*steps)
    elif failing := [entry for entry in waiting if entry.failing_since]:
        yield _undelivered(situation, failing).advising(see)
    if any(outbox.is_stuck(entry, situation.now) for entry in state.outbox):
        text = "the process that sends its answers is stopped or stuck; continue or end it"
        yield task_problem(task.name, "outbox stuck", text)
    if why := outbox.why_full(state):
        text = f"{why}, so it starts no run until some are sent or dropped"
        yield task_problem(task.name, "outbox full", text).advising(see)


def _undelivered(situation: Situation, failing: list[OutboxEntry]) -> Problem:
    """One problem covers them all, so that a day's outage is not an alert for each answer."""
    first, last = failing[0], max(failing, key=lambda entry: entry.tried or 0)
    what = f"{_name_of(situation, first)} has"
    if failing[1:]:
        what = f"{len(failing):,} of its answers since {situation.clock(first.queued)} have"
    text = f"{what} not been delivered yet, because {last.to} failed: {last.reason}"
    since = min(entry.failing_since or NEVER for entry in failing)
    problem = task_problem(situation.task.name, _UNDELIVERED, text)
    return problem._replace(alerts_from=since + outbox.ALERTS_AFTER)


def held_entry(situation: Situation, entry: OutboxEntry) -> Problem:
    task, text = situation.task, f"{_name_of(situation, entry)} is held: {entry.reason}"
    send = Step("to send it, run", f"emrg-tick outbox --send {entry.id}")
    drop = Step("to give it up, run", f"emrg-tick outbox --drop {entry.id}")
    read = Step("to read it first, run", f"emrg-tick outbox {task.name}")
    steps = (send, drop, read) if entry.to in task.destinations else (read, drop)
    problem = _chore(task, f"outbox:{entry.id}", text)
    return problem._replace(takes_over=_UNDELIVERED).advising(*steps)


def _name_of(situation: Situation, entry: OutboxEntry) -> str:
    about = f" {'to' if entry.conversation else 'about'} {entry.about}" if entry.about else ""
    return f"its answer of {situation.clock(entry.queued)}{about}"


def stuck_items(state: State, name: str) -> list[tuple[str, Item]]:
    """Those that are set aside, and those that only get another try in case the task was at fault.
    An item is one problem as it goes from one of these to the other."""
    items = state.inbox(name).open_items.items()
    return [
        (id, item) for id, item in items if item.attempts.failures and attempts.is_worn_out(item)
    ]


def stuck_item(task: Task, name: str, id: str, item: Item) -> Problem:
    topic, runs = f"set aside:{name}:{digest(id)}", count(item.attempts.failures, "failed run")
    which, reason = f"the {task.wakers[name].traits.noun} {item.named(id)}", item.attempts.reason
    drop = by_hand.command(task, "drop", name, id)
    if item.status is not Status.SET_ASIDE:
        text = f"{which} is tried again after {runs}, since either it or the task is at fault"
        return _chore(task, topic, f"{text}: {reason}").advising(Step("to give it up, run", drop))
    again = Step("once that is mended, run", by_hand.command(task, "again", name, id))
    problem = _chore(task, topic, f"{which} is set aside after {runs}: {reason}")
    return problem.advising(again, Step("or give it up with", drop))


def _of_items(task: Task, state: State) -> Iterator[Problem]:
    for name, when in task.wakers.items():
        stuck = stuck_items(state, name)
        yield from (stuck_item(task, name, *one) for one in stuck[-_MOST_NAMED:])
        if (more := len(stuck) - _MOST_NAMED) > 0:
            text = f"it has {count(more, f'more {when.traits.noun}')} set aside"
            problem = _chore(task, f"set aside:{name}", text).advising(_see(f"items {task.name}"))
            yield problem._replace(takes_over=f"set aside:{name}:")


def _chore(task: Task, topic: str, text: str) -> Problem:
    return task_problem(task.name, topic, text)._replace(is_chore=True)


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
