"""A seeded week of messages, replayed minute by minute through the real tick."""

import random
import statistics
from bisect import bisect_left
from dataclasses import dataclass

from emrg_tick.model.instants import DAY, iso
from tests.fakes.lark_cli import HOST
from tests.fakes.rig import START, Rig

POLICIES = {
    "Every 15 minutes": "interval: 900",
    "Every 4 hours": "interval: 14400",
    "4 hours, feishu: 300": "interval: 14400, when: {feishu: 300}",
    "Never, feishu: 5m, hours": (
        "interval: never, when: {feishu: 5m}, timezone: UTC, "
        "hours: [{days: workdays, from: '09:00', to: '18:00'}]"
    ),
}
ROUND_SECONDS = 180
INDEX_LAG = 15


@dataclass
class Outcome:
    policy: str
    rounds: int
    empty: int
    median: float
    p95: float
    searches: int
    calls: int


def workload():
    """Seconds into the week at which messages are sent: bursts, in office hours."""
    chance, times = random.Random(2026), []
    for day in range(5):
        burst = 9 * 3600
        while (burst := burst + chance.expovariate(1 / 4500)) < 18 * 3600:
            at = day * DAY + burst
            times.append(at)
            while chance.random() < 2 / 3:
                times.append(at := at + chance.expovariate(1 / 90))
    return sorted(times)


def run(scratch, policy, week):
    rig = Rig(scratch / "replay")
    rig.task(f"{POLICIES[policy]}, run: agent")
    rig.keep_in_memory()
    rig.scripted.script = lambda name, number: (ROUND_SECONDS, None)
    coming = [at + INDEX_LAG for at in week]
    for minute in range(7 * 1440):
        rig.now = START + minute * 60
        while coming and coming[0] <= minute * 60:
            rig.message(f"om_{len(coming)}")
            del coming[0]
        result = rig.tick()
        assert result.problems == []
        if result["inbox"]["trigger"] == "delivered":
            sweep(rig)
    # A round deals with whatever a search can find as it starts.
    starts = rig.starts()
    served_by = [bisect_left(starts, at + INDEX_LAG) for at in week]
    waits = [(starts[number] - at) / 60 for number, at in zip(served_by, week, strict=True)]
    searches = sum("+messages-search" in call for call in rig.lark_calls)
    return Outcome(
        policy,
        rounds=len(starts),
        empty=len(starts) - len(set(served_by)),
        median=statistics.median(waits),
        p95=statistics.quantiles(waits, n=20)[-1],
        searches=searches,
        calls=rig.account["api_calls"],
    )


def sweep(rig):
    """A round makes the same two searches as a poll."""
    search = f"lark-cli im +messages-search --as user --page-all --start {iso(rig.now - DAY)}"
    for narrow in (f"--at-chatter-ids {HOST}", "--chat-type p2p"):
        assert rig.run_lark(f"{search} {narrow}".split()).status == 0


def rows(outcomes):
    header = ["Policy", "Rounds", "Found nothing", "Median wait", "95th percentile"]
    return [[*header, "Searches", "API calls"], *map(row, outcomes)]


def row(outcome):
    waits = f"{outcome.median:.1f} min", f"{outcome.p95:.1f} min"
    costs = f"{outcome.searches:,}", f"{outcome.calls:,}"
    return [outcome.policy, outcome.rounds, outcome.empty, *waits, *costs]
