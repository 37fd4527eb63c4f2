"""A condition that the product has never heard of gets all of the rules from one line."""

import pytest

from emrg_tick.conditions import CONDITIONS
from tests.fakes.parcels import Parcels


@pytest.fixture(autouse=True)
def parcels(rig, monkeypatch):
    monkeypatch.setitem(CONDITIONS, "parcels", Parcels())
    rig.task("interval: 9000, when: {parcels: 60, feishu: 60}, run: x")
    (path := rig.home / "parcels.txt").write_text("old")
    rig.install_lark()
    return path


def test_it_warms_up_and_wakes_once_for_each_item(rig, parcels):
    assert "warm-up: 1 earlier parcel" in rig.tick()["inbox"]["conditions"]["parcels"]["reason"]
    parcels.write_text("old new")
    assert rig.minutes(3)[0]["inbox"]["reason"] == "1 new parcel needs you"
    assert (rig.starts(), rig.seen()) == ([0, 60], [])


def test_a_failed_run_gives_each_inbox_its_own_items_back(rig, parcels):
    rig.scripted.script = lambda name, number: (70, "exit status 1" if number == 1 else None)
    rig.tick()
    parcels.write_text("same-id")
    rig.message("same-id")
    rig.minutes(2)
    taken = {"parcels": ("same-id",), "feishu": ("same-id",)}
    assert rig.state().run.items == taken
    parcels.write_text("")
    rig.account["messages"].clear()
    rig.minutes(9)
    assert (rig.starts(), rig.seen(condition="parcels")) == ([0, 120, 360], ["old", "same-id"])
    assert rig.seen() == ["same-id"]


def test_the_dry_run_status_and_doctor_show_it_beside_feishu(rig, cli, parcels):
    rig.tick()
    rig.minutes(1)
    rig.now += 60
    parcels.write_text("new")
    assert "parcels holds: 1 new parcel needs you feishu absent" in cli("--dry-run").words
    assert "parcels: absent at 00:01 feishu: absent at 00:01" in cli("status").words
    parcels.unlink()
    assert "broken parcels parcels.txt is missing" in cli("doctor").words
    assert "parcels is unknown" in rig.tick().said


def test_a_task_of_emrgds_is_refused_it(rig):
    rig.task("when: {parcels: 60}")
    assert "it works only with run, as emrgd reads this record too" in rig.tick().said
