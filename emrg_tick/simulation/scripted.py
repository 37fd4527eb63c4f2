"""A runner and sources that do what the scenario says."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from emrg_tick.conditions.base import Condition, Request
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Items, Level, Reading, Traits
from emrg_tick.model.run import TIMED_OUT, Run, Usage
from emrg_tick.model.runner import RunnerStatus, Started
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, duration
from emrg_tick.runners.base import Runner
from emrg_tick.simulation.scenario import Scenario

_AT = attrgetter("at")


class Item(NamedTuple):
    at: Instant
    id: str


class Downtime:
    """The outages of one source, or of the ticks. Time must not go back between two questions."""

    def __init__(self, scenario: Scenario, what: str) -> None:
        self._coming = deque(outage for outage in scenario.outages if outage.what == what)
        self._until = 0.0

    def lasts_until(self, now: Instant) -> Instant | None:
        while self._coming and self._coming[0].at <= now:
            self._until = max(self._until, self._coming.popleft().until)
        return self._until if now < self._until else None


class ScriptedRunner(Runner):
    def __init__(self, scenario: Scenario) -> None:
        self._run_time, self._usage = scenario.run_time, Usage(scenario.run_cost)
        self._failings, self._limits = deque(scenario.failings), scenario.limits
        self._to_fail: dict[str, int] = defaultdict(int)
        self._bad = {id for id, arrival in scenario.items() if arrival.is_bad}
        # By task, the ids of the good runs that have ended.
        self.done: dict[str, set[str]] = defaultdict(set)
        # Each has its end and its result from the start, though the engine learns of them later.
        self.runs: dict[str, list[Run]] = defaultdict(list)

    def look(self, task: Task, state: State, now: Instant) -> RunnerStatus:
        if not state.open_run:
            return RunnerStatus()
        run = self.runs[task.name][-1]
        if not has_ended(run, now):
            return RunnerStatus(busy=True)
        self.done[task.name].update(() if run.failure else ids_of(run))
        return RunnerStatus((run,))

    def start(self, task: Task, run: Run) -> Started:
        self.runs[task.name].append(self._refused(task, run) or self._played(task, run))
        return Started(run)

    def _refused(self, task: Task, run: Run) -> Run | None:
        limits = (one for one in self._limits if one.task in (None, task.name))
        resets = [one.reset for one in limits if one.at <= run.started < one.reset]
        if not task.run or not resets:
            return None
        run = run._replace(ended=run.started + 1, failure="the scenario has a usage limit")
        return run._replace(is_limited=True, reset=max(resets))

    def _played(self, task: Task, run: Run) -> Run:
        while self._failings and self._failings[0].at <= run.started:
            failing = self._failings.popleft()
            self._to_fail[failing.task] += failing.number
        seconds, failure = self._run_time, None
        if self._to_fail[task.name]:
            self._to_fail[task.name] -= 1
            failure = "the scenario makes it fail"
        elif bad := next((id for id in ids_of(run) if id in self._bad), None):
            failure = f"{bad} is bad"
        if task.run and seconds > task.timeout:
            seconds, failure = task.timeout, f"{TIMED_OUT} {duration(task.timeout)}"
        return run._replace(ended=run.started + seconds, failure=failure, usage=self._usage)

    def next_end(self, now: Instant) -> Instant:
        ends = (runs[-1].ended or 0 for runs in self.runs.values() if runs)
        return min((end for end in ends if end > now), default=NEVER)

    def served_until(self, task: str, now: Instant) -> Instant:
        """A good run that is given no list has dealt with all that had arrived by its start."""
        good = (run for run in reversed(self.runs[task]) if not run.failure)
        return next((run.started for run in good if has_ended(run, now)), 0)


def has_ended(run: Run, now: Instant) -> bool:
    return (run.ended or 0) <= now


def ids_of(run: Run) -> list[str]:
    return [id for ids in run.items.values() for id in ids]


class ScriptedSource(Condition):
    link = "the scenario"
    can_hang = False

    def __init__(
        self,
        name: str,
        traits: Traits,
        scenario: Scenario,
        tasks: Sequence[Task],
        runner: ScriptedRunner,
    ) -> None:
        self.traits, self.reads = traits, 0
        self._downtime, self._runner = Downtime(scenario, name), runner
        having = [task for task in tasks if name in task.when]
        # If no task has the condition, it is left to the cadence of them all.
        self._concerned = {task.name for task in having or tasks}
        self._by_agent: dict[str, list[str]] = defaultdict(list)
        for task in tasks:
            self._by_agent[task.agent].append(task.name)
        # By task; those under None are for all that are concerned.
        self._items: dict[str | None, list[Item]] = defaultdict(list)
        for id, arrival in scenario.items():
            if arrival.condition == name:
                self._items[arrival.task].append(Item(arrival.at, id))
        # By task: when the source was last read, and what it then listed.
        self._listed: dict[str, tuple[Instant, list[Item]]] = {}

    def read(self, request: Request) -> Mapping[str, Reading]:
        self.reads += 1
        if self._downtime.lasts_until(request.now):
            raise Failure("the scenario has it down")
        read = self._level if self.traits.is_level else self._within_reach
        return {task.name: read(task, request.now) for task in request.tasks}

    def arrived(self, task: str, after: Instant, until: Instant) -> list[Item]:
        lists = [self._items[task], self._items[None] if task in self._concerned else []]
        found: list[Item] = []
        for items in filter(None, lists):
            found += items[
                bisect_right(items, after, key=_AT) : bisect_right(items, until, key=_AT)
            ]
        return found

    def _within_reach(self, task: Task, now: Instant) -> Items:
        oldest = now - self.traits.reach - 1 if self.traits.reach else 0
        read, listed = self._listed.get(task.name, (0, []))
        listed = [item for item in listed + self.arrived(task.name, read, now) if item.at > oldest]
        if self.traits.lists_waiting:
            listed = [item for item in listed if not self._is_dealt_with(task, item, now)]
        self._listed[task.name] = now, listed
        return Items(tuple(item.id for item in listed))

    def _is_dealt_with(self, task: Task, item: Item, now: Instant) -> bool:
        if task.items:
            return item.id in self._runner.done[task.name]
        return item.at <= self._runner.served_until(task.name, now)

    def _level(self, task: Task, now: Instant) -> Level:
        """Tasks with one agent read each other's."""
        ids = [
            item.id
            for name in self._by_agent[task.agent]
            for item in self.arrived(name, self._runner.served_until(name, now), now)
        ]
        if not ids:
            return Level(False, f"no open {self.traits.noun}")
        return Level(True, count(len(ids), f"open {self.traits.noun}"), f"{ids[-1]} {len(ids)}")
