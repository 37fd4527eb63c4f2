"""What a scenario came to: its runs, what they achieved, and how they differ from `expect`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from emrg_tick.explain.statistics import Waits, summarise
from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.task import Task
from emrg_tick.simulation.play import Played
from emrg_tick.simulation.scenario import Expected


class PlayedRun(NamedTuple):
    at: Instant
    task: str
    causes: tuple[str, ...]
    # "ok", "failed", or "running" as the scenario ends.
    result: str
    items: list[str]


class Tally(NamedTuple):
    task: str
    runs: int
    failed: int
    # The runs that had nothing to deal with.
    empty: int
    # From each item's arrival to the start of the run that dealt with it; and those that none did.
    waits: Waits | None
    unserved: int
    set_aside: int
    # The answers that on_success took, and those that were still in the outbox at the end.
    sent: int
    unsent: int


class Difference(NamedTuple):
    """One of the two is None where the other has no counterpart."""

    expected: Expected | None
    found: PlayedRun | None

    @property
    def at(self) -> Instant:
        either = self.expected or self.found
        assert either
        return either.at


def played_runs(played: Played) -> list[PlayedRun]:
    """In order of time, and within one tick in the order of the task file."""
    found = []
    for task in played.tasks:
        for one in played.runner.runs[task.name]:
            result = "ok" if one.result.is_success else "failed"
            result = result if one.result.ended <= played.scenario.end else "running"
            found.append(PlayedRun(one.run.started, task.name, one.run.causes, result, one.ids))
    return sorted(found, key=lambda one: one.at)


def tally(played: Played, task: Task) -> Tally:
    runs, end = played.runner.runs[task.name], played.scenario.end
    # Some items are handed to runs by their ids, and a run finds the others by itself.
    handed, found = dict[str, Instant](), list[Instant]()
    for name, source in played.sources.items():
        arrived = source.arrived(task.name, 0, end)
        if task.items and name in task.when and not source.traits.is_level:
            handed |= {item.id: item.at for item in arrived}
        else:
            found += [item.at for item in arrived]
    found.sort()
    served, empty, waits = 0, 0, []
    for one in runs:
        started = one.run.started
        until = bisect_right(found, started)
        empty += until == served and not (task.items and one.ids)
        waits += [started - handed.pop(id) for id in one.done if id in handed]
        if one.result.is_success:
            waits += [started - at for at in found[served:until]]
            served = until
    failed = sum(not result.is_success and result.ended <= end for _, result in runs)
    changes = {EventKind.SET_ASIDE: 1, EventKind.AGAIN: -1}
    own = [event for event in played.events if event.task == task.name]
    set_aside = sum(changes.get(event.kind, 0) * event.id_count for event in own)
    unserved = len(found) - served + len(handed) - set_aside
    sent = sum(event.kind is EventKind.DELIVERED for event in own)
    good = sum(event.kind is EventKind.SUCCEEDED for event in own)
    numbers = unserved, set_aside, sent, good - sent if task.on_success else 0
    return Tally(task.name, len(runs), failed, empty, summarise(waits), *numbers)


def differences(expected: list[Expected], found: list[PlayedRun]) -> Iterator[Difference]:
    """Runs are matched by time and task, so those of one tick may be listed in any order."""
    unmatched: dict[tuple[Instant, str], list[PlayedRun]] = defaultdict(list)
    for run in found:
        unmatched[run.at, run.task].append(run)
    pairs = []
    for one in expected:
        alike = unmatched[one.at, one.task]
        pairs.append(Difference(one, alike.pop(0) if alike else None))
    pairs += [Difference(None, run) for runs in unmatched.values() for run in runs]
    for pair in sorted(pairs, key=lambda pair: pair.at):
        if not pair.expected or not pair.found or not _agree(pair.expected, pair.found):
            yield pair


def _agree(expected: Expected, found: PlayedRun) -> bool:
    return set(expected.causes) <= set(found.causes) and expected.result in (None, found.result)
