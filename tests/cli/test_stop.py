"""`stop`, the process id in `status`, and `logs -f`."""

import subprocess

import psutil
import pytest

from emrg_tick.state.directory import StateDir
from tests.fakes import programs
from tests.fakes.programs import is_alive, until


@pytest.fixture
def running(real):
    """A run that a message has woken, and its process."""
    (real.home / "hold").touch()
    real.task("interval: never, retry: 3, when: {feishu: 1h}, run: AGENT")
    real.tick()
    real.message("om_1")
    real.tick(3600)
    return until(real.agent_runs)[0][0]


def test_stop_ends_the_run_keeps_its_items_and_does_not_retry(real, cli, running):
    assert is_alive(until(lambda: cli("status", "--json").json["tasks"][0]["pid"]))
    assert "Would stop" in cli("stop", "inbox", "--dry-run").out
    assert is_alive(running)
    said = cli("stop", "inbox")
    assert (
        "not done will wake it again.\nTo keep it from starting again, run `emrg-tick pause"
        in said.out
    )
    assert (said.status, is_alive(running), real.state().result.reason) == (
        0,
        False,
        "it was stopped by hand",
    )
    result = real.tick(1800)
    assert (result["inbox"]["action"], result["inbox"]["causes"], result.problems) == (
        "wait",
        ["feishu"],
        [],
    )
    assert cli("stop", "inbox", "--json").json == {"name": "inbox", "stopped": False}
    assert real.tick(5400)["inbox"]["trigger"] == "delivered"


@programs.posix_only
def test_a_stopped_command_gets_its_grace_time_and_has_failed_even_if_it_exits_0(real, cli):
    real.task(
        """run: "trap 'echo tidied; exit 0' TERM; touch ready; while :; do sleep 0.05; done" """
    )
    real.tick()
    until((real.home / "ready").exists)
    assert (
        f"pid {until(lambda: cli('status', '--json').json['tasks'][0]['pid'])}" in cli("status").out
    )
    cli("stop", "inbox")
    assert ("tidied" in cli("logs", "inbox").out, real.state().streak.failures) == (True, 1)


@pytest.mark.parametrize("text", ["[]", "- {name: inbox, interval: 1}", "not: [yaml"])
def test_stop_works_whatever_has_become_of_the_record(real, cli, running, text):
    real.write(text)
    assert (cli("stop", "inbox").status, is_alive(running)) == (0, False)


@pytest.mark.parametrize(
    ("name", "said"), [("inbox", "cannot end its runs"), ("other", "no task is named")]
)
def test_stop_refuses_what_is_not_a_command(rig, cli, name, said):
    rig.task("interval: 60")
    assert said in cli("stop", name).err


def test_logs_follows_as_text(real, cli):
    real.task("run: AGENT")
    assert cli("logs", "inbox", "-f", "--json").status == 2
    real.state_dir.mkdir()
    log = real.state_dir / "_inbox.log"
    log.write_bytes(b"one\ntwo\n")
    argv = [programs.command(), *real.argv("logs", "inbox", "-f", "-n", "1")]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, encoding="utf-8") as follower:
        try:
            assert follower.stdout.readline() == "two\n"
            with open(log, "ab") as file:
                file.write("\x1b[2J三\n".encode())
            assert follower.stdout.readline() == "\\x1b[2J三\n"
        finally:
            for process in [*psutil.Process(follower.pid).children(recursive=True), follower]:
                process.kill()


def test_following_loses_and_repeats_nothing_as_the_log_is_rotated(tmp_path):
    folder = StateDir(tmp_path)
    log, lines, shown = folder.follow_log("log"), [b"line %d\n" % 3**n for n in range(14)], b""
    for number, line in enumerate(lines):
        shown += next(log) if number % 3 or number > 8 else b""
        folder.append("log", line, limit=20)
    assert shown + next(log) == b"".join(lines)
