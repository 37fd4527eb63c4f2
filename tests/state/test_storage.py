import errno
import json
import os
import shutil
import stat
import threading
from pathlib import Path

import portalocker
import pytest

from emrg_tick.model.pause import Pause
from emrg_tick.runners.command.receipt import read_receipt
from emrg_tick.state import directory, history, pauses
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
from emrg_tick.system import files, locks
from tests.fakes.programs import WINDOWS, posix_only
from tests.fakes.rig import START

FIELDS = "interval: 9000, when: {feishu: 60}, run: x"


@pytest.fixture
def warm(rig):
    rig.write(f"- {{name: inbox, {FIELDS}}}\n- {{name: other, interval: 60, run: x}}")
    rig.tick()
    rig.tick(60)
    return rig


def contents(rig):
    return {path.name: path.read_bytes() for path in rig.state_dir.iterdir() if path.is_file()}


def test_the_shared_file_has_the_documented_shape_and_other_names_are_no_tasks(warm):
    assert warm.shared() == {
        "version": 1,
        "last_run": "2026-10-26T00:00:00+00:00",
        "checked": {"feishu": "2026-10-26T00:01:00+00:00"},
        "seen": [],
        "since": "2026-10-25T00:01:00+00:00",
    }
    assert {name for name in contents(warm) if name[0] != "_"} == {"inbox.json", "other.json"}


@posix_only
def test_state_is_private_to_the_user(warm):
    modes = {stat.S_IMODE(path.stat().st_mode) for path in warm.state_dir.iterdir()}
    assert (stat.S_IMODE(warm.state_dir.stat().st_mode), modes) == (0o700, {0o600})


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b'{"seen": ["om_',
        b"\0" * 64,
        b"[]",
        b'{"version": "1"}',
        b'{"seen": "om_1"}',
        b'{"seen": [1]}',
        b'{"last_run": 5}',
        b'{"last_run": "yesterday"}',
        b'{"checked": []}',
        b'{"checked": {"feishu": null}}',
    ],
    ids=range(11),
)
def test_a_damaged_file_is_set_aside_and_the_task_starts_afresh(warm, data):
    (warm.state_dir / "inbox.json").write_bytes(data)
    warm.message("om_old")
    result = warm.tick(60)
    assert "inbox.json is damaged" in result.said
    assert "warm-up" in result["inbox"]["conditions"]["feishu"]["reason"]
    assert [path.read_bytes() for path in warm.state_dir.glob("_inbox.json.damaged-*")] == [data]
    assert warm.tick(60).problems == []


@pytest.mark.parametrize(
    "data",
    ["{", '{"run": {}}', '{"failures": -1}', '{"trigger": 7}', '{"trigger": {"causes": {}}}'],
)
def test_a_damaged_ledger_loses_no_message(warm, data):
    (warm.state_dir / "_inbox.ledger.json").write_text(data)
    warm.message("om_1")
    assert "_inbox.ledger.json is damaged" in warm.tick(60).said
    assert warm.state().run.items["feishu"] == ("om_1",)


def test_a_later_format_is_left_untouched_and_its_task_alone_is_refused(warm):
    (warm.state_dir / "inbox.json").write_text(later := '{"version": 2, "seen": 7}')
    result = warm.tick(60)
    assert (result.status, result["inbox"]["action"]) == (1, "invalid")
    assert "format version 2" in result.said
    assert (warm.state_dir / "inbox.json").read_text() == later
    assert result["other"]["trigger"] == "delivered"


@pytest.mark.parametrize("kind", ["folder", pytest.param("fifo", marks=posix_only)])
@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("other.json", False),
        ("_other.ledger.json", False),
        ("_state.lock", False),
        ("_command.lock", False),
        ("_pauses.json", False),
        ("_history.jsonl", True),
    ],
)
def test_something_else_in_place_of_a_file_is_a_named_failure(warm, kind, name, runs):
    path = warm.state_dir / name
    path.unlink(missing_ok=True)
    path.mkdir() if kind == "folder" else os.mkfifo(path)
    result = warm.tick(60)
    assert (result.status, len(warm.starts("other"))) == (1, 2 + runs)
    assert f"{name}: a " in result.said


def test_a_state_directory_that_cannot_be_made_starts_nothing(rig):
    rig.task(FIELDS)
    rig.state_dir.write_text("in the way")
    result = rig.tick()
    assert (result.status, rig.starts()) == (1, [])
    assert "wake-state" in result.said


@pytest.mark.parametrize(
    ("call", "code"), [("fsync", errno.ENOSPC), ("replace", errno.EROFS), ("open", errno.EROFS)]
)
def test_storage_that_refuses_leaves_the_old_state_and_starts_nothing(
    warm, monkeypatch, call, code
):
    before, real = contents(warm), getattr(os, call)

    def refuse(*arguments):
        if call == "open" and not arguments[1] & os.O_CREAT:
            return real(*arguments)
        raise OSError(code, os.strerror(code))

    warm.message("om_1")
    with monkeypatch.context() as patch:
        patch.setattr(os, call, refuse)
        result = warm.tick(60)
    # A run's answer is kept before its end is saved.
    after = {name: data for name, data in contents(warm).items() if ".answers." not in name}
    before = {name: data for name, data in before.items() if ".answers." not in name}
    assert (result.status, after, warm.starts()) == (1, before, [0])
    assert os.strerror(code) in result.said
    warm.tick(60)
    assert warm.state().run.items["feishu"] == ("om_1",)


def test_a_trigger_that_already_waits_is_not_sent_if_its_run_cannot_be_recorded(
    rig, daemon, monkeypatch
):
    daemon.add("inbox", 9000)
    rig.task("interval: 9000, when: {rant: 6000}")
    rig.rant()
    (rig.home / "emrgd.token").unlink()
    assert rig.tick()["inbox"]["trigger"] == "queued"
    daemon.restart()
    monkeypatch.setattr(os, "fsync", lambda descriptor: os.close(-1))
    assert (rig.tick(60).status, daemon.triggers) == (1, [])


def test_contention_is_a_quiet_skip_and_any_other_lock_error_a_failure(warm, monkeypatch):
    monkeypatch.setattr(StateDir, "patience", 0)
    with locks.lock(warm.state_dir / "_state.lock", wait=0):
        result = warm.tick(60)
    assert (result.status, result.problems) == (0, [])
    assert result["other"]["reason"] == "another tick is at work"

    def refuse(file, flags):
        raise portalocker.LockException("no locks available")

    monkeypatch.setattr(portalocker.portalocker, "lock", refuse)
    result = warm.tick(60)
    assert (result.status, "no locks available" in result.said) == (1, True)
    assert len(warm.starts("other")) == 2


def test_a_rename_waits_for_a_reader_that_has_the_file_open(tmp_path):
    path = tmp_path / "state.json"
    path.write_bytes(b"old")
    with open(path, "rb") as reader:
        if WINDOWS:
            (tmp_path / "probe").touch()
            with pytest.raises(PermissionError):
                os.replace(tmp_path / "probe", path)
        closer = threading.Timer(0.2, reader.close)
        files.replace(path, b"new", tmp_path / "temporary", before=closer.start)
        closer.join()
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize("name", ["con", "NUL", "aux", "com1"])
def test_a_task_may_have_a_name_that_windows_reserves(rig, name):
    rig.task("interval: 600, run: x", name)
    rig.minutes(3)
    assert (rig.starts(name), rig.state(name).last_run) == ([60], rig.now - 120)


def test_the_history_is_bounded_and_quiet_ticks_do_not_grow_it(rig, monkeypatch):
    monkeypatch.setattr(directory, "LOG_BYTES", 1000)
    rig.task("interval: 60, run: x")
    rig.minutes(40)
    logs = sorted(rig.state_dir.glob("_history*"))
    assert [path.stat().st_size <= 1000 for path in logs] == [True, True]
    rig.task("interval: 9000, when: {rant: 60}, run: x")
    rig.tick(60)
    before = logs[0].read_bytes()
    rig.minutes(5)
    assert logs[0].read_bytes() == before
    assert json.loads(before.splitlines()[-1])["kind"] == "absent"


def test_a_run_that_could_not_be_recorded_does_not_swallow_a_later_message(warm, monkeypatch):
    warm.task("interval: 60, when: {feishu: 90}, run: x")
    start, fsync = warm.scripted.start, os.fsync

    def start_and_fill_the_disk(*arguments):
        monkeypatch.setattr(os, "fsync", lambda descriptor: os.close(-1))
        return start(*arguments)

    warm.scripted.start = start_and_fill_the_disk
    assert warm.tick(60).status == 1
    monkeypatch.setattr(os, "fsync", fsync)
    warm.scripted.start = start
    warm.message("om_late")
    warm.tick(60)
    assert (warm.starts(), warm.state().run.items["feishu"]) == ([0, 120, 180], ("om_late",))


def test_a_name_that_changes_only_its_case_keeps_its_state(warm):
    warm.task(FIELDS, "Inbox")
    warm.message("om_1")
    assert warm.tick(60)["Inbox"]["causes"] == ["feishu"]
    assert len([name for name in contents(warm) if name.lower() == "inbox.json"]) == 1


def test_a_fault_of_our_own_in_one_task_stops_that_task_alone(warm, monkeypatch):
    monkeypatch.delenv("EMRG_TICK_DEBUG")
    look = warm.scripted.look
    warm.scripted.look = lambda task, *more: look(task, *more) if task.name == "other" else 1 / 0
    result = warm.tick(60)
    assert (result.status, result["other"]["trigger"]) == (1, "delivered")
    assert 'task "inbox": unexpected ZeroDivisionError' in result.said


def test_state_of_format_1_opens_whole(rig):
    shutil.copytree(Path(__file__).with_name("format-1"), rig.state_dir)
    stored = TaskStore(StateDir(rig.state_dir), "inbox")
    files_before = {name: json.loads(data) for name, data in contents(rig).items() if name in PAIR}
    for name in PAIR:
        (rig.state_dir / name).unlink()
    with StateDir(rig.state_dir).writing():
        TaskStore(StateDir(rig.state_dir), "inbox").save(stored.state)
    for name, before in files_before.items():
        assert is_within(before, json.loads(contents(rig)[name]))
    opened = StateDir(rig.state_dir)
    assert [event.kind for event in history.read(opened).events][-2:] == ["failed", "deferred"]
    assert [event.seconds for event in history.read(opened).events] == [
        None,
        0.02,
        None,
        0.019,
        None,
    ]
    assert pauses.read(opened, START) == {"other": Pause(START + 360, None)}
    assert read_receipt(opened, "inbox").run.failure == "exit status 3"


PAIR = ("inbox.json", "_inbox.ledger.json")


def is_within(old, new):
    """Whether everything in the old value is still in the new one."""
    if isinstance(old, dict):
        return all(key in new and is_within(old[key], new[key]) for key in old)
    return old == new
