"""What the runs said, for `answers`. Give it a read-only world."""

import heapq
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from emrg_tick.engine.world import World
from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Failure, Problem
from emrg_tick.model.run import Answer
from emrg_tick.operations.status import survey
from emrg_tick.state import answers, history
from emrg_tick.state.store import known_tasks


class Told(NamedTuple):
    task: str
    answer: Answer
    # Why it has not been delivered, if an attempt has failed.
    undelivered: str | None
    # How it was delivered, if that was not simply by sending it.
    delivered: str = ""


class Answers:
    """The answers of runs that ended since a time: the last so many, or all of them for 0.

    They are read one at a time, oldest first. The rest is known once they all have been.
    """

    def __init__(self, world: World, name: str | None, since: Instant, last: int) -> None:
        directory, records = world.directory, world.records_if_readable()
        # A task that has been removed still has its answers.
        known = known_tasks(directory)
        if name is not None and name.lower() not in known:
            world.name_of(name, records)
        # This takes in the runs that have ended since the last tick.
        with suppress(Failure):
            survey(world, name)
        spellings = {record.name.lower(): record.name for record in records or ()}
        self._logs = {
            spellings.get(key, key): answers.log(directory, key)
            for key in (sorted(known) if name is None else [name.lower()])
        }
        self._history = history.log(directory)
        self._since, self._last = since, last
        self.runs = self.priced = 0
        self.cost_usd = 0.0

    def __iter__(self) -> Iterator[Told]:
        failures, remarks = self._deliveries()
        found: Iterable[tuple[str, Answer]]
        found = heapq.merge(*map(self._of_task, self._logs), key=lambda one: one[1].started)
        if self._last:
            found = chosen = deque(found, min(self._last, sys.maxsize))
            if len(chosen) == self._last:
                self._since = max(self._since, chosen[0][1].started)
        for task, answer in found:
            self.runs += 1
            self.priced += answer.cost_usd is not None
            self.cost_usd += answer.cost_usd or 0
            yield Told(task, answer, failures.get(answer.run_id), remarks.get(answer.run_id, ""))

    def _deliveries(self) -> tuple[dict[str, str], dict[str, str]]:
        """By run, why its answer has not been delivered; and what was said of its delivery."""
        failures, remarks = dict[str, str](), dict[str, str]()
        for event in self._history.rows(holding=b'"run":'):
            if event.kind is EventKind.DELIVERED:
                failures.pop(event.run_id, None)
                remarks |= {event.run_id: event.detail} if event.detail else {}
            elif event.kind in (EventKind.UNDELIVERED, EventKind.HELD):
                failures[event.run_id] = event.detail
            elif event.kind is EventKind.DROPPED:
                failures[event.run_id] = "it was dropped by hand"
        return failures, remarks

    def _of_task(self, task: str) -> Iterator[tuple[str, Answer]]:
        for answer in answers.one_for_each_run(self._logs[task].rows()):
            if answer.started + answer.seconds >= self._since:
                yield task, answer

    def cut_short(self) -> dict[str, Instant]:
        """How far back each task's log reaches, if answers that were asked for may have gone."""
        reaches = {task: log.kept_from for task, log in self._logs.items()}
        return {task: at for task, at in reaches.items() if at > self._since}

    def _lost_answers(self) -> list[Problem]:
        return [
            problem
            for task, log in self._logs.items()
            for problem in log.problems(f'what the runs of task "{task}" said', self._since)
        ]

    def is_partial(self) -> bool:
        return bool(self.cut_short() or self._lost_answers())

    def problems(self) -> list[Problem]:
        deliveries = self._history.problems("whether an on_success failed", self._since)
        return self._lost_answers() + deliveries
