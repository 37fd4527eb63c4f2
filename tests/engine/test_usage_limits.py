"""A run that a usage limit refuses has not had its turn."""

import pytest

from emrg_tick.model.instants import DAY, iso
from emrg_tick.operations.triggering import trigger
from tests.fakes.rig import START

HOUR = 3600


def limit(rig, hours):
    rig.scripted.limited_until = rig.now + hours * HOUR


def causes(rig, name="inbox"):
    return [run.causes for run in rig.scripted.runs[name]]


def test_seven_tasks_make_seven_refused_starts_and_one_alert_and_lose_no_run(rig):
    rig.write("""
        - {name: a, run: x, cron: "0 1 * * *", retry: 3}
        - {name: b, run: x, cron: "30 1 * * *"}
        - {name: c, run: x, cron: "0 3 * * *", retry: 1}
        - {name: weekly, run: x, cron: "0 2 * * mon"}
        - {name: hourly, run: x, interval: 1h}
        - {name: inbox, run: x, interval: never, when: {feishu: 60}, items: 1}
        - {name: rants, run: x, interval: never, when: {rant: 60}, config: {agent: inbox}}
    """)
    rig.tick(0, "--quiet")
    rig.now += 1800
    limit(rig, 5)
    rig.message("om_1")
    rig.rant()
    printed = []
    for minutes in [1, 1, 8, *[5] * 58, 1]:
        rig.now += 60 * minutes
        printed += rig.whole_tick("--quiet").to_print
    assert [problem.text[:23] for problem in printed] == ["a usage limit holds up "]
    for runs in rig.scripted.runs.values():
        refused, made_up = runs[-2:]
        assert (
            sum(run.result.kind == "limited" for run in runs) == 1
            and refused.result.kind == "limited"
        )
        assert (made_up.started - START, made_up.failure) == (5.5 * HOUR + 60, None)
        assert "retry" in made_up.causes
    assert len(rig.scripted.runs) == 7
    assert rig.batches() == [["om_1"], ["om_1"]]
    assert rig.tick(60).problems == []


def test_a_refusal_counts_towards_nothing(rig):
    rig.task("run: x, interval: never, when: {feishu: 60}, items: 1, max_wakes_per_day: 1")
    rig.tick()
    limit(rig, 30)
    rig.message("om_1")
    for seconds in [60, 6 * HOUR] * 4 + [60, 60]:
        rig.tick(seconds)
    assert len(rig.starts()) > 3
    state = rig.state()
    assert (state.streak.failures, state.streak.retries, state.wakes, state.is_cost_unknown) == (
        0,
        0,
        (),
        False,
    )
    assert state.waiting("feishu")["om_1"].attempts.failures == 0


def test_a_refused_retry_is_made_up_and_uses_up_no_other(rig):
    rig.task("run: x, interval: 7d, retry: 2")
    rig.scripted.script = lambda name, number: (30, "exit status 3")
    rig.tick()
    limit(rig, 1)
    rig.pass_time(DAY)
    assert [run.result.kind == "limited" for run in rig.scripted.runs["inbox"]] == [
        False,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("hours", "reset", "starts"),
    [
        (14, lambda now: START + 14 * HOUR, [0, 361, 722, 841]),
        (2, lambda now: None, [0, 61, 122]),
        (2, lambda now: now - HOUR, [0, 61, 122]),
        # An agent that names the next minute each time.
        (0.5, lambda now: now + 60, [0, 2, 18, 34]),
    ],
)
def test_a_reset_that_is_far_off_unknown_past_or_wrong_makes_no_tight_loop(
    rig, hours, reset, starts
):
    rig.task("run: x, interval: 7d")
    limit(rig, hours)
    rig.scripted.reset = reset
    rig.tick()
    rig.pass_time(DAY)
    assert [at / 60 for at in rig.starts()] == starts


@pytest.mark.parametrize("reset", [START + 3 * DAY, None])
def test_the_tries_under_one_long_limit_are_no_further_alerts(rig, reset):
    rig.task("run: x, interval: 7d")
    limit(rig, 72)
    rig.scripted.reset = lambda now: reset
    printed = []
    for seconds in [0, 60, *[6 * HOUR + 60, 60] * 3]:
        rig.now += seconds
        printed += rig.whole_tick("--quiet").to_print
    assert (len(rig.starts()), len(printed)) == (4, 1)


def test_checks_go_on_and_a_hand_passes_the_hold(rig):
    rig.task("run: x, interval: 1d, when: {feishu: 60}")
    limit(rig, 5)
    rig.tick()
    rig.message("om_1")
    held = rig.tick(HOUR)["inbox"]
    assert (held["conditions"]["feishu"]["verdict"], held["trigger"]) == ("holds", "queued")
    assert "put off until 05:01: its last run met a usage limit" in held["reason"]
    rig.scripted.limited_until = 0
    trigger(rig.world(), "inbox")
    rig.tick(5 * HOUR)
    assert causes(rig) == [("cadence",), ("manual", "feishu")]


def test_the_run_after_a_reset_waits_for_the_hours(rig):
    rig.task("run: x, interval: 7d, hours: {from: '0:00', to: '3:00'}")
    limit(rig, 5)
    rig.tick()
    assert rig.tick(60)["inbox"]["next_run"] == iso(START + DAY)
    rig.pass_time(2 * DAY)
    assert rig.starts() == [0, DAY]


def test_a_refused_slot_that_gets_too_late_is_missed(rig, cli):
    rig.task("run: x, cron: '0 1 * * *', late: 2h")
    limit(rig, 5)
    rig.tick()
    assert rig.pass_time(2 * HOUR)["inbox"]["next_run"] == iso(START + DAY + HOUR)
    rig.pass_time(DAY)
    assert rig.starts() == [HOUR, DAY + HOUR]
    events = cli("history", "--json").json["events"]
    assert [one["at"] for one in events if one["kind"] == "missed"] == [iso(START + HOUR)]


def test_no_run_follows_if_its_work_was_done_meanwhile(rig):
    rig.task("run: x, interval: never, when: {rant: 60}")
    limit(rig, 0.5)
    rig.rant()
    rig.minutes(2)
    rig.rant("completed")
    assert rig.pass_time(HOUR).problems == []
    assert rig.starts() == [60]


def test_the_history_and_the_reports_tell_of_the_hold_and_the_tick_can_rest(rig, cli):
    rig.task("run: x, interval: 1d")
    limit(rig, 5)
    rig.minutes(2)
    until = START + 5 * HOUR + 60
    assert rig.report.quiet_until == pytest.approx(until, abs=10)
    row = cli("history", "--json").json["events"][-1]
    assert (row["kind"], row["until"]) == ("failed", iso(until))
    assert "held until 05:01" in cli("history").words
    assert "a usage limit holds up inbox until 05:00" in cli("status").words
    assert "met a usage limit, and starts nothing until 05:01" in cli("why", "inbox").words
    assert cli("forecast", "--json").json["tasks"][0]["runs"][0] == iso(until)
    rig.minutes(3)
    assert "A usage limit held it until 05:01" in cli("why", "inbox", "--at", "0:03").words
