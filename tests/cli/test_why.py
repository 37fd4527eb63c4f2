"""`why`, now and at a time past."""

import random
import shlex

import pytest

from emrg_tick.model.instants import iso
from tests.fakes import lark_cli, programs
from tests.fakes.programs import snapshot
from tests.fakes.rig import START

INBOX = "interval: 14400, when: {feishu: 300, rant: 600}, run: x"


@pytest.fixture
def why(rig, cli):
    def ask(*words, task="inbox"):
        rig.install_lark()
        return cli("why", task, *words)

    return ask


@pytest.fixture
def warm(rig):
    rig.task(INBOX)
    rig.message("om_old")
    rig.minutes(2)
    return rig


def test_it_checks_out_of_turn_and_says_what_became_of_each_message(warm, why):
    warm.message("om_new")
    warm.message("om_bot1", kind="app")
    warm.message("om_bot2", kind="app")
    warm.message("om_own", lark_cli.HOST)
    before = snapshot(warm.home)
    assert why().words.endswith(
        "feishu holds: 1 new message needs you the source returned 5 messages 1 new (om_new) "
        "1 seen before (om_old) left out: 2 from an app (om_bot1, om_bot2) "
        "left out: 1 your own (om_own) a tick next checks it at 00:06 "
        f"rant absent: no rants yet in {warm.home} a tick next checks it at 00:11 "
        f"No tick has run yet; see `emrg-tick install --home {shlex.quote(str(warm.home))}`. "
        "What follows holds only if ticks come. "
        "It will run at 00:06, in 4m (feishu): that is when a tick next checks feishu."
    )
    (task,) = why("--json").json["tasks"]
    assert (task["action"], task["next_run"]) == ("wait", iso(START + 360))
    assert task["conditions"]["feishu"]["counted"]["new"] == {"count": 1, "ids": ["om_new"]}
    assert "secret" not in why().out + why("--json").out
    assert snapshot(warm.home) == before


def test_it_shows_which_rants_count(warm, why):
    rows = ['["", "inbox", "completed"]', '{"agent": "other"}', '{"agent": "inbox"}']
    (warm.home / "rants.jsonl").write_text("\n".join(rows))
    said = "returned 3 rants 1 open (line 3) left out: 1 completed left out: 1 for another agent"
    assert said in why().words


def test_before_the_first_poll_it_names_the_warm_up_and_creates_nothing(rig, why):
    rig.task(INBOX)
    rig.message("om_1")
    words = why().words
    assert "1 passed over by the warm-up (om_1)" in words
    assert words.endswith("It will run at the next tick (cadence).")
    assert not rig.state_dir.exists()


def test_a_check_that_cannot_tell_is_unknown(warm, why):
    warm.account["login"] = "missing"
    assert "feishu unknown: lark-cli has no usable login" in why().words


@pytest.mark.parametrize(
    ("steer", "ending"),
    [
        ("pause inbox", "It will not run until you resume it: `emrg-tick resume inbox"),
        ("pause --for 1h", "It will run at 01:02, in 1h (feishu)."),
        ("set inbox enabled=false", "It will not run until you enable it: `emrg-tick set inbox"),
    ],
)
def test_it_checks_even_while_the_task_is_off(warm, cli, why, steer, ending):
    warm.message("om_new")
    cli(*steer.split())
    assert "1 new (om_new)" in (words := why().words)
    assert ending in words


def test_an_invalid_or_unknown_task_is_explained(rig, why):
    rig.task("interval: 5")
    assert (why().status, "the least is 60" in why().words) == (2, True)
    assert 'no task is named "other"' in why(task="other").err


def test_a_daemons_task_is_asked_about_and_not_triggered(rig, daemon, why):
    handler = daemon.add("inbox", 14400)
    rig.task("interval: 14400, when: {rant: 600}")
    rig.tick()
    rig.rant()
    assert "It will run at 00:10, in 10m (rant)" in why().words
    daemon.server.shutdown()
    rig.now += 600
    assert "It cannot be told when it will run" in why().words
    assert handler.rounds == []


@pytest.mark.parametrize("seed", range(15))
def test_the_run_that_it_announces_is_the_one_that_ticks_then_start(rig, cli, why, seed):
    chance = random.Random(seed)
    rig.task("interval: 3000, when: {feishu: 300, rant: 420}, max_wakes_per_day: 3, run: x")
    rig.scripted.script = lambda name, number: (30, "failed" if chance.random() < 0.4 else None)
    for number in range(chance.randrange(2, 25)):
        rig.tick(60)
        if chance.random() < 0.2:
            rig.message(f"om_{number}")
        if chance.random() < 0.15:
            rig.rant(chance.choice(["pending", "completed"]))
    while rig.state().open_run:
        rig.tick(60)
    rig.now += 60
    if chance.random() < 0.3:
        cli("pause", "--for", "7m")
    announced, before = why("--json").json["tasks"][0]["next_run"], len(rig.starts())
    rig.tick()
    while len(rig.starts()) == before:
        rig.tick(60)
    assert announced == iso(rig.now)


@pytest.fixture
def day(rig, cli, monkeypatch):
    """A day with something of every kind in it. Each tick leaves the note of its time."""
    rig.task(INBOX)
    rig.scripted.script = lambda name, number: (170, "exit status 3" if number == 2 else None)

    def until(time):
        hour, minute = map(int, time.split(":"))
        while rig.now < START + hour * 3600 + minute * 60:
            rig.whole_tick()
            rig.now += 60

    until("1:00")
    for number in range(25):
        rig.message(f"om_{number}")
    until("2:00")
    rig.message("om_fails")
    until("3:00")
    rig.account["login"] = "missing"
    until("3:30")
    del rig.account["login"]
    until("3:40")
    cli("pause", "--for", "10m")
    until("4:00")
    cli("pause", "inbox")
    until("4:10")
    cli("resume", "inbox")
    for fields, time in [(INBOX, "4:20"), (f"{INBOX}, enabled: no", "4:30"), ("run: []", "4:40")]:
        rig.task(fields)
        until(time)
    rig.task("enabled: false", name="other")
    until("4:50")
    rig.task(INBOX)
    until("5:00")
    rig.now += 1800
    until("5:40")
    rig.now += 3600
    return rig


ANSWERS = [
    ("yesterday 23:59", "out_of_reach", "reaches back only to Mon 00:00"),
    ("0:00", "ran", "It ran (cadence)."),
    ("0:02", "running", "It was running, since 00:00 (cadence)."),
    ("0:30", "found_nothing", "was not due until 04:00"),
    ("1:00", "ran", "om_19 and 5 more; it succeeded, and took 2m 50s"),
    ("2:00", "ran", "for om_fails; it failed: exit status 3"),
    ("2:06", "put_off", "put off until 02:12: it backs off after 1 failed run"),
    ("2:20", "found_nothing", "The check of feishu had found nothing since 02:15"),
    (
        "3:10",
        "unknown",
        "feishu had been unknown since 03:00 (at first: lark-cli has no usable login",
    ),
    ("3:45", "paused", "It had been paused since 03:40, until 03:50."),
    ("3:50", "found_nothing", "last run 02:13 (feishu), for om_fails"),
    ("4:05", "paused", "It had been paused since 04:00."),
    ("4:10", "found_nothing", "since 03:30"),
    ("4:25", "disabled", "It had been disabled since 04:20."),
    ("4:35", "invalid", "run is an empty list"),
    ("4:45", "removed", "It had been out of the task file since 04:40."),
    ("5:15", "no_tick", "No tick ran between 04:59 and 05:30."),
    ("5:30", "found_nothing", ""),
    ("6:00", "no_tick", "No tick ran after 05:39."),
]


def test_each_kind_of_answer_about_the_past(day, why):
    before = snapshot(day.home)
    for at, answer, words in ANSWERS:
        assert why("--at", at, "--json").json["answer"] == answer, at
        assert words in why("--at", at).words, at
        # A path or a command to copy is never broken.
        lines = why("--at", at).out.splitlines()
        assert [one for one in lines if one[80:] and " " in one.strip() and "`" not in one] == []
    run = why("--at", "1:00", "--json").json["run"]
    assert (len(run["ids"]), run["id_count"]) == (20, 25)
    assert snapshot(day.home) == before


def test_what_began_before_the_history_does_is_still_known(day, why):
    path = day.state_dir / "_history.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    unknown = next(number for number, line in enumerate(lines) if '"kind":"unknown"' in line)
    other = lines[unknown].replace("inbox", "other")
    path.write_text("".join([other, *lines[unknown + 1 :]]))
    answers = [why("--at", at, "--json").json["answer"] for at in ("2:20", "3:10", "3:35")]
    assert answers == ["out_of_reach", "unknown", "found_nothing"]


def test_a_condition_that_was_out_of_when_is_not_said_to_have_found_nothing(rig, cli, why):
    for fields in (INBOX, "interval: 14400, when: {rant: 600}, run: x", INBOX):
        rig.task(fields)
        for _ in range(20):
            rig.whole_tick()
            rig.now += 60
    before, out, back = (why("--at", at).words for at in ("0:10", "0:30", "0:50"))
    assert "feishu had found nothing since 00:00" in before
    assert "feishu had found nothing" not in out
    assert "feishu had been out of its when since 00:20, so it was not checked." in out
    assert "feishu had found nothing since 00:40" in back
    kinds = [event["kind"] for event in cli("history", "--json").json["events"]]
    assert kinds.count("unchecked") == 1


def test_a_task_that_waited_its_turn_was_put_off(rig, why):
    rig.write("- {name: first, run: x}\n- {name: inbox, run: x}")
    assert why("--max-starts", "1").words.endswith("It will run once it has the turn (cadence).")
    rig.whole_tick("--max-starts", "1")
    assert "was put off: --max-starts is 1" in why("--at", "0:00").words


def test_a_few_missed_ticks_are_not_called_not_due(rig, why):
    rig.task("interval: 120, run: x")
    for seconds in (0, 60, 240):
        rig.now += seconds
        rig.whole_tick()
    assert why("--at", "0:01", "--json").json["answer"] == "not_due"
    assert why("--at", "0:03", "--json").json["answer"] == "unexplained"


def test_an_idle_tick_does_not_hide_a_gap_and_a_set_back_clock_makes_none(rig, cli):
    rig.task("enabled: false")
    for seconds in (0, 60, 60, 400, -2 * 86400, 2 * 86400 + 60, 60):
        rig.now += seconds
        cli("--quiet")
    gaps = [event for event in cli("history", "--json").json["events"] if event["kind"] == "gap"]
    assert [(gap["at"], gap["until"]) for gap in gaps] == [(iso(START + 120), iso(START + 520))]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("9:30", "2026-10-28T09:30"),
        ("14:00", "2026-10-27T14:00"),
        ("Yesterday 9:30", "2026-10-27T09:30"),
        ("mon 14:00", "2026-10-26T14:00"),
        ("2026-10-20 9:30", "2026-10-20T09:30"),
        ("2026-10-20T17:30:00+08:00", "2026-10-20T09:30"),
        ("2026-10-20", "2026-10-20T00:00"),
        ("Tue 2026-10-20 17:30 +0800", "2026-10-20T09:30"),
        ("now", "2026-10-28T12:00"),
        ("1w", "2026-10-21T12:00"),
        ("2h ago", "2026-10-28T10:00"),
        ("1d", "2026-10-27T12:00"),
    ],
)
def test_a_time_is_read_as_people_type_it(rig, why, text, meant):
    rig.task(INBOX)
    rig.now += 2.5 * 86400
    assert why("--at", text, "--json").json["at"] == f"{meant}:00+00:00"


@pytest.mark.parametrize(
    "text", ["", "noon", "25:00", "14", "0001-01-01", "2027-01-01", "9" * 5000]
)
def test_any_other_time_is_refused(rig, why, text):
    rig.task(INBOX)
    said = why("--at", text)
    assert (said.status, said.err.startswith("emrg-tick: --at is")) == (2, True)


def test_it_says_when_ticks_have_stopped(rig, why):
    rig.task(INBOX)
    rig.whole_tick()
    assert why("--json").json["ticks_stopped"] is False
    rig.now += 3600
    assert "Ticks stopped at 00:00" in why().words


def test_on_the_real_clock_a_due_task_runs_at_the_next_tick(rig):
    rig.task("run: x")
    said = programs.run(programs.command(), "why", "inbox", *rig.options).stdout
    assert " ".join(said.split()).endswith("It will run at the next tick (cadence).")


def test_before_a_task_was_added_no_tick_had_met_it(rig, why):
    for name in ("other", "other", "inbox"):
        rig.task("run: x", name=name)
        rig.whole_tick()
        rig.now += 60
    assert "No tick had met it yet" in why("--at", "0:01").words


def test_a_renamed_task_does_not_take_on_the_history_of_a_removed_one(rig, cli):
    rig.write("- {name: a, run: x}\n- {name: b, run: x}")
    rig.minutes(2)
    rig.task("run: x", name="a")
    rig.tick(60)
    cli("set", "a", "name=b")
    events = cli("history", "b", "--json").json["events"]
    assert [event["kind"] for event in events] == ["started", "succeeded", "renamed"]
