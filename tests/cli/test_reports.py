import json
import sys

import pytest

from emrg_tick.model.instants import iso
from emrg_tick.model.run import Usage
from tests.fakes.programs import snapshot
from tests.fakes.rig import START

WINDOW = "timezone: UTC, schedule: [{days: mon-fri, from: '09:00', to: '18:00', interval: 3600}]"


@pytest.fixture
def lived(rig):
    """A cadence run, a wake that failed, a wake that is put off, and a login that expired."""
    rig.task("interval: 9000, when: {feishu: 300, rant: 600}, run: x")
    rig.scripted.script = lambda name, number: (30, "exit status 3" if number else None)
    rig.tick()
    rig.message("om_1")
    rig.minutes(6)
    rig.account["login"] = "missing"
    rig.minutes(6)
    return rig


def test_status_shows_runs_conditions_and_waiting_triggers_and_changes_nothing(lived, cli):
    before = snapshot(lived.home)
    (task,) = cli("status", "--json").json["tasks"]
    assert (task["state"], task["last_causes"]) == ("waiting", ["feishu"])
    assert (task["last_result"], task["next_run"]) == ("failed: exit status 3", iso(START + 930))
    assert task["trigger"] == {"causes": ["feishu"], "age": 420}
    assert task["conditions"]["feishu"]["unknown_for"] == 120
    words = cli("status").words
    for part in ("unknown for 2m", "absent at 00:10", "Waiting triggers inbox for 7m"):
        assert part in words
    assert snapshot(lived.home) == before


def test_status_flags_ticks_that_have_stopped(rig, cli):
    rig.task("enabled: false")
    assert "No tick has run yet" in cli("status").out
    cli()
    assert cli("status", "--json").json["ticks_stopped"] is False
    rig.now += 3600
    assert "Ticks have stopped. The last was at 00:00, 1h ago." in cli("status").out


def test_status_does_not_call_a_trigger_waiting_before_a_tick_has_queued_it(rig, cli):
    rig.write("- {name: a, when: {rant: 60}, run: x}\n- {name: b, run: x}")
    cli("pause", "b")
    tasks = cli("status", "--json").json["tasks"]
    assert [(task["state"], task["trigger"]) for task in tasks] == [("due", None), ("paused", None)]
    assert "paused until resumed" in cli("status").words


def test_verbose_explains_a_real_tick(lived, cli):
    words = cli("--verbose").words
    assert "inbox waits" in words
    assert "last run 00:05, 7m ago (feishu), failed: exit status 3" in words
    assert "next check at 00:20; at 00:10 it found nothing" in words


def test_history_lists_runs_results_deferred_wakes_and_failed_checks(lived, cli):
    with open(lived.state_dir / "_history.jsonl", "a") as log:
        log.write('{"torn')
    events = cli("history", "inbox", "--json").json["events"]
    assert [(event["kind"], event["causes"]) for event in events] == [
        ("absent", ["rant"]),
        ("absent", ["feishu"]),
        ("started", ["cadence"]),
        ("succeeded", ["cadence"]),
        ("holds", ["feishu"]),
        ("started", ["feishu"]),
        ("failed", ["feishu"]),
        ("deferred", ["feishu"]),
        ("unknown", ["feishu"]),
    ]
    assert len(cli("history", "-n", "2", "--json").json["events"]) == 2
    assert "00:05 inbox failed feishu exit status 3" in cli("history").words


def test_stats_account_for_every_check_and_run_even_of_a_removed_task(lived, cli):
    lived.write("[]")
    assert cli("history", "--stats", "--json").json["tasks"] == [
        {
            "name": "inbox",
            "runs": {"cadence": 1, "feishu": 1},
            "failed": 1,
            "checks": {
                "feishu": {"holds": 1, "absent": 1, "unknown": 1},
                "rant": {"holds": 0, "absent": 2, "unknown": 0},
            },
            "seconds": 60,
            "cost_usd": None,
            "runs_without_cost": 2,
            "median_wait": 0,
            "longest_wait": 0,
            "runs_by_day": {"2026-10-26": 2},
        }
    ]
    words = cli("history", "inbox", "--stats").words
    assert "inbox runs 2: cadence 1, feishu 1 failed 1 time 1m cost no run reported one" in words


def test_since_narrows_the_log_and_the_statistics(rig, cli):
    rig.task("interval: 86400, when: {feishu: 600}, run: x")
    for day, messages in enumerate([1, 0, 3]):
        rig.now = START + day * 86400
        rig.tick()
        for number in range(messages):
            rig.message(f"om_{day}_{number}")
            rig.minutes(20)
    events = cli("history", "--since", "2026-10-28", "--json").json["events"]
    assert [event["ids"] for event in events if "ids" in event] == [
        [],
        ["om_2_0"],
        ["om_2_1"],
        ["om_2_2"],
    ]
    (task,) = cli("history", "--stats", "--since", "2026-10-27", "--json").json["tasks"]
    assert (task["runs"], task["seconds"]) == ({"cadence": 1, "feishu": 3}, 120)
    assert task["runs_by_day"] == {"2026-10-27": 0, "2026-10-28": 4}
    assert "by day ▄·█ from Mon 10-26; at most 4 runs" in cli("history", "--stats").words
    assert "reaches back only to Mon 00:00" in cli("history", "--since", "7d").words


def test_statistics_sum_costs_and_give_the_wait_behind_a_run(rig, cli):
    rig.task("interval: 86400, when: {feishu: 60}, run: x")
    rig.scripted.script = lambda name, number: (590, None)
    rig.tick()
    rig.scripted.runs["inbox"][0] = rig.scripted.runs["inbox"][0]._replace(usage=Usage(1.25))
    rig.message("om_1")
    rig.minutes(21)
    words = cli("history", "--stats", "--since", "1h").words
    assert "cost $1.25, without the 1 run that reported none wait median 9m, longest 9m" in words


def test_status_takes_a_task(rig, cli):
    rig.write("- {name: a, run: x}\n- {name: b, interval: 5}")
    said = cli("status", "A", "--json")
    assert (said.status, [task["name"] for task in said.json["tasks"]]) == (0, ["a"])
    assert 'no task is named "c"' in cli("status", "c").err


def test_logs_shows_a_commands_output_as_text(real, cli):
    code = "print('one'); print(chr(27) + '[2J[bold]two')"
    real.task(f"run: {json.dumps([sys.executable, '-c', code])}")
    assert cli("logs", "inbox").out == "inbox has not run yet.\n"
    real.tick()
    real.settle()
    assert "\none\n\\x1b[2J[bold]two\n--- exit status 0" in cli("logs", "inbox").out
    assert len(cli("logs", "inbox", "-n", "2", "--json").json["lines"]) == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["logs", "inbox", "-f"], "only its last answer"),
        (["logs", "../x"], "no task"),
        (["history", "x"], "no task"),
    ],
)
def test_a_task_with_nothing_to_show_is_explained(rig, cli, words, said):
    rig.task("interval: 60")
    result = cli(*words)
    assert (result.status, said in result.err) == (2, True)


@pytest.mark.parametrize("pause", [None, "3h"])
def test_the_forecast_is_what_ticks_then_do(rig, cli, pause):
    rig.write(f"""
        - {{name: inbox, interval: 14400, {WINDOW}, when: {{rant: 600}}, run: x}}
        - {{name: odd, interval: 1000, run: x}}
        - {{name: asleep, enabled: false, run: x}}
    """)
    rig.tick()
    rig.minutes(7)
    if pause:
        cli("pause", "odd", "--for", pause)
    rig.now += 20
    forecast = cli("forecast", "--hours", "14", "--json").json["tasks"]
    rig.keep_in_memory()
    rig.tick(40)
    rig.minutes(14 * 60 - 1)
    assert [task["name"] for task in forecast] == ["inbox", "odd"]
    for task in forecast:
        assert task["runs"] == [iso(START + at) for at in rig.starts(task["name"])[1:]]
        assert task["estimate"] is False


@pytest.mark.parametrize(
    ("fields", "fewest", "most", "calls"),
    [
        ("interval: 300", 288, 288, 0),
        ("interval: 14400, when: {feishu: 300}", 6, 288, 17280),
        ("interval: 14400, when: {feishu: 600, rant: 120}", 6, 720, 8640),
        ("interval: 14400, when: {rant: 60}, max_wakes_per_day: 10", 6, 15, 0),
        (f"interval: 14400, {WINDOW}", 6, 12, 0),
    ],
)
def test_the_forecast_gives_what_a_task_can_cost(rig, cli, fields, fewest, most, calls):
    rig.task(f"{fields}, run: x")
    forecast = cli("forecast", "--json").json
    (task,) = forecast["tasks"]
    assert (task["fewest_a_day"], task["most_a_day"]) == (fewest, most)
    assert forecast["feishu_calls_a_month"] == calls


def test_the_forecast_for_a_daemons_task_starts_at_its_timer_and_is_an_estimate(rig, daemon, cli):
    daemon.add("inbox", 21600)
    rig.task("interval: 21600, when: {feishu: 300}")
    out = cli("forecast").out
    assert "inbox  ............1...........1...........1...........  ~3" in out
    assert "An estimate" in out
    assert "Feishu: 17,280 API calls a month with an empty inbox" in out


@pytest.mark.parametrize(
    ("mentions", "direct", "calls", "quota"),
    [(0, 0, 17_280, "10,000"), (1, 1, 51_840, "50,000"), (10, 200, 155_520, "50,000")],
)
def test_the_forecast_counts_real_api_calls_and_names_a_quota(
    rig, cli, mentions, direct, calls, quota
):
    rig.task("when: {feishu: 300}, run: x")
    for number in range(mentions):
        rig.message(f"om_m{number}")
    for number in range(direct):
        rig.message(f"om_d{number}", kind="app", chat_type="p2p", mentions=None)
    rig.tick()
    forecast = cli("forecast", "--json").json
    assert forecast["feishu_calls_a_month"] == calls == rig.account["api_calls"] * 8640
    assert f"{calls:,} is over a free quota of {quota}" in cli("forecast").words


def test_a_command_to_copy_is_never_broken_across_lines(rig, cli):
    rig.task("when: {feishu: 60}, run: x")
    rig.account["login"] = "missing"
    rig.install_lark()
    rig.tick()
    for words in (["status"], ["doctor"], ["--dry-run"]):
        said = cli(*words)
        lines = (said.out + said.err).splitlines()
        assert any("`lark-cli auth login" in line for line in lines)
        assert [line for line in lines if line.count("`") % 2] == []


@pytest.mark.parametrize(
    "fields",
    [
        "interval: 7h, cron: '5 9,15 * * 1-3', when: {rant: 3h}",
        "interval: 5h, hours: {days: mon-fri, from: '09:00', to: '18:00'}, when: {rant: 2h}",
        "interval: 1d, when: {rant: 1h}, max_wakes_per_day: 5",
        "interval: 9h, schedule: [{days: sat, from: '08:00', to: '12:00', interval: 1h}]",
    ],
)
@pytest.mark.parametrize("holds", [False, True])
def test_the_runs_a_day_are_those_of_a_week_of_ticks(rig, cli, fields, holds):
    rig.task(f"run: x, {fields}")
    (task,) = cli("forecast", "--json").json["tasks"]
    rig.rant("pending" if holds else "completed")
    rig.keep_in_memory()
    rig.now -= 60
    rig.pass_time(8 * 86400)
    days = [sum(at // 86400 == day for at in rig.starts()) for day in range(1, 8)]
    assert max(days) == task["most_a_day"] if holds else min(days) == task["fewest_a_day"]
