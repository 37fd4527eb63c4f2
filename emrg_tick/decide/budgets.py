"""A task's daily limits, and what its runs have cost in the last 24 hours."""

import math
from collections.abc import Iterable

from emrg_tick.model.instants import DAY, Instant, reached
from emrg_tick.model.run import Result, Usage
from emrg_tick.model.state import Cost, State
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value
from emrg_tick.model.words import dollars

_RECENT_RUNS = 10
# For an agent that strangers can wake.
_DEFAULT_LIMITS = {"max_cost_per_day": 20, "max_wakes_per_day": 200}
# What a run counts as against the task's own budget, if no run has reported a cost.
_FLAT_COST = 1.0


class Limit(Value):
    amount: float
    # What a message calls it.
    setting: str
    is_default: bool = False


def cost_limit(task: Task, state: State) -> Limit | None:
    return _limit(task, state, "max_cost_per_day", task.max_cost_per_day)


def wake_limit(task: Task, state: State) -> Limit | None:
    return _limit(task, state, "max_wakes_per_day", task.max_wakes_per_day)


def _limit(task: Task, state: State, field: str, given: float | None) -> Limit | None:
    if given is not None:
        return Limit(given, field) if math.isfinite(given) else None
    if task.hears_from_strangers and (task.agent or state.has_reported):
        return Limit(_DEFAULT_LIMITS[field], f"the default {field}", is_default=True)
    return None


def wakes_resume(limit: Limit, state: State) -> Instant:
    """When enough of the task's wakes are over 24 hours old."""
    most = int(limit.amount)
    return state.wakes[-most] + DAY if len(state.wakes) >= most else 0


class Overrun(Value):
    spent: float
    limit: float
    # When enough of it is over 24 hours old.
    until: Instant
    setting: str
    has_estimates: bool = False

    def describe(self, runs: str) -> str:
        spent, limit = in_words(self.spent, self.has_estimates), dollars(self.limit)
        return f"{runs} have cost {spent} in 24 hours, and {self.setting} is {limit}"


def in_words(spent: float, is_estimate: bool) -> str:
    return f"an estimated {dollars(spent)}" if is_estimate else dollars(spent)


def estimate(task: Task, state: State) -> float | None:
    """What a run that reports no cost counts as."""
    limit = cost_limit(task, state)
    return highest_recent(state) or (_FLAT_COST if limit and not limit.is_default else None)


def highest_recent(state: State) -> float | None:
    return max((cost.usd for cost in _to_estimate_by(state.costs)), default=None)


def cost_of(task: Task, state: State, result: Result) -> Cost | None:
    if result.usage.cost_usd is not None:
        return Cost(result.ended, result.usage.cost_usd)
    amount = None if result.is_free else estimate(task, state)
    return Cost(result.ended, amount, is_estimate=True) if amount else None


def after_a_run(state: State, result: Result, cost: Cost | None, now: Instant) -> State:
    if cost:
        costs = (*state.costs, cost)
        older = (one for one in _to_estimate_by(costs) if reached(one.at + DAY, now))
        state = state._replace(costs=(*older, *recent(costs, now)))
    if not result.is_free:
        state = state._replace(is_cost_unknown=not cost or cost.is_estimate)
    return state._replace(has_reported=state.has_reported or result.usage != Usage())


def _to_estimate_by(costs: Iterable[Cost]) -> list[Cost]:
    """A run that cost nothing, as for a refused key, says nothing about one that timed out."""
    return [cost for cost in sorted(costs) if cost.usd and not cost.is_estimate][-_RECENT_RUNS:]


def recent(costs: Iterable[Cost], now: Instant) -> list[Cost]:
    return sorted(cost for cost in costs if not reached(cost.at + DAY, now))


def total(costs: Iterable[Cost]) -> float:
    return round(sum(cost.usd for cost in costs), 6)


def overrun(costs: Iterable[Cost], limit: Limit | None, now: Instant) -> Overrun | None:
    if limit is None:
        return None
    counted = recent(costs, now)
    spent = left = total(counted)
    until = None
    for cost in counted:
        if left < limit.amount:
            break
        left, until = round(left - cost.usd, 6), cost.at + DAY
    has_estimates = any(cost.is_estimate for cost in counted)
    return Overrun(spent, limit.amount, until, limit.setting, has_estimates) if until else None


def overrun_of_all(costs: Iterable[Cost], budget: float, now: Instant) -> Overrun | None:
    return overrun(costs, Limit(budget, "--max-cost-per-day"), now)
