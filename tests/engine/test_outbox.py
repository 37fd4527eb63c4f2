"""The rules of the outbox, over hours and days."""

import random
import time
from itertools import pairwise

import pytest

from emrg_tick.decide import outbox
from emrg_tick.decide.alerts import due_alerts
from emrg_tick.model.instants import DAY
from emrg_tick.model.outbox import Fate, Outcome
from emrg_tick.model.problems import Failure
from emrg_tick.operations import pausing
from emrg_tick.operations.triggering import trigger
from tests.fakes.outbox import DOWN, REFUSED, SENT, Post
from tests.fakes.rig import START

HOUR = 3600
HOURLY, ONCE = "interval: 1h, run: x, on_success: y", "interval: 30d, run: x, on_success: y"


@pytest.fixture
def post(rig):
    rig.keep_in_memory()
    rig.task(HOURLY)
    return Post(rig)


def answers(number):
    return sorted(f"answer {one}" for one in range(1, number + 1))


def alerts(rig, seconds):
    """The minute of each line that a notifier gets, with its text."""
    sent, lines, end = {}, [], rig.now + seconds
    while rig.now < end:
        rig.tick(60 if rig.now < START + HOUR else HOUR)
        found = due_alerts(sent, rig.report.problems, (), rig.now)
        texts = [one.text for one in found.problems] + ["cleared" for _ in found.cleared]
        sent, lines = found.sent, lines + [((rig.now - START) // 60, text) for text in texts]
    return lines


@pytest.mark.parametrize("trouble", ["an hour", "a day", "at random"])
def test_every_answer_arrives_once_and_no_run_is_repeated(rig, post, trouble):
    chance = random.Random(1)
    is_down = {
        "an hour": lambda: rig.now < START + HOUR,
        "a day": lambda: rig.now < START + DAY,
        "at random": lambda: chance.random() < 0.6,
    }[trouble]
    post.script = lambda text: DOWN if is_down() else SENT
    rig.pass_time(30 * HOUR)
    rig.task(ONCE)
    assert rig.pass_time(DAY).problems == []
    assert (sorted(post.arrived), len(rig.starts())) == (answers(30), 30)
    assert len(post.attempts) > 30
    assert [name for name in rig.memory.names() if "outbox" in name] == []


def test_the_wait_doubles_up_to_six_hours_and_after_three_days_the_entry_is_held(rig, post):
    rig.task(ONCE)
    post.script = lambda text: DOWN
    (problem,) = rig.pass_time(5 * DAY).problems
    minutes = [at for at, _ in post.attempts]
    waits = [later - at for at, later in pairwise(minutes)]
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256] + [360] * 10
    assert "is held: three days have passed; 502 Bad Gateway" in problem


def test_an_answer_that_always_fails_holds_up_no_other_and_stays_a_problem(rig, post):
    post.script = lambda text: DOWN if text == "answer 1" else SENT
    assert "its answer of 00:01 has not been delivered" in rig.pass_time(3 * HOUR).said
    assert post.arrived == ["answer 2", "answer 3"]
    assert [at for at, text in post.attempts if text != "answer 1"] == [62, 122]


@pytest.mark.parametrize("outcome", [REFUSED, Outcome(Fate.UNKNOWN, "timed out")])
def test_a_refused_or_unknown_attempt_is_never_repeated(rig, post, outcome):
    post.script = lambda text: outcome if text == "answer 1" else SENT
    (problem,) = rig.pass_time(3 * HOUR).problems
    assert "is held" in problem and outcome.reason in problem
    assert [text for _, text in post.attempts] == answers(3)


@pytest.mark.parametrize(("wait", "minutes", "slept"), [(1, [2, 2], [1]), (600, [2, 12], [])])
def test_a_short_wait_that_is_asked_for_is_sat_out_and_a_long_one_is_kept(
    rig, post, monkeypatch, wait, minutes, slept
):
    sleeps, outcomes = [], [SENT, DOWN._replace(wait=wait)]
    monkeypatch.setattr(time, "sleep", sleeps.append)
    post.script = lambda text: outcomes.pop()
    rig.pass_time(1800)
    assert ([at for at, _ in post.attempts], sleeps) == (minutes, slept)


@pytest.mark.parametrize(
    "fields", ["hours: {from: '00:00', to: '00:02'}", "max_cost_per_day: 0.5", "retry: 0"]
)
def test_sending_goes_on_while_no_run_may_start(rig, post, fields):
    rig.task(f"{HOURLY}, {fields}")
    post.script = lambda text: DOWN if rig.now < START + 90 * 60 else SENT
    rig.tick()
    rig.scripted.limited_until = START + DAY
    rig.pass_time(3 * HOUR)
    assert post.arrived == ["answer 1"]


def test_a_pause_stops_sending(rig, post):
    rig.tick()
    pausing.pause(rig.world(), "inbox", "30m")
    rig.pass_time(50 * 60)
    assert post.attempts == [(30, "answer 1")]


@pytest.mark.parametrize(("minutes", "lines"), [(7, 0), (12, 2)])
def test_an_entry_alerts_once_it_has_stood_for_ten_minutes(rig, post, minutes, lines):
    post.script = lambda text: DOWN if rig.now < START + minutes * 60 else SENT
    assert [at for at, _ in alerts(rig, 40 * 60)] == [12, 18][:lines]


def test_a_day_of_failures_is_one_alert_and_being_held_is_not_called_clearing(rig, post):
    post.script = lambda text: DOWN
    lines = alerts(rig, 20 * HOUR)
    assert len(lines) == 1 and len(rig.state().outbox) > 5
    rig.task(ONCE)
    lines = [text for _, text in alerts(rig, 4 * DAY)]
    assert "cleared" not in lines and "is held" in "".join(lines)


@pytest.mark.parametrize(
    ("record", "why"),
    [
        (f"name: inbox, enabled: false, {ONCE}", "it is disabled"),
        ("name: inbox, interval: 30d, run: x", "it has no on_success"),
        (f"name: inbox, {ONCE}, timeout: soon", "the task file has no valid record for it"),
        ("name: other, enabled: false", "the task file has no valid record for it"),
    ],
)
def test_entries_that_nothing_will_send_are_a_problem_and_are_kept(rig, post, record, why):
    post.script = lambda text: DOWN
    rig.minutes(2)
    post.script = lambda text: SENT
    rig.write(f"- {{{record}}}")
    assert f"1 answer in its outbox cannot be sent, because {why}" in rig.minutes(5)[-1].said
    rig.task(ONCE)
    assert (rig.minutes(2)[-1].problems, post.arrived) == ([], ["answer 1"])


@pytest.mark.parametrize(
    ("number", "size", "limit"), [(1000, 9, "1,000 entries"), (2, 25 << 20, "50 MB")]
)
def test_a_full_outbox_starts_no_run_and_says_why(rig, post, number, size, limit):
    rig.minutes(2)
    held = post.entry("inbox", "run", "text")._replace(is_held=True, size=size)
    entries = tuple(held._replace(id=str(one)) for one in range(number))
    rig.save(rig.state()._replace(outbox=entries))
    result = rig.tick(2 * HOUR)
    assert f"the run is put off: its outbox is full, with {limit}" in result["inbox"]["reason"]
    assert "so it starts no run until some are sent or dropped" in result.said
    with pytest.raises(Failure, match="was not triggered, because its outbox is full"):
        trigger(rig.world(), "inbox")
    assert (rig.state().outbox, len(rig.starts())) == (entries, 1)
    rig.save(outbox.drop("inbox", rig.state(), entries[0], rig.now)[0])
    assert rig.tick(60)["inbox"]["trigger"] == "delivered"


def test_a_clock_that_is_set_back_delays_no_answer(rig, post):
    rig.task(ONCE)
    post.script = lambda text: DOWN
    rig.pass_time(600)
    post.script = lambda text: SENT
    rig.tick(-2 * DAY)
    rig.pass_time(1800)
    assert post.arrived == ["answer 1"]
