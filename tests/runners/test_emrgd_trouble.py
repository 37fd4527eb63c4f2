"""A daemon that is stopped, hangs, skips rounds or polls by itself."""

import json
import shutil

import pytest

from emrg_tick.model.instants import iso

TASK = "interval: 900000, when: {feishu: 60}"


def warmed_up(rig, daemon, **handler):
    rig.task(TASK)
    handler = daemon.add("inbox", 900000, **handler)
    rig.tick()
    return handler


@pytest.fixture
def newer(start_daemon):
    return start_daemon(newer=True)


@pytest.mark.parametrize("trouble", ["the poll fails", "the token is rejected"])
def test_a_check_that_comes_to_nothing_does_not_put_the_daemons_own_off(rig, newer, trouble):
    warmed_up(rig, newer)
    before = rig.shared()
    rig.message("om_1")
    if trouble == "the poll fails":
        rig.account["login"] = "missing"
    else:
        newer.token = "another"
    rig.tick(60)
    rig.lark_calls.clear()
    rig.tick(30)
    assert (rig.shared(), rig.lark_calls) == (before, [])


def test_with_no_history_an_empty_record_after_a_restart_is_a_failed_round(rig, start_daemon):
    daemon = start_daemon()
    handler = warmed_up(rig, daemon, seconds=600)
    rig.message("om_1")
    rig.minutes(2)
    daemon.stop_cleanly()
    shutil.rmtree(daemon.history("inbox").parent)
    daemon.log("inbox.jsonl", {"work": "", "tool_count": 0}, rig.now)
    daemon.restart()
    assert "stopped during the run" in rig.tick(60).said
    rig.tick(60)
    assert (len(handler.rounds), rig.state().run.items) == (2, {"feishu": ("om_1",)})


@pytest.mark.parametrize(
    ("kind", "status", "said"),
    [
        ("life-review", None, ""),
        ("feishu", "queued", ""),
        ("life-review", "server-error", "its status is server-error"),
    ],
)
def test_a_round_that_is_skipped_or_merged_is_no_failure(rig, newer, kind, status, said):
    rig.task("interval: 600")
    newer.add("inbox", 600, failing=True, type=kind, status=status)
    rig.tick()
    result = rig.tick(660)
    assert (said in result.said, bool(result.problems), newer.triggers) == (True, bool(said), [])


def test_a_trigger_that_waits_for_the_daemons_own_poll_is_no_failure(rig, newer):
    warmed_up(rig, newer)
    taken = {"type": "trigger_result", "name": "inbox", "result": "triggered"}
    newer.meddle = lambda request: taken if request["type"] == "trigger_task" else None
    rig.message("om_1")
    results = rig.minutes(6)
    newer.begin("inbox")
    results += rig.minutes(3)
    assert ([said for result in results for said in result.problems], newer.triggers) == (
        [],
        ["inbox"],
    )


@pytest.mark.parametrize("seconds", [10, 100], ids=["between two ticks", "seen running"])
@pytest.mark.parametrize("failing", [False, True])
def test_what_the_daemons_own_poll_found_comes_back_if_its_round_fails(
    rig, newer, seconds, failing
):
    handler = warmed_up(rig, newer, seconds=seconds, failing=failing, status="crashed")
    rig.now += 30
    rig.message("om_1")
    theirs = {"seen": ["om_1"], "checked": {"feishu": iso(rig.now)}}
    (rig.state_dir / "inbox.json").write_text(json.dumps(rig.shared() | theirs))
    newer.begin("inbox")
    handler.failing = False
    said = " ".join(result.said for result in rig.minutes(10))
    assert ("crashed" in said, len(handler.rounds)) == (failing, 1 + failing)


@pytest.mark.parametrize("situation", ["a round goes on", "it is slowed down"])
def test_status_cannot_tell_while_the_daemon_is_down(rig, cli, daemon, situation):
    rig.task("interval: 600")
    daemon.add("inbox", 600, slowed=situation == "it is slowed down")
    daemon.begin("inbox")
    rig.tick(10 if situation == "a round goes on" else 60)
    (rig.home / "emrgd.token").unlink()
    rig.now += 1200
    (task,) = cli("status", "--json").json["tasks"]
    assert (task["state"], task["next_run"], task["last_result"] == "running") == (
        "unknown",
        None,
        False,
    )
    assert "because emrgd is not running" in cli("status").words


def test_the_advice_for_a_task_that_the_daemon_refuses_names_its_type(rig, newer):
    rig.task("type: nonsense")
    newer.add("inbox", 600, enabled=False)
    assert "`type` is built in or has a prompt in task-templates/" in rig.tick().said


def test_a_round_that_hangs_is_a_problem_once_something_has_waited_four_hours(rig, daemon):
    warmed_up(rig, daemon, seconds=900000)
    daemon.begin("inbox")
    assert rig.tick(5 * 3600).problems == []
    rig.message("om_1")
    assert [rig.tick(seconds).problems for seconds in (60, 3 * 3600)] == [[], []]
    assert "waited 4h behind one run" in rig.tick(3600).said


def test_with_no_emrg_the_advice_names_run_and_the_history_has_the_trigger(rig, cli):
    rig.task("interval: 600")
    rig.minutes(2)
    assert "give the task `run`" in rig.tick(900).said
    assert [event["kind"] for event in cli("history", "--json").json["events"]] == ["deferred"]


def test_a_clock_that_is_set_back_for_one_tick_invents_no_failed_round(rig, daemon):
    rig.task("interval: 3600")
    handler = daemon.add("inbox", 3600)
    daemon.begin("inbox")
    rig.tick(60)
    for jump in (-2 * 86400, 2 * 86400):
        handler.timer += jump
        result = rig.tick(jump)
    assert (result.problems, daemon.triggers) == ([], [])


def test_a_wake_does_not_cost_a_window_its_run_beside_an_older_daemon(rig, start_daemon):
    daemon = start_daemon()
    window = "timezone: UTC, schedule: [{from: '09:00', to: '09:30', interval: 3600}]"
    rig.task(f"interval: 86400, when: {{feishu: 300}}, {window}")
    handler = daemon.add("inbox", 86400)
    daemon.begin("inbox")
    began = rig.now
    rig.tick(60)
    rig.message("om_1")
    rig.tick(8 * 3600 + 39 * 60)
    rig.minutes(60)
    assert [(at - began) / 60 for at in handler.rounds] == [0, 8 * 60 + 40, 9 * 60]
