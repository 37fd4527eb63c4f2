"""Ticking through a scenario, minute by minute."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from emrg_tick.engine.journal import Journal
from emrg_tick.engine.tick import tick_records
from emrg_tick.engine.world import World
from emrg_tick.model.event import Event
from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import ON_SUCCESS
from emrg_tick.model.problems import Problem
from emrg_tick.model.task import Task
from emrg_tick.simulation.memory import MemoryDir, MemoryStores
from emrg_tick.simulation.scenario import TICKS, Scenario
from emrg_tick.simulation.scripted import (
    Downtime,
    ScriptedDestination,
    ScriptedRunner,
    ScriptedSource,
)
from emrg_tick.state import history
from emrg_tick.supervisor.sender import Sender
from emrg_tick.tasks import load
from emrg_tick.tasks.load import Record


class Played(NamedTuple):
    scenario: Scenario
    tasks: list[Task]
    runner: ScriptedRunner
    sources: dict[str, ScriptedSource]
    # The history that the ticks wrote, and each of their problems as it first stood.
    events: list[Event]
    problems: list[tuple[Instant, Problem]]


def play(real: World, records: Sequence[Record], scenario: Scenario) -> Played:
    """Of the real world it takes only the options, and what each condition is like."""
    tasks, now = load.valid(records), scenario.start
    directory, read_store = MemoryDir(), MemoryStores().read
    destinations = {ON_SUCCESS: ScriptedDestination(scenario, lambda: now)}
    runner = ScriptedRunner(
        scenario, lambda task: Sender(task, directory, destinations, lambda: now, read_store)
    )
    sources = {
        name: ScriptedSource(name, condition.traits, scenario, tasks, runner)
        for name, condition in real.conditions.items()
    }
    world = World(
        real.settings._replace(wait=False, dry_run=False, environment={}),
        directory,
        sources,
        lambda kind: runner,
        clock=lambda: now,
        zone=scenario.zone,
        read_store=read_store,
    )
    problems: list[tuple[Instant, Problem]] = []
    standing: set[str] = set()
    sleep = Downtime(scenario, TICKS)
    while now < scenario.end:
        if not (wake := sleep.lasts_until(now)):
            report = tick_records(Journal(world), records)
            problems += [(now, one) for one in report.problems if one.key not in standing]
            standing = {problem.key for problem in report.problems}
            # The ticks in between would have nothing to do, as the idle note has it.
            wake = min(report.quiet_until, runner.next_end(now), scenario.end)
        now += 60 * max(1, math.ceil((wake - now) / 60))
    return Played(scenario, tasks, runner, sources, history.read(world.directory).events, problems)
