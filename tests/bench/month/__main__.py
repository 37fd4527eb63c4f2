"""`python -m tests.bench.month [SEEDS]` plays the months, prints the table and draws the chart.

It exits with 1 if a goal is missed.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

from tests.bench.month import report
from tests.bench.month.player import play_and_judge
from tests.bench.month.script import bad_month, calm_month
from tests.bench.tables import met, table
from tests.fakes.programs import ROOT

SEEDS = 10


def play(seeds):
    months = [
        kind(seed, reports)
        for seed, reports, kind in product(seeds, (True, False), (bad_month, calm_month))
    ]
    # A month spends some of its time waiting for other processes.
    with ProcessPoolExecutor(os.cpu_count() + 1, max_tasks_per_child=1) as pool:
        verdicts = pool.map(play_and_judge, months)
        for seed in seeds:
            played = report.Seed(seed, *(next(verdicts) for _ in range(4)))
            print(f"seed {seed}:", *played.misses() or ["nothing is amiss"], file=sys.stderr)
            yield played


if __name__ == "__main__":
    number = int(sys.argv[1]) if sys.argv[1:] else SEEDS
    played = list(play(range(1, number + 1)))
    goals = report.goals(played)
    header = [f"The worst of {number} seeds", "Result", "Goal", "Met"]
    table(header, ([*row, met(is_met)] for *row, is_met in goals))
    table(["In each month", "Least", "Most"], report.ranges(played))
    if number == SEEDS:
        (ROOT / "docs" / "month.svg").write_text(report.chart(played), "utf-8")
    sys.exit(not all(is_met for *_, is_met in goals))
