"""Runs that report on each item, back-off that belongs to what failed, and outages."""

import pytest

from emrg_tick.model.instants import DAY
from emrg_tick.model.run import Kind
from emrg_tick.state import history
from tests.fakes.rig import handles

HOUR = 3600


@pytest.fixture
def scans(rig, open_source):
    rig.keep_in_memory()
    source = open_source("files")
    source.task = lambda fields, every=60: rig.task(
        f"when: {{{source.when(every)}}}, run: x, {fields}"
    )
    return source


def set_aside(rig):
    return [text for text in rig.tick(60).problems if "is set aside" in text]


@pytest.mark.parametrize("step", [5, 1], ids=["spread", "together"])
def test_six_bad_files_in_thirty_cost_three_runs_and_at_most_three_more(rig, scans, step):
    scans.task("items: 10")
    files = [scans.add(f"{number:02}") for number in range(30)]
    rig.scripted.reports, rig.scripted.bad = True, set(files[::step][:6])
    rig.pass_time(4 * HOUR)
    assert rig.batches()[:3] == [files[:10], files[10:20], files[20:]]
    later = rig.batches()[3:]
    assert len(later) <= 3 and {one for batch in later for one in batch} == rig.scripted.bad
    for file, problem in zip(sorted(rig.scripted.bad), set_aside(rig), strict=True):
        assert f"{file} is set aside after 3 failed runs: {file} is odd" in problem


def test_an_item_that_was_reported_waits_ten_minutes_and_then_an_hour(rig, scans, cli):
    scans.task("items: 10")
    rig.scripted.reports, rig.scripted.bad = True, {bad := scans.add("bad")}
    scans.add("good")
    rig.pass_time(4 * HOUR)
    assert (rig.starts(), rig.batches()[1:]) == ([60, 720, 4380], [[bad], [bad]])


@pytest.mark.parametrize("reports", [True, False])
def test_one_persons_bad_message_holds_up_nobody_else(rig, reports):
    rig.task("when: {feishu: 60}, items: 1, run: x")
    rig.tick()
    rig.message("om_bad")
    rig.scripted.reports, rig.scripted.bad = reports, {"om_bad"}
    rig.pass_time(HOUR)
    rig.message("om_good")
    rig.minutes(2)
    assert ["om_good"] in rig.batches()


def test_the_task_backs_off_once_two_runs_have_failed_on_new_items(rig, scans):
    scans.task("items: 1")
    rig.scripted.script = lambda name, number: (30, "exit status 1")
    for number in range(20):
        scans.add(str(number))
    rig.pass_time(900)
    assert rig.starts() == [60, 120, 420]


@pytest.mark.parametrize("reports", [False, True])
def test_a_stretch_in_which_every_run_fails_costs_no_good_item(rig, scans, reports):
    scans.task("items: 4", every=1800)
    files = [scans.add(str(number)) for number in range(8)]
    rig.scripted.script = lambda name, n: (30, None if n == 1 or reports else "exit status 1")
    rig.scripted.reports, rig.scripted.bad = reports, set(files) if reports else set()
    rig.pass_time(3 * DAY)
    rig.scripted.script, rig.scripted.bad = lambda name, number: (30, None), set()
    files.append(scans.add("new"))
    rig.pass_time(2 * DAY)
    done = [one for run in rig.scripted.runs["inbox"] if not run.failure for one in handles(run)]
    assert (sorted(done), set_aside(rig)) == (sorted(files), [])


def test_a_killed_supervisor_does_not_decide_that_an_item_is_bad(rig, scans):
    scans.task("items: 1")
    good, play = scans.add("good"), rig.scripted.play

    def fail_twice_and_then_be_lost(run, *how):
        tries = rig.batches().count([good])
        if handles(run) != [good] or tries > 2:
            return play(run, *how)
        return play(run, 30, "killed")._replace(more={"kind": Kind.LOST} if tries == 2 else {})

    rig.scripted.play = fail_twice_and_then_be_lost
    while rig.batches().count([good]) < 2:
        rig.tick(60)
    for name in ("before its third try", "after it"):
        scans.add(name)
        rig.pass_time(HOUR)
    assert (rig.batches().count([good]), set_aside(rig)) == (4, [])


def test_an_outage_is_tried_again_sooner_than_a_failure_and_its_slot_is_made_up(rig):
    rig.task("cron: '1 0 * * *', run: x")
    rig.scripted.is_down = lambda run: run.started < rig.scripted.back
    rig.scripted.back = rig.now + HOUR
    rig.tick()
    assert rig.pass_time(25 * 60).problems == []
    assert "an outage has held up inbox since 00:01" in rig.pass_time(10 * 60).said
    assert rig.pass_time(2 * HOUR).problems == []
    assert [at // 60 for at in rig.starts()] == [1, 4, 9, 18, 34, 50, 66]


def test_an_item_that_keeps_drawing_an_outage_holds_up_no_other_and_is_set_aside(rig, scans):
    scans.task("items: 1")
    bad = scans.add("0")
    rig.scripted.is_down = lambda run: bad in handles(run)
    for number in range(1, 7):
        good = scans.add(str(number))
        rig.pass_time(2 * HOUR)
        assert [good] in rig.batches()
    (problem,) = set_aside(rig)
    assert bad in problem
    assert sum(event.kind == "set_aside" for event in history.read(rig.memory).events) <= 2


@pytest.mark.parametrize(
    ("bad", "failures_first", "interval"),
    [
        ([0], 0, "never"),
        ([0, 1, 5], 0, "never"),
        ([0], 2, "never"),
        ([0], 0, "15m"),
        ([0, 1, 5], 3, "15m"),
    ],
    ids=str,
)
def test_good_items_leave_a_batch_that_keeps_drawing_an_outage_though_nothing_new_comes(
    rig, scans, bad, failures_first, interval
):
    scans.task(f"items: 10, interval: {interval}", every=900)
    files = [scans.add(str(number)) for number in range(6)]
    bad = {files[number] for number in bad}
    rig.scripted.script = lambda name, number: (30, "exit status 1")
    while len(rig.starts()) < failures_first:
        rig.pass_time(300)
    rig.scripted.script = lambda name, number: (30, None)
    rig.scripted.is_down = lambda run: not bad.isdisjoint(handles(run))
    rig.pass_time(2 * DAY)
    done = [one for batch in rig.batches() if bad.isdisjoint(batch) for one in batch]
    assert sorted(done) == sorted(set(files) - bad)
    assert {file for file in files if file in "".join(set_aside(rig))} == bad


@pytest.mark.parametrize(
    ("hours", "login", "sizes"), [(5, "", [6]), (9, "", [1, 5]), (9, "claude /login", [6])]
)
def test_only_a_very_long_outage_splits_its_batch(rig, scans, hours, login, sizes):
    scans.task("items: 10", every=900)
    for number in range(6):
        scans.add(str(number))
    back, play = rig.now + hours * HOUR, rig.scripted.play

    def refuse_until_then(run, *how):
        refusal = {"kind": Kind.OUTAGE, "login": login} if run.started < back else {}
        return play(run, 30, "refused" if refusal else None)._replace(more=refusal)

    rig.scripted.play = refuse_until_then
    rig.pass_time(12 * HOUR)
    assert [len(handles(run)) for run in rig.scripted.runs["inbox"] if not run.failure] == sizes


def test_an_item_that_keeps_drawing_an_outage_does_not_stop_the_slots_for_good(rig, scans):
    scans.task("items: 10, cron: '0 9 * * *'", every=900)
    bad = scans.add("0")
    rig.scripted.is_down = lambda run: bad in handles(run)
    rig.pass_time(3 * DAY)
    assert [handles(run) for run in rig.scripted.runs["inbox"] if not run.failure] == [[]] * 3


def test_a_suspect_does_not_spoil_the_slot_that_is_made_up_after_a_long_outage(rig, scans):
    scans.task("items: 10, cron: '0 9 * * *'", every=3600)
    rig.scripted.bad, down = {scans.add("0")}, rig.now + 9 * HOUR
    rig.scripted.is_down = lambda run: down <= run.started < down + 8 * HOUR
    rig.pass_time(20 * HOUR)
    made_up = next(run for run in rig.scripted.runs["inbox"] if run.started >= down + 8 * HOUR)
    assert (handles(made_up), made_up.failure) == ([], None)


def test_a_run_with_no_item_does_not_show_that_an_outage_is_over(rig, scans):
    """A command that calls its agent for each item succeeds whenever it has none."""
    scans.task("items: 10, interval: 15m", every=900)
    files, back = [scans.add(name) for name in "ab"], rig.now + DAY
    rig.scripted.is_down = lambda run: bool(handles(run)) and run.started < back
    assert "an outage has held up inbox" in rig.pass_time(DAY - 2 * HOUR).said
    assert {item.attempts.failures for item in rig.state().inbox("files").items.values()} == {0}
    rig.pass_time(3 * HOUR)
    done = [one for run in rig.scripted.runs["inbox"] if not run.failure for one in handles(run)]
    assert sorted(done) == files


@pytest.mark.parametrize(("has_a_failure", "runs"), [(False, [4, 1]), (True, [1, 1])])
def test_a_command_that_always_reports_has_done_nothing_if_it_reports_nothing(
    rig, scans, has_a_failure, runs
):
    scans.task("items: 10")
    scans.add("first")
    rig.scripted.reports, rig.scripted.bad = True, {scans.add("bad")} if has_a_failure else set()
    rig.pass_time(300)
    rig.scripted.reports, rig.scripted.bad, files = False, set(), []
    for name in "ab":
        rig.pass_time(2 * HOUR)
        files.append(scans.add(name))
    assert rig.pass_time(2 * HOUR).problems == []
    assert [rig.batches().count([file]) for file in files] == runs
