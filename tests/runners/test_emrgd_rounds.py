"""A round of the daemon's is judged by its session's history, and its task may have hours."""

import json
import time
import tracemalloc
from datetime import datetime

import pytest

from emrg_tick.runners.emrgd import judging, traces
from tests.fakes.programs import posix_only
from tests.fakes.rig import START

TASK = "type: mine, interval: 900000, when: {feishu: 60}"
CONFIRM = f"{TASK}, confirm: ROUND DONE"


def woken(rig, daemon, fields=CONFIRM, **handler):
    """A round for one message is running."""
    rig.task(fields)
    handler = daemon.add("inbox", 900000, **handler)
    rig.tick()
    rig.message("om_1")
    rig.tick(60)
    return handler


def test_a_finished_round_is_done_and_logs_shows_its_answer(rig, daemon, cli):
    handler = woken(rig, daemon, answer="已回复。\x1b[2J\n**ROUND DONE**")
    assert "still running" in cli("logs", "inbox").out
    assert [result.problems for result in rig.minutes(5)] == [[]] * 5
    assert (len(handler.rounds), rig.shared()["seen"]) == (1, ["om_1"])
    (rig.home / "emrgd.token").unlink()
    assert "answered\n已回复。\\x1b[2J\n**ROUND DONE**" in cli("logs", "inbox").out
    assert cli("logs", "inbox", "-f").status == 2


@pytest.mark.parametrize(
    ("ending", "fields", "words"),
    [
        ("stopped", TASK, "stopped or cut off before it gave an answer; see "),
        ("cut off", TASK, "stopped or cut off before it gave an answer; see "),
        (
            "Sorry.\nROUND FAILED: no login",
            CONFIRM,
            'not end in "ROUND DONE": ROUND FAILED: no login',
        ),
    ],
)
def test_a_round_that_did_not_finish_gives_its_message_back(
    rig, daemon, cli, ending, fields, words
):
    handler = woken(rig, daemon, fields, answer=None if ending == "cut off" else ending)
    if ending == "stopped":
        daemon.stop_cleanly()
        daemon.restart()
    assert words in rig.tick(60).said
    assert ("emrgd.log" in cli("logs", "inbox").out) == (fields == TASK)
    handler.answer = "ROUND DONE"
    assert rig.minutes(10)[-1].problems == []
    assert (len(handler.rounds), rig.shared()["seen"]) == (2, ["om_1"])
    stored = b"".join(path.read_bytes() for path in rig.state_dir.iterdir())
    assert b"the secret text" not in stored
    failed, good = cli("answers", "--json").json["answers"]
    assert (failed["result"], failed["text"]) == ("failed", ending if fields == CONFIRM else "")
    assert (good["result"], good["text"]) == ("ok", "ROUND DONE")


def test_without_confirm_any_answer_will_do(rig, daemon):
    handler = woken(rig, daemon, TASK, answer="ROUND FAILED")
    assert (rig.minutes(5)[-1].problems, len(handler.rounds)) == ([], 1)


@pytest.mark.parametrize("later_round", ["running", "recorded"])
@pytest.mark.parametrize("answer", [None, "ROUND DONE"])
def test_a_round_is_judged_apart_from_a_later_one(rig, daemon, cli, answer, later_round):
    handler = woken(rig, daemon, answer=answer)
    rig.now += 200
    daemon.catch_up()
    handler.answer = "ROUND DONE"
    daemon.begin("inbox")
    rig.tick(10 if later_round == "running" else 100)
    ends = [one["kind"] for one in cli("history", "--json").json["events"] if "seconds" in one]
    assert ends[0] == ("succeeded" if answer else "failed")


def first_answer(cli):
    first = cli("answers", "--json").json["answers"][0]
    return first["result"], first["text"]


@pytest.mark.parametrize("fields", [TASK, CONFIRM])
@pytest.mark.parametrize("chat_answer", [None, "Hello.", "Yes. ROUND DONE"])
@pytest.mark.parametrize("answer", [None, "ROUND DONE"])
def test_a_chat_after_a_round_changes_no_verdict(rig, daemon, cli, answer, chat_answer, fields):
    woken(rig, daemon, fields, answer=answer)
    rig.now += 31
    daemon.catch_up()
    daemon.chat("inbox", rig.now, chat_answer)
    assert ("answered" in cli("logs", "inbox").out) == bool(answer)
    rig.tick(10)
    assert first_answer(cli) == (("ok", answer) if answer else ("failed", ""))


@pytest.mark.parametrize("answer", [None, "ROUND DONE"])
def test_a_chat_that_compacts_the_round_away_changes_no_verdict(rig, start_daemon, cli, answer):
    woken(rig, daemon := start_daemon(), answer=answer)
    rig.now += 31
    daemon.catch_up()
    for _ in range(3):
        daemon.chat("inbox", rig.now, "Hello." if answer else "Yes. ROUND DONE")
    daemon.compact("inbox")
    assert rig.tick(10).said.count("cut off") == (not answer)
    assert first_answer(cli) == (("ok", answer) if answer else ("failed", ""))


def test_a_round_whose_prompt_was_compacted_away_is_judged(rig, daemon, cli):
    woken(rig, daemon, answer="ROUND FAILED")
    for _ in range(6):
        daemon.note("inbox", rig.now + 1, type="tool_result", content="more")
    daemon.compact("inbox")
    rig.tick(60)
    assert first_answer(cli) == ("failed", "ROUND FAILED")


@pytest.mark.parametrize(("fields", "result"), [(CONFIRM, "ok"), (TASK, "failed")])
def test_only_confirm_shows_that_a_round_finished_after_someone_wrote_in_it(
    rig, daemon, cli, fields, result
):
    woken(rig, daemon, fields)
    daemon.chat("inbox", rig.now + 5)
    assert ("without `confirm`" in rig.tick(60).said) == (result == "failed")
    assert first_answer(cli)[0] == result


def test_a_round_that_crosses_midnight_is_read_from_both_days(rig, start_daemon, cli):
    rig.now = START + 86400 - 70
    woken(rig, daemon := start_daemon(), TASK)
    daemon.chat("inbox", rig.now + 5)
    assert "someone wrote in its session" in rig.tick(60).said
    assert len(list(daemon.history("inbox").parent.glob("history_*"))) == 2


def verdict(span, *lines):
    """Each line is a time, and then "?" for a request, or the text of an answer."""
    steps = [
        traces.Step(
            traces.StepKind.REQUEST if text == "?" else traces.StepKind.ANSWER,
            datetime.fromtimestamp(at).isoformat(),
            text,
        )
        for at, text in reversed(lines)
    ]
    found = judging.judge(steps, span, "DONE")
    return found and (found.failure, found.answer)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        # The prompt waited for a chat that was under way.
        ([(-9, "?"), (2, "Hello."), (2, "?"), (9, "DONE")], (None, "DONE")),
        # The daemon added a chat to the round just as that answered.
        ([(0, "?"), (9, "DONE"), (9, "?"), (12, "Hello.")], (None, "DONE")),
        (
            [(-9, "DONE"), (40, "?"), (41, "DONE")],
            ("its run left nothing in the session's history", None),
        ),
        ([(40, "?"), (41, "DONE")], None),
    ],
)
def test_a_chat_at_the_edge_of_a_round_is_not_taken_for_it(lines, expected):
    span = judging.Span(START, START + 20)
    assert verdict(span, *((START + at, text) for at, text in lines)) == expected


@posix_only
@pytest.mark.parametrize(("earlier", "start"), [(2400, 5400), (600, 1800), (600, 3595)])
def test_a_round_in_the_hour_that_clocks_repeat_is_found(monkeypatch, earlier, start):
    one_o_clock = datetime.fromisoformat("2026-11-01T01:00-04:00").timestamp()
    earlier, start = one_o_clock + earlier, one_o_clock + start
    lines = (earlier, "?"), (earlier + 9, "No."), (start, "?"), (start + 9, "DONE")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        found = verdict(judging.Span(start, start + 20), *lines)
    time.tzset()
    assert found == (None, "DONE")


def line(**fields):
    return json.dumps({"timestamp": "2030-01-01T00:00:00"} | fields).encode()


DAMAGE = {
    "missing": None,
    "empty": b"",
    "torn": line(type="tool_result") + b'\n{"timestamp": "2030-01-01T00:',
    "not text": b"\xff\xfe\x00",
    "a list": b"[1, 2]",
    "deep": b"[" * 100_000,
    "another type": line(type="turn"),
    "no time": line(type="tool_result", timestamp=None),
    "a bad time": line(type="tool_result", timestamp="noon"),
    "blocks": line(type="message", role="assistant", content=[{"text": "ROUND DONE"}]),
    "one huge line": line(type="tool_result", content="x" * 5 * 2**20),
    "an old round": line(type="tool_result", timestamp="2020-01-01T00:00:00"),
}


@pytest.mark.parametrize("fields", [TASK, CONFIRM])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_history_that_cannot_tell_makes_no_loop_and_is_a_problem_under_confirm(
    rig, start_daemon, damage, fields
):
    daemon = start_daemon()
    daemon.note = lambda *_, **__: None
    if DAMAGE[damage] is not None:
        daemon.history("inbox").parent.mkdir(parents=True)
        daemon.history("inbox").write_bytes(DAMAGE[damage])
    handler = woken(rig, daemon, fields)
    problems = rig.minutes(6)[-1].problems
    assert len(handler.rounds) == (2 if damage == "an old round" else 1)
    assert ["no test of confirm" in text for text in problems] == [True] * (fields == CONFIRM)
    rig.message("om_2")
    rig.minutes(6)
    assert len(handler.rounds) == (3 if damage == "an old round" else 2)


def test_only_the_end_of_a_long_history_is_read(tmp_path):
    with (path := tmp_path / "history.jsonl").open("wb") as file:
        file.seek(2**28)
        file.write(b"\n" + line(type="message", role="assistant", content="Done."))
        file.write(b"\n" + line(type="summary") + b"\n")
    tracemalloc.start()
    step = next(traces.last_steps(str(path)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (step.answer, peak < 2**25) == ("Done.", True)


def test_a_round_with_no_record_points_to_the_daemons_log(rig, daemon):
    woken(rig, daemon, failing=True)
    assert f"did not record the run; see {rig.home / 'emrgd.log'}" in rig.tick(60).said


HOURS = 'hours: {days: workdays, from: "09:00", to: "18:00"}, calendar: CN'


def test_hours_bind_the_checks_and_wakes_of_a_daemons_task(rig, daemon):
    handler = woken(rig, daemon, f"{TASK}, {HOURS}")
    rig.lark_calls.clear()
    for _ in range(9 * 6):
        rig.tick(600)
    assert ([at - START for at in handler.rounds], len(rig.lark_calls)) == ([9 * 3600 + 60], 3 * 3)


@pytest.mark.parametrize("hours", ["", HOURS])
def test_hours_cost_a_daemons_task_no_cadence_run(rig, daemon, hours):
    """One of them is a slot that a restart lost, which the tick makes up at night."""
    rig.task(f"type: mine, interval: 3600, {hours}")
    handler = daemon.add("inbox", 3600)
    for minute in range(0, 240, 2):
        rig.tick(120)
        if minute == 100:
            daemon.restart()
    assert [(at - START) // 60 for at in handler.rounds] == [60, 124, 184]


def test_the_forecast_keeps_the_runs_and_shows_fewer_calls_and_check_says_what_hours_bind(rig, cli):
    forecasts = []
    for hours in ("", HOURS):
        rig.task(f"type: mine, interval: 14400, when: {{feishu: 300}}, {hours}")
        forecasts.append(cli("forecast", "--json").json)
    assert forecasts[0]["tasks"][0]["runs"] == forecasts[1]["tasks"][0]["runs"]
    assert forecasts[1]["feishu_calls_a_month"] < forecasts[0]["feishu_calls_a_month"] / 3
    assert "bind only the tick's checks and wakes" in cli("check").out
    assert "0 warnings" in cli("check").out
