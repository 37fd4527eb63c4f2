"""Starting a run by hand, now or at a booked time."""

from collections.abc import Iterator
from typing import NamedTuple

from emrg_tick.decide import bookings, outbox, wall_time
from emrg_tick.engine.journal import Journal, Report, gather
from emrg_tick.engine.recording import wait_for_runs
from emrg_tick.engine.starting import serve, with_rivals
from emrg_tick.engine.tick import read_task_file
from emrg_tick.engine.world import World
from emrg_tick.model import times
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import ConfigError, Failure, Problem
from emrg_tick.model.task import Task
from emrg_tick.model.words import clock, decoded, in_full
from emrg_tick.state import pauses
from emrg_tick.tasks import load

_LONGEST_NOTE = 4000
# How many seconds ahead a run may book its own task, at the least.
_SOONEST_FOR_ITSELF = 60


class BookingRequest(NamedTuple):
    """What `trigger` was given."""

    name: str
    at: str | None
    length: str | None
    note: str | None
    # The task whose run asks. Empty if a person does.
    sent_by: str


class Booked(NamedTuple):
    task: Task
    due: Instant
    handle: str
    # What is already known to make the run later than that.
    delays: list[str]
    problems: list[Problem]


def book(world: World, request: BookingRequest) -> Booked:
    """Raises Failure."""
    task = load.find_valid(world.records(), request.name)
    journal, now = Journal(world), world.clock()
    if not task.enabled:
        raise ConfigError(f'task "{task.name}" is disabled, so nothing was booked')
    due, note = _due(task, request, now), _checked_note(task, request.note)
    with journal.writing():
        store = journal.load(task.name)
        state, handle = bookings.add(task, store.state, due, note)
        by = f", by {request.sent_by}" if request.sent_by else ""
        event = Event(now, task.name, EventKind.BOOKED, f"for {in_full(due, task.timezone)}{by}")
        journal.save_state(store, state, [event] if state != store.state else [])
    return Booked(task, due, handle, list(_delays(world, task, due)), journal.problems)


def _checked_note(task: Task, note: str | None) -> str:
    """Raises ConfigError."""
    if note is None:
        return ""
    if not task.items:
        cure = "a task of emrgd's cannot be given one" if task.is_a_daemons else "add `items: true`"
        raise ConfigError(f'task "{task.name}" has no items, so a note would not reach it; {cure}')
    if not 0 < len(note := decoded(note)) <= _LONGEST_NOTE:
        raise ConfigError(f"--note has {len(note):,} characters; give 1 to {_LONGEST_NOTE:,}")
    return note


def _due(task: Task, request: BookingRequest, now: Instant) -> Instant:
    if request.at is not None and request.length is not None:
        raise ConfigError("give either --at or --in")
    if request.at is not None:
        due = times.parse_future("--at", request.at, now, task.timezone)
    else:
        due = now + times.parse_wait("--in", request.length or "")
    if request.sent_by.lower() == task.name.lower() and due < now + _SOONEST_FOR_ITSELF:
        raise ConfigError(f'a run of "{task.name}" can book that task no sooner than in a minute')
    return float(int(due))


def _delays(world: World, task: Task, due: Instant) -> Iterator[str]:
    now = world.clock()
    if (pause := pause_of(pauses.read(world.directory, now), task.name)) and pause.holds(due):
        yield f"It will wait, because the task is {pause.describe(now)}."
    elif not wall_time.is_within_hours(task, due):
        opening = clock(wall_time.next_opening(task, due), due, task.timezone)
        yield f"That is outside its hours, so it will wait until {opening}."


def trigger(world: World, name: str, sent_by: str = "", note: str | None = None) -> Report:
    """A tick for one task, with the cause `manual` and no checks. `sent_by` names the task whose
    run asks for it, if that is not a person."""
    journal = Journal(world)
    records = read_task_file(journal)
    record, journal.tasks = load.find(records, name), load.valid(records)
    note = _checked_note(record.task, note) if record.task else ""
    if record.task and (why := outbox.why_full(world.store(record.name).state)):
        see = f"see `emrg-tick outbox {record.name}`"
        raise Failure(f'task "{record.name}" was not triggered, because {why}; {see}')
    journal.inputs = journal.inputs._replace(manual=record.name, sent_by=sent_by, note=note)
    with journal.guarding_directory():
        # A rival that has waited longer keeps its turn, and the next tick starts it.
        rivals = with_rivals(journal, load.valid([record]))
        serve(journal, rivals, must_wait=lambda decision: decision.name != record.name)
    if world.settings.wait:
        wait_for_runs(journal)
    return gather([record], journal)
