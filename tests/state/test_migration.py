"""Directories that the releases with state format 1 wrote. They are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from emrg_tick.decide import batches
from emrg_tick.model.pause import Pause
from emrg_tick.model.reading import handle_of
from emrg_tick.runners.command.receipt import read_receipt
from emrg_tick.state import history, pauses
from emrg_tick.state.directory import StateDir
from tests.fakes.rig import START, Played, parse

FIELDS = "interval: never, when: {feishu: 60}, items: true, run: x"
FIXTURES = sorted(Path(__file__).parent.glob("format-1*"))


def open_fixture(rig, name):
    shutil.copytree(Path(__file__).with_name(name), rig.state_dir)
    return StateDir(rig.state_dir)


def records(rig, task, condition):
    (record,) = parse(f"- {{name: {task}, when: {{feishu: 60, files: {{path: a}}}}, run: x}}")
    return {
        Path(handle_of(id)).name: (item.status, item.attempts.failures)
        for name, id, item in batches.all_items(record.task, rig.state(task))
        if name == condition
    }


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_the_state_is_the_same_once_it_is_written_in_format_2(rig, fixture):
    directory = open_fixture(rig, fixture.name)
    for ledger in rig.state_dir.glob("*.ledger.json"):
        store = rig.world().store(name := ledger.name[1:].split(".")[0])
        before = store.state
        with directory.writing():
            assert store.tidy(START) == []
        assert (json.loads(ledger.read_bytes())["version"], rig.state(name)) == (2, before)
        assert before.counts or before.trigger


def test_release_0_1_opens_whole(rig):
    directory, state = open_fixture(rig, "format-1"), rig.state()
    old = json.loads((rig.state_dir / "_inbox.ledger.json").read_bytes())
    assert (rig.seen(), list(state.waiting("feishu"))) == (rig.shared()["seen"], [*old["unread"]])
    assert (state.trigger.id, state.counts) == (old["trigger"]["id"], old["counts"])
    assert (state.streak.failures, state.result.reason) == (1, "exit status 3")
    assert [event.kind for event in history.read(directory).events][-2:] == ["failed", "deferred"]
    assert pauses.read(directory, START) == {"other": Pause(START + 360, None)}
    assert read_receipt(directory, "inbox").progress.result.reason == "exit status 3"


@pytest.fixture
def release_0_2(rig):
    """It has a run in flight, and items that were given back."""
    open_fixture(rig, "format-1-release-0.2")
    rig.write(f"[{{name: flying, {FIELDS}}}, {{name: failed, {FIELDS}}}]")
    rig.now = START + 180
    for id in ("om_old", "om_1", "om_2"):
        rig.message(id)
    return rig


def test_each_item_of_release_0_2_has_its_status(release_0_2):
    assert records(release_0_2, "flying", "feishu") == {
        "om_old": ("done", 0),
        "om_1": ("taken", 0),
        "om_2": ("waiting", 0),
    }
    # That release did not note which of Feishu's messages had been given back.
    assert records(release_0_2, "failed", "feishu")["om_1"] == ("waiting", 0)
    assert records(release_0_2, "failed", "files") == {
        "done.pdf": ("done", 0),
        "back.pdf": ("waiting", 1),
    }


@pytest.mark.parametrize(("failure", "later"), [(None, ["om_2"]), ("lost", ["om_2", "om_1"])])
def test_what_waited_in_release_0_2_is_done_once(release_0_2, failure, later):
    rig = release_0_2
    rig.scripted.runs["flying"] = [Played(rig.state("flying").run, rig.now, failure)]
    rig.minutes(5)
    assert [one for batch in rig.batches("flying")[1:] for one in batch] == later
    assert rig.batches("failed") == [["om_1", "om_2"]]


@pytest.fixture
def release_0_3(rig):
    open_fixture(rig, "format-1-release-0.3")
    rig.write((rig.state_dir / "tasks.yml").read_text())
    rig.now = START + 480
    return rig


def test_each_item_of_release_0_3_has_its_status(release_0_3):
    assert records(release_0_3, "scans", "files") == {
        "done.pdf": ("done", 0),
        "bad.pdf": ("set_aside", 3),
        "flying.pdf": ("taken", 0),
        "waits.pdf": ("waiting", 0),
    }
    assert records(release_0_3, "inbox", "feishu") == {
        "om_old": ("passed_over", 0),
        "om_done": ("done", 0),
        "om_waits": ("waiting", 0),
    }


def test_the_commands_show_all_else_that_release_0_3_kept(release_0_3, cli):
    # The run in flight has lost its supervisor, and counts as one more of $0.25.
    status = cli("status").words
    for part in ("an estimated $1.00 of $5.00", "booked 09:00", "paused until 02:08", "05:01"):
        assert part in status
    assert "Ask about the invoice." in cli("items", "inbox").words
    (answer,) = cli("answers", "inbox", "--json").json["answers"]
    assert (answer["text"], answer["undelivered"]) == ("Answered.", "exit status 7")
    rows = (release_0_3.state_dir / "_history.jsonl").read_bytes().splitlines()
    assert len(cli("history", "-n", "0", "--json").json["events"]) == len(rows)
    cli("resume")
    assert "may not have been delivered" in cli("status").words


def test_a_newer_daemon_still_finds_its_keys_after_the_upgrade(release_0_3):
    before = release_0_3.shared("theirs")
    release_0_3.tick()
    after = release_0_3.shared("theirs")
    assert (after.keys(), after["seen"], after["version"]) == (before.keys(), before["seen"], 1)
