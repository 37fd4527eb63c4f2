"""What a task's runs came to, by the rows of the history."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from statistics import median
from typing import NamedTuple

from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.run import causes_key


class Waits(NamedTuple):
    median: float
    longest: float


class Totals(NamedTuple):
    # By their causes, joined with +.
    runs: dict[str, int]
    ended: int
    failed: int
    seconds: float
    # None if no run reported one. `priced` is how many did.
    cost_usd: float | None
    priced: int
    items_done: int
    sent: int
    waits: Waits | None
    # The runs on each local day, with none left out.
    days: dict[date, int]


def totals(events: Sequence[Event], since: Instant, now: Instant) -> Totals:
    starts = [event for event in events if event.kind is EventKind.STARTED]
    ends = [event for event in events if event.ends_a_run]
    costs = [end.usage.cost_usd for end in ends if end.usage and end.usage.cost_usd is not None]
    first, runs_on = date.fromtimestamp(since), Counter(date.fromtimestamp(e.at) for e in starts)
    days = (first + timedelta(n) for n in range((date.fromtimestamp(now) - first).days + 1))
    return Totals(
        runs=dict(sorted(Counter(causes_key(start.causes) for start in starts).items())),
        ended=len(ends),
        failed=sum(end.kind is EventKind.FAILED for end in ends),
        seconds=round(sum(end.seconds or 0 for end in ends), 3),
        cost_usd=round(sum(costs), 6) if costs else None,
        priced=len(costs),
        items_done=sum(_items_done(events)),
        sent=sum(event.kind is EventKind.DELIVERED for event in events),
        waits=summarise([wait for start in starts for wait in start.waits]),
        days={day: runs_on[day] for day in days},
    )


def _items_done(events: Sequence[Event]) -> Iterator[int]:
    """A row that does not say is of a run whose items all shared its result."""
    taken = 0
    for event in events:
        if event.kind is EventKind.STARTED:
            taken = event.id_count
        elif event.items_done is not None:
            yield event.items_done
        elif event.kind is EventKind.SUCCEEDED:
            yield taken


def summarise(waits: Sequence[float]) -> Waits | None:
    return Waits(median(waits), max(waits)) if waits else None
