"""What runs have cost in the last 24 hours, against a limit."""

from collections.abc import Iterable
from typing import NamedTuple

from emrg_tick.model.instants import DAY, Instant, reached
from emrg_tick.model.state import Cost
from emrg_tick.model.words import dollars


class Overrun(NamedTuple):
    spent: float
    limit: float
    # When enough of it is over 24 hours old.
    until: Instant

    def describe(self, runs: str, setting: str) -> str:
        spent, limit = dollars(self.spent), dollars(self.limit)
        return f"{runs} have cost {spent} in 24 hours, and {setting} is {limit}"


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
    return Overrun(spent, limit, until) if until else None
