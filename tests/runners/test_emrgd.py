"""Every situation that the daemon can be in, in both its older and its newer shapes."""

import logging
import os
import socket
import time
from datetime import datetime

import pytest

from emrg_tick.runners.emrgd import client
from tests.fakes.programs import posix_only
from tests.fakes.rig import START

WINDOW = "timezone: UTC, schedule: [{from: '00:00', to: '24:00', interval: 600}]"


@pytest.fixture
def handler(rig, daemon):
    """A task whose round ran from 0 to 300, and whose timer is set for 3900."""
    rig.task("interval: 3600")
    handler = daemon.add("inbox", 3600, seconds=300)
    daemon.begin("inbox")
    rig.tick(360)
    return handler


def rounds(handler):
    return [at - START for at in handler.rounds]


@pytest.mark.parametrize("missing", ["token", "listener"])
def test_with_no_daemon_the_trigger_waits_and_is_a_problem_after_15_minutes(rig, daemon, missing):
    daemon.add("inbox", 9000)
    rig.task("interval: 9000, when: {rant: 60}")
    rig.rant()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        away = ["--daemon-url", f"ws://127.0.0.1:{deaf.getsockname()[1]}"]
        if missing == "token":
            (rig.home / "emrgd.token").unlink()
        first, before, after = (rig.tick(seconds, *away) for seconds in (0, 840, 60))
    assert (first["inbox"]["action"], first["inbox"]["trigger"]) == ("run", "queued")
    assert (first.status, first.problems, before.problems) == (0, [], [])
    assert (after.status, "its trigger has waited 15m" in after.said) == (0, True)
    daemon.restart()
    result = rig.tick(60)
    assert (result["inbox"]["causes"], result.problems, daemon.triggers) == (
        ["rant"],
        [],
        ["inbox"],
    )


def test_a_cadence_trigger_queued_while_it_was_away_yields_to_its_first_wait(rig, daemon):
    daemon.add("inbox", 9000)
    rig.task("interval: 9000")
    (rig.home / "emrgd.token").unlink()
    assert rig.tick()["inbox"]["trigger"] == "queued"
    daemon.restart()
    assert (rig.tick(60)["inbox"]["trigger"], daemon.triggers) == (None, [])


def test_a_rejected_token_fails_the_tick_and_the_trigger_waits(rig, daemon):
    rig.task("interval: 9000")
    daemon.token = "another"
    result = rig.tick()
    assert (result.status, result["inbox"]["trigger"]) == (1, "queued")
    assert "rejected the token" in result.said


@pytest.mark.parametrize("listed", [False, True])
def test_a_task_that_it_does_not_know_fails_the_tick_and_the_trigger_waits(rig, daemon, listed):
    rig.task("interval: 9000")
    if listed:
        daemon.add("inbox", 9000, enabled=False)
    result = rig.tick()
    assert (result.status, result["inbox"]["trigger"]) == (1, "queued")
    assert "emrgd does not know it" in result.said


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        ({"type": "trigger_result", "error": "task 'inbox' not found"}, 1, "not found"),
        ({"error": "bad request from secret-token-1"}, 1, "bad request from <token>"),
        ({"type": "tasks_list"}, 0, "did not answer"),
    ],
)
def test_a_refused_trigger_stays_in_the_queue(rig, daemon, monkeypatch, reply, status, words):
    monkeypatch.setattr(client, "TIMEOUT", 5 if status else 3)
    daemon.add("inbox", 9000)
    daemon.meddle = lambda request: request["type"] == "trigger_task" and reply
    rig.task("interval: 9000, when: {rant: 60}")
    rig.rant()
    result = rig.tick()
    assert (result.status, result["inbox"]["trigger"]) == (status, "queued")
    assert words in result.said
    assert rig.state().counts == {"check.rant.holds": 1}


def test_a_malformed_task_list_is_a_problem(rig, daemon):
    daemon.meddle = lambda request: {"type": "tasks_list", "tasks": 7}
    rig.task("interval: 9000")
    assert "cannot talk to emrgd" in rig.tick().said


def test_a_running_round_satisfies_only_what_was_found_before_it(rig, daemon):
    daemon.add("inbox", 9000, seconds=900)
    rig.task("interval: 9000, when: {feishu: 60}")
    rig.tick()
    (rig.home / "emrgd.token").unlink()
    for id in ("om_before", "om_after"):
        rig.message(id)
        rig.tick(60)
    (rig.home / "emrgd.token").write_text(daemon.token)
    daemon.begin("inbox", rig.now - 30)
    assert rig.tick(60)["inbox"]["action"] == "busy"
    assert (rig.shared()["seen"], daemon.triggers) == (["om_before"], [])
    rig.tick(900)
    assert (rig.shared()["seen"], daemon.triggers) == (["om_before", "om_after"], ["inbox"])


@pytest.mark.parametrize("seconds", [900, 0])
def test_the_answer_running_means_that_another_round_took_the_messages(rig, daemon, seconds):
    handler = daemon.add("inbox", 9000, seconds=seconds)
    rig.task("interval: 9000, when: {feishu: 60}")
    rig.tick()
    rig.message("om_1")

    def begin_first(request):
        if request["type"] == "trigger_task":
            daemon.begin("inbox")
            return {"type": "trigger_result", "name": "inbox", "result": "running"}
        return None

    daemon.meddle = begin_first
    assert rig.tick(60)["inbox"]["action"] == "busy"
    rig.minutes(20)
    assert (rig.shared()["seen"], rounds(handler)) == (["om_1"], [60])


def test_a_condition_triggers_once_its_floor_has_passed_even_if_slowed(rig, daemon, handler):
    rig.task("interval: 3600, when: {rant: 600}")
    handler.slowed = True
    rig.rant()
    rig.minutes(5)
    assert (rounds(handler), daemon.triggers) == ([0, 600], ["inbox"])


@pytest.mark.parametrize("failing", [False, True])
@pytest.mark.parametrize("seconds", [0.2, 400])
def test_beside_a_healthy_daemon_a_task_without_when_gains_no_run(rig, daemon, seconds, failing):
    handler = daemon.add("inbox", 600, seconds=seconds, failing=failing)
    rig.task("interval: 600")
    rig.keep_in_memory()
    assert "first wait" in rig.tick(0.3)["inbox"]["reason"]
    rig.minutes(70)
    assert (daemon.triggers, len(handler.rounds) > 3) == ([], True)
    assert rig.state().counts["run.emrgd"] == len(handler.rounds)
    assert rig.state().last_run == pytest.approx(handler.rounds[-1], abs=2)


def test_the_end_of_a_round_that_no_tick_saw_comes_from_its_log(rig, daemon):
    daemon.add("inbox", 3600, seconds=3000)
    daemon.begin("inbox")
    rig.task("interval: 3600")
    assert rig.tick(5000)["inbox"]["reason"] == "emrgd's timer fires in 26m 40s"


def test_a_task_that_it_has_slowed_down_is_left_alone(rig, daemon, handler):
    handler.slowed, handler.timer = True, START + 28800
    assert rig.tick(9000)["inbox"]["reason"] == "emrgd has slowed it down"
    assert daemon.triggers == []


def test_a_round_that_failed_unseen_counts_as_a_run(rig, daemon, handler):
    handler.failing = True
    assert "did not record the run" in rig.tick(4500).said
    assert (daemon.triggers, rig.state().last_run) == ([], START + 3900)


def test_a_slot_lost_to_a_restart_is_made_up_once(rig, daemon, handler):
    rig.tick(3000)
    daemon.restart()
    rig.minutes(60)
    assert (rounds(handler), daemon.triggers) == ([0, 4020], ["inbox"])


def test_a_restart_after_the_announced_time_is_not_a_failed_round(rig, daemon, handler):
    rig.now += 9000
    daemon.restart()
    result = rig.tick()
    assert (result.problems, result["inbox"]["causes"], daemon.triggers) == (
        [],
        ["cadence"],
        ["inbox"],
    )


def test_a_lost_slot_is_left_to_a_timer_that_is_about_to_fire(rig, daemon, handler):
    rig.now = START + 500
    daemon.restart()
    rig.minutes(65)
    assert (rounds(handler), daemon.triggers) == ([0, 4100], [])


def test_a_timer_that_stalled_in_a_sleep_has_lost_the_slot(rig, daemon, handler):
    handler.stalled = True
    rig.minutes(70)
    assert rounds(handler) == [0, 4080]


def test_a_daemon_that_ignores_schedule_is_triggered_at_most_once_an_interval(rig, handler):
    rig.task(f"interval: 3600, {WINDOW}")
    handler.failing = True
    rig.minutes(40)
    assert rounds(handler) == [0, 1020, 2040]


def test_a_round_cut_short_by_a_restart_has_failed(rig, daemon):
    daemon.add("inbox", 9000, seconds=900)
    rig.task("interval: 9000, when: {feishu: 300}")
    rig.tick()
    rig.message("om_1")
    rig.tick(300)
    daemon.restart()
    assert rig.tick(60)["inbox"]["trigger"] == "queued"
    assert rig.shared()["seen"] == []


def test_a_round_that_has_yet_to_show_as_running_has_not_failed(rig, daemon):
    daemon.add("inbox", 9000)
    reply = {"type": "trigger_result", "name": "inbox", "result": "triggered"}
    daemon.meddle = lambda request: request["type"] == "trigger_task" and reply
    rig.task("interval: 9000, when: {rant: 60}")
    rig.rant()
    rig.tick()
    result = rig.tick(1)
    assert (result["inbox"]["action"], result.problems) == ("busy", [])


@posix_only
@pytest.mark.parametrize("start", ["2026-11-01T01:30-04:00", "2026-11-01T01:30-05:00"])
def test_a_round_in_the_repeated_hour_is_dated_rightly(rig, daemon, start):
    os.environ["TZ"] = "America/New_York"
    time.tzset()
    rig.now = started = datetime.fromisoformat(start).timestamp()
    daemon.add("inbox", 9000)
    daemon.begin("inbox")
    rig.task("interval: 9000")
    rig.tick(4000)
    assert rig.state().last_run == started


def test_the_token_reaches_no_proxy_log_or_file(rig, daemon, caplog):
    caplog.set_level(logging.DEBUG)
    daemon.add("inbox", 9000)
    rig.task("interval: 9000, when: {rant: 60}")
    rig.rant()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        os.environ.update({f"{kind}_proxy": address for kind in ("ws", "http", "https", "all")})
        assert rig.tick()["inbox"]["trigger"] == "delivered"
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    stored = b"".join(path.read_bytes() for path in rig.state_dir.iterdir())
    assert daemon.token not in caplog.text + stored.decode()


def test_a_token_that_cannot_be_read_fails_the_tick(rig):
    (rig.home / "emrgd.token").mkdir()
    rig.task("interval: 9000")
    result = rig.tick()
    assert (result.status, "a folder, not a file" in result.said) == (1, True)


def test_a_trigger_goes_once_a_round_turns_out_to_have_taken_its_messages(rig, daemon):
    handler = daemon.add("inbox", 9000, seconds=100)
    rig.task("interval: 9000, when: {feishu: 60}")
    daemon.begin("inbox")
    rig.tick()
    rig.message("om_1")
    rig.tick(60)
    rig.now += 60
    daemon.catch_up()
    daemon.begin("inbox")
    (rig.home / "emrgd.token").unlink()
    assert rig.tick(30)["inbox"]["trigger"] == "queued"
    (rig.home / "emrgd.token").write_text(daemon.token)
    rig.minutes(5)
    assert (rounds(handler), rig.shared()["seen"]) == ([0, 120], ["om_1"])


def test_while_it_runs_its_next_run_is_an_interval_away(rig, daemon):
    rig.task("interval: 3600")
    daemon.add("inbox", 3600, seconds=300)
    daemon.begin("inbox")
    task = rig.tick(60)["inbox"]
    assert (task["action"], task["next_run"][11:16]) == ("busy", "01:01")
