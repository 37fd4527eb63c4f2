"""Runs that are booked for later. A booking is an item that is not due yet."""

from itertools import count

from emrg_tick.model.inbox import Inbox, Item, Status
from emrg_tick.model.instants import Instant, iso
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.run import BOOKED, Run
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

MOST_BOOKINGS = 1000


def add(task: Task, state: State, due: Instant, note: str) -> tuple[State, str]:
    """Also returns its handle. Booking the same thing twice books it once. Raises ConfigError."""
    items = state.inbox(BOOKED).open_items
    booking = Item(Status.BOOKED, due, note=note)
    handles = (iso(int(due)) + (f"/{number}" if number > 1 else "") for number in count(1))
    handle = next(one for one in handles if items.get(one, booking) == booking)
    if handle not in items and len(items) >= MOST_BOOKINGS:
        raise ConfigError(
            f'task "{task.name}" has {MOST_BOOKINGS:,} bookings, which is the limit; '
            f"drop some with `emrg-tick items {task.name} --drop`"
        )
    return state.with_inbox(BOOKED, Inbox(items=items | {handle: booking}, is_warm=True)), handle


def follow(state: State, now: Instant) -> State:
    """A booking waits once its time has come, and is forgotten once it is done."""
    if not (inbox := state.inboxes.get(BOOKED)):
        return state

    def after(item: Item) -> Item:
        has_come = item.status is Status.BOOKED and (item.found or 0) <= now
        return item._replace(status=Status.WAITING) if has_come else item

    items = {id: after(item) for id, item in inbox.open_items.items()}
    return state if items == inbox.items else state.with_inbox(BOOKED, inbox._replace(items=items))


def coming(state: State) -> list[Instant]:
    """When each of those that are not due yet is, soonest first."""
    return sorted(item.found or 0 for item in state.inbox(BOOKED).having(Status.BOOKED).values())


def notes_for(run: Run, state: State) -> list[str]:
    items = state.inbox(BOOKED).items
    return [items[id].note for id in run.items.get(BOOKED, ()) if id in items and items[id].note]
