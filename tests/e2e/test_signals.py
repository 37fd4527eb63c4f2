"""SIGTERM, SIGHUP, SIGKILL and SIGSTOP, sent to a real tick and to a real supervisor."""

import signal
import subprocess

import pytest

from emrg_tick.state.directory import StateDir
from emrg_tick.system import locks
from tests.fakes import programs
from tests.fakes.programs import is_alive, supervisor_of, until

pytestmark = programs.posix_only
DAY = 86400
TIDY = "trap 'sleep 0.2 && echo tidied; exit 0' TERM; echo $$ >pid; while :; do sleep 0.05; done"


@pytest.fixture
def polling(rig):
    """A tick whose lark-cli hangs, and the id of that program's child."""
    rig.task("interval: 900000, when: {feishu: 60}, run: x")
    rig.tick()
    rig.tick(40)
    rig.now += 20
    rig.account["hang"] = True
    child = rig.install_lark().with_suffix(".json.child")
    argv = [programs.command(), *rig.argv()]
    # The suite itself may be running under nohup.
    ignored = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(argv) as tick:
        signal.signal(signal.SIGHUP, ignored)
        yield tick, int(until(lambda: child.exists() and child.read_text()))
        tick.terminate()
        tick.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_tick_that_is_told_to_stop_ends_its_hung_check(polling, name):
    tick, child = polling
    tick.send_signal(getattr(signal, name))
    assert (tick.wait(), is_alive(child)) == (130, False)


def test_the_next_poll_ends_what_a_killed_tick_left_behind(rig, polling):
    tick, child = polling
    tick.kill()
    tick.wait()
    rig.tick(60, "--dry-run")
    assert is_alive(child)
    assert (rig.tick().problems, is_alive(child)) == ([], False)


def test_a_stopped_ticks_poll_is_a_problem_but_not_just_after_a_sleep(rig, cli, polling):
    polling[0].send_signal(signal.SIGSTOP)
    assert [rig.tick(seconds).problems for seconds in (DAY, 60)] == [[], []]
    assert "feishu is not being checked" in rig.tick(120).said
    assert "feishu is not being checked" in cli("status").words


@pytest.mark.parametrize("edit", ["unset inbox when", "set inbox enabled=false", "pause inbox"])
def test_a_stuck_poll_is_no_problem_once_no_task_needs_it(rig, cli, polling, edit):
    polling[0].send_signal(signal.SIGSTOP)
    rig.tick(DAY)
    rig.tick(180)
    assert "is not being checked" in cli("status").words
    cli(*edit.split())
    assert "is not being checked" not in cli("status").words


def test_a_tick_that_keeps_the_state_lock_for_long_is_a_problem(rig, cli, monkeypatch):
    monkeypatch.setattr(StateDir, "patience", 0)
    rig.task("enabled: false, run: x")
    cli()
    with locks.lock(rig.state_dir / "_state.lock", wait=0):
        assert rig.tick(60).problems == []
        assert "stopped or stuck" in rig.tick(3600).said


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_supervisor_that_is_told_to_stop_lets_its_command_tidy_up(real, cli, name):
    real.task(f'run: "{TIDY}"')
    real.tick()
    file = real.home / "pid"
    pid = int(until(lambda: file.exists() and file.read_text()))
    supervisor_of(pid).send_signal(getattr(signal, name))
    real.settle()
    assert f"failed: it was stopped by {name}" in real.tick(60).said
    assert (cli("logs", "inbox").out.count("tidied\n"), is_alive(pid)) == (1, False)


@pytest.fixture
def supervisor(real):
    real.task("interval: 9000000, run: AGENT")
    (real.home / "hold").touch()
    real.tick()
    return supervisor_of(until(real.agent_runs)[0][0])


def test_a_stopped_supervisor_is_a_problem_and_keeps_the_result_once_continued(real, supervisor):
    supervisor.suspend()
    (real.home / "hold").unlink()
    just_woken, later = real.tick(7 * DAY), real.tick(180)
    supervisor.resume()
    assert (just_woken.problems, "past its time-out" in later.said) == ([], True)
    real.settle()
    assert (real.tick(60).problems, real.state().latest.words) == ([], "ok")


def test_a_run_that_a_sleep_made_overdue_is_no_problem_while_its_supervisor_lives(real, supervisor):
    receipt = real.state_dir / "_inbox.run.json"
    until(lambda: b'"pid":null' not in receipt.read_bytes())
    assert real.tick(DAY).problems == []
    before = receipt.stat().st_mtime_ns
    until(lambda: receipt.stat().st_mtime_ns != before)
    assert real.tick(600).problems == []
