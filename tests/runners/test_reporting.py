"""A real command reports on its items, with `mark` or by writing lines."""

import json
import sys
from pathlib import Path

import pytest

from tests.fakes.programs import command, supervisor_of, until

# It copies the file `lines` to its results, notes its process, and waits while `hold` exists.
REPORT = """
import os, sys, time
with open(os.environ["EMRG_TICK_RESULTS"], "ab") as results:
    results.write(open("lines", "rb").read())
open("pid", "w").write(str(os.getpid()))
while os.path.exists("hold"):
    time.sleep(0.02)
sys.exit(int(sys.argv[1]))
"""


@pytest.fixture
def scans(real, open_source):
    source = open_source("files")
    source.files = {name: source.add(name) for name in "abc"}
    return source


def task(rig, scans, *run, fields=""):
    rig.task(f"when: {{{scans.when()}}}, items: 10, run: {json.dumps(run)}, {fields}")


def reporting(rig, scans, lines, status=0, fields="", encoding="utf-8"):
    def as_line(line):
        if isinstance(line, str):
            return line
        return json.dumps({"handle": scans.files.get(line[0], line[0]), "result": line[1]})

    (rig.home / "lines").write_bytes("\r\n".join(map(as_line, lines)).encode(encoding))
    task(rig, scans, sys.executable, "-S", "-c", REPORT, str(status), fields=fields)


def failures(cli):
    """By name, for each item that is not done."""
    items = cli("items", "inbox", "--json").json["items"]
    return {Path(item["handle"]).name: item["failures"] for item in items}


@pytest.mark.parametrize(
    ("lines", "status", "left", "result"),
    [
        ([], 0, {}, "succeeded"),
        ([], 1, {"a": 1, "b": 1, "c": 1}, "failed"),
        ([("a", "done"), ("b", "failed")], 0, {"b": 1, "c": 1}, "succeeded"),
        ([("a", "done"), ("b", "failed")], 1, {"b": 1, "c": 0}, "failed"),
        ([("a", "failed"), ("a", "DONE"), ("b", "done"), ("c", "done")], 0, {}, "succeeded"),
        ([("a", "failed")], 0, {"a": 1, "b": 1, "c": 1}, "failed"),
    ],
)
def test_each_item_has_the_result_that_was_reported(real, cli, scans, lines, status, left, result):
    reporting(real, scans, lines, status)
    real.tick(0, "--wait")
    assert (failures(cli), real.state().result.kind) == (left, result)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_results_may_be_written_as_a_windows_shell_writes_them(real, cli, scans, encoding):
    reporting(real, scans, [("a", "done"), ("b", "done")], encoding=encoding)
    assert (real.tick(0, "--wait").problems, failures(cli)) == ([], {"c": 1})


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("{torn", "line 2 is not JSON"),
        (("nowhere", "done"), 'line 2 names "nowhere", which is no item of this run'),
        (("b", "ok"), 'line 2 has the result "ok"; write done or failed'),
    ],
)
def test_a_bad_line_is_a_problem_and_changes_no_item(real, cli, scans, line, said):
    reporting(real, scans, [("a", "done"), line])
    assert said in real.tick(0, "--wait").said
    assert failures(cli) == {"b": 1, "c": 1}


def test_an_item_that_was_reported_stays_done_when_the_supervisor_is_killed(real, cli, scans):
    reporting(real, scans, [("a", "done")], fields="on_success: exit 0")
    (real.home / "hold").touch()
    real.tick()
    pid = until(lambda: (real.home / "pid").exists() and (real.home / "pid").read_text())
    supervisor_of(int(pid)).kill()
    real.settle()
    assert f"a run did {scans.files['a']} and then failed" in real.tick(30).said
    assert (failures(cli), real.state().result.kind) == ({"b": 0, "c": 0}, "lost")


def test_on_success_is_given_only_the_items_that_were_done(real, scans):
    keep = "import os, shutil; shutil.copy(os.environ['EMRG_TICK_ITEMS'], 'kept')"
    fields = f"on_success: {json.dumps([sys.executable, '-S', '-c', keep])}"
    reporting(real, scans, [("a", "failed"), ("b", "done")], fields=fields)
    real.tick(0, "--wait")
    assert json.loads((real.home / "kept").read_bytes()) == {"files": [scans.files["b"]]}


def test_mark_takes_a_relative_path_and_every_view_shows_the_reason(real, cli, scans):
    path = Path(scans.files["b"]).relative_to(real.home)
    task(real, scans, command(), "mark", "failed", str(path), "--reason", "it is encrypted")
    real.tick(0, "--wait")
    assert failures(cli) == {"a": 1, "b": 1, "c": 1}
    for view in (["items", "inbox"], ["status"], ["why", "inbox"]):
        said = cli(*view).words
        assert "it is encrypted" in said and "it can be tried again at 00:10" in said
    assert "it is encrypted" in cli("history").words


def test_mark_exits_2_for_an_unknown_handle_and_outside_a_run(real, cli, scans):
    task(real, scans, command(), "mark", "done", "nowhere")
    assert 'exit status 2: emrg-tick: this command names "nowhere"' in real.tick(0, "--wait").said
    said = cli("mark", "done", "a")
    assert (said.status, "only inside the run" in said.err) == (2, True)
