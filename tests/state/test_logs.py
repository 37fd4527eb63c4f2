"""The history and the answers: damage, how much they keep, and reading them as a stream."""

import tracemalloc

import pytest

from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import DAY
from emrg_tick.model.run import Answer, Usage
from emrg_tick.operations.answers import Answers
from emrg_tick.state import answers, history, logs
from emrg_tick.state.directory import StateDir
from tests.fakes.rig import START

HISTORY, ANSWERS = "_history.jsonl", "_inbox.answers.jsonl"
READERS = [
    (ANSWERS, ("answers",)),
    (ANSWERS, ("answers", "inbox", "--since", "1d")),
    (HISTORY, ("answers",)),
    (HISTORY, ("history",)),
    (HISTORY, ("history", "--stats")),
    (HISTORY, ("why", "inbox", "--at", "0:15")),
]
WRECKS = {
    "NULs": b"\0" * 5000,
    "empty": b"",
    "not text": b"\xff\xfe\n\x80",
    "other JSON": b'[1]\n"at"\nnull\n{}\n{"at":5}\n',
    "no date": b'{"at":"2026-10-26","task":"inbox","kind":"gap","run":"x","seconds":1e300}\n',
}


@pytest.fixture
def ran(rig):
    """Four runs have ended, ten minutes apart."""
    rig.task("interval: 600, run: x")
    rig.tick()
    rig.pass_time(32 * 60)
    return rig


@pytest.fixture
def folder(rig):
    """Two tasks that have state, and empty logs."""
    rig.write("[{name: inbox, interval: 99d, run: x}, {name: other, interval: 99d, run: x}]")
    rig.tick()
    rig.tick(60)
    for path in rig.state_dir.glob("*.jsonl"):
        path.unlink()
    return StateDir(rig.state_dir)


def end_runs(folder, times, text="", task="inbox"):
    for at in times:
        answer = Answer(f"{task}-{at}", START + at, 1, cost_usd=1, text=text)
        event = Event(START + at + 1, task, EventKind.SUCCEEDED, usage=Usage(1), answer=answer)
        answers.keep(folder, [event])
        history.append(folder, [event])


@pytest.mark.parametrize("wreck", [*WRECKS, "folder"])
@pytest.mark.parametrize(("file", "command"), READERS)
def test_a_log_that_cannot_be_read_never_looks_empty(ran, cli, file, command, wreck):
    path = ran.state_dir / file
    path.unlink()
    path.mkdir() if wreck == "folder" else path.write_bytes(WRECKS[wreck])
    said, as_json = cli(*command), cli(*command, "--json")
    assert (said.status, as_json.status) == (1, 1)
    assert "could not tell" in said.err and file in said.err and " yet" not in said.out
    assert "No run has ended" not in said.out
    assert "could not tell" in as_json.json["problems"][0]


@pytest.mark.parametrize(("file", "command"), READERS)
def test_one_torn_line_is_a_note(ran, cli, file, command):
    whole = cli(*command, "--json")
    assert (whole.json["partial"], whole.json["problems"], whole.err) == (False, [], "")
    with open(ran.state_dir / file, "ab") as log:
        log.write(b'{"at":"20')
    said, torn = cli(*command), cli(*command, "--json").json
    assert said.status == 0 and "only in part" in said.err and "1 line (9 bytes)" in said.err
    # The history has no part in the total of the answers.
    assert torn["partial"] == (file == ANSWERS or command != ("answers",))
    assert torn["problems"] and torn | {"partial": False, "problems": []} == whole.json


@pytest.mark.parametrize(
    ("tear", "kept"),
    [(lambda row: row[:-9], 2), (lambda row: row[:-9] + b"\0" * 9, 2), (lambda row: row[:-1], 3)],
)
def test_only_the_torn_row_is_lost(rig, folder, cli, tear, kept):
    end_runs(folder, [0, 10])
    for path in rig.state_dir.glob("*.jsonl"):
        path.write_bytes(tear(path.read_bytes()))
    end_runs(folder, [20])
    assert len(cli("answers", "--json").json["answers"]) == kept
    events = history.read(folder).events
    assert (len(events), events[-1].at) == (kept, START + 21)


def test_damage_before_the_time_asked_for_is_not_mentioned(ran, cli):
    for path in ran.state_dir.glob("*.jsonl"):
        path.write_bytes(b"\0\n" + path.read_bytes())
    for command in ("answers", "history"):
        assert cli(command, "--since", "15m").err == ""
        assert "only in part" in cli(command, "--since", "1d").err
    assert cli("answers", "-n", "1").err == ""


def test_one_tasks_lost_answers_leave_the_others_and_a_partial_total(rig, folder, cli):
    end_runs(folder, [0, 10], task="other")
    (rig.state_dir / ANSWERS).write_bytes(b"\0" * 99)
    said = cli("answers")
    assert said.status == 1 and "2 runs cost $2.00. This total is partial" in said.words
    assert cli("answers", "other").out.endswith("2 runs cost $2.00 in all.\n")


def test_why_does_not_guess_about_a_stretch_that_is_lost(ran, cli):
    path = ran.state_dir / HISTORY
    rows = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*rows[:2], b"\0" * 300 + b"\n", *rows[4:]]))
    told = [cli("why", "inbox", "--at", at, "--json").json for at in ("0:00", "0:10", "0:25")]
    assert [one["answer"] for one in told] == ["ran", "out_of_reach", "not_due"]
    assert all(one["partial"] for one in told)


def test_forty_long_answers_are_all_in_the_total_also_after_a_rename(folder, cli):
    end_runs(folder, range(40), "x" * 2**16)
    assert cli("set", "inbox", "name=new").status == 0
    report = cli("answers", "new", "--since", "1d", "--json").json
    assert (report["cost_usd"], report["partial"]) == (40, False)


def test_35_days_of_ten_tasks_fit_and_older_rows_go(folder):
    for day in range(106):
        events = [Event(START + day * DAY, "inbox", EventKind.PROBLEM, "x" * 30000)] * 10
        history.append(folder, events)
        if day in (35, 36, 71, 72, 105):
            assert 35 <= day - (history.read(folder).begins - START) / DAY <= 72


def test_quiet_ticks_do_not_grow_the_history(rig):
    rig.task("interval: 9000, when: {rant: 60}, run: x")
    rig.minutes(2)
    before = (rig.state_dir / HISTORY).read_bytes()
    rig.minutes(5)
    assert (rig.state_dir / HISTORY).read_bytes() == before


def test_a_small_log_keeps_its_old_rows(folder):
    end_runs(folder, range(0, 400 * DAY, 40 * DAY))
    assert len(history.read(folder).events) == 10


def test_a_full_log_is_bounded_and_its_totals_say_that_they_are_partial(
    rig, folder, cli, monkeypatch
):
    monkeypatch.setattr(logs, "MOST_BYTES", 1000)
    end_runs(folder, range(0, 6000, 60))
    rig.now = START + 6000
    assert [path.stat().st_size <= 1000 for path in rig.state_dir.glob("*.jsonl*")] == [True] * 4
    for command in (["answers"], ["history"], ["history", "--stats"]):
        assert cli(*command, "--since", "1d", "--json").json["partial"]
        assert not cli(*command, "--since", "3m", "--json").json["partial"]
    for command in ("answers", "history"):
        assert not cli(command, "-n", "2", "--json").json["partial"]
    words = cli("answers", "--since", "1d").words
    assert "in all" not in words and 'task "inbox" reach back only to 01:' in words
    assert "The totals are partial" in cli("history", "--stats").words
    assert "Nothing has happened" not in cli("history", "other").out


@pytest.mark.parametrize("read_first", [1, 30])
def test_a_log_that_fills_up_while_it_is_read_repeats_no_row_and_loses_no_new_one(
    folder, monkeypatch, read_first
):
    monkeypatch.setattr(logs, "MOST_BYTES", 205_000)
    end_runs(folder, range(40), "x" * 10_000)
    rows = answers.log(folder, "inbox").rows()
    seen = [next(rows) for _ in range(read_first)]
    end_runs(folder, [40], "x" * 10_000)
    times = [one.started - START for one in (*seen, *rows)]
    assert times == sorted(set(times)) and times[-21:] == list(range(20, 41))


def test_answers_of_all_tasks_come_in_order_and_once_each(folder, cli):
    end_runs(folder, [0, 2, 0, 2, *range(4, 30, 2)])
    end_runs(folder, range(1, 30, 2), task="other")
    told = cli("answers", "-n", "9" * 30, "--json").json["answers"]
    assert [int(one["at"][17:19]) for one in told] == list(range(30))
    assert cli("answers", "-n", "3", "--json").json["answers"] == told[-3:]


def test_answers_are_not_all_held_in_memory(rig, folder):
    end_runs(folder, range(500), "x" * 10_000)
    found = Answers(rig.world("--dry-run"), None, 0, 0)
    tracemalloc.start()
    size = sum(len(told.answer.text) for told in found)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size == 5_000_000 and peak < 1_000_000


def test_every_field_of_a_row_is_read_back(folder):
    event = Event(START, "inbox", EventKind.FAILED, "why", ("cron",), 3, Usage(1, 2, 3), 4, "id")
    event = event._replace(until=START + 60, waits=(1.5,), was="holds").about(["a"])
    history.append(folder, [event])
    assert history.read(folder).events == [event]


def test_a_long_history_has_one_safe_line_for_each_row(folder, cli):
    history.append(folder, [Event(START, "inbox", EventKind.PROBLEM, "a\n\x1b[2J")] * 501)
    header, *lines = cli("history", "-n", "0").out.splitlines()
    assert header.split() == ["when", "task", "event", "cause", "detail"]
    assert lines == ["2026-10-26 00:00  inbox  problem         a\\n\\x1b[2J"] * 501
