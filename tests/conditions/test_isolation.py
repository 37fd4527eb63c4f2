"""Whatever a source sends, its check ends in time and holds up nothing else."""

import signal
import subprocess
import time

import psutil
import pytest

from emrg_tick.engine import checking
from emrg_tick.system import locks
from tests.fakes import hostile, programs, troubled
from tests.fakes.programs import capped, is_alive, linux_only, posix_only, until

NEVER_BY_ITSELF = "interval: never, run: x, when"


@pytest.fixture
def slow_feed(rig, open_source):
    feed = open_source("feed")
    feed.instead = 200, hostile.SLOW_FEED, {}
    rig.task(f"{NEVER_BY_ITSELF}: {{{feed.when()}}}")
    return feed


@pytest.mark.parametrize("command", ["--verbose", "why inbox", "doctor"])
def test_a_feed_that_stalls_its_parser_times_out(rig, slow_feed, command):
    began = time.monotonic()
    said = rig.installed(*command.split(), "--check-timeout", "1")
    assert "it timed out" in " ".join((said.stdout + said.stderr).split())
    assert time.monotonic() - began < 20


def test_a_feed_that_stalls_its_parser_leaves_the_rest_of_its_list_a_turn(
    rig, slow_feed, checks_apart
):
    slow_feed.instead, answer = None, slow_feed.answer
    slow_feed.server.answer = lambda asked: (
        (200, hostile.SLOW_FEED, {}) if asked.path == "/slow" else answer(asked)
    )
    slow_feed.add()
    urls = [f"{slow_feed.server.url}/{name}" for name in ("slow", "good")]
    rig.task(f"{NEVER_BY_ITSELF}: {{{slow_feed.when(url=urls)}}}")
    assert "url 1 of 2: it timed out" in rig.tick(0, "--check-timeout", "10").said
    assert len(rig.state().inbox("feed").items) == 1


@pytest.fixture
def stalled(rig, slow_feed):
    """Starts a tick, and gives it with the process of its check."""
    ticks = []

    def start(seconds):
        argv = [programs.command(), *rig.argv("--check-timeout", seconds)]
        ticks.append(tick := subprocess.Popen(argv))
        until(lambda: slow_feed.server.requests)
        return tick, psutil.Process(tick.pid).children(recursive=True)[-1].pid

    yield start
    for tick in ticks:
        tick.terminate()
        tick.wait()


@posix_only
def test_sigterm_ends_the_tick_and_its_stalled_check(stalled):
    tick, check = stalled(600)
    tick.send_signal(signal.SIGTERM)
    assert (tick.wait(20), is_alive(check)) == (130, False)


@posix_only
def test_the_check_of_a_killed_tick_holds_no_lock_and_ends_at_its_time_out(rig, stalled):
    tick, check = stalled(3)
    tick.kill()
    tick.wait()
    held = {path.name: locks.is_held(path) for path in rig.state_dir.glob("*.lock")}
    assert (is_alive(check), any(held.values()), len(held) > 1) == (True, False, True)
    began = time.monotonic()
    until(lambda: not is_alive(check))
    assert time.monotonic() - began < 10


@pytest.mark.parametrize(
    ("how", "words"),
    [
        (troubled.leave, "died: it gave no answer, and its exit status was 3"),
        pytest.param(troubled.crash, "perhaps for lack of memory", marks=posix_only),
        pytest.param(troubled.hoard, "it ran out of memory", marks=linux_only),
    ],
)
def test_a_check_that_dies_is_unknown_with_the_cause(rig, how, words):
    rig.task(f"{NEVER_BY_ITSELF}: {{files: {{path: .}}}}")
    troubled.trouble(rig, "files", how)
    assert words in rig.tick()["inbox"]["conditions"]["files"]["reason"]


def test_a_check_that_cannot_start_is_unknown(rig, checks_apart, monkeypatch):
    def refuse(*_):
        raise OSError(11, "Too many processes")

    monkeypatch.setattr("emrg_tick.system.children.Child", refuse)
    rig.task("when: {files: {path: .}}, run: x")
    assert ("could not start: Too many processes" in rig.tick().said, rig.starts()) == (True, [0])


def test_a_sources_memory_comes_back_from_its_process(rig, open_source, checks_apart):
    feed = open_source("feed")
    rig.task(f"{NEVER_BY_ITSELF}: {{{feed.when()}}}")
    rig.minutes(2)
    assert feed.statuses == [200, 304]


def test_a_task_with_no_rant_does_not_wait_for_a_slow_read_of_them(rig, monkeypatch):
    monkeypatch.setattr(checking, "_PATIENCE", 0.05)
    rig.write(f"- {{name: inbox, {NEVER_BY_ITSELF}: {{rant: 60}}}}\n- {{name: plain, run: x}}")
    rig.rant()
    troubled.hold_until_started(rig, "rant", "plain")
    result = rig.tick()
    assert [result[name]["trigger"] for name in ("inbox", "plain")] == ["delivered"] * 2
    assert (result["inbox"]["causes"], rig.starts("plain")) == (["rant"], [0])


@linux_only
@pytest.mark.parametrize("parser", sorted(hostile.PARSERS.keys() - {"files"}))
def test_deep_nesting_breaks_no_tick(real, open_source, parser):
    """`make test-limits` has the other shapes, and larger input."""
    answer = hostile.tick_over(real, open_source, parser, "nested", 20_000, 60, preexec_fn=capped)
    assert answer["verdict"] in ("absent", "unknown")
    assert "timed out" not in answer["reason"] and "it broke" not in answer["reason"]
