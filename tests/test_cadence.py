import random
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emrg_tick import cadence
from emrg_tick.tasks import load
from emrg_tick.tasks.source import Source
from tests.fakes.rig import START


def at(text):
    return datetime.fromisoformat(text).timestamp()


def task(window, zone="UTC"):
    text = f"- {{name: a, interval: 14400, timezone: {zone}, schedule: [{window}]}}"
    return load.parse(Source(Path("tasks.yml"), text))[0].task


def test_a_task_without_when_matches_reference_logic_for_a_week_and_reads_nothing(rig):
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
    for _ in range(7 * 1440):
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
    assert rig.state().checked == {}


def test_ticks_that_are_a_little_late_run_a_300_second_task_288_times_a_day(rig):
    rig.task("interval: 300, run: x")
    rig.keep_in_memory()
    lateness = random.Random(7)
    for minute in range(1440):
        rig.now = START + minute * 60 + round(lateness.uniform(0, 3), 3)
        rig.tick()
    assert len(rig.starts()) == 288


@pytest.mark.parametrize(
    ("window", "now", "inside"),
    [
        ("days: mon-fri, from: 09:00, to: 18:00", "2026-10-26T09:00Z", True),
        ("days: mon-fri, from: 09:00, to: 18:00", "2026-10-26T17:59:59Z", True),
        ("days: mon-fri, from: 09:00, to: 18:00", "2026-10-26T18:00Z", False),
        ("days: mon-fri, from: 09:00, to: 18:00", "2026-10-31T10:00Z", False),
        ("days: fri-mon, from: 9:00, to: 24:00", "2026-11-01T23:59Z", True),
        ("days: fri-mon, from: 9:00, to: 24:00", "2026-10-27T10:00Z", False),
        ("days: sun, from: 22:00, to: 02:00", "2026-10-26T01:00Z", True),
        ("days: sun, from: 22:00, to: 02:00", "2026-10-25T01:00Z", False),
        ("days: [Monday, WED], from: 00:00, to: 24:00", "2026-10-28T12:00Z", True),
        ("days: 'Mon , wed', from: 00:00, to: 24:00", "2026-10-27T12:00Z", False),
    ],
)
def test_a_window_holds_from_its_start_up_to_its_end(window, now, inside):
    interval, _ = cadence.in_force(task(f"{{{window}, interval: 600}}"), at(now))
    assert interval == (600 if inside else 14400)


@pytest.mark.parametrize(
    ("window", "last", "due"),
    [
        ("from: 09:00, to: 18:00", "2026-03-08T07:00-04:00", "2026-03-08T09:00-04:00"),
        ("from: 04:00, to: 18:00", "2026-03-08T00:30-05:00", "2026-03-08T04:00-04:00"),
        ("from: 02:30, to: 18:00", "2026-03-08T00:30-05:00", "2026-03-08T03:00-04:00"),
        ("from: 03:00, to: 18:00", "2026-11-01T00:30-04:00", "2026-11-01T03:00-05:00"),
        ("from: 01:00, to: 01:30", "2026-11-01T01:25-04:00", "2026-11-01T01:00-05:00"),
    ],
)
def test_windows_follow_the_wall_clock_through_both_changes(window, last, due):
    eastern = task(f"{{{window}, interval: 600}}", "America/New_York")
    assert cadence.next_due(eastern, at(last), at(last)) == at(due)


@pytest.mark.parametrize("day", ["2026-03-08T00:00-05:00", "2026-11-01T00:00-04:00"])
def test_elapsed_time_ignores_both_clock_changes(rig, day):
    rig.task("interval: 3600, timezone: America/New_York, run: x")
    rig.keep_in_memory()
    rig.now = at(day)
    rig.minutes(5 * 60)
    assert [b - a for a, b in pairwise(rig.starts())] == [3600] * 4


@given(st.integers(0, 23), st.integers(1, 23), st.integers(1, 600), st.integers(0, 3000))
def test_the_announced_run_is_the_first_minute_at_which_it_is_due(start, hours, every, minute):
    window = f"{{from: '{start}:00', to: '{(start + hours) % 24}:00', interval: {every * 60}}}"
    berlin = task(window, "Europe/Berlin")
    now = last = at("2026-10-24T00:00Z") + minute * 60
    while not cadence.is_due(berlin, last, now):
        now += 60
    assert cadence.next_due(berlin, last, last) == now
