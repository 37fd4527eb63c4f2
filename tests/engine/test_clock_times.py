"""`interval: never`, `cron`, `late`, `hours` and `calendar`."""

import os
import time
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from emrg_tick.model import cron
from tests.fakes.programs import posix_only
from tests.fakes.rig import START

HOUR, DAY = 3600, 86400
OFFICE = "hours: [{days: workdays, from: '09:00', to: '18:00'}]"


def play(rig, start, days, zone="UTC", away=()):
    """Tick each time that the last tick says there may be something to do, as the idle note has
    it. Returns the local times of the runs."""
    rig.now = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(zone)).timestamp()
    began = rig.now
    while rig.now < began + days * DAY:
        rig.tick()
        rest = 0 if rig.report.has_open_run else min(rig.report.quiet_until - rig.now, DAY)
        rig.now += max(1, -(-rest // 60)) * 60
        if away and away[0] <= rig.now - began < away[1]:
            rig.now = began + away[1]
    starts = (datetime.fromtimestamp(START + at, ZoneInfo(zone)) for at in rig.starts())
    return [f"{at:%d %H:%M%z}".removesuffix("+0000") for at in starts]


CLOCK_CHANGES = [
    ("Europe/Berlin", "2026-03-28", "30 2 * * *", "28 02:30+0100, 29 03:00+0200, 30 02:30+0200"),
    ("Europe/Berlin", "2026-10-24", "30 2 * * *", "24 02:30+0200, 25 02:30+0200, 26 02:30+0100"),
    ("America/New_York", "2026-03-07", "30 2 * * *", "07 02:30-0500, 08 03:00-0400, 09 02:30-0400"),
    ("America/New_York", "2026-10-31", "30 1 * * *", "31 01:30-0400, 01 01:30-0400, 02 01:30-0500"),
    ("Europe/Berlin", "2026-03-28", "0 9 * * *", "28 09:00+0100, 29 09:00+0200, 30 09:00+0200"),
    ("America/New_York", "2026-10-31", "0 9 * * *", "31 09:00-0400, 01 09:00-0500, 02 09:00-0500"),
    (
        "Australia/Lord_Howe",
        "2027-04-03",
        "0 */2 4 * *",
        ", ".join(["04 00:00+1100", *(f"04 {hour:02}:00+1030" for hour in range(2, 24, 2))]),
    ),
    ("Australia/Lord_Howe", "2027-04-03", "*/45 2 4 * *", "04 02:00+1030, 04 02:45+1030"),
    ("Australia/Lord_Howe", "2026-10-03", "*/45 3 4 * *", "04 03:00+1100, 04 03:45+1100"),
    (
        "Europe/Berlin",
        "2026-10-24",
        "*/40 2 25 * *",
        "25 02:00+0200, 25 02:40+0200, 25 02:00+0100, 25 02:40+0100",
    ),
]


@pytest.mark.parametrize(("zone", "start", "expression", "times"), CLOCK_CHANGES)
def test_a_forecasts_series_of_slots_follows_a_clock_change(zone, start, expression, times):
    zone, times = ZoneInfo(zone), times.split(", ")
    began = datetime.fromisoformat(start).replace(tzinfo=zone).timestamp()
    series = islice(cron.slots_after(expression, began, zone), len(times))
    assert [f"{datetime.fromtimestamp(at, zone):%d %H:%M%z}" for at in series] == times


@pytest.mark.parametrize(("zone", "start", "cron", "runs"), CLOCK_CHANGES)
def test_slots_across_a_clock_change(rig, zone, start, cron, runs):
    rig.task(f"cron: '{cron}', timezone: {zone}, run: x")
    assert ", ".join(play(rig, start, 3, zone)) == runs


@posix_only
@pytest.mark.parametrize(("zone", "start", "cron", "runs"), CLOCK_CHANGES)
def test_the_same_in_the_machines_own_zone(rig, zone, start, cron, runs):
    os.environ["TZ"] = zone
    time.tzset()
    rig.task(f"cron: '{cron}', run: x")
    assert ", ".join(play(rig, start, 3, zone)) == runs


@posix_only
@pytest.mark.parametrize(
    ("rule", "zone"),
    [("CST-8", "Asia/Shanghai"), ("CET-1CEST,M3.5.0,M10.5.0/3", "Europe/Berlin")],
)
@pytest.mark.parametrize("expression", ["0 9 * * *", "30 2 * * 0"])
def test_a_zone_that_is_given_as_a_rule_has_each_slot_once(rule, zone, expression):
    os.environ["TZ"] = rule
    time.tzset()
    began = datetime.fromisoformat("2026-10-17T00:00Z").timestamp()
    by_rule = islice(cron.slots_after(expression, began, None), 12)
    by_name = islice(cron.slots_after(expression, began, ZoneInfo(zone)), 12)
    assert list(by_rule) == list(by_name)


def test_a_task_that_is_new_in_the_repeated_hour_waits_for_tomorrow(rig):
    rig.task("cron: '30 2 * * *', timezone: Europe/Berlin, run: x")
    assert play(rig, "2026-10-25T01:10", 1.2) == ["26 01:30"]


@pytest.mark.parametrize(
    ("fields", "away", "runs"),
    [
        ("cron: '0 9 * * *'", (), "26 09:00, 27 09:00"),
        ("cron: ['0 9 * * 1', '@daily']", (), "26 09:00, 27 00:00"),
        ("cron: '0 9,10,11 * * 1'", (8 * HOUR, 14 * HOUR), "26 14:00"),
        ("cron: '0 9 * * *', late: 3h", (8 * HOUR, 12 * HOUR), "26 12:00, 27 09:00"),
        ("cron: '0 9 * * *', late: 3h", (8 * HOUR, 12 * HOUR + 60), "27 09:00"),
        ("cron: '0 9,13 * * 1', late: 3h", (8 * HOUR, 14 * HOUR), "26 14:00"),
        ("cron: '0 9 * * *', interval: 20h", (), "26 00:00, 26 09:00, 27 05:00, 27 09:00"),
        (f"cron: '0 */8 * * *', {OFFICE}", (), "26 16:00, 27 16:00"),
        (f"cron: '0 17 * * *', {OFFICE}", (16 * HOUR, 19 * HOUR), "27 09:00, 27 17:00"),
        (f"cron: '0 17 * * *', late: 4h, {OFFICE}", (16 * HOUR, 19 * HOUR), "27 17:00"),
        (f"interval: 6h, {OFFICE}", (), "26 09:00, 26 15:00, 27 09:00, 27 15:00"),
        ("interval: 1d, hours: [{days: tue}]", (), "27 00:00"),
        (
            "interval: 5h, hours: [{days: mon, from: '22:00', to: '04:00'}]",
            (),
            "26 22:00, 27 03:00",
        ),
        ("interval: never", (), ""),
        (
            "interval: never, schedule: [{days: tue, from: '09:00', to: '11:00', interval: 1h}]",
            (),
            "27 09:00, 27 10:00",
        ),
    ],
)
def test_slots_downtime_and_hours(rig, fields, away, runs):
    rig.task(f"{fields}, run: x")
    assert ", ".join(play(rig, "2026-10-26", 2, away=away)) == runs


@pytest.mark.parametrize("fields", ["cron: '0 9 * * *'", f"interval: 1h, {OFFICE}"])
def test_slots_and_hours_get_no_allowance(rig, fields):
    rig.task(f"{fields}, run: x")
    assert [rig.tick(after)["inbox"]["action"] for after in (0, 9 * HOUR - 1, 1)] == [
        "wait",
        "wait",
        "run",
    ]


def test_a_wake_moves_no_slot_and_any_later_run_serves_one(rig, cli):
    rig.task("cron: '0 1,2 * * *', when: {feishu: 60}, run: x")
    rig.scripted.script = lambda name, number: (HOUR + 600 if number == 1 else 30, None)
    rig.tick()
    rig.message("om_1")
    rig.tick(HOUR - 60)
    rig.minutes(65)
    rig.message("om_2")
    rig.minutes(20)
    runs = [(run.started - START, run.causes) for run in rig.scripted.runs["inbox"]]
    assert runs == [(3540, ("feishu",)), (3600, ("cron",)), (7800, ("feishu", "cron"))]


@pytest.mark.parametrize(
    ("between", "runs"),
    [
        ("cron: '0 9 * * *'", 1),
        ("cron: '0 8 * * *'", 0),
        ("cron: '0 9 * * *', enabled: false", 0),
        ("interval: never", 0),
    ],
)
def test_a_changed_or_disabled_expression_waits_for_its_next_slot(rig, between, runs):
    for fields, after in (
        ("cron: '0 9 * * *'", 0),
        (between, HOUR),
        ("cron: '0 9 * * *'", 10 * HOUR),
    ):
        rig.task(f"{fields}, run: x")
        rig.tick(after)
    assert len(rig.starts()) == runs


def test_slots_missed_in_a_pause_become_one_run_and_a_dropped_one_is_in_the_history(rig, cli):
    rig.write(
        "- {name: inbox, cron: '@hourly', run: x}\n- {name: b, cron: '0 1 * * *', late: 1h, run: x}"
    )
    rig.whole_tick()
    cli("pause", "--for", "270m")
    for _ in range(70):
        rig.now += 240
        rig.whole_tick()
    assert (rig.starts(), rig.starts("b")) == ([272 * 60], [])
    assert "01:00 b missed cron no run could start within 1h" in cli("history", "b").words
    assert "Its slot was missed" in cli("why", "b", "--at", "1:00").words


def test_a_clock_that_is_set_back_and_put_right_repeats_no_slot(rig):
    rig.task("cron: '0 9 * * *', run: x")
    for after in (0, 9 * HOUR, 60, -2 * DAY, 2 * DAY + 60, 60, DAY):
        rig.tick(after)
    assert rig.starts() == [9 * HOUR, DAY + 9 * HOUR + 180]


def test_china_keeps_national_day_and_works_the_make_up_saturday(rig):
    rig.task(f"cron: '0 9 * * *', timezone: Asia/Shanghai, calendar: CN, {OFFICE}, run: x")
    days = [run[:2] for run in play(rig, "2026-09-29", 14, "Asia/Shanghai")]
    assert days == ["29", "30", "08", "09", "10", "12"]


@pytest.mark.parametrize(
    ("calendar", "days", "runs"),
    [
        ("null", "workdays", "25 26 27 30"),
        ("us-ca", "workdays", "25 30"),
        ("US", "holidays", "26 28 29"),
        ("NO", "workdays", "25 26 27 30"),
        ("IL", "holidays", "27 28"),
        ("{country: US, days_off: [2026-11-25], workdays: [2026-11-28]}", "workdays", "27 28 30"),
        ("{days_off: 2026-11-30}", "holidays", "28 29 30"),
    ],
)
def test_calendars(rig, calendar, days, runs):
    window = f"{{days: {days}, from: '09:00', to: '09:30', interval: 1h}}"
    rig.task(f"interval: never, calendar: {calendar}, schedule: [{window}], run: x")
    assert " ".join(run[:2] for run in play(rig, "2026-11-25", 6)) == runs


@pytest.fixture
def first_unknown_year():
    import holidays

    return (
        max(
            day.year
            for day in holidays.country_holidays("CN", years=range(2026, 2060)).weekend_workdays
        )
        + 1
    )


@pytest.mark.parametrize(
    ("calendar", "day", "is_a_problem"),
    [
        ("CN", "{before}-12-17", False),
        ("CN", "{before}-12-18", True),
        ("CN", "{year}-10-01", True),
        ("US", "{year}-10-01", False),
        ("{{country: CN, days_off: [{year}-10-04]}}", "{year}-10-01", False),
    ],
)
def test_a_year_that_the_library_lacks(rig, first_unknown_year, calendar, day, is_a_problem):
    years = {"year": first_unknown_year, "before": first_unknown_year - 1}
    rig.task(f"calendar: {calendar.format(**years)}, {OFFICE}, run: x")
    rig.now = datetime.fromisoformat(day.format(**years)).timestamp()
    assert (
        f"no make-up workdays for CN in {first_unknown_year}" in rig.tick().said
    ) is is_a_problem


def test_fridays_message_is_answered_once_on_monday_though_out_of_reach(rig):
    rig.task(f"interval: never, when: {{feishu: 5m}}, {OFFICE}, run: x")
    polls = []
    rig.during_poll = lambda argv: polls.append(rig.now - START) if "p2p" in argv else None
    assert play(rig, "2026-10-30T17:50", 0.01) == []
    rig.now = START + 4 * DAY + 20 * HOUR
    rig.message("om_friday")
    assert play(rig, "2026-10-30T20:00", 2.55) == ["02 09:00"]
    assert rig.scripted.runs["inbox"][0].items == {"feishu": ("om_friday",)}
    closed = [at for at in polls if 4 * DAY + 18 * HOUR <= at <= 7 * DAY + 9 * HOUR]
    assert (len(closed), closed[-1]) == (16, 7 * DAY + 9 * HOUR)


def test_outside_its_hours_only_a_manual_trigger_starts_it(real, cli):
    real.task(f"{OFFICE}, when: {{rant: 60}}, run: AGENT")
    real.rant()
    task = real.tick()["inbox"]
    assert (task["action"], task["next_run"][11:16]) == ("wait", "09:00")
    assert "started" in cli("trigger", "inbox", "--wait").out


def test_every_view_knows_of_slots_hours_and_holidays(rig, cli):
    rig.task(f"cron: '0 9 * * *', calendar: CN, {OFFICE}, run: x")
    rig.now = datetime.fromisoformat("2026-10-01T10:00").timestamp()
    rig.whole_tick()
    for words in (["--dry-run"], ["why", "inbox"], ["status"]):
        said = cli(*words).words
        assert "cron at 09:00 every day" in said
        assert "closed for National Day; they next open at 2026-10-08 09:00" in said
    assert "It will run at 2026-10-08 09:00, in 6d 23h (cron)." in cli("why", "inbox").words
    (task,) = cli("--dry-run", "--json").json["tasks"]
    assert (task["interval"], task["next_run"]) == (None, "2026-10-08T09:00:00+00:00")
    (task,) = cli("forecast", "--hours", "200", "--json").json["tasks"]
    assert [run[5:16] for run in task["runs"]] == ["10-08T09:00", "10-09T09:00"]
    rig.task(f"cron: '0 9 * * *', calendar: CN, {OFFICE}, when: {{rant: 1h}}, run: x")
    rig.whole_tick()
    assert "outside its hours, on National Day" in cli("why", "inbox", "--at", "10:00").words


def test_the_forecast_counts_fewer_polls_for_hours(rig, cli):
    rig.task(f"interval: never, when: {{feishu: 5m}}, {OFFICE}, run: x")
    rig.tick()
    forecast = cli("forecast", "--json").json
    assert 22 * 108 < forecast["feishu_polls_a_month"] < 22 * 108 + 140
    assert (forecast["tasks"][0]["runs"], forecast["tasks"][0]["most_a_day"]) == ([], 108)
    assert "when woken" in cli("status").words
    assert cli("why", "inbox").words.endswith("until something wakes it, or you trigger it.")


def test_a_change_of_zone_brings_no_slot_from_the_past(rig):
    for zone, after in (("Berlin", 0), ("Berlin", 8 * HOUR), ("Berlin", 60), ("London", 7 * HOUR)):
        rig.task(f"cron: '0 9 * * *', timezone: Europe/{zone}, run: x")
        result = rig.tick(after)
    assert (rig.starts(), result["inbox"]["next_run"]) == ([8 * HOUR], "2026-10-27T09:00:00+00:00")


@pytest.mark.parametrize("ticks_after_the_run", [0, 2])
@pytest.mark.parametrize(
    ("cron", "back", "runs"),
    [("0 9 * * *", 5, 1), ("0 9 * * *", 300, 1), ("0 * * * *", 70, 1), ("0 * * * *", 300, 6)],
)
def test_a_slot_runs_once_though_the_clock_is_set_back(rig, cron, back, runs, ticks_after_the_run):
    """After a long set-back, an hourly task goes by the new time."""
    rig.task(f"cron: '{cron}', run: x")
    rig.keep_in_memory()
    rig.scripted.script = lambda name, number: (7, None)
    rig.tick(9 * 3600 - 60)
    rig.minutes(1 + ticks_after_the_run)
    rig.now -= back * 60
    rig.minutes(back + 10)
    assert len(rig.starts()) == runs
