"""What becomes of the other items of a real command that deals with only some."""

import json
from pathlib import Path

import pytest

from emrg_tick.model.reading import handle_of
from tests.fakes.programs import posix_only

pytestmark = posix_only
OUTAGE = json.dumps(
    {
        "type": "result",
        "is_error": True,
        "api_error_status": 529,
        "result": "API Error: Repeated 529 Overloaded errors",
        "session_id": "one",
    }
)
# It notes each run's files, and then does what the test gives for each `$file`.
JOB = """
mark() { echo "{\\"handle\\": \\"$file\\", \\"result\\": \\"$1\\"}" >> "$EMRG_TICK_RESULTS"; }
IFS='
'
files=$(grep -o '/[^"]*' "$EMRG_TICK_ITEMS")
echo $(for file in $files; do basename "$file"; done) >> runs
for file in $files; do . ./each.sh; done
"""


class Job:
    def __init__(self, rig, scans):
        self.rig, self.scans, self.alerts = rig, scans, []

    def begin(self, *names, fields="", ending="", under="when"):
        self.rig.task(f"{under}: {{{self.scans.when()}}}, items: 10, run: [sh, job.sh], {fields}")
        (self.rig.home / "job.sh").write_text(JOB + ending)
        for name in names:
            self.scans.add(name)

    def does(self, script):
        (self.rig.home / "each.sh").write_text(script)

    def tick_at(self, *minutes):
        """At so many minutes after the last tick. A second tick sees each run's end."""
        for wait in minutes:
            for seconds in (wait * 60, 20):
                self.rig.now += seconds
                self.alerts += (problem.text for problem in self.rig.whole_tick("--quiet")[1])
                self.rig.settle()

    @property
    def runs(self):
        return (self.rig.home / "runs").read_text().splitlines()

    @property
    def open_items(self):
        """By name, the status and the failures of each."""
        items = self.rig.state().inbox("files").open_items.items()
        return {Path(handle_of(id)).name: (one.status, one.attempts.failures) for id, one in items}


@pytest.fixture
def job(real, open_source):
    return Job(real, open_source("files"))


def test_an_outage_that_begins_after_one_item_counts_against_no_other(job):
    job.begin("a", "b")
    job.does(f"case $file in */a) mark done;; *) echo '{OUTAGE}'; exit 1;; esac")
    job.tick_at(0, 3, 5)
    assert (job.runs, job.open_items) == (["a b", "b", "b"], {"b": ("waiting", 0)})
    job.does("mark done")
    job.tick_at(9)
    assert (job.open_items, job.alerts) == ({}, [])


def test_an_item_that_is_always_left_out_is_not_done_when_it_runs_alone(job):
    job.begin("a", "b")
    job.does("case $file in */a) mark done;; esac")
    job.tick_at(0, 11, 61)
    assert (job.runs, job.open_items) == (["a b", "b", "b"], {"b": ("set_aside", 3)})
    assert ["is set aside after 3 failed runs" in alert for alert in job.alerts] == [True]


def test_a_command_that_reports_only_when_an_item_fails_is_trusted_when_it_is_silent(job):
    job.begin("a", "b")
    job.does("case $file in */a) mark done;; *) mark failed;; esac")
    job.tick_at(0)
    job.does("true")
    job.tick_at(11)
    assert (job.runs, job.open_items, job.alerts) == (["a b", "b"], {}, [])


def test_a_failed_item_that_goes_before_its_next_try_is_an_alert_though_its_run_succeeded(job):
    job.begin("a", "b")
    job.does("case $file in */a) mark done;; *) mark failed;; esac; rm $file")
    job.tick_at(0, 2, 11)
    (alert,) = job.alerts
    assert "/b failed, and has gone before its next try" in alert


def test_a_run_that_fails_with_only_a_bad_line_is_halved_as_one_that_reports_nothing(job):
    job.begin("a", "b")
    job.does("case $file in */a) mark oops; exit 1;; *) mark done;; esac")
    job.tick_at(0, 30, 30, 30)
    assert (job.runs, job.open_items.keys()) == (["a b", "a b", "a", "b"], {"a"})


def test_a_wake_that_has_done_its_items_and_then_fails_is_an_alert_and_is_not_retried(job):
    job.begin("a", fields="retry: 2", ending="exit 1")
    job.does("mark done")
    job.tick_at(0, 6, 11)
    assert (job.runs, ["failed: exit status 1" in alert for alert in job.alerts]) == (["a"], [True])


def test_a_run_by_the_clock_is_retried_even_if_it_has_done_its_items(job):
    job.begin("a", fields="retry: 1, interval: 1d", ending="exit 1")
    job.does("mark done")
    job.tick_at(0, 6)
    assert job.runs == ["a", ""]


@pytest.mark.parametrize("interval", ["never", "1d"])
def test_retry_does_not_cut_the_wait_of_an_item_that_was_reported_as_failed(job, interval):
    job.begin("a", fields=f"retry: 2, interval: {interval}")
    job.does("mark failed")
    job.tick_at(0, 6)
    assert job.runs.count("a") == 1
    job.tick_at(5, 30)
    assert (job.runs.count("a"), job.open_items) == (2, {"a": ("waiting", 2)})
    assert interval != "never" or job.runs == ["a", "a"]


def test_an_item_that_was_left_out_beside_a_failed_one_is_not_done_when_it_runs_alone(job):
    job.begin("a", "b", "c")
    job.does("case $file in */a) mark done;; */c) mark failed; rm $file;; esac")
    job.tick_at(0, 11)
    assert (job.runs, job.open_items) == (["a b c", "b"], {"b": ("waiting", 2)})


def test_an_item_that_was_left_out_and_has_then_failed_is_not_done_by_silence(job):
    job.begin("a", "b", "c")
    job.does("case $file in */a) mark done;; */c) mark failed; rm $file;; esac")
    job.tick_at(0)
    job.does("mark failed")
    job.tick_at(11)
    job.does("true")
    job.tick_at(61)
    assert (job.runs, job.open_items) == (["a b c", "b", "b"], {"b": ("set_aside", 3)})


def test_an_item_that_is_set_aside_for_being_left_out_is_not_done_by_a_later_silence(job):
    job.begin("a", "b")
    job.does("case $file in */a) mark done;; esac")
    job.tick_at(0, 11, 61)
    job.scans.add("c")
    job.tick_at(*[30] * 6)
    assert (job.runs.count("c"), job.open_items) == (4, {"b": ("set_aside", 4)})


def test_a_command_that_reported_before_an_outage_is_expected_to_report_after_it(job):
    job.begin("a", "b")
    job.does(f"case $file in */a) mark done; echo '{OUTAGE}'; exit 1;; esac")
    job.tick_at(0, 3)
    assert (job.runs, job.open_items) == (["a b", "b"], {"b": ("waiting", 0)})


@pytest.mark.parametrize("ending", ["exit 1", f"echo '{OUTAGE}'; exit 1"])
def test_a_digest_that_has_done_its_items_is_neither_retried_nor_made_up(job, ending):
    job.begin("a", fields="cron: '2 0 * * *', retry: 2", ending=ending, under="collect")
    job.does("mark done")
    job.tick_at(0, 2, 6, 11)
    assert job.runs == ["a"]


def test_a_wake_that_makes_up_an_outage_is_not_retried_with_no_item(job):
    job.begin("a", fields="cron: '0 3 * * *', retry: 2")
    job.does(f"echo '{OUTAGE}'; exit 1")
    job.tick_at(0)
    job.does("mark failed")
    job.tick_at(3, 6)
    assert job.runs == ["a", "a"]


def test_failed_items_that_go_at_two_ticks_in_a_row_are_two_alerts(job):
    job.begin("a", "b", "c")
    job.does("case $file in */a) mark done;; *) mark failed;; esac")
    job.tick_at(0)
    for name in "bc":
        (job.scans.folder / name).unlink()
        job.rig.now += 60
        (alert,) = job.rig.whole_tick("--quiet")[1]
        assert f"/{name} failed, and has gone" in alert.text


def test_a_supervisor_that_is_killed_when_all_items_are_done_alerts_the_second_time(job):
    job.begin("a", ending="kill -9 $PPID")
    job.does("mark done")
    job.tick_at(0, 2)
    assert job.alerts == []
    job.scans.add("b")
    job.tick_at(2)
    assert ["it lost its supervisor" in alert for alert in job.alerts] == [True]
