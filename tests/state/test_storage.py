import errno
import json
import os
import stat
import threading

import portalocker
import pytest

from emrg_tick.operations.triggering import BookingRequest, book
from emrg_tick.state.directory import StateDir
from emrg_tick.system import files, locks
from tests.fakes.programs import WINDOWS, posix_only

FIELDS = "interval: 9000, when: {feishu: 60}, run: x"


@pytest.fixture
def warm(rig):
    rig.write(f"- {{name: inbox, {FIELDS}}}\n- {{name: other, interval: 60, run: x}}")
    rig.tick()
    rig.tick(60)
    return rig


def contents(rig):
    return {path.name: path.read_bytes() for path in rig.state_dir.iterdir() if path.is_file()}


def test_a_command_has_no_file_that_a_daemon_would_read(warm):
    assert [name for name in contents(warm) if name[0] != "_"] == []
    ledger = json.loads(contents(warm)["_inbox.ledger.json"])
    checked = ledger["state"]["inboxes"]["feishu"]["checked"]
    assert (ledger["version"], checked) == (2, "2026-10-26T00:01:00+00:00")


@posix_only
def test_state_is_private_to_the_user(warm):
    modes = {stat.S_IMODE(path.stat().st_mode) for path in warm.state_dir.iterdir()}
    assert (stat.S_IMODE(warm.state_dir.stat().st_mode), modes) == (0o700, {0o600})


DAMAGE = [
    None,
    b"",
    b'{"state": {"trig',
    b"\0" * 64,
    b"[]",
    b'{"version": "2", "state": {}}',
    b'{"version": 2, "state": {"trigger": 7}}',
    b'{"version": 2, "state": {"wakes": ["yesterday"]}}',
    b'{"version": 2, "state": {"counts": {"failed": -1}}}',
    b'{"version": 1, "run": 7}',
]


@pytest.fixture
def waiting(rig, open_source):
    """An entry is done. Another, which has left its feed, and a booking wait for the hours."""
    feed, hours = open_source("feed"), "hours: {from: '00:00', to: '01:00'}"
    rig.task(f"when: {{{feed.when()}}}, items: true, {hours}, run: x")
    rig.tick()
    rig.done = feed.add()
    rig.minutes(2)
    rig.waits = feed.add()
    rig.tick(3600)
    feed.links.remove(rig.waits)
    rig.booked = book(rig.world(), BookingRequest("inbox", None, "1h", None, "")).handle
    return rig


@pytest.mark.parametrize("data", DAMAGE, ids=range(len(DAMAGE)))
@pytest.mark.parametrize("name", ["_inbox.ledger.json", "_inbox.items-?.json"])
def test_the_copy_of_a_damaged_or_deleted_file_is_used_and_that_is_a_problem(waiting, name, data):
    (path,) = waiting.state_dir.glob(name)
    path.unlink() if data is None else path.write_bytes(data)
    (problem,) = waiting.tick(60).problems
    assert path.name in problem and problem.endswith("its last good copy is used")
    aside = [path.read_bytes() for path in waiting.state_dir.glob("*.damaged-*")]
    assert aside == ([] if data is None else [data])
    assert waiting.tick(23 * 3600).problems == []
    assert waiting.batches() == [[waiting.done], [waiting.waits, waiting.booked]]


@pytest.mark.parametrize("name", ["_inbox.ledger.json*", "_inbox.items-*"])
def test_with_no_good_copy_every_command_says_that_it_could_not_tell(waiting, cli, name):
    for path in waiting.state_dir.glob(name):
        path.write_bytes(b"\0" * 500)
    for words in (["items", "inbox"], ["status"], ["why", "inbox"], ["--dry-run"], []):
        said = cli(*words).words
        assert "cannot be told what waited" in said and "no items" not in said
    assert "cannot be told what waited" in cli("items", "inbox").words


def test_a_check_that_finds_nothing_new_writes_next_to_nothing(rig, open_source, monkeypatch):
    files = open_source("files")
    rig.task(f"when: {{{files.when()}}}, items: true, run: x")
    for _ in range(500):
        files.add()
    rig.minutes(2)
    sizes, write = [], StateDir.write
    monkeypatch.setattr(StateDir, "write", lambda *a: sizes.append(len(a[2])) or write(*a))
    assert rig.tick(60)["inbox"]["conditions"]["files"]["verdict"] == "absent"
    assert 0 < sum(sizes) < 4000


def test_a_later_format_is_left_untouched_and_its_task_alone_is_refused(warm):
    (warm.state_dir / "_inbox.ledger.json").write_text(later := '{"version": 3, "state": 7}')
    result = warm.tick(60)
    assert (result.status, result["inbox"]["action"]) == (1, "invalid")
    assert "format version 3" in result.said
    assert (warm.state_dir / "_inbox.ledger.json").read_text() == later
    assert result["other"]["trigger"] == "delivered"


@pytest.mark.parametrize("kind", ["folder", pytest.param("fifo", marks=posix_only)])
@pytest.mark.parametrize(
    ("name", "runs"),
    [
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


def test_quiet_ticks_do_not_grow_the_history(rig):
    log = rig.state_dir / "_history.jsonl"
    rig.task("run: x")
    rig.tick()
    rig.task("interval: 9000, when: {rant: 60}, run: x")
    rig.tick(60)
    before = log.read_bytes()
    rig.minutes(5)
    assert log.read_bytes() == before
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
    assert len([name for name in contents(warm) if name.lower() == "_inbox.ledger.json"]) == 1


def test_a_fault_of_our_own_in_one_task_stops_that_task_alone(warm, monkeypatch):
    monkeypatch.delenv("EMRG_TICK_DEBUG")
    look = warm.scripted.look
    warm.scripted.look = lambda task, *more: look(task, *more) if task.name == "other" else 1 / 0
    result = warm.tick(60)
    assert (result.status, result["other"]["trigger"]) == (1, "delivered")
    assert 'task "inbox": unexpected ZeroDivisionError' in result.said
