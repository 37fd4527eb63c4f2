"""What a person does to a task's items: making them wait afresh, and giving them up."""

import shlex
from collections.abc import Callable, Collection

from emrg_tick.decide import attempts, batches, failures, queue
from emrg_tick.decide.batches import InboxItem
from emrg_tick.model.inbox import Attempts, Item, Status
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import Batch
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import plain, shorten

_BY_STATUS = {
    "waiting": Status.WAITING,
    "set-aside": Status.SET_ASIDE,
    "passed-over": Status.PASSED_OVER,
    "booked": Status.BOOKED,
}


def command(task: Task, option: str, condition: str, id: str) -> str:
    """One that can be pasted. A handle that looks like an option or a status gets its condition."""
    handle = plain(handle_of(id))
    if not handle or handle.startswith("-") or _status_named(handle):
        handle = f"{condition}:{handle}"
    return f"emrg-tick items {task.name} --{option} {shlex.quote(handle)}"


def _status_named(typed: str) -> Status | None:
    return _BY_STATUS.get(typed.lower().replace("_", "-"))


def pick(task: Task, state: State, typed: str, handles: Collection[str]) -> Batch:
    """The items of the status that was typed, or else the item with one of the handles that it can
    mean. Raises ConfigError."""
    known = batches.all_items(task, state)
    if status := _status_named(typed):
        return batches.as_batch(one for one in known if one.item.status is status)
    named = [one for one in known if _has_a_handle(one, handles)]
    if not named:
        raise ConfigError(
            f'task "{task.name}" has no item "{shorten(typed)}"; give a handle that '
            f"`emrg-tick items {task.name}` lists, or one of {', '.join(_BY_STATUS)}"
        )
    if any(one.item.status is Status.TAKEN for one in named):
        raise ConfigError(
            f'task "{task.name}": a run holds {typed}; wait for it to end, or end it with '
            f"`emrg-tick stop {task.name}`"
        )
    # Older versions of it are done, and stay so.
    return batches.as_batch([one for one in named if not one.item.is_closed] or named[-1:])


def _has_a_handle(one: InboxItem, handles: Collection[str]) -> bool:
    """It may have been copied from the screen, where its control characters are spelled out."""
    handle = handle_of(one.id)
    forms = handle, plain(handle), f"{one.condition}:{plain(handle)}"
    return any(form in handles for form in forms)


def again(task: Task, state: State, batch: Batch, typed: str, now: Instant) -> State:
    """Some of those that were passed over need no run, such as a bounce. Such an item gets one only
    if it is named by itself."""
    is_asked_for = _status_named(typed) is not Status.PASSED_OVER

    def afresh(name: str, item: Item) -> Item:
        # A run may have marked it as read, so it waits even if its source does not list it.
        has_run = item.is_given_back or item.status is Status.DONE
        kept = item._replace(attempts=Attempts(), not_before=None, gone_since=None, written_in="")
        kept = kept._replace(is_collected=False, is_asked_for=is_asked_for)
        return kept._replace(status=Status.WAITING, found=now, is_given_back=has_run)

    return _changed(task, state, batch, afresh)


def drop(task: Task, state: State, batch: Batch) -> State:
    return _changed(task, state, batch, lambda name, item: attempts.done(task, name, item))


def _changed(task: Task, state: State, batch: Batch, change: Callable[[str, Item], Item]) -> State:
    was_failing = False
    for name, ids in batch.items():
        items = {id: state.inbox(name).items[id] for id in ids}
        was_failing |= any(items[id].attempts.failures for id in state.waiting(name).keys() & ids)
        state = state.with_items(name, {id: change(name, item) for id, item in items.items()})
    state = failures.without_back_off(task, state) if was_failing else state
    return queue.in_step(task, state, is_running=state.open_run is not None)
