"""`make bench [ROUNDS=n]`: what a tick costs, and what `when` buys."""

import sys
import tempfile
from pathlib import Path

from tests.bench import chart, replay, speed
from tests.fakes.programs import ROOT


def table(rows):
    header, *body = rows
    for row in (header, ["---"] * len(header), *body):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


with tempfile.TemporaryDirectory() as scratch:
    bench = speed.Bench(Path(scratch), rounds=int(sys.argv[1]) if sys.argv[1:] else 31)
    print(bench.machine(), end="\n\n")
    table(bench.ticks())
    table(bench.refusals())
    week = replay.workload()
    print(f"{len(week)} messages in the week.\n")
    outcomes = [replay.run(Path(scratch), policy, week) for policy in replay.POLICIES]
    table(replay.rows(outcomes))
    (ROOT / "docs" / "replay.svg").write_text(chart.draw(outcomes), "utf-8")
