"""An alert is for what needs the user. A failure that the next try mends is only a problem."""

import math

import pytest

from emrg_tick.model.run import Kind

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


def test_a_run_that_skips_a_failed_item_is_no_alert(rig, scans):
    rig.scripted.reports = True
    scans.add("good")
    alerts(rig, 180)
    rig.scripted.bad = {bad := scans.add("bad")}
    alerts(rig, 180)
    rig.scripted.reports, rig.scripted.bad = False, set()
    assert (alerts(rig, 600), rig.batches().count([bad])) == ([], 2)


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
