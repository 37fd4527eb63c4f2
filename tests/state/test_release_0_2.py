"""A directory that release 0.2 wrote, with a run in flight and with items given back."""

import shutil
from pathlib import Path

import pytest

from emrg_tick.model.reading import handle_of
from tests.fakes.rig import START

FIELDS = "interval: never, when: {feishu: 60}, items: true, run: x"


@pytest.fixture
def upgraded(rig):
    shutil.copytree(Path(__file__).with_name("format-1-release-0.2"), rig.state_dir)
    rig.write(f"[{{name: flying, {FIELDS}}}, {{name: failed, {FIELDS}}}]")
    rig.now = START + 180
    for id in ("om_old", "om_1", "om_2"):
        rig.message(id)
    return rig


def records(rig, task, condition):
    items = rig.state(task).inbox(condition).items.items()
    return {Path(handle_of(id)).name: (item.status, item.failures) for id, item in items}


def test_each_item_has_its_status(upgraded):
    assert records(upgraded, "flying", "feishu") == {
        "om_old": ("done", 0),
        "om_1": ("taken", 0),
        "om_2": ("waiting", 0),
    }
    # That release did not note which of Feishu's messages had been given back.
    assert records(upgraded, "failed", "feishu")["om_1"] == ("waiting", 0)
    assert records(upgraded, "failed", "files") == {
        "done.pdf": ("done", 0),
        "back.pdf": ("waiting", 1),
    }


@pytest.mark.parametrize(("failure", "later"), [(None, ["om_2"]), ("lost", ["om_2", "om_1"])])
def test_what_waited_gets_one_run_and_a_daemon_still_finds_its_keys(upgraded, failure, later):
    flying = upgraded.state("flying").run
    upgraded.scripted.runs["flying"] = [flying._replace(ended=upgraded.now, failure=failure)]
    upgraded.minutes(5)
    assert upgraded.batches("flying")[1:] == [later]
    assert upgraded.batches("failed") == [["om_1", "om_2"]]
    shared = upgraded.shared("failed")
    assert shared.keys() == {"version", "last_run", "checked", "seen", "since"}
    assert sorted(shared["seen"]) == ["om_1", "om_2", "om_old"]
