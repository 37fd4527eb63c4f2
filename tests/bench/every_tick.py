"""The month's player leaves quiet ticks out, which must not flatter the result."""

from concurrent.futures import ProcessPoolExecutor
from statistics import mean

import pytest

from tests.bench.month.player import play_and_judge
from tests.bench.month.script import DAY, START, bad_month


def test_three_days_go_alike_with_every_tick_and_with_the_quiet_ones_left_out():
    # Which step a kill hits depends on how many ticks have come before.
    month = bad_month(1)._replace(kills=())
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        playing = [
            pool.submit(play_and_judge, month, end=START + 3 * DAY, plays_every_tick=choice)
            for choice in (True, False)
        ]
        whole, shortened = (one.result() for one in playing)
    assert (shortened.undone, shortened.alerts) == (whole.undone, whole.alerts)
    assert shortened.paid_runs == pytest.approx(whole.paid_runs, abs=2)
    assert whole.paid_runs > 30
    for task, waits in whole.waits.items():
        assert mean(shortened.waits[task]) == pytest.approx(mean(waits), abs=60), task
