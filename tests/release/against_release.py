"""This checkout against the releases: recorded weeks, and what each release left running."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fakes import programs
from tests.fakes.programs import ROOT, until
from tests.fakes.sources import rss

RELEASES = {"0.1.0": "c4c07a0", "0.2.0": "aee3fb5", "0.3.0": "ab617fd"}
TRACES = sorted(Path(__file__).with_name("traces").iterdir())


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.stem)
def test_a_week_goes_as_it_was_recorded(trace):
    argv = [sys.executable, "-m", "tests.release.week", *trace.stem.split("-")]
    played = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=True)
    assert played.stdout.splitlines() == trace.read_text().splitlines()


@pytest.fixture(params=RELEASES)
def release(request, real, tmp_path):
    """Runs the release's command line on the rig's home."""
    commit = RELEASES[request.param]
    archive = subprocess.check_output(["git", "archive", commit, "emrg_tick"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)

    def call(*words):
        argv = sys.executable, "-P", "-m", "emrg_tick", *real.argv(*words)
        return programs.run(*argv, env={"PYTHONPATH": str(tmp_path)})

    assert call("--version").stdout == f"emrg-tick {request.param}\n"
    return call


@pytest.mark.parametrize("failing", [False, True])
def test_a_run_that_the_release_started_is_seen_to_its_end(real, release, failing):
    real.task("interval: 9000, when: {feishu: 60}, run: AGENT")
    real.install_lark()
    release()
    real.settle()
    for flag in ["hold", "fail"] if failing else ["hold"]:
        (real.home / flag).touch()
    real.message("om_1")
    real.install_lark()
    real.now += 60
    assert "inbox: started (feishu)" in release().stdout
    until(lambda: len(real.agent_runs()) == 2)

    assert real.tick(60)["inbox"]["action"] == "busy"
    for flag in ("fail", "hold"):
        (real.home / flag).unlink(missing_ok=True)
    real.settle()
    real.tick(180, "--wait")
    assert (len(real.agent_runs()), real.seen()) == (2 + failing, ["om_1"])


@pytest.mark.parametrize("scheduler", ["cron", "systemd"])
def test_an_entry_that_the_release_installed_ticks_and_is_found(real, release, cli, scheduler):
    real.task("run: AGENT")
    entry = json.loads(release("install", "--scheduler", scheduler, "--json").stdout)
    assert programs.run(*entry["argv"]).returncode == 0
    assert len(until(real.agent_runs)) == 1
    checks = {check["link"]: check for check in cli("doctor", "--json").json["checks"]}
    assert (checks["entry"]["result"], checks["run inbox"]["result"]) == ("ok", "ok")
    assert cli("uninstall", "--json").json["removed"] == [scheduler]
    assert not os.path.exists(Path.home() / "crontab")


def many_kinds_of_entry(feed, more=""):
    items = """<item><guid>a</guid><link>/1</link></item> <item><link>/2</link></item>
        <item><title>3</title></item> <item><title>4</title><link>/news</link></item>
        <item><title>5</title><link>/news</link></item> <item><guid>b</guid><link>/2</link></item>
        <item><guid>none</guid><title>6</title></item>
        <item><guid>none</guid><title>7</title></item>"""
    feed.instead = 200, rss(more + items).encode(), {}


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"], indirect=True)
@pytest.mark.parametrize("name", ["feed", "files", "mail", "telegram", "github"])
def test_an_inbox_of_the_release_wakes_only_for_what_is_new(real, release, open_source, name):
    source = open_source(name)
    options = {"mail": {"from": "peer@example.com"}, "telegram": {"chats": 1}}.get(name, {})
    real.task(f"interval: never, when: {{{source.when(**options)}}}, run: AGENT")
    release()
    source.add()
    if name == "feed":
        many_kinds_of_entry(source)
    elif name == "files":
        source.add(age=-86400)
    elif name == "telegram":
        source.add("edited_message")
    for _ in range(3):
        real.now += 60
        release("--wait")
    assert (runs := len(real.agent_runs()))
    assert [result.problems for result in real.minutes(3, "--wait")] == [[]] * 3
    assert len(real.agent_runs()) == runs
    if name == "feed":
        many_kinds_of_entry(source, "<item><guid>none</guid><title>8</title></item>")
    source.add()
    found = real.tick(60, "--wait")["inbox"]["conditions"][name]["reason"]
    assert (len(real.agent_runs()), found[:6]) == (runs + 1, "1 new ")
