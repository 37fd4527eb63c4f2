"""Which items a run is given, and what its start and its end do to them.

A batch with a bad item in it is halved until that item fails alone, and is then set aside.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from emrg_tick.model.inbox import Inbox
from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.item import DONE, Item, Status
from emrg_tick.model.run import BOOKED, RETRY, Run
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

# The ids of each condition.
Batch = dict[str, tuple[str, ...]]
FAILURES_ALONE = 3


class Entry(NamedTuple):
    condition: str
    id: str
    item: Item


def entries(task: Task, state: State) -> list[Entry]:
    """All of a task's items. A condition that is out of `when` has none."""
    inboxes = ((name, state.inbox(name)) for name in task.wakers)
    return [Entry(name, id, item) for name, inbox in inboxes for id, item in inbox.items.items()]


def waiting(task: Task, state: State) -> list[Entry]:
    inboxes = ((name, state.inbox(name)) for name in task.wakers)
    return [Entry(name, id, item) for name, inbox in inboxes for id, item in inbox.waiting.items()]


def tally(task: Task, state: State) -> Counter[Status]:
    return Counter(item.status for name in task.wakers for item in state.inbox(name).items.values())


def in_words(numbers: Counter[Status], *statuses: Status) -> str:
    return ", ".join(f"{numbers[one]:,} {one.words}" for one in statuses if numbers[one])


def as_batch(some: Iterable[Entry]) -> Batch:
    ids = defaultdict(list)
    for entry in some:
        ids[entry.condition].append(entry.id)
    return {name: tuple(own) for name, own in ids.items()}


def choose(task: Task, state: State, now: Instant) -> Batch:
    """The items of a run that starts now, for the causes of the state's trigger."""
    chosen = waiting(task, state)
    if task.items:
        chosen.sort(key=lambda one: (one.item.failures, one.item.found))
        if not state.is_triggered_by_a_person:
            trusted = [one for one in chosen if not one.item.is_suspect]
            may_try = not trusted and chosen and _may_try_suspects(task, state, now)
            chosen = _half_of_a_failed_batch(chosen) if may_try else trusted
        # Bookings that are due together become one run, however many they are.
        found = [one for one in chosen if one.condition != BOOKED]
        booked = [one for one in chosen if one.condition == BOOKED]
        chosen = found[: int(min(task.items, len(found)))] + booked
    return as_batch(chosen)


def _half_of_a_failed_batch(suspects: list[Entry]) -> list[Entry]:
    """Those that have failed alike stay together, so that one half's success clears it whole."""
    first = suspects[0].item
    alike = [
        one
        for one in suspects
        if (one.item.failures, one.item.last_batch) == (first.failures, first.last_batch)
    ]
    return alike[: max(1, math.ceil(first.last_batch / 2))]


def _may_try_suspects(task: Task, state: State, now: Instant) -> bool:
    """They must not spoil a run that has other work. But where such runs follow each other too
    closely for a wake to come between, the suspects would wait for ever."""
    owed = state.hold.causes if state.hold and RETRY in state.causes else ()
    if not _has_other_work(task, [*state.causes, *owed]):
        return True
    last = state.run
    if not last or last.failure or not _has_other_work(task, last.causes):
        return False
    floor = min(when.seconds for name, when in task.wakers.items() if state.inbox(name).waiting)
    return now < max(last.started + floor, last.ended or 0) + 60 - SLACK


def _has_other_work(task: Task, causes: Collection[str]) -> bool:
    for_items = (name for name, when in task.wakers.items() if not when.traits.is_level)
    return bool(set(causes) - {RETRY, *for_items})


def is_full(task: Task, state: State) -> bool:
    return 0 < task.items <= sum(len(state.inbox(name).waiting) for name in task.when)


def found_by(task: Task, state: State, started: Instant, with_adopted: bool) -> Batch:
    """What a daemon's run is taken to deal with, since it cannot be given a list."""
    wakers = task.wakers
    batch = {
        name: tuple(
            id
            for id, item in inbox.items.items()
            if (with_adopted and item.is_adopted)
            or (name in wakers and item.status is Status.WAITING and (item.found or 0) <= started)
        )
        for name, inbox in state.inboxes.items()
    }
    return {name: ids for name, ids in batch.items() if ids}


def take(state: State, run: Run) -> State:
    for name, ids in run.items.items():
        inbox = state.inbox(name)
        taken = {
            id: _record(inbox, id, run)._replace(status=Status.TAKEN, run=run.id, is_adopted=False)
            for id in ids
        }
        state = state.with_inbox(name, inbox.with_items(taken))
    return state


def _record(inbox: Inbox, id: str, run: Run) -> Item:
    """The inbox may have started afresh, or have had the id from a daemon."""
    item = inbox.items.get(id)
    return item if item and item.found else Item(Status.WAITING, run.started)


def finish(state: State) -> State:
    """A run has succeeded. That also shows that the task works, so other items may be blamed."""

    def after(item: Item) -> Item:
        if item.status is Status.TAKEN:
            return DONE
        return item._replace(has_seen_success=True) if item.failures else item

    for name, inbox in state.inboxes.items():
        if inbox.items:
            items = {id: after(item) for id, item in inbox.items.items()}
            state = state.with_inbox(name, inbox._replace(items=items))
    return state


def give_back(task: Task, state: State, run: Run) -> tuple[State, Batch]:
    """A failed run's items wait again. Also returns the one that is set aside instead, if any."""
    size, set_aside = size_of(run.items), {}
    for name, ids in run.items.items():
        inbox = state.inbox(name)
        items = {id: _after_failing(task, _record(inbox, id, run), run, size) for id in ids}
        state = state.with_inbox(name, inbox.with_items(items))
        if any(item.status is Status.SET_ASIDE for item in items.values()):
            set_aside[name] = ids
    return state, set_aside


def _after_failing(task: Task, item: Item, run: Run, size: int) -> Item:
    item = item._replace(status=Status.WAITING, run="", is_given_back=True)
    if run.is_stopped or not run.had_its_turn:
        return item
    if run.is_outage:
        # The item counts as tried, so that the task backs off. It does not become a suspect,
        # or a good batch would be split into many paid runs.
        return item._replace(failures=max(1, item.failures))
    is_alone = size == 1 and bool(task.items)
    item = item._replace(
        failures=item.failures + 1, last_batch=size, failures_alone=item.failures_alone + is_alone
    )
    if is_alone and item.failures_alone >= FAILURES_ALONE and item.has_seen_success:
        return item._replace(status=Status.SET_ASIDE, reason=run.failure or "")
    return item


def without_back_off(task: Task, state: State) -> State:
    """For when a failed item has gone. Unless another still waits, its failures go with it."""
    if any(one.item.failures for one in waiting(task, state)):
        return state
    return state._replace(failures=0, last_failed=None, retries=0)


def size_of(batch: Mapping[str, Collection[str]]) -> int:
    return sum(map(len, batch.values()))
