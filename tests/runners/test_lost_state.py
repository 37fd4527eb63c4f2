"""A run goes on while its state is damaged, deleted or restored, or cannot be read or written."""

import errno
import json
import os
import shutil
import sys

import portalocker
import psutil
import pytest

from tests.fakes.programs import is_alive, posix_only, supervisor_of, until


@pytest.fixture
def running(real, tmp_path):
    """The second run has a message, is being held, and will fail. A backup is from before it."""
    real.task("interval: 9000, when: {feishu: 60}, run: AGENT")
    real.tick()
    real.settle()
    real.tick(1)
    shutil.copytree(real.state_dir, tmp_path / "backup")
    for flag in ("hold", "fail"):
        (real.home / flag).touch()
    real.message("om_1")
    real.tick(59)
    real.pid, _ = until(lambda: real.agent_runs()[1:])[0]
    real.supervisor = supervisor_of(real.pid)
    (real.home / "fail").unlink()
    return real


def let_it_end(rig):
    (rig.home / "hold").unlink()
    until(lambda: not is_alive(rig.supervisor.pid))


def test_a_run_gives_its_message_back_though_the_ledger_was_damaged(running):
    (running.state_dir / "_inbox.ledger.json").write_text("{")
    running.tick(60)
    let_it_end(running)
    running.account["login"] = "missing"
    assert running.tick(60)["inbox"]["causes"] == ["feishu"]
    assert running.state().run.items == {"feishu": ("om_1",)}


@posix_only
@pytest.mark.parametrize("is_restored", [False, True], ids=["deleted", "restored"])
def test_there_is_one_copy_though_the_directory_was_replaced(running, tmp_path, is_restored):
    shutil.rmtree(running.state_dir)
    if is_restored:
        shutil.copytree(tmp_path / "backup", running.state_dir)
    assert [result["inbox"]["action"] for result in running.minutes(2)] == ["busy"] * 2
    assert len(running.agent_runs()) == 2
    let_it_end(running)
    assert "failed: exit status 3" in running.tick(60).said
    assert running.state().run.items == {"feishu": ("om_1",)}


def test_an_earlier_runs_receipt_does_not_make_a_lost_run_a_success(running, tmp_path):
    let_it_end(running)
    shutil.copy(tmp_path / "backup" / "_inbox.run.json", running.state_dir)
    running.tick(1)
    assert "failed" in running.tick(1).said


@posix_only
def test_a_running_command_is_left_alone_where_an_exclusive_lock_needs_a_writer(
    running, monkeypatch
):
    import fcntl

    lock = portalocker.lock

    def as_on_nfs(file, flags):
        is_read_only = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
        if is_read_only and flags & portalocker.LOCK_EX:
            raise portalocker.LockException("bad file descriptor")
        lock(file, flags)

    monkeypatch.setattr(portalocker.portalocker, "lock", as_on_nfs)
    assert (running.tick(60)["inbox"]["action"], is_alive(running.pid)) == ("busy", True)


def test_a_lock_that_cannot_be_tried_is_a_failure_and_ends_no_command(running, monkeypatch):
    lock = portalocker.lock

    def refuse(file, flags):
        if file.name.endswith(".run.lock"):
            raise portalocker.LockException("no locks available")
        lock(file, flags)

    monkeypatch.setattr(portalocker.portalocker, "lock", refuse)
    os.environ.pop("EMRG_TICK_DEBUG")
    assert ("cannot tell if it is running" in running.tick(60).said, is_alive(running.pid)) == (
        True,
        True,
    )
    monkeypatch.setattr(portalocker.portalocker, "lock", lock)


def test_a_process_that_cannot_be_asked_about_is_passed_over(running, monkeypatch):
    def fail(process):
        raise SystemError("returned a result with an exception set")

    running.supervisor.kill()
    running.settle()
    monkeypatch.setattr(psutil.Process, "environ", fail)
    assert ("lost its supervisor" in running.tick(60).said, is_alive(running.pid)) == (True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only there does it follow the clock")
def test_a_command_is_known_again_after_the_clock_was_stepped(real, monkeypatch):
    real.task("interval: 60, run: [env, -i, /bin/sleep, '40']")
    real.tick()
    receipt = real.state_dir / "_inbox.run.json"
    pid = until(lambda: json.loads(receipt.read_bytes()).get("pid"))
    until(lambda: psutil.Process(pid).name() == "sleep")
    supervisor_of(pid).kill()
    real.settle()
    created = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: created(process) + 3)
    real.tick(1)
    assert not is_alive(pid)


def in_the_supervisor(tmp_path, code):
    """Have every Python that the test starts run this first."""
    (tmp_path / "sitecustomize.py").write_text(code)
    os.environ["PYTHONPATH"] = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])


def test_a_result_that_meets_a_full_disk_is_kept_until_there_is_room(real, tmp_path):
    full, refused = real.home / "full", real.home / "refused"
    in_the_supervisor(
        tmp_path,
        f"""
import os
def fsync(descriptor):
    if os.path.exists({str(full)!r}):
        open({str(refused)!r}, "w").close()
        raise OSError({errno.ENOSPC}, "No space left on device")
os.fsync = fsync
""",
    )
    real.task("run: AGENT")
    (real.home / "hold").touch()
    real.tick()
    until(lambda: json.loads((real.state_dir / "_inbox.run.json").read_bytes()).get("pid"))
    full.touch()
    (real.home / "hold").unlink()
    until(refused.exists)
    full.unlink()
    real.settle()
    assert (real.tick(60).problems, real.state().latest.words) == ([], "ok")


def test_a_run_that_spans_a_suspend_ends_at_the_clocks_time(real, tmp_path):
    woken = real.home / "started-inbox"
    in_the_supervisor(
        tmp_path,
        "import os, time; clock = time.time\n"
        f"time.time = lambda: clock() + (7200 if os.path.exists({str(woken)!r}) else 0)",
    )
    real.task("interval: 9000, run: AGENT")
    real.tick()
    real.settle()
    real.tick(8000)
    assert real.state().result.ended - real.state().run.started >= 7200


def test_a_wake_that_could_not_start_is_not_counted_against_the_cap(real):
    real.task("interval: 9000, when: {rant: 60}, max_wakes_per_day: 2, run: [no-such-agent]")
    real.rant()
    for _ in range(4):
        real.tick(1000)
    assert (real.state().streak.failures, real.state().wakes) == (4, ())


@pytest.mark.parametrize("text", ["- {name: inbox, interval: soon, run: x}", "- {name: ["])
def test_a_lost_run_is_ended_though_its_record_cannot_be_read(running, text):
    good = running.file.read_text("utf-8")
    running.write(text)
    result = running.whole_tick("--quiet").report
    assert is_alive(running.pid) and (result.has_open_run or not result.complete)
    running.supervisor.kill()
    running.settle()
    running.tick(60)
    until(lambda: not is_alive(running.pid))
    assert running.state().result.reason == "it lost its supervisor"
    running.write(good)
    assert running.tick(600)["inbox"]["causes"] == ["feishu"]
