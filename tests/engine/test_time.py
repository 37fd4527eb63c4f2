import json

import pytest

from emrg_tick.model.instants import DAY
from emrg_tick.model.state import State
from tests.fakes.rig import ran

YEAR = 365 * DAY


def test_after_a_month_of_downtime_a_task_runs_once_and_the_gap_is_named(rig):
    rig.task("interval: 600, when: {feishu: 300}, run: x")
    rig.tick()
    assert "no good poll for 30d" in rig.tick(30 * DAY).said
    assert rig.minutes(9)[-1].problems == []
    assert rig.starts() == [0, 30 * DAY]


@pytest.mark.parametrize("jumps", [(-10 * YEAR,), (10 * YEAR, -10 * YEAR)])
def test_a_clock_set_back_is_reported_and_the_task_keeps_going(rig, jumps):
    rig.task("interval: 600, max_wakes_per_day: 9, when: {feishu: 120, rant: 120}, run: x")
    rig.tick()
    for jump in jumps:
        rig.tick(60)
        result = rig.tick(jump)
    assert "pulled back to now" in result.said
    before = len(rig.starts())
    rig.message("om_1")
    assert not any("pulled back" in result.said for result in rig.minutes(12))
    assert len(rig.starts()) == before + 2
    assert tuple(rig.seen()) == ("om_1",)


def test_a_round_dated_ahead_of_the_clock_satisfies_no_message(rig, daemon):
    task = daemon.add("inbox", 9000)
    rig.task("interval: 9000, max_wakes_per_day: 1, when: {feishu: 60}")
    rig.tick()
    for id in ("om_1", "om_2"):
        rig.message(id)
        rig.tick(60)
    task.recorded = rig.now + YEAR
    rig.tick(60)
    assert (tuple(rig.seen()), list(rig.state().waiting("feishu"))) == (
        ("om_1",),
        ["om_2"],
    )


def test_a_change_of_zone_moves_the_windows_and_not_the_last_run(real):
    window = "{from: '08:00', to: '09:00', interval: 600}"
    real.task(f"interval: 14400, schedule: [{window}], run: AGENT")
    assert real.installed().returncode == 0
    real.settle()
    real.now += 540
    report = json.loads(real.installed("--json", env={"TZ": "CST-8"}).stdout)
    assert (report["problems"], report["now"]) == ([], "2026-10-26T08:09:00+08:00")
    assert report["tasks"][0]["next_run"] == "2026-10-26T08:10:00+08:00"


def test_over_a_thousand_failures_in_a_row_neither_grow_the_state_nor_stop_the_task(rig):
    rig.task("interval: 600, when: {rant: 60}, run: x")
    rig.keep_in_memory()
    rig.scripted.script = lambda name, number: (1, "exit status 1")
    rig.rant()
    for _ in range(1101):
        result = rig.tick(600)
    assert len(rig.starts()) == 1101
    assert "1,100 failures in a row" in result.said
    assert len(rig.memory.read("_inbox.ledger.json")) < 2000


def test_stamps_outside_the_calendar_are_survived(rig):
    rig.task("when: {rant: 60}, run: x")
    rig.state_dir.mkdir()
    run = {"id": "a", "started": "0001-01-01T00:00:00+14:00"}
    result = {"kind": "succeeded", "ended": run["started"]}
    state = {"latest": {"run": run, "result": result}}
    state["inboxes"] = {"rant": {"checked": "9999-12-31T23:59:59"}}
    (rig.state_dir / "_inbox.ledger.json").write_text(json.dumps({"version": 2, "state": state}))
    assert "pulled back" in rig.tick().said
    assert rig.starts() == [0]


def test_a_stamp_a_moment_ahead_is_not_a_clock_change(rig):
    rig.task("run: x")
    rig.keep_in_memory()
    rig.save(State(latest=ran(rig.now + 2)))
    assert rig.tick().problems == []


MORNINGS = "timezone: UTC, schedule: [{from: '09:00', to: '09:30', interval: 3600}], run: x"


@pytest.mark.parametrize(
    ("interval", "last_run", "message", "runs"),
    [
        (86400, "09:00", "32:38", ["32:40", "33:00", "57:00"]),
        # Here the wake moves a later cadence run to just before the window.
        (14400, "25:30", "28:38", ["28:40", "32:40", "33:00"]),
        # Without the wake it would have run at 08:50, and not in the window either.
        (14400, "28:50", "32:38", ["32:40", "36:40", "40:40"]),
    ],
)
def test_a_wake_does_not_cost_a_faster_window_its_run(rig, interval, last_run, message, runs):
    def minute(text):
        hours, minutes = text.split(":")
        return int(hours) * 60 + int(minutes)

    rig.task(f"interval: {interval}, when: {{feishu: 300}}, {MORNINGS}")
    rig.keep_in_memory()
    rig.tick(minute(last_run) * 60)
    for now in range(minute(last_run) + 10, minute(runs[-1]) + 1, 10):
        if now - 10 < minute(message) <= now:
            rig.message("om_1")
        rig.tick(600)
    assert rig.starts()[1:] == [minute(run) * 60 for run in runs]


def test_a_clock_that_is_set_back_for_one_tick_costs_nothing(rig):
    rig.task("interval: 14400, when: {feishu: 60}, max_wakes_per_day: 1, run: x")
    rig.tick()
    for id in ("om_1", "om_2"):
        rig.message(id)
        rig.tick(60)
    wakes = rig.state().wakes
    assert "a stamp lay in the future" in rig.tick(-2 * 86400).said
    result = rig.tick(2 * 86400 + 60)
    assert (rig.starts(), rig.state().wakes, result.problems) == ([0, 60], wakes, [])
    assert result["inbox"]["next_run"] == "2026-10-26T04:01:00+00:00"


@pytest.mark.parametrize(("delay", "next_run"), [(15, 300), (80, 420)])
def test_a_run_is_stamped_as_it_starts_and_a_short_delay_keeps_the_cadence(rig, delay, next_run):
    rig.write("- {name: slow, run: x}\n- {name: inbox, interval: 300, run: x}")

    def start_slowly(name, number):
        rig.now += delay if name == "slow" else 0
        return 30, None

    rig.scripted.script = start_slowly
    rig.tick()
    rig.tick(120 - delay)
    rig.minutes(5)
    assert rig.starts() == [delay, next_run]
