"""What a scenario came to: its runs, what they achieved, and how they differ from `expect`."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from emrg_tick.explain.statistics import Waits, summarise
from emrg_tick.model.instants import Instant
from emrg_tick.simulation.play import Played
from emrg_tick.simulation.scenario import Expected
from emrg_tick.simulation.scripted import has_ended


class Round(NamedTuple):
    at: Instant
    task: str
    causes: tuple[str, ...]
    # "ok", "failed", or "running" as the scenario ends.
    result: str


class Tally(NamedTuple):
    task: str
    rounds: int
    failed: int
    # The rounds that had nothing to deal with.
    empty: int
    # From each item's arrival to the start of the run that dealt with it; and those that none did.
    waits: Waits | None
    unserved: int


class Difference(NamedTuple):
    """One of the two is None where the other has no counterpart."""

    expected: Expected | None
    found: Round | None

    @property
    def at(self) -> Instant:
        either = self.expected or self.found
        assert either
        return either.at


def rounds(played: Played) -> list[Round]:
    """In order of time, and within one tick in the order of the task file."""
    found = []
    for task in played.tasks:
        for run in played.runner.runs[task.name]:
            result = "failed" if run.failure else "ok"
            is_over = has_ended(run, played.scenario.end)
            found.append(
                Round(run.started, task.name, run.causes, result if is_over else "running")
            )
    return sorted(found, key=lambda one: one.at)


def tally(played: Played, task: str) -> Tally:
    runs, end = played.runner.runs[task], played.scenario.end
    sources = played.sources.values()
    arrivals = sorted(item.at for source in sources for item in source.arrived(task, 0, end))
    served, empty, waits = 0, 0, []
    for run in runs:
        arrived = bisect_right(arrivals, run.started)
        empty += arrived == served
        if not run.failure:
            waits += [run.started - at for at in arrivals[served:arrived]]
            served = arrived
    failed = sum(bool(run.failure) and has_ended(run, end) for run in runs)
    return Tally(task, len(runs), failed, empty, summarise(waits), len(arrivals) - served)


def differences(expected: list[Expected], found: list[Round]) -> Iterator[Difference]:
    """Runs are matched by time and task, so those of one tick may be listed in any order."""
    unmatched = {(one.at, one.task): one for one in found}
    pairs = [Difference(one, unmatched.pop((one.at, one.task), None)) for one in expected]
    pairs += [Difference(None, one) for one in unmatched.values()]
    for pair in sorted(pairs, key=lambda pair: pair.at):
        if not pair.expected or not pair.found or not _agree(pair.expected, pair.found):
            yield pair


def _agree(expected: Expected, found: Round) -> bool:
    return set(expected.causes) <= set(found.causes) and expected.result in (None, found.result)
