"""Which items a run is given, and when those that have failed may have one."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from emrg_tick.decide import conversations, queue
from emrg_tick.model.inbox import Item, Status
from emrg_tick.model.instants import SLACK, Instant, reached
from emrg_tick.model.run import BOOKED, CADENCE, CRON, MANUAL, RETRY, Batch, Kind, Run
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

# The cadence counts from the beginning of a run's tick, if that was at most so many seconds
# before. Otherwise a start that waited for a poll would put the next one off by a minute.
_MOST_LEAD = 20
# How long an item that was reported as failed waits for others, so that they share a run.
_MOST_WAIT_FOR_OTHERS = 3600
# The tries of about six hours. Few real outages last so long.
_TRIES_OF_A_LONG_OUTAGE = 24


class InboxItem(NamedTuple):
    condition: str
    id: str
    item: Item


def all_items(task: Task, state: State) -> list[InboxItem]:
    """All of a task's items, as a person is shown them. A condition out of `when` has none."""
    found = []
    for name in task.wakers:
        taken = state.taken(name)
        for id, item in state.inbox(name).items.items():
            found.append(
                InboxItem(name, id, item._replace(status=Status.TAKEN) if id in taken else item)
            )
    return found


def waiting(task: Task, state: State) -> list[InboxItem]:
    return [InboxItem(name, *one) for name in task.wakers for one in state.waiting(name).items()]


def tally(task: Task, state: State) -> Counter[Status]:
    numbers = Counter[Status]()
    for name in task.wakers:
        numbers.update(item.status for item in state.inbox(name).items.values())
        taken = len(state.inbox(name).calling) - len(state.waiting(name))
        numbers.update({Status.TAKEN: taken, Status.WAITING: -taken})
    return numbers


def in_words(numbers: Counter[Status], *statuses: Status) -> str:
    return ", ".join(f"{numbers[one]:,} {one.words}" for one in statuses if numbers[one])


def as_batch(some: Iterable[InboxItem]) -> Batch:
    ids = defaultdict(list)
    for one in some:
        ids[one.condition].append(one.id)
    return {name: tuple(own) for name, own in ids.items()}


def size_of(batch: Batch) -> int:
    return sum(map(len, batch.values()))


def new_run(task: Task, state: State, now: Instant, tick_began: Instant) -> Run:
    """The run that handing the trigger over now would start."""
    assert state.trigger
    lead, items = round(now - tick_began, 3), choose(task, state, now)
    causes = queue.causes(task, state)
    # A condition is no cause of this run if all of its items are left for a later one.
    served = tuple(cause for cause in causes if cause in items or cause in state.requests)
    lead = lead if 0 <= lead <= _MOST_LEAD else 0.0
    if task.converses and not _has_work_of_its_own(task, state, items, now):
        return Run(state.trigger.id, now, tuple(causes), {}, lead, task.group, has_turns=True)
    return Run(state.trigger.id, now, served or tuple(causes), items, lead, task.group)


def _causes_to_serve(state: State) -> set[str]:
    """Those of the trigger, and of any refused runs that it makes up."""
    owed = state.hold.causes if state.hold and RETRY in state.requests else ()
    return {*state.requests, *owed}


def _has_work_of_its_own(task: Task, state: State, items: Batch, now: Instant) -> bool:
    """For a task that replies: whether this run is for something else than its conversations."""
    causes = _causes_to_serve(state)
    if BOOKED in items or (CRON in causes and not task.collects):
        return True
    if items:
        # Batches and conversations take turns, so that neither holds up the other.
        others = conversations.waiting(task, state)
        is_one_ready = any(conversations.is_ready(task, state, one, now) for one in others)
        return not is_one_ready or not state.run or state.run.has_turns
    is_a_retry = RETRY in causes and not state.hold
    is_asked_for = is_a_retry or not causes.isdisjoint((CADENCE, MANUAL))
    return is_asked_for and not conversations.waiting(task, state)


def choose(task: Task, state: State, now: Instant) -> Batch:
    """The items of a run that starts now. One that is given no list deals with all that wait."""
    chosen = waiting(task, state)
    if not task.items:
        return as_batch(chosen)
    # The messages of a conversation go to its turn.
    for_turns = [name for name, when in task.when.items() if when.converses]
    chosen = [one for one in chosen if one.condition not in for_turns]
    chosen.sort(key=lambda one: (one.item.attempts.failures, one.item.found))
    if not state.is_triggered_by_a_person:
        is_a_retry = RETRY in state.requests and not state.hold
        ready = [
            one
            for one in chosen
            if is_ready(one.item, now) or (is_a_retry and not one.item.attempts.was_last_reported)
        ]
        chosen = _least_in_doubt(task, state, ready, now)
    # Bookings that are due together become one run, however many they are.
    found = [one for one in chosen if one.condition != BOOKED]
    booked = [one for one in chosen if one.condition == BOOKED]
    items = [one.item for one in found]
    return as_batch(found[: conversations.how_many_fit(items, task.items)] + booked)


def is_ready(item: Item, at: Instant) -> bool:
    return reached(item.not_before or 0, at)


def _least_in_doubt(
    task: Task, state: State, ready: list[InboxItem], now: Instant
) -> list[InboxItem]:
    """An item that may spoil a whole run is kept apart from the others, which go first."""
    if _may_one_cause_the_outage(task, state, ready):
        return _next_to_go_alone(task, state, ready, now)
    if not (trusted := [one for one in ready if not one.item.attempts.is_suspect]):
        may_try = ready and _may_try_suspects(task, state, now)
        return _half_of_a_failed_batch(ready) if may_try else []
    fewest = min(one.item.attempts.outages for one in trusted)
    if fewest and not (state.result and state.result.kind is Kind.OUTAGE):
        # The outage is over, and all that met it can share a run.
        return trusted
    return [one for one in trusted if one.item.attempts.outages == fewest]


def _may_one_cause_the_outage(task: Task, state: State, ready: list[InboxItem]) -> bool:
    """No new item may come to show that the service works. A digest stays whole all the same."""
    if task.collects or (state.hold and state.hold.login):
        return False
    attempts = (one.item.attempts for one in ready)
    # Once the hold has ended, only suspects stay apart.
    apart = (one for one in attempts if state.hold or one.is_suspect)
    return any(one.outages >= _TRIES_OF_A_LONG_OUTAGE and not one.has_seen_success for one in apart)


def _next_to_go_alone(
    task: Task, state: State, ready: list[InboxItem], now: Instant
) -> list[InboxItem]:
    """Now and then other work gets no item at all. That must be rare, since its success ends the
    hold, and with it the problem that tells the user."""
    has_waited_long = state.hold and state.hold.refusals >= _TRIES_OF_A_LONG_OUTAGE
    if has_waited_long and has_other_work(task, _causes_to_serve(state)):
        return []
    if not _may_try_suspects(task, state, now):
        ready = [one for one in ready if not one.item.attempts.is_suspect]
    return sorted(ready, key=lambda one: one.item.attempts.outages)[:1]


def _half_of_a_failed_batch(suspects: list[InboxItem]) -> list[InboxItem]:
    """Those that have failed alike stay together, so that one half's success clears it whole."""
    first = suspects[0].item.attempts
    alike = [
        one
        for one in suspects
        if (one.item.attempts.failures, one.item.attempts.batch) == (first.failures, first.batch)
    ]
    return alike[: max(1, math.ceil(first.batch / 2))]


def _may_try_suspects(task: Task, state: State, now: Instant) -> bool:
    """They must not spoil a run that has other work. But where such runs follow each other too
    closely for a wake to come between, the suspects would wait for ever."""
    if not has_other_work(task, _causes_to_serve(state)):
        return True
    if not state.run or not state.has_just_worked or not has_other_work(task, state.run.causes):
        return False
    floor = min(when.seconds for name, when in task.wakers.items() if state.waiting(name))
    return now < max(state.run.started + floor, state.last_end) + 60 - SLACK


def has_other_work(task: Task, causes: Collection[str]) -> bool:
    """Whether a run with these causes has more to do than its items."""
    for_items = (name for name, when in task.wakers.items() if not when.traits.is_level)
    of_a_digest = (CADENCE, CRON) if task.collects else ()
    return bool(set(causes) - {RETRY, *for_items, *of_a_digest})


def first_to_wake(task: Task, items: Collection[Item]) -> Item:
    """The one of an inbox's waiting items whose `not_before` is when they next wake the task."""
    first = min(items, key=lambda item: item.not_before or 0)
    if not first.not_before or not first.attempts.was_last_reported:
        return first
    latest = first.not_before + _MOST_WAIT_FOR_OTHERS
    alike = (item for item in items if item.attempts.reported == first.attempts.reported)
    soon = [item for item in alike if (item.not_before or 0) <= latest]
    soon.sort(key=lambda item: item.not_before or 0)
    return soon[int(min(task.items or math.inf, len(soon))) - 1]


def is_full(task: Task, state: State) -> bool:
    return 0 < task.items <= sum(len(state.waiting(name)) for name in task.when)
