"""The idle note may only ever skip work that would have done nothing."""

import os
import re
import sys

import pytest

from emrg_tick import idle, options
from tests.fakes import programs
from tests.fakes.programs import posix_only
from tests.fakes.rig import START

WINDOW = "timezone: UTC, schedule: [{from: '00:08', to: '01:00', interval: 120}]"


def is_skipped(rig, *more):
    given, _ = options.split(rig.argv("--quiet", *more))
    return idle.status_if_nothing_due(given, rig.now) is not None


@pytest.fixture
def quiet(real, cli):
    """A task that has run, and a note that lets the tick at two minutes be skipped."""
    real.task(f"interval: 7200, {WINDOW}, run: AGENT")
    cli("--quiet")
    real.settle()
    real.now += 60
    cli("--quiet")
    real.now += 60
    assert is_skipped(real)
    return real


def test_an_idle_tick_imports_no_library_and_is_still_the_last_tick(real, cli):
    real.task("enabled: false")
    argv = [sys.executable, "-X", "importtime", "-m", "emrg_tick", "--quiet", *real.options]
    ticks = [programs.run(*argv).stderr for _ in range(3)]
    for library in ("yaml", "orjson", "portalocker", "emrg_tick.cli"):
        assert [library in ticks[0], library in ticks[2]] == [True, False]
    assert not any(library in ticks[0] for library in ("typer", "websockets", "rich"))


def test_status_knows_of_an_idle_tick(quiet, cli):
    assert cli("status", "--json").json["last_tick"] == "2026-10-26T00:02:00+00:00"


def edit_in_the_same_second(rig, cli):
    before = rig.file.stat()
    rig.file.write_bytes(rig.file.read_bytes().replace(b"7200", b"0060"))
    os.utime(rig.file, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_state(rig, cli):
    (rig.home / "new").write_text("{}")
    os.replace(rig.home / "new", rig.state_dir / "_inbox.ledger.json")


def damage_note(change):
    def damage(rig, cli):
        note = rig.state_dir / "_idle"
        note.write_bytes(change(note.read_bytes()))
        os.utime(note, (rig.now, rig.now))

    return damage


def move_clock(seconds):
    return lambda rig, cli: setattr(rig, "now", rig.now + seconds)


CHANGES = {
    "an edit of the same size in the same second": edit_in_the_same_second,
    "a deleted task file": lambda rig, cli: rig.file.unlink(),
    "a window opening": move_clock(360),
    "a replaced state file": replace_state,
    "a deleted state file": lambda rig, cli: (rig.state_dir / "_inbox.ledger.json").unlink(),
    "a manual trigger": lambda rig, cli: cli("trigger", "inbox"),
    "a pause": lambda rig, cli: cli("pause"),
    "other options": lambda rig, cli: rig.options.extend(["--max-starts", "1"]),
    "another variable": lambda rig, cli: os.environ.update(EMRG_TICK_CHECK_TIMEOUT="9"),
    "another zone": lambda rig, cli: os.environ.update(TZ="CST-8"),
    "a daemon starting": lambda rig, cli: (rig.home / "emrgd.token").touch(),
    "a clock set back a little": move_clock(-30),
    "a clock set back far": move_clock(-9000),
    "an empty note": damage_note(lambda note: b""),
    "a torn note": damage_note(lambda note: note[:-5]),
    "a note with another time": damage_note(lambda note: note.replace(b" 17", b" 18", 1)),
    "a note of noise": damage_note(lambda note: b"nan \xff inf"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_leads_to_a_full_tick(quiet, cli, change):
    CHANGES[change](quiet, cli)
    assert not is_skipped(quiet)


def test_an_upgrade_leads_to_a_full_tick(quiet, monkeypatch):
    monkeypatch.setattr(idle, "__version__", "99")
    assert not is_skipped(quiet)


@posix_only
def test_a_fifo_in_place_of_the_note_is_passed_over(quiet, cli):
    (quiet.state_dir / "_idle").unlink()
    os.mkfifo(quiet.state_dir / "_idle")
    assert (is_skipped(quiet), cli("--quiet").status) == (False, 0)


def test_a_note_expires_after_ten_minutes(rig, cli):
    rig.task("enabled: false")
    for _ in range(2):
        cli("--quiet")
    rig.now += 300
    assert is_skipped(rig)
    rig.now += 299
    assert is_skipped(rig)
    rig.now += 1
    assert not is_skipped(rig)


def test_the_tick_is_full_from_a_runs_start_until_its_end_is_noticed(quiet, cli):
    (quiet.home / "hold").touch()
    cli("trigger", "inbox")
    for _ in range(2):
        cli("--quiet")
    assert not is_skipped(quiet)
    (quiet.home / "hold").unlink()
    quiet.settle()
    assert not is_skipped(quiet)
    cli("--quiet")
    assert is_skipped(quiet)


def test_a_pause_running_out_leads_to_a_full_tick(quiet, cli):
    cli("pause", "--for", "2m")
    cli("--quiet")
    quiet.now += 60
    assert is_skipped(quiet)
    quiet.now += 60
    assert not is_skipped(quiet)


def test_a_standing_problem_keeps_its_exit_status_and_its_daily_reminder(rig, cli):
    rig.task("interval: 1")
    told, skipped = [], 0
    for minute in range(0, 1450, 4):
        rig.now = START + minute * 60
        skipped += is_skipped(rig)
        said = cli("--quiet")
        assert said.status == 2
        told += [minute] if said.err else []
    assert (told, skipped > 200) == ([0, 1440], True)


def test_without_quiet_a_problem_is_printed_by_every_tick(rig, cli):
    rig.task("interval: 1")
    assert all("the least is 60" in cli().err for _ in range(3))


def test_a_working_tick_that_starts_nothing_loads_only_what_it_uses(real):
    real.task("interval: never, when: {rant: 60}, run: AGENT")
    real.tick()
    real.now += 60
    argv = [sys.executable, "-v", "-m", "emrg_tick", *real.argv("--json")]
    loaded = set(re.findall(r"(?m)^import '(.*)' #", programs.run(*argv).stderr))
    assert {"yaml", "emrg_tick.conditions.rant"} <= loaded
    assert not {"psutil", "typer", "holidays", "cronsim", "websockets"} & loaded
    assert not {"requests", "urllib3", "feedparser", "imapclient", "ssl"} & loaded
    assert not {"rich", "tzlocal", "dotenv"} & loaded
