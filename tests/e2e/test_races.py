"""Ticks that overlap each other, a newer daemon, a supervisor, or something that hangs."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from emrg_tick.model.instants import iso
from emrg_tick.runners.emrgd import client
from tests.fakes import programs
from tests.fakes.programs import is_alive, until


def test_twenty_ticks_started_together_start_each_due_task_once(real, start_daemon):
    daemon = start_daemon()
    daemon.add("theirs", 9000)
    real.write("""
        - {name: a, run: AGENT}
        - {name: b, when: {feishu: 60}, run: AGENT}
        - {name: theirs, interval: 9000, when: {rant: 60}}
    """)
    real.rant(agent="theirs")
    calls = real.install_lark().with_suffix(".json.calls")
    with ThreadPoolExecutor(20) as pool:
        ticks = list(pool.map(lambda _: real.installed(), range(20)))
    real.settle()
    assert [(tick.returncode, tick.stderr) for tick in ticks] == [(0, "")] * 20
    assert [len(real.agent_runs(name)) for name in "ab"] == [1, 1]
    assert (daemon.triggers, len(calls.read_text().splitlines())) == (["theirs"], 3)


def test_a_tick_that_is_handing_over_keeps_a_second_from_doing_the_same(rig, monkeypatch):
    monkeypatch.setattr("emrg_tick.state.directory.StateDir.patience", 0)
    rig.task("run: x")
    start, second = rig.scripted.start, []

    def start_slowly(*arguments):
        rig.scripted.start = start
        second.append(rig.tick()["inbox"]["reason"])
        return start(*arguments)

    rig.scripted.start = start_slowly
    rig.tick()
    assert (rig.starts(), second) == ([0], ["another tick is at work"])


@pytest.fixture
def shared_task(rig, start_daemon):
    daemon = start_daemon(newer=True)
    daemon.add("inbox", 9000)
    rig.task("interval: 9000, when: {feishu: 60}")
    rig.tick()
    return daemon


def overwrite(rig, state):
    (rig.state_dir / "inbox.json").write_text(json.dumps(state))


def test_a_newer_daemon_that_writes_during_a_poll_loses_nothing_and_repeats_nothing(
    rig, shared_task
):
    rig.message("om_theirs")
    rig.message("om_ours")
    state = rig.shared() | {"seen": ["om_theirs"], "checked": {"feishu": iso(rig.now + 61)}, "x": 1}
    rig.during_poll = lambda argv: overwrite(rig, state)
    assert rig.tick(60)["inbox"]["reason"] == "1 new message needs you"
    assert (sorted(rig.shared()["seen"]), rig.shared()["x"]) == (["om_ours", "om_theirs"], 1)


def test_a_newer_daemons_stale_copy_cannot_take_back_what_a_failed_run_gave(rig, shared_task):
    handler = shared_task.tasks["inbox"]
    handler.failing = True
    rig.message("om_1")
    rig.tick(60)
    stale = rig.shared()
    handler.failing = False
    rig.tick(60)
    overwrite(rig, stale)
    rig.minutes(5)
    assert (len(handler.rounds), handler.recorded) == (2, handler.rounds[1])


def test_a_run_that_fails_during_a_poll_loses_nothing(real):
    real.task("interval: 9000, when: {feishu: 60}, run: AGENT")
    real.tick()
    real.settle()
    for flag in ("hold", "fail"):
        (real.home / flag).touch()
    real.message("om_1")
    real.tick(60)
    until(lambda: len(real.agent_runs()) == 2)
    real.message("om_2")
    real.during_poll = lambda argv: (real.home / "hold").unlink(missing_ok=True) or real.settle()
    real.minutes(2)
    assert real.state().inbox("feishu").pending.keys() == {"om_1", "om_2"}


def test_a_hung_lark_cli_holds_up_no_run_and_does_not_pile_up(real):
    real.write("""
        - {name: inbox, when: {feishu: 60}, run: AGENT}
        - {name: other, interval: 60, run: AGENT}
    """)
    real.account["hang"] = True
    account = real.install_lark()
    limit = "20" if programs.WINDOWS else "10"
    argv = [programs.command(), *real.argv("--json", "--check-timeout", limit)]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as first:
        child = account.with_suffix(".json.child")
        pid = int(until(lambda: child.exists() and child.read_text()))
        real.settle()
        assert [len(real.agent_runs(name)) for name in ("inbox", "other")] == [0, 1]
        assert real.tick(60)["other"]["trigger"] == "delivered"
        assert (real.lark_calls, is_alive(pid), len(until(real.agent_runs))) == ([], True, 1)
        report = json.loads(first.stdout.read())
    assert "lark-cli timed out" in " ".join(report["problems"])
    assert (first.returncode, is_alive(pid)) == (0, False)


def test_a_silent_daemon_holds_up_no_other_run_in_this_tick_or_the_next(
    rig, start_daemon, monkeypatch
):
    monkeypatch.setattr(client, "TIMEOUT", 3)
    daemon = start_daemon()
    daemon.silent = True
    rig.write("""
        - {name: theirs, when: {feishu: 60}}
        - {name: inbox, interval: 60, run: x}
    """)
    results = []
    first = threading.Thread(target=lambda: results.append(rig.tick()))
    first.start()
    until(lambda: daemon.requests)
    assert rig.starts() == [0]
    second = rig.tick(60)
    first.join()
    assert rig.starts() == [0, 60]
    assert [(r.status, "did not answer" in r.said) for r in (*results, second)] == [(0, True)] * 2
    assert len(daemon.requests) == 2
