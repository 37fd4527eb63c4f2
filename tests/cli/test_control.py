import os
import shlex
import threading

import pytest

from emrg_tick.operations.pausing import pause
from emrg_tick.state.directory import StateDir
from emrg_tick.system import locks
from tests.fakes import programs
from tests.fakes.programs import until


def test_trigger_goes_past_floors_and_caps_and_checks_nothing(real, cli):
    real.write("""
        - {name: inbox, max_wakes_per_day: 1, when: {rant: 600}, run: AGENT}
        - {name: other, run: AGENT}
    """)
    for _ in range(3):
        (task,) = cli("trigger", "Inbox", "--json").json["tasks"]
        assert (task["trigger"], task["causes"][0]) == ("delivered", "manual")
        real.settle()
    assert (len(real.agent_runs()), real.agent_runs("other"), real.checked()) == (3, [], {})


def test_trigger_waits_for_a_run_to_end(real, cli):
    real.task("run: AGENT")
    (real.home / "hold").touch()
    real.tick()
    assert "inbox: queued (manual)" in cli("trigger", "inbox").out
    real.now += 5
    assert "inbox: queued (manual)" in cli("trigger", "inbox").out
    assert real.tick(60)["inbox"]["action"] == "busy"
    (real.home / "hold").unlink()
    real.settle()
    assert real.tick(60)["inbox"]["causes"] == ["manual"]


def test_trigger_reaches_the_daemon(rig, daemon, cli):
    daemon.add("inbox", 9000)
    rig.task("interval: 9000")
    assert (cli("trigger", "inbox", "--dry-run").status, daemon.triggers) == (0, [])
    assert (cli("trigger", "inbox").status, daemon.triggers) == (0, ["inbox"])


@pytest.mark.parametrize(
    ("fields", "words"),
    [("enabled: false", "enabled=true"), ("interval: 1", "the least is 60"), ("run: x", "resume")],
)
def test_trigger_says_why_it_cannot(rig, cli, fields, words):
    rig.task(fields)
    cli("pause")
    said = cli("trigger", "inbox")
    assert (said.status, words in said.err) == (2, True)


@pytest.mark.parametrize("words", [["trigger", "inbox"], ["pause"]])
def test_a_command_that_another_tick_keeps_out_says_so(rig, cli, monkeypatch, words):
    monkeypatch.setattr(StateDir, "patience", 0)
    rig.task("run: x")
    rig.state_dir.mkdir()
    with locks.lock(rig.state_dir / "_state.lock", wait=0):
        said = cli(*words)
    assert (said.status, "another tick is at work" in said.err) == (1, True)


def test_a_pause_stops_triggers_and_checks_and_marks_nothing_read(rig, cli):
    rig.task("interval: 600, when: {feishu: 60, rant: 60}, run: x")
    rig.tick()
    assert cli("pause", "inbox", "--for", "20m").out.startswith("inbox is paused until 00:20.\n")
    rig.message("om_1")
    rig.lark_calls.clear()
    assert {result["inbox"]["action"] for result in rig.minutes(19)} == {"paused"}
    assert (rig.starts(), rig.lark_calls, rig.seen()) == ([0], [], [])
    assert rig.tick(60)["inbox"]["conditions"]["feishu"]["verdict"] == "holds"


def test_a_pause_says_what_it_cannot_stop(rig, cli):
    rig.task("when: {feishu: 60}")
    out = cli("pause").out
    assert "emrgd's own timer" in out
    assert "out of a poll's reach" in out


def test_resuming_one_task_leaves_the_others_paused(rig, cli):
    rig.write("- {name: a, run: x}\n- {name: b, run: x}")
    cli("pause", "b", "--for", "1m")
    cli("pause")
    assert cli("resume", "a").out == "a is resumed.\n"
    assert cli("resume", "a").out == "a was not paused.\n"
    assert [task["action"] for task in rig.tick(600).values()] == ["run", "paused"]
    cli("resume")
    assert rig.tick()["b"]["action"] == "run"


def test_a_timed_pause_holds_while_the_clock_is_set_back(rig, cli):
    rig.task("run: x")
    cli("pause", "--for", "1h")
    assert rig.tick(-2 * 86400)["inbox"]["action"] == "paused"


def test_a_damaged_pause_file_stops_runs_until_resume_mends_it(rig, cli):
    rig.task("run: x")
    cli("pause")
    (rig.state_dir / "_pauses.json").write_text("{")
    assert ("emrg-tick resume" in rig.tick().said, rig.starts()) == (True, [])
    cli("resume")
    assert rig.tick().problems == []


@pytest.mark.parametrize(
    ("words", "status"),
    [(["--for", "soon"], 2), (["--for", "0s"], 2), (["nobody"], 2), (["--dry-run"], 0)],
)
def test_a_refused_or_dry_pause_changes_nothing(rig, cli, words, status):
    rig.task("run: x")
    assert (cli("pause", *words).status, rig.state_dir.exists()) == (status, False)


def test_an_empty_name_pauses_and_resumes_nothing(rig, cli):
    rig.task("run: x")
    assert (cli("pause", "").status, rig.tick()["inbox"]["action"]) == (2, "run")
    cli("pause")
    assert (cli("resume", "").status, rig.tick(60)["inbox"]["action"]) == (2, "paused")


def test_a_pause_gives_its_true_end_under_a_longer_one(rig, cli):
    rig.task("run: x")
    cli("pause")
    said = cli("pause", "inbox", "--for", "1h", "--json").json
    assert (said["until"], "lasts longer" in said["notes"][0]) == (None, True)


def test_pause_resume_and_history_work_while_the_task_file_is_broken(rig, cli):
    rig.task("interval: 60, run: x")
    rig.tick()
    rig.write("- [")
    assert "started" in cli("history", "inbox").out
    assert [cli(*words).status for words in (["pause"], ["resume"], ["pause", "inbox"])] == [0] * 3
    assert "not valid YAML" in cli("pause", "other").err
    rig.task("interval: 60, run: x")
    assert rig.tick(60)["inbox"]["action"] == "paused"


def test_a_pause_in_mid_tick_holds_for_the_starts_that_are_left(rig):
    rig.write("".join(f"- {{name: t{number}, run: x}}\n" for number in range(4)))
    pausing = threading.Thread(target=pause, args=[rig.world(), None, None])

    def pause_during_the_second_start(name, number):
        if name == "t1":
            pausing.start()
            until((rig.state_dir / "_pauses.json").exists)
            pausing.join(0.2)
            assert pausing.is_alive(), "pause returned while a start was still in hand"
        return 30, None

    rig.scripted.script = pause_during_the_second_start
    assert [task["action"] for task in rig.tick().values()] == ["run", "run", "paused", "paused"]
    pausing.join()
    assert list(rig.scripted.runs) == ["t0", "t1"]


def test_a_paused_tasks_run_is_seen_to_end_while_a_message_waits(rig, cli):
    rig.task("interval: 9000, when: {feishu: 60}, run: x")
    rig.scripted.script = lambda name, number: (200, "exit status 1")
    rig.tick()
    rig.message("om_1")
    rig.tick(60)
    cli("pause")
    rig.tick(600)
    assert (rig.state().latest.words, rig.seen()) == ("failed: exit status 1", [])


@programs.posix_only
def test_inside_a_run_a_bare_command_means_the_runs_own_file(real, cli, user):
    other = user / ".emrg-tick"
    other.mkdir()
    (other / "tasks.yml").write_text("- {name: other, run: x}")
    program = shlex.quote(programs.command())
    real.task(f'run: "{program} pause; {program} status; {program} check; {program} --dry-run"')
    real.tick(0, "--wait")
    log = cli("logs", "inbox").out
    assert f"Every task of {real.file} is paused" in log and "other" not in log
    assert (real.tick(3600)["inbox"]["action"], os.listdir(other)) == ("paused", ["tasks.yml"])
