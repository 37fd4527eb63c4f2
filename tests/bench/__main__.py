"""`make bench [ROUNDS=n]`: a bad month, and what a tick costs."""

import sys
import tempfile
from pathlib import Path

from tests.bench import months, speed
from tests.fakes.programs import ROOT


def table(rows):
    header, *body = rows
    for row in (header, ["---"] * len(header), *body):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


with tempfile.TemporaryDirectory() as scratch:
    outcomes = months.play_all(Path(scratch))
    table(months.rows(outcomes))
    verdicts = months.targets(outcomes).items()
    table([["Target", "Met"], *([name, "yes" if met else "**no**"] for name, met in verdicts)])
    (ROOT / "docs" / "month.svg").write_text(months.chart(outcomes), "utf-8")
    bench = speed.Bench(Path(scratch), rounds=int(sys.argv[1]) if sys.argv[1:] else 21)
    print(bench.machine(), end="\n\n")
    table(bench.ticks())
    table(bench.refusals())
