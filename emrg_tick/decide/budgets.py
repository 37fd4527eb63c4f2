"""What runs have cost in the last 24 hours, against a limit."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from emrg_tick.model.instants import DAY, Instant, reached
from emrg_tick.model.state import Cost
from emrg_tick.model.words import dollars

_RECENT_RUNS = 10


class Overrun(NamedTuple):
    spent: float
    limit: float
    # When enough of it is over 24 hours old.
    until: Instant
    has_estimates: bool = False

    def describe(self, runs: str, setting: str) -> str:
        spent, limit = in_words(self.spent, self.has_estimates), dollars(self.limit)
        return f"{runs} have cost {spent} in 24 hours, and {setting} is {limit}"


def in_words(spent: float, is_estimate: bool) -> str:
    return f"an estimated {dollars(spent)}" if is_estimate else dollars(spent)


def estimate(costs: Iterable[Cost] | None) -> float | None:
    """What a run that reports no cost counts as: the dearest of the recent runs."""
    return max((cost.usd for cost in _to_estimate_by(costs or ())), default=None)


def worth_keeping(costs: Sequence[Cost], now: Instant) -> tuple[Cost, ...]:
    older = (cost for cost in _to_estimate_by(costs) if reached(cost.at + DAY, now))
    return (*older, *recent(costs, now))


def _to_estimate_by(costs: Iterable[Cost]) -> list[Cost]:
    """A run that cost nothing, as for a refused key, says nothing about one that timed out."""
    return [cost for cost in sorted(costs) if cost.usd and not cost.is_estimate][-_RECENT_RUNS:]


def recent(costs: Iterable[Cost] | None, now: Instant) -> list[Cost]:
    return sorted(cost for cost in costs or () if not reached(cost.at + DAY, now))


def total(costs: Iterable[Cost]) -> float:
    return round(sum(cost.usd for cost in costs), 6)


def overrun(costs: Iterable[Cost] | None, limit: float | None, now: Instant) -> Overrun | None:
    if limit is None:
        return None
    counted = recent(costs, now)
    spent = left = total(counted)
    until = None
    for cost in counted:
        if left < limit:
            break
        left, until = round(left - cost.usd, 6), cost.at + DAY
    has_estimates = any(cost.is_estimate for cost in counted)
    return Overrun(spent, limit, until, has_estimates) if until else None
