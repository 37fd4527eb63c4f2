"""An alert is for what needs the user. A failure that the next try mends is only a problem."""

import json
import math
from pathlib import Path

import pytest

from emrg_tick.model.run import Kind
from emrg_tick.state import history
from emrg_tick.state.directory import StateDir
from tests.fakes.programs import posix_only

HOUR = 3600


@pytest.fixture
def scans(rig, open_source):
    source = open_source("files")
    rig.task(f"when: {{{source.when()}}}, items: 10, run: x")
    return source


def alerts(rig, seconds):
    """What --quiet prints in that time, which is what a notifier is given."""
    end, printed = rig.now + seconds, []
    while rig.now < end:
        rig.now += 60
        report, to_print, _ = rig.whole_tick("--quiet")
        printed += [problem.text for problem in to_print]
        quiet = rig.now if report.has_open_run else min(report.quiet_until, end)
        rig.now += max(0, math.ceil((quiet - rig.now) / 60) - 1) * 60
    return printed


def fail_at_first(rig, times):
    rig.scripted.script = lambda name, number: (30, "exit status 1" if number < times else None)


@pytest.mark.parametrize(("failures", "number"), [(1, 0), (2, 1)])
def test_items_that_are_tried_again_alert_at_their_second_failure(rig, scans, failures, number):
    fail_at_first(rig, failures)
    scans.add()
    assert (len(alerts(rig, HOUR)), len(rig.starts())) == (number, failures + 1)


@pytest.mark.parametrize(("retry", "failures", "number"), [(0, 1, 1), (3, 1, 0), (3, 2, 1)])
def test_a_job_alerts_at_once_unless_it_has_a_retry_to_come(rig, retry, failures, number):
    rig.task(f"interval: 1d, retry: {retry}, run: x")
    fail_at_first(rig, failures)
    assert len(alerts(rig, HOUR)) == number


def test_a_failure_with_no_alert_is_still_a_problem(rig, scans):
    fail_at_first(rig, 1)
    scans.add()
    assert "failed: exit status 1" in rig.minutes(2)[-1].said


def test_a_bad_item_is_one_alert_even_if_it_gets_one_more_try(rig, scans):
    rig.scripted.reports, rig.scripted.bad = True, {bad := scans.add("bad")}
    (alert,) = alerts(rig, 80 * 60)
    assert f"{bad} is set aside after 3 failed runs" in alert
    scans.add("good")
    assert (alerts(rig, 20 * 60), rig.batches().count([bad])) == ([], 4)
    assert "is set aside after 4 failed runs" in rig.tick(60).said


def test_a_failed_item_that_runs_go_on_to_skip_is_one_alert_when_it_is_set_aside(rig, scans):
    rig.scripted.reports = True
    scans.add("good")
    alerts(rig, 180)
    rig.scripted.bad = {bad := scans.add("bad")}
    alerts(rig, 180)
    rig.scripted.reports, rig.scripted.bad = False, set()
    assert (alerts(rig, 600), rig.batches().count([bad])) == ([], 2)
    (alert,) = alerts(rig, 2 * HOUR)
    assert "is set aside after 3 failed runs: its run did not report on it" in alert


@pytest.mark.parametrize(("skips", "number"), [(2, 0), (3, 1)])
def test_a_skipped_item_alerts_at_its_third_try(rig, scans, skips, number):
    rig.scripted.reports = True
    scans.add("good")
    told, skipped = alerts(rig, 180), scans.add("skipped")
    while rig.batches().count([skipped]) <= skips:
        rig.scripted.reports = rig.batches().count([skipped]) == skips
        told += alerts(rig, 60)
    assert len(told + alerts(rig, 120)) == number


@pytest.mark.parametrize(
    "fields",
    [
        "when: {files: {path: FOLDER, every: 6h}}, items: 10",
        "when: {files: {path: FOLDER}}, items: 10, max_wakes_per_day: 1",
        "when: {files: {path: FOLDER}}, items: 10, hours: {from: '00:00', to: '00:02'}",
        "cron: '2 0 * * *', retry: 1, hours: {from: '00:00', to: '00:03'}",
    ],
)
def test_a_first_failure_alerts_if_its_next_try_is_far_off(rig, scans, fields):
    rig.task(f"{fields}, run: x".replace("FOLDER", scans.folder.name))
    fail_at_first(rig, 1)
    scans.add()
    (alert,) = alerts(rig, 600)
    assert ("failed: exit status 1" in alert, len(rig.starts())) == (True, 1)


@posix_only
def test_a_run_that_has_skipped_its_items_still_has_its_answer_delivered(real, open_source):
    scans = open_source("files")
    real.task(f"when: {{{scans.when()}}}, items: 10, run: sh job.sh, on_success: cat >> out")
    report = {"handle": scans.add(), "result": "done"}
    for answer in ("one", "two"):
        marks = f"echo '{json.dumps(report)}' > $EMRG_TICK_RESULTS" if answer == "one" else ""
        (real.home / "job.sh").write_text(f"{marks}\nrm */*.pdf\necho {answer}\n")
        for _ in range(3):
            real.tick(60)
            real.settle()
        scans.add()
    assert (real.home / "out").read_text().split() == ["one", "two"]


@posix_only
def test_a_run_that_does_all_of_its_items_and_then_fails_alerts_at_once(real, open_source):
    scans = open_source("files")
    real.task(f"when: {{{scans.when()}}}, items: 10, run: sh job.sh")
    report = json.dumps({"handle": scans.add(), "result": "done"})
    script = f"echo '{report}' > $EMRG_TICK_RESULTS\necho cannot push >&2\nexit 1\n"
    (real.home / "job.sh").write_text(script)
    real.tick(60)
    real.settle()
    (alert,) = alerts(real, 120)
    assert "failed: exit status 1: cannot push" in alert


def test_a_new_command_is_not_expected_to_report_because_the_old_one_did(rig, scans):
    rig.scripted.reports = True
    scans.add("first")
    alerts(rig, 180)
    rig.task(f"when: {{{scans.when()}}}, items: 10, run: another")
    rig.scripted.reports, second = False, scans.add("second")
    assert (alerts(rig, HOUR), rig.batches().count([second])) == ([], 1)


def test_a_time_out_after_a_failure_is_a_second_failure(rig, scans):
    rig.scripted.script = lambda name, number: (30, "timed out" if number else "exit status 1")
    scans.add()
    (alert,) = alerts(rig, 300)
    assert "2 failures in a row" in alert


@pytest.mark.parametrize("items", ["", "items: 10,"])
def test_a_first_failure_alerts_if_its_item_goes_before_the_next_try(rig, scans, items):
    rig.task(f"when: {{{scans.when()}}}, {items} run: x")
    fail_at_first(rig, 1)
    path = Path(scans.add())
    assert alerts(rig, 120) == []
    path.unlink()
    (alert,) = alerts(rig, HOUR)
    assert "a file that it left undone has gone since: exit status 1" in alert
    rows = history.read(StateDir(rig.state_dir)).events
    assert any("has gone since" in row.detail for row in rows)


def test_files_that_wait_when_the_path_is_changed_are_an_alert(rig, scans):
    rig.task(f"when: {{{scans.when()}}}, items: 1, run: x")
    for name in "abcde":
        scans.add(name)
    assert alerts(rig, 60) == []
    (rig.home / "other").mkdir()
    rig.task("when: {files: {path: other}}, items: 1, run: x")
    (alert,) = alerts(rig, 600)
    assert "now points at something else, so no run will start for 4 files that waited" in alert


def test_a_task_that_fails_on_every_new_item_alerts_before_any_is_set_aside(rig, scans):
    rig.scripted.reports, rig.scripted.bad = True, {scans.add("a")}
    assert alerts(rig, 180) == []
    rig.scripted.bad.add(scans.add("b"))
    (alert,) = alerts(rig, 180)
    assert "2 failures in a row" in alert


@pytest.mark.parametrize(("kind", "runs", "number"), [(Kind.LOST, 2, 0), (Kind.FAILED, 1, 1)])
def test_a_digest_is_made_up_if_it_was_lost_and_alerts_if_it_has_to_wait(
    rig, scans, kind, runs, number
):
    rig.task(f"cron: '5 0 * * *', collect: {{{scans.when()}}}, items: true, run: x")
    play = rig.scripted.play
    rig.scripted.play = lambda *how: play(*how)._replace(
        more={} if rig.starts() else {"kind": kind}
    )
    fail_at_first(rig, 1)
    scans.add()
    assert (len(alerts(rig, HOUR)), len(rig.starts())) == (number, runs)


def test_a_run_that_is_lost_does_not_clear_a_refused_login(rig, scans):
    refused = {"kind": Kind.OUTAGE, "login": "claude auth login"}
    play = rig.scripted.play
    rig.scripted.play = lambda *how: play(*how)._replace(
        more={"kind": Kind.LOST} if len(rig.starts()) == 1 else refused
    )
    fail_at_first(rig, 100)
    scans.add()
    (alert,) = alerts(rig, HOUR)
    assert ("a refused login holds up" in alert, len(rig.starts()) > 3) == (True, True)
