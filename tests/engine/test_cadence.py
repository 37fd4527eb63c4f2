import random
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from tests.fakes.rig import START


def at(text):
    return datetime.fromisoformat(text).timestamp()


def test_a_task_without_when_matches_reference_logic_over_a_weekend_and_reads_nothing(rig):
    rig.write("""
        - name: inbox
          interval: 14400
          timezone: UTC
          run: x
          schedule:
            - {days: mon-fri, from: "09:00", to: "18:00", interval: 3600}
            - {days: sat, from: "22:00", to: "02:00", interval: 600}
    """)
    rig.keep_in_memory()
    # Reading either source would be a problem, or a call.
    (rig.home / "rants.jsonl").mkdir()
    last = None
    # From Friday afternoon to Monday morning.
    rig.now = START + (4 * 24 + 16) * 3600
    for _ in range(66 * 60):
        result = rig.tick(60)
        moment = datetime.fromtimestamp(rig.now, UTC)
        day, hour = moment.weekday(), moment.hour
        interval = 3600 if day < 5 and 9 <= hour < 18 else 14400
        interval = 600 if (day == 5 and hour >= 22) or (day == 6 and hour < 2) else interval
        due = last is None or rig.now - last >= interval
        last = rig.now if due else last
        assert (result["inbox"]["trigger"] == "delivered") == due
        assert (result["inbox"]["interval"], result.problems) == (interval, [])
    assert rig.lark_calls == []
    assert rig.checked() == {}


def test_ticks_that_are_a_little_late_run_a_300_second_task_288_times_a_day(rig):
    rig.task("interval: 300, run: x")
    rig.keep_in_memory()
    lateness = random.Random(7)
    for minute in range(1440):
        rig.now = START + minute * 60 + round(lateness.uniform(0, 3), 3)
        rig.tick()
    assert len(rig.starts()) == 288


@pytest.mark.parametrize("day", ["2026-03-08T00:00-05:00", "2026-11-01T00:00-04:00"])
def test_elapsed_time_ignores_both_clock_changes(rig, day):
    rig.task("interval: 3600, timezone: America/New_York, run: x")
    rig.keep_in_memory()
    rig.now = at(day)
    rig.minutes(5 * 60)
    assert [b - a for a, b in pairwise(rig.starts())] == [3600] * 4
