"""Pausing and resuming tasks."""

from typing import NamedTuple

from emrg_tick.engine.starting import wait_for_the_start_in_hand
from emrg_tick.engine.world import World
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.pause import EVERY_TASK, Pause, pause_of
from emrg_tick.model.task import Task
from emrg_tick.model.times import parse_wait
from emrg_tick.state import history, pauses
from emrg_tick.tasks import load


class Paused(NamedTuple):
    # The task's name as its record has it, or None for every task.
    name: str | None
    pause: Pause
    # What the pause cannot stop, or puts at risk.
    notes: list[str]


def pause(world: World, task: str | None, length: str | None) -> Paused:
    seconds = None if length is None else parse_wait("--for", length)
    records = world.records_if_readable()
    chosen = records or []
    if task is not None:
        task = world.name_of(task, records)
        chosen = [record for record in chosen if record.name == task]
    directory, now = world.directory, world.clock()
    notes, key = _notes(load.valid(chosen), seconds), (task or EVERY_TASK).lower()
    new = Pause(now, now + seconds if seconds else None)
    with directory.writing():
        holding = pauses.read(directory, now) | {key: new}
        pauses.write(directory, holding)
        history.append(directory, [_pause_event(task or EVERY_TASK, new, now)])
    wait_for_the_start_in_hand(directory)
    longest = pause_of(holding, key) or new
    if longest != new:
        notes.insert(0, "The pause of every task lasts longer than this one.")
    return Paused(task, longest, notes)


def _pause_event(task: str, pause: Pause, now: Instant) -> Event:
    return Event(now, task, EventKind.PAUSED, seconds=pause.until and round(pause.until - now, 3))


def _notes(tasks: list[Task], seconds: int | None) -> list[str]:
    notes = []
    if any(task.is_a_daemons for task in tasks):
        notes.append("emrgd's own timer, and a newer daemon's own wakes, go on.")
    conditions = {name: when.traits for task in tasks for name, when in task.when.items()}
    for name, traits in conditions.items():
        if traits.reach and (seconds or NEVER) > traits.reach:
            notes.append(
                f"After {traits.reach // 3600} hours, {name.capitalize()} {traits.noun}s start to "
                "fall out of a poll's reach."
            )
    return notes


def resume_all(world: World) -> None:
    """It reads nothing, so it also mends a damaged file."""
    with world.directory.writing():
        pauses.write(world.directory, {})
        history.append(world.directory, [Event(world.clock(), EVERY_TASK, EventKind.RESUMED)])


def resume(world: World, task: str) -> tuple[str, bool]:
    """The task's name as its record has it, and whether it was paused."""
    records = world.records_if_readable()
    name = world.name_of(task, records)
    directory, now = world.directory, world.clock()
    with directory.writing():
        left = pauses.read(directory, now)
        was_paused = pause_of(left, name) is not None
        events = [Event(now, name, EventKind.RESUMED)] if was_paused else []
        if EVERY_TASK in left:
            # The other tasks stay paused, each in its own name.
            others = (record.name.lower() for record in world.records() if record.name != name)
            left = {other: pause for other in others if (pause := pause_of(left, other))}
            events = [Event(now, EVERY_TASK, EventKind.RESUMED)]
            events += [_pause_event(other, pause, now) for other, pause in left.items()]
        left.pop(name.lower(), None)
        pauses.write(directory, left)
        history.append(directory, events)
    return name, was_paused
