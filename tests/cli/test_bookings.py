"""`trigger --at` and `--in`: a booking is an item that is not due yet."""

import json
import os
import sys
from datetime import datetime

import pytest

from emrg_tick.decide import bookings
from emrg_tick.model.instants import DAY, iso
from emrg_tick.model.run import Usage
from tests.fakes.rig import START

HOUR = 3600
TASK = "run: x, interval: never"


def causes(rig, name="inbox"):
    return [run.causes for run in rig.scripted.runs[name]]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--in", "20m"], "Mon 2026-10-26 08:20 +0800, in 20m"),
        (["--in", "1w"], "Mon 2026-11-02 08:00 +0800"),
        (["--at", "2h"], "Mon 2026-10-26 10:00 +0800"),
        (["--at", "15:00"], "Mon 2026-10-26 15:00 +0800, in 7h"),
        (["--at", "7:30"], "Tue 2026-10-27 07:30 +0800"),
        (["--at", "Fri 15:00"], "Fri 2026-10-30 15:00 +0800"),
        (["--at", "monday 8:00"], "Mon 2026-11-02 08:00 +0800"),
        (["--at", "tomorrow 9:00"], "Tue 2026-10-27 09:00 +0800"),
        (["--at", "2027-01-31 9:00"], "Sun 2027-01-31 09:00 +0800"),
        (["--at", "2027-01-31T09:00Z"], "Sun 2027-01-31 17:00 +0800"),
    ],
)
def test_a_time_looks_forward_in_the_tasks_zone(rig, cli, words, said):
    rig.task(f"{TASK}, timezone: Asia/Shanghai")
    assert cli("trigger", "inbox", *words).out.startswith(f"inbox is booked for {said}")


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["--at", "today 9:00"], "which is in the past"),
        (["--at", "yesterday 23:00"], "which is in the past"),
        (["--at", "2025-01-01 9:00"], "which is in the past"),
        (["--at", "2026-11-01 1:30"], "write 2026-11-01T01:30-04:00 or 2026-11-01T01:30-05:00"),
        (["--at", "sun 1:30"], "comes twice that day"),
        (["--at", "2027-03-14 2:30"], "the clocks skip"),
        (["--at", "9999-12-30 9:00"], "over ten years away"),
        *[(["--at", text], "write a time of day") for text in ("fri", "2027-01-31", "3pm", "")],
        *[(["--at", text], "write a time of day") for text in ("25:00", "soon 9:00", "1/2 9:00")],
        *[(["--in", text], "write a length") for text in ("20", "0m", "15:00", "999999999d")],
        (["--in", "1h", "--at", "9:00"], "either --at or --in"),
        (["--in", "1h", "--wait"], "--wait cannot wait"),
        (["--in", "1h", "--note", "x"], "has no items, so a note would not reach it"),
        (["--note", "x"], "has no items, so a note would not reach it"),
    ],
)
def test_what_cannot_be_booked_is_refused_with_its_cause(rig, cli, words, why):
    rig.task(f"{TASK}, timezone: America/New_York")
    said = cli("trigger", "inbox", *words)
    assert (said.status, rig.state().inboxes, rig.state().trigger) == (2, {}, None)
    assert why in said.err


def test_the_limits_on_notes_and_bookings(rig, cli, monkeypatch):
    rig.task(f"{TASK}, items: true")
    monkeypatch.setattr(bookings, "MOST_BOOKINGS", 2)
    assert "4,001 characters" in cli("trigger", "inbox", "--in", "1h", "--note", "长" * 4001).err
    for note in ("长" * 4000, "other", "other"):
        assert cli("trigger", "inbox", "--in", "1h", "--note", note).status == 0
    assert "2 bookings, which is the limit" in cli("trigger", "inbox", "--in", "2h").err


def test_a_booking_gets_one_run_at_its_time_and_the_tick_rests_until_then(rig, cli):
    rig.task(TASK)
    assert cli("trigger", "inbox", "--in", "1h", "--dry-run").out.startswith("inbox would be")
    cli("trigger", "inbox", "--at", "15:00")
    result = rig.tick(60)["inbox"]
    assert (result["reason"], result["next_run"]) == ("it is booked for 15:00", iso(START + 54000))
    assert rig.report.quiet_until == pytest.approx(START + 15 * HOUR, abs=10)
    assert "booked 15:00" in cli("status").words
    assert "It will run at 15:00, in 14h 59m (booked)" in cli("why", "inbox").words
    assert cli("forecast", "--json").json["tasks"][0]["runs"] == [iso(START + 15 * HOUR)]
    assert "booked for Mon 2026-10-26 15:00 +0000" in cli("history").words
    rig.pass_time(2 * DAY)
    assert (rig.starts(), causes(rig)) == ([15 * HOUR], [("booked",)])
    assert rig.state().inbox("booked").items == {}


def test_bookings_survive_downtime_a_set_back_a_rename_and_a_failed_run(rig, cli):
    rig.task(f"{TASK}, items: 1, when: {{rant: 1d}}, config: {{agent: me}}")
    for wait in ("1h", "2h", "3d"):
        cli("trigger", "inbox", "--in", wait)
    rig.tick()
    rig.tick(-HOUR)
    assert cli("set", "inbox", "name=other").status == 0
    rig.scripted.script = lambda name, number: (30, None if number else "exit status 1")
    rig.tick(DAY + HOUR)
    rig.pass_time(3 * DAY)
    assert rig.starts("other") == [DAY, DAY + 180, 3 * DAY]
    assert list(map(len, rig.batches("other"))) == [2, 2, 1]


def test_a_new_booking_does_not_wait_for_the_back_off_of_other_runs(rig, cli):
    rig.task("run: x, interval: 1d")
    rig.scripted.script = lambda name, number: (30, "exit status 1")
    rig.tick()
    cli("trigger", "inbox", "--in", "1m")
    rig.pass_time(HOUR)
    assert [at / 60 for at in rig.starts()] == [0, 1, 6, 15, 32]


def test_items_lists_and_drops_a_booking(rig, cli):
    rig.task(f"{TASK}, items: true")
    handle = cli("trigger", "inbox", "--in", "1h", "--note", "look\x1b[2J", "--json").json["handle"]
    cli("trigger", "inbox", "--in", "2h")
    first, _ = cli("items", "inbox", "--json").json["items"]
    assert (first["condition"], first["handle"], first["note"]) == ("booked", handle, "look\x1b[2J")
    assert (first["status"], first["found"]) == ("waiting", iso(START + HOUR))
    assert "look\\x1b[2J" in cli("items", "inbox").out
    assert cli("items", "inbox", "--drop", handle).status == 0
    rig.pass_time(DAY)
    assert rig.starts() == [2 * HOUR]


def test_a_booking_waits_for_a_pause_and_for_the_hours(rig, cli):
    rig.task(f"{TASK}, hours: {{from: '9:00', to: '18:00'}}")
    assert "it will wait until 09:00" in cli("trigger", "inbox", "--in", "1h").out
    rig.pass_time(10 * HOUR)
    cli("pause", "--for", "2h")
    assert "because the task is paused until 12:00" in cli("trigger", "inbox", "--in", "1m").out
    rig.pass_time(DAY)
    assert rig.starts() == [9 * HOUR, 12 * HOUR]


@pytest.mark.parametrize("limit", ["max_wakes_per_day: 3", "max_cost_per_day: 3"])
def test_a_run_that_books_itself_each_time_stops_at_its_cap_or_budget(rig, cli, limit):
    rig.task(f"{TASK}, {limit}")
    os.environ["EMRG_TICK_TASK"] = "inbox"
    assert "no sooner than in a minute" in cli("trigger", "inbox", "--in", "59s").err
    cli("trigger", "inbox", "--in", "1m")
    for _ in range(10):
        if rig.tick(60)["inbox"]["trigger"] == "delivered":
            runs = rig.scripted.runs["inbox"]
            runs[-1] = runs[-1]._replace(usage=Usage(1.0))
            cli("trigger", "inbox", "--in", "1m")
    assert rig.starts() == [60, 120, 180]
    assert datetime.fromisoformat(rig.tick(60)["inbox"]["next_run"]).day == 27


def test_a_booking_starts_a_round_of_emrgds(rig, daemon, cli):
    rig.task("type: mine, interval: 900000")
    handler = daemon.add("inbox", 900000)
    rig.tick()
    cli("trigger", "inbox", "--in", "3m")
    assert [len(handler.rounds) for _ in range(8) if rig.tick(60)] == [0, 0, 1, 1, 1, 1, 1, 1]
    assert rig.state().inbox("booked").items == {}


def test_notes_reach_the_run_as_text_and_only_if_there_are_any(real, cli):
    script = (
        "import os; open('given', 'ab').write(open(os.environ['EMRG_TICK_ITEMS'], 'rb').read())"
    )
    real.task(f"interval: never, items: 1, run: {json.dumps([sys.executable, '-c', script])}")
    note = '"; $(touch pwned)\n再看一次'
    cli("trigger", "inbox", "--in", "5m", "--note", note)
    cli("trigger", "inbox", "--in", "5m", "--note", "and this")
    cli("trigger", "inbox", "--in", "10m")
    for _ in range(2):
        real.tick(300)
        real.settle()
    assert cli("trigger", "inbox", "--note", "now", "--wait").status == 0
    given = list(map(json.loads, (real.home / "given").read_bytes().splitlines()))
    assert given == [{"notes": [note, "and this"]}, {}, {"notes": ["now"]}]
