"""Asking about one task: what its sources hold now, and what happened at a time in the past.

Give these a read-only world.
"""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import NamedTuple

from emrg_tick import idle
from emrg_tick.conditions.base import Request
from emrg_tick.conditions.checks import begin_read, readings_of
from emrg_tick.decide import check_times
from emrg_tick.decide.situation import Situation
from emrg_tick.decide.timetable import NextRun
from emrg_tick.engine.changes import read_noted
from emrg_tick.engine.checking import SourceKey
from emrg_tick.engine.journal import Journal, Report, gather
from emrg_tick.engine.starting import decide_only, with_rivals
from emrg_tick.engine.world import World
from emrg_tick.explain.why import PastAnswer, Present, Sifted, coming_run, look_back, sift
from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import pause_of
from emrg_tick.model.reading import Reading
from emrg_tick.model.runner import RunnerStatus
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.state import history, pauses, source_memory
from emrg_tick.state.store import known_tasks
from emrg_tick.tasks import load


class PresentAnswer(NamedTuple):
    # What a tick would decide now, which takes in only the checks that are due.
    report: Report
    # By condition, whether or not its check is due.
    found: dict[str, Sifted]
    coming: NextRun | None


def ask_now(world: World, name: str) -> PresentAnswer:
    records, journal = world.records(), Journal(world)
    record, found, coming = load.find(records, name), {}, None
    journal.tasks = load.valid(records)
    if task := record.task:
        with journal.guarding_directory():
            # First with no readings, so that a run that has failed has given its items back.
            decide_only(journal, [task])
            found = _check_every_condition(journal, task)
            rivals = journal.tasks if world.settings.max_starts else with_rivals(journal, [task])
            decide_only(journal, rivals)
            now = journal.inputs.began
            pause = pause_of(pauses.read(world.directory, now), task.name)
            if (decision := journal.decisions.get(task.name)) and decision.task:
                situation = Situation(
                    task, now, journal.inputs, RunnerStatus(cadence=decision.runners_cadence), pause
                )
                coming = coming_run(situation, decision, found)
    return PresentAnswer(gather([record], journal), found, coming)


def _read_side_by_side(journal: Journal, task: Task) -> dict[str, Mapping[str, Reading]]:
    """A source that hangs leaves the others their time."""
    world, now, reads = journal.world, journal.inputs.began, {}
    settings, seconds = world.settings, world.settings.check_timeout
    with ExitStack() as running:
        for name, when in task.when.items():
            memory = source_memory.read(world.directory, SourceKey.of(task, name).name)
            request = Request([task], settings, now, seconds, journal.tasks, when.options, memory)
            read = begin_read(world.conditions[name], request)
            reads[name] = running.enter_context(closing(read))
        return {name: readings_of(read) for name, read in reads.items()}


def _check_every_condition(journal: Journal, task: Task) -> dict[str, Sifted]:
    state, now, found = journal.world.store(task.name).state, journal.inputs.began, {}
    for name, readings in _read_side_by_side(journal, task).items():
        when = task.when[name]
        found[name] = sift(state, name, readings[task.name], when, now)
        is_due = check_times.is_due(task, state, name, now)
        is_starting = journal.decisions[task.name].ready
        is_stale = is_starting and check_times.needs_recheck(task, state, name, now)
        if not when.traits.slow or is_due or is_stale:
            journal.keep_readings(name, readings)
    return found


def ask_about(world: World, name: str, at: Instant) -> tuple[str, PastAnswer]:
    """With the name as the task's record has it. A task that has gone still has a history."""
    directory, now = world.directory, world.clock()
    name, record = world.find_even_if_removed(name)
    last_tick = directory.last_tick()
    present = Present(
        task=record.task if record else None,
        state=world.store(name).state if name.lower() in known_tasks(directory) else State(),
        pauses=pauses.read(directory, now),
        listing=read_noted(directory).off.get(name.lower(), EventKind.ENABLED),
        stopped_at=last_tick if last_tick and idle.have_stopped(last_tick, now) else None,
        zone=world.zone,
    )
    return name, look_back(name, at, history.read(directory), present)
