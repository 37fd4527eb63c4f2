"""A runner and sources that do what the scenario says."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from emrg_tick.conditions.base import Condition, Request
from emrg_tick.decide import settle, turns
from emrg_tick.decide.situation import Situation, TickInputs
from emrg_tick.model.content import About
from emrg_tick.model.instants import NEVER, Instant
from emrg_tick.model.outbox import ON_SUCCESS, Fate, OutboxEntry, Outcome, Payload
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Items, Level, Reading, Traits
from emrg_tick.model.run import BOOKED, ItemResult, Kind, Progress, Result, Run, Usage
from emrg_tick.model.runner import RunnerStatus, Started
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, duration
from emrg_tick.runners.base import Runner
from emrg_tick.simulation.scenario import AGENT, Scenario
from emrg_tick.state import payloads, records
from emrg_tick.supervisor.on_success import OnSuccess
from emrg_tick.supervisor.sender import Sender

_AT = attrgetter("at")


class ScriptedItem(NamedTuple):
    at: Instant
    id: str
    chat: str


class Downtime:
    """The outages of one source, or of the ticks. Time must not go back between two questions."""

    def __init__(self, scenario: Scenario, what: str) -> None:
        self._coming = deque(outage for outage in scenario.outages if outage.what == what)
        self._until = 0.0

    def lasts_until(self, now: Instant) -> Instant | None:
        while self._coming and self._coming[0].at <= now:
            self._until = max(self._until, self._coming.popleft().until)
        return self._until if now < self._until else None


class ScriptedRun(NamedTuple):
    """It has its result from the start, though the engine learns of that later."""

    run: Run
    result: Result

    @property
    def ids(self) -> list[str]:
        return [id for ids in self.run.items.values() for id in ids]

    @property
    def done(self) -> list[str]:
        reports = {id: one for own in self.result.per_item.values() for id, one in own.items()}
        shared = ItemResult(self.result.is_success)
        return [id for id in self.ids if reports.get(id, shared).is_done]


class ScriptedDestination:
    longest_wait = OnSuccess.longest_wait

    def __init__(self, scenario: Scenario, clock: Callable[[], Instant]) -> None:
        self._downtime, self._clock = Downtime(scenario, ON_SUCCESS), clock

    def send(self, entry: OutboxEntry, payload: Payload) -> Outcome:
        if self._downtime.lasts_until(self._clock()):
            return Outcome(Fate.TRY_AGAIN, "the scenario has it down")
        return Outcome(Fate.SENT)


class ScriptedRunner(Runner):
    def __init__(self, scenario: Scenario, sender_of: Callable[[str], Sender]) -> None:
        self._sender_of = sender_of
        self._scenario, self._downtime = scenario, Downtime(scenario, AGENT)
        self._failings = deque(scenario.failings)
        self._to_fail: dict[str, int] = defaultdict(int)
        self._bad = {id for id, arrival in scenario.items() if arrival.is_bad}
        # By task, the ids that runs have done, once those have ended.
        self.done: dict[str, set[str]] = defaultdict(set)
        self.runs: dict[str, list[ScriptedRun]] = defaultdict(list)
        # By task, the run or the wake that it last started.
        self._latest: dict[str, ScriptedRun] = {}

    def look(self, task: Task, state: State, now: Instant) -> RunnerStatus:
        if not state.open_run:
            return RunnerStatus()
        if (last := self._latest[task.name]).result.ended > now:
            return RunnerStatus(busy=True)
        self.done[task.name].update(last.done)
        return RunnerStatus((Progress(*last),))

    def start(self, task: Task, run: Run) -> Started:
        play = self._play_turns if run.has_turns else self._play
        self._latest[task.name] = play(task, run)
        return Started(Progress(run))

    def _play(self, task: Task, run: Run) -> ScriptedRun:
        refusal = None if task.is_a_daemons else self._refusal(task, run.started)
        result = refusal or self._result(task, run)
        if task.on_success and result.is_success:
            id, data = payloads.entry_id(run.id), records.dumps(Payload(""))
            self._sender_of(task.name).directory.write(payloads.file_of(task.name, id), data)
            entry = OutboxEntry(id, ON_SUCCESS, run.id, result.ended, len(data))
            result = result._replace(outgoing=(entry,))
        self.runs[task.name].append(played := ScriptedRun(run, result))
        return played

    def _play_turns(self, task: Task, wake: Run) -> ScriptedRun:
        """Its turns are all played as it starts, and it lasts as long as one run."""
        sender, now, served = self._sender_of(task.name), wake.started, set[str]()
        sender.change(partial(settle.apply_runs, task, runs=[Progress(wake)], now=now))
        situation = Situation(task, now, TickInputs(now))
        while True:
            id = f"{wake.id}-{len(served)}"
            begin = partial(turns.begin_next, situation, id=id, served=served, is_by_a_person=False)
            if not (begun := sender.change(begin).turns):
                return ScriptedRun(wake, Result(Kind.SUCCEEDED, now + self._scenario.run_time))
            played = self._play(task, begun[0])
            served.update(played.ids)
            self.done[task.name].update(played.done)
            sender.change(
                partial(settle.end_turn, task, turn=played.run, result=played.result, now=now)
            )

    def send(self, task: Task, now: Instant, by_hand: OutboxEntry | None = None) -> bool:
        self._sender_of(task.name).send_due()
        return True

    def _refusal(self, task: Task, now: Instant) -> Result | None:
        limits = (one for one in self._scenario.limits if one.task in (None, task.name))
        if resets := [one.reset for one in limits if one.at <= now < one.reset]:
            return Result(
                Kind.LIMITED, now + 1, "the scenario has a usage limit", reset=max(resets)
            )
        if self._downtime.lasts_until(now):
            return Result(Kind.OUTAGE, now + 1, "the scenario has the agent down")
        return None

    def _result(self, task: Task, run: Run) -> Result:
        while self._failings and self._failings[0].at <= run.started:
            failing = self._failings.popleft()
            self._to_fail[failing.task] += failing.number
        seconds, usage = self._scenario.run_time, Usage(self._scenario.run_cost)
        is_failing = self._to_fail[task.name] > 0
        self._to_fail[task.name] -= is_failing
        if not task.is_a_daemons and seconds > task.timeout:
            reason = f"timed out after {duration(task.timeout)}"
            return Result(Kind.TIMED_OUT, run.started + task.timeout, reason, usage=usage)
        result = Result(Kind.SUCCEEDED, run.started + seconds, usage=usage)
        if is_failing:
            return result._replace(kind=Kind.FAILED, reason="the scenario makes it fail")
        if task.items and self._scenario.run_reports:
            result = result._replace(per_item=self._reports(run))
        played = ScriptedRun(run, result)
        bad = [id for id in played.ids if id in self._bad]
        if bad and (not result.per_item or not played.done):
            return result._replace(kind=Kind.FAILED, reason=f"{bad[0]} is bad")
        return result

    def _reports(self, run: Run) -> dict[str, dict[str, ItemResult]]:
        return {
            name: {id: ItemResult(id not in self._bad, "it is bad") for id in ids}
            for name, ids in run.items.items()
            if name != BOOKED
        }

    def next_end(self, now: Instant) -> Instant:
        ends = (last.result.ended for last in self._latest.values())
        return min((end for end in ends if end > now), default=NEVER)

    def served_until(self, task: str, now: Instant) -> Instant:
        """A good run that is given no list has dealt with all that had arrived by its start."""
        good = (one for one in reversed(self.runs[task]) if one.result.is_success)
        return next((run.started for run, result in good if result.ended <= now), 0)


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
            self._by_agent[task.emrg_agent].append(task.name)
        # By task; those under None are for all that are concerned.
        self._items: dict[str | None, list[ScriptedItem]] = defaultdict(list)
        for id, arrival in scenario.items():
            if arrival.condition == name:
                self._items[arrival.task].append(ScriptedItem(arrival.at, id, arrival.chat))
        # By task: when the source was last read, and what it then listed.
        self._listed: dict[str, tuple[Instant, list[ScriptedItem]]] = {}

    def read(self, request: Request) -> Mapping[str, Reading]:
        self.reads += 1
        if self._downtime.lasts_until(request.now):
            raise Failure("the scenario has it down")
        read = self._level if self.traits.is_level else self._within_reach
        return {task.name: read(task, request.now) for task in request.tasks}

    def arrived(self, task: str, after: Instant, until: Instant) -> list[ScriptedItem]:
        lists = [self._items[task], self._items[None] if task in self._concerned else []]
        found: list[ScriptedItem] = []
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
        about = {item.id: About(item.chat, item.chat) for item in listed if task.has_content}
        return Items(tuple(item.id for item in listed), about=about)

    def _is_dealt_with(self, task: Task, item: ScriptedItem, now: Instant) -> bool:
        if task.items:
            return item.id in self._runner.done[task.name]
        return item.at <= self._runner.served_until(task.name, now)

    def _level(self, task: Task, now: Instant) -> Level:
        """Tasks with one agent read each other's."""
        ids = [
            item.id
            for name in self._by_agent[task.emrg_agent]
            for item in self.arrived(name, self._runner.served_until(name, now), now)
        ]
        if not ids:
            return Level(False, f"no open {self.traits.noun}")
        return Level(True, count(len(ids), f"open {self.traits.noun}"), f"{ids[-1]} {len(ids)}")
