from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emrg_tick.decide import cadence
from tests.fakes.rig import parse


def at(text):
    return datetime.fromisoformat(text).timestamp()


def task(window, zone="UTC"):
    text = f"- {{name: a, interval: 14400, timezone: {zone}, schedule: [{window}]}}"
    return parse(text)[0].task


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


@given(st.integers(0, 23), st.integers(1, 23), st.integers(1, 600), st.integers(0, 3000))
def test_the_announced_run_is_the_first_minute_at_which_it_is_due(start, hours, every, minute):
    window = f"{{from: '{start}:00', to: '{(start + hours) % 24}:00', interval: {every * 60}}}"
    berlin = task(window, "Europe/Berlin")
    now = last = at("2026-10-24T00:00Z") + minute * 60
    while not cadence.is_due(berlin, last, now):
        now += 60
    assert cadence.next_due(berlin, last, last) == now
