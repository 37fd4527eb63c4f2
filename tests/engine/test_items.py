"""Batches, a bad item among good ones, settling, and what becomes of files that come and go."""

import math
import os
import time

import pytest

from emrg_tick.decide.alerts import due_alerts
from emrg_tick.model.instants import DAY
from emrg_tick.operations.triggering import trigger
from emrg_tick.state import history
from emrg_tick.state.directory import StateDir
from tests.fakes import programs
from tests.fakes.rig import handles

HOUR = 3600


@pytest.fixture
def scans(rig, open_source):
    rig.keep_in_memory()
    return open_source("files")


def write(rig, source, fields="items: true", every=60, **options):
    rig.task(f"interval: never, when: {{{source.when(every, **options)}}}, run: x, {fields}")


def done(rig):
    return sorted(
        one for run in rig.scripted.runs["inbox"] if not run.failure for one in handles(run)
    )


def kinds(rig):
    return [event.kind for event in history.read(rig.memory).events]


def test_a_backlog_is_worked_off_in_batches_oldest_first_and_a_floor_apart(rig, scans):
    write(rig, scans, "items: 10", every=120)
    older = sorted(scans.add(f"z{number:02}") for number in range(25))
    assert rig.tick()["inbox"]["reason"] == "25 new files need you; this run takes 10"
    newer = scans.add("a")
    rig.pass_time(900)
    assert rig.batches() == [older[:10], older[10:20], [*older[20:], newer]]
    assert rig.starts() == [0, 120, 240]


@pytest.mark.parametrize(
    ("size", "place"), [(2, 0), (2, 1), (3, 0), (8, 0), (8, 7), (13, 0), (13, 5), (13, 12), (33, 0)]
)
def test_a_bad_item_is_set_aside_within_the_bound_and_every_good_one_is_done(
    rig, scans, size, place
):
    write(rig, scans, every=600)
    files = [scans.add(f"{number:02}") for number in range(size)]
    rig.scripted.bad = {bad := files.pop(place)}
    result = rig.pass_time(DAY)
    assert done(rig) == files
    assert len(rig.starts()) <= 2 * math.ceil(math.log2(size)) + 4
    (problem,) = result.problems
    assert f"the file {bad} is set aside after" in problem
    assert (
        f"exit status 9; once that is mended, run `emrg-tick items inbox --again '{bad}'`"
        in problem
    )


def test_a_task_that_has_never_succeeded_sets_nothing_aside_and_has_a_problem(rig, scans):
    write(rig, scans, every=3600)
    files = [scans.add(name) for name in "abc"]
    rig.scripted.script = lambda name, number: (30, "exit status 1")
    assert "either it or the task is at fault" in rig.pass_time(8 * DAY).said
    rig.scripted.script = lambda name, number: (30, None)
    assert (rig.pass_time(2 * DAY).problems, done(rig)) == ([], files)
    assert "set_aside" not in kinds(rig)


@programs.posix_only
def test_an_outage_that_the_agent_names_backs_off_and_splits_no_batch(real, open_source):
    source, down = open_source("files"), real.home / "down"
    down.write_text("API Error: 529 Overloaded\n")
    run = "if cat down; then exit 1; fi"
    real.task(f"interval: never, when: {{{source.when(60)}}}, items: 10, run: '{run}'")
    for name in "abcd":
        source.add(name)
    for minute in range(0, 16, 2):
        if minute == 10:
            down.unlink()
        real.installed("--wait")
        real.now += 120
    events = history.read(StateDir(real.state_dir)).events
    starts = [one for one in events if one.kind == "started"]
    assert [(one.at - starts[0].at) // 60 for one in starts] == [0, 2, 6, 14]
    assert [len(one.ids) for one in starts] == [4] * 4


def test_items_that_are_set_aside_share_one_daily_reminder(rig, scans):
    write(rig, scans, every=600)
    for name in "ab":
        rig.scripted.bad |= {scans.add(name)}
        scans.add(f"good {name}")
        rig.pass_time(6 * HOUR)
    first, second = rig.report.problems
    sent = due_alerts({}, [first], (), 0).sent
    sent = due_alerts(sent, [first, second], (), 6 * HOUR).sent
    reminder = due_alerts(sent, [first, second], (), DAY)
    assert reminder.problems == [first, second]
    assert due_alerts(reminder.sent, [first, second], (), DAY + 6 * HOUR).problems == []


def test_a_lone_bad_item_is_set_aside_once_another_has_succeeded(rig, scans):
    write(rig, scans, every=600)
    rig.scripted.bad = {bad := scans.add("bad")}
    assert "set aside" not in rig.pass_time(DAY).said
    good, arrived = scans.add("good"), rig.now
    assert f"{bad} is set aside" in rig.pass_time(3 * HOUR).said
    (run,) = (run for run in rig.scripted.runs["inbox"] if not run.failure)
    assert (handles(run), run.started - arrived <= HOUR) == ([good], True)


def test_a_new_version_replaces_an_item_that_is_set_aside(rig, scans):
    write(rig, scans, every=600)
    rig.scripted.bad = {bad := scans.add("bad")}
    scans.add("good")
    assert "set aside" in rig.pass_time(DAY).said
    rig.scripted.bad = set()
    scans.add("bad")
    assert (rig.pass_time(HOUR).problems, rig.batches()[-1]) == ([], [bad])


def test_without_items_nothing_is_split_or_set_aside(rig, scans):
    write(rig, scans, "timeout: 60", every=3600)
    rig.scripted.bad = {scans.add("bad")}
    scans.add("good")
    rig.pass_time(3 * DAY)
    assert set(map(len, rig.batches())) == {2}


def test_a_slot_takes_no_suspect_and_a_run_by_hand_takes_any(rig, scans):
    write(rig, scans, "items: true, cron: '10 0 * * *'")
    rig.scripted.bad = {bad := scans.add("bad")}
    rig.pass_time(600)
    slot = rig.scripted.runs["inbox"][-1]
    assert (slot.causes, handles(slot), slot.failure) == (("cron",), [], None)
    rig.now += 40
    trigger(rig.world(), "inbox")
    assert rig.batches()[-1] == [bad]


def test_deleting_a_bad_file_ends_the_back_off_and_the_history_says_so(rig, scans):
    write(rig, scans)
    rig.scripted.bad = {bad := scans.add("bad")}
    rig.pass_time(HOUR)
    scans.remove(bad)
    good = scans.add("good")
    assert (rig.minutes(2)[-1].problems, done(rig)) == ([], [good])
    assert kinds(rig).count("dropped") == 1


def test_a_condition_that_is_out_of_when_gives_no_item_to_a_run(rig, scans):
    write(rig, scans, "items: true, hours: {from: '05:00', to: '06:00'}")
    file = scans.add()
    rig.tick()
    rig.task("run: x, items: true")
    rig.minutes(2)
    write(rig, scans)
    rig.minutes(2)
    assert rig.batches() == [[], [file]]


@programs.posix_only
def test_a_done_file_that_is_moved_out_and_back_is_new(rig, scans):
    write(rig, scans)
    file = scans.add()
    rig.minutes(2)
    # The kernel's clock for change times moves only every few milliseconds.
    time.sleep(0.02)
    os.rename(file, rig.home / "out")
    rig.tick(60)
    os.rename(rig.home / "out", file)
    rig.minutes(2)
    assert rig.batches() == [[file], [file]]


def test_a_share_that_was_empty_for_a_while_replays_nothing(rig, scans):
    write(rig, scans)
    for _ in range(2500):
        scans.add()
    rig.minutes(2)
    scans.fail()
    scans.folder.mkdir()
    rig.tick(3 * DAY)
    scans.folder.rmdir()
    scans.fail(False)
    rig.minutes(2)
    assert list(map(len, rig.batches())) == [2500]


def test_entries_that_gather_past_the_old_cap_are_all_given_to_a_run(rig, open_source):
    feed = open_source("feed")
    rig.keep_in_memory()
    write(rig, feed, "items: true, hours: {from: '12:00', to: '13:00'}")
    rig.tick()
    for _ in range(2):
        feed.links.clear()
        for _ in range(1200):
            feed.add()
        rig.tick(4 * HOUR)
    rig.tick(4 * HOUR)
    assert list(map(len, rig.batches())) == [2400]


@pytest.mark.parametrize(
    ("arrivals", "fields", "starts"),
    [
        ([1], "items: true", [3]),
        ([1, 2, 4], "items: true", [6]),
        (range(1, 30), "items: true", [11, 22, 31]),
        ([1, 2], "items: 2", [2]),
    ],
    ids=["one", "a burst", "without end", "a full batch"],
)
def test_a_wake_waits_for_a_burst_to_settle(rig, open_source, arrivals, fields, starts):
    feishu = open_source("feishu")
    write(rig, feishu, fields, settle="2m")
    rig.tick()
    for minute in range(1, 35):
        if minute in arrivals:
            rig.message(f"om_{minute}")
        rig.tick(60)
    assert (rig.starts(), len(rig.lark_calls)) == ([60 * at for at in starts], 3 * 35)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("items: 0", "items is 0"),
        ("items: -3", "items is -3"),
        ("items: 2.5", 'items is "2.5"'),
        ("when: {files: {path: a, settle: soon}}", "when.files.settle is"),
        ("when: {files: {path: a, settle: 0}}", "when.files.settle is 0"),
        ("when: {rant: {settle: 2m}}", "settle"),
    ],
)
def test_a_bad_size_or_settle_is_refused_and_what_waits_is_kept(rig, scans, fields, said):
    write(rig, scans, "items: 1")
    files = [scans.add(name) for name in "ab"]
    rig.tick()
    rig.task(f"run: x, {fields}")
    result = rig.tick(60)
    assert (result.status, said in result.said) == (2, True), result.said
    write(rig, scans, "items: 1")
    rig.minutes(2)
    assert done(rig) == files
