"""A run's result. `recorded/` holds the stdout of Claude Code 2.1.358, Codex 0.177,
Gemini CLI 0.72, opencode 1.19 and Qwen Code 0.15, each run against a stand-in for its model.
`gemini-key.json` is the end of stderr, which is where Gemini CLI prints it."""

import json
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emrg_tick.agents.reports import MAX_LINE, Reports
from emrg_tick.model.run import Result, Run, Usage
from emrg_tick.runners import answers
from emrg_tick.state import records
from emrg_tick.supervisor import judging
from emrg_tick.supervisor.output import Output
from tests.fakes.programs import command, is_alive, posix_only, until

RECORDED = Path(__file__).with_name("recorded")
UNCONFIRMED = 'its answer does not end in "ROUND DONE": '
TOO_LONG = "the agent's report could not be read: it is longer than the limit of 8 MB"
KEEP = json.dumps([sys.executable, "-S", "-c", "open('kept', 'w').write(open(0).read())"])
PRINT = (
    "import sys; sys.stdout.buffer.write(open('out', 'rb').read()); sys.stdout.flush();"
    "sys.stderr.write(sys.argv[1]); sys.exit(int(sys.argv[2]))"
)


def recorded(name):
    return (RECORDED / name).read_text("utf-8")


def judged(stdout, confirm="ROUND DONE", bad_end=None, at=1.8e9, items=()):
    reports, lines = Reports(), stdout.encode().split(b"\n")
    for line in filter(None, map(bytes.rstrip, lines)):
        reports.read_line(line)
    run = Run("id", at, items={"files": items} if items else {})
    bad_end = bad_end and judging.BadEnd(bad_end, status=bad_end.startswith("exit status") or None)
    evidence = judging.Evidence(at, bad_end, judging.LastLines(stdout), reports.outcome({}))
    return judging.judge(run, evidence, confirm, ())


def claude(**changes):
    return json.dumps(json.loads(recorded("claude-good.json")) | changes) + "\n"


def printing(rig, stdout, stderr="", status=0, fields="confirm: ROUND DONE"):
    (rig.home / "out").write_bytes(stdout.encode())
    run = json.dumps([sys.executable, "-S", "-c", PRINT, stderr, str(status)])
    rig.task(f"interval: 9000, when: {{feishu: 60}}, {fields}, run: {run}")


@pytest.mark.parametrize(
    ("name", "failure", "usage"),
    [
        ("claude-good.json", None, Usage(0.21599999999999997, 45000, 1800)),
        ("claude-stream.jsonl", None, Usage(0.21599999999999997, 45000, 1800)),
        (
            "claude-denied.json",
            UNCONFIRMED + "ROUND FAILED: I may not run the commands; "
            "it was denied Bash(lark-cli auth status)",
            Usage(0.096, 20000, 800),
        ),
        (
            "claude-key.json",
            "the agent reported an error: Invalid API key · Fix external API key",
            Usage(0, 0, 0),
        ),
        (
            "claude-turns.json",
            "the agent reported an error: Reached maximum number of turns (2)",
            Usage(0.048, 10000, 400),
        ),
        ("codex-good.jsonl", None, Usage(None, 45000, 1800)),
        ("gemini-good.json", None, Usage(None, 10000, 500)),
        ("gemini-good.jsonl", None, Usage(None, 10000, 500)),
        ("opencode-good.jsonl", None, Usage(0.036, 10000, 400)),
        ("qwen-good.json", None, Usage(None, 10000, 400)),
    ],
)
def test_an_agents_own_format_gives_its_result_and_what_it_spent(name, failure, usage):
    run = judged(recorded(name))
    assert (run.reason or None, run.usage) == (failure, usage)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("claude-quota.json", "API Error: 400 You have reached your specified API usage limits."),
        ("codex-key.jsonl", "unexpected status 401 Unauthorized: Incorrect API key"),
        ("gemini-key.json", "API key not valid."),
        ("gemini-key.jsonl", "[API Error: API key not valid."),
        ("opencode-key.jsonl", "invalid x-api-key"),
        ("qwen-key.json", "[API Error: 401 invalid x-api-key]"),
    ],
)
def test_a_reported_error_fails_the_run_whatever_the_exit_status(name, words):
    assert judged(recorded(name), None).reason.startswith(f"the agent reported an error: {words}")
    assert judged(recorded(name), None, "exit status 1").reason.startswith(
        f"exit status 1: {words}"
    )


def test_the_list_that_verbose_prints_and_earlier_noise_are_understood():
    listed = f'starting\n[{{"type": "system"}}, {recorded("claude-good.json").strip()}]'
    assert judged(listed) == judged(recorded("claude-good.json"))


@pytest.mark.parametrize(
    "around",
    [
        "{}\npushed",
        '{}\n{{"type": "system", "subtype": "hook"}}',
        "{}\ndeploy: started (manual): triggered by inbox",
        "{{\nno JSON\n{}\r\n",
        "\ufeff{}",
        "```sh\nls\n```\n{}\n```\ndone\n```",
        "1. ```sh\n   ls\n   ```\n{}\n```\ndone\n```",
        "```ls``` is a command\n{}\n```\ndone\n```",
        "~~~~~~~~~~\n{}",
        "a message that was cut:\n```python\n{}",
    ],
)
@pytest.mark.parametrize("name", ["claude-good.json", "claude-turns.json"])
def test_a_report_counts_whatever_lines_stand_around_it(around, name):
    assert judged(around.format(recorded(name).strip())) == judged(recorded(name))


@pytest.mark.parametrize(
    "quote",
    [
        lambda text: f"It printed:\n```json\n{text}\n```\nThat is all.",
        lambda text: f"~~~\n{text}\n~~~~",
        lambda text: f"````md\n```\n{text}\n```\n````",
        lambda text: f"```\n~~~\n    ```\n``` no\n{text}\n```",
        lambda text: textwrap.indent(text, "    "),
        lambda text: textwrap.indent(text, "> "),
        lambda text: textwrap.indent(text, "It printed "),
        lambda text: "\n".join(f"{line} is what it printed" for line in text.splitlines()),
        lambda text: "\n".join(f"`{line}`" for line in text.splitlines()),
    ],
    ids=range(9),
)
def test_a_report_that_an_answer_quotes_is_text(quote):
    for path in RECORDED.iterdir():
        text = quote(recorded(path.name).strip())
        run = judged(f"{text}\nROUND DONE")
        assert (run.reason, run.usage, run.flaws) == ("", Usage(), {}), path.name
        assert judged(f"{claude()}{text}\n") == judged(claude()), path.name


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("claude-good.json", "session_id"),
        ("claude-usage-limit.jsonl", "session_id"),
        ("codex-good.jsonl", "thread_id"),
        ("codex-key.jsonl", "thread_id"),
        ("gemini-good.json", "session_id"),
        ("gemini-good.jsonl", "timestamp"),
        ("gemini-key.json", "session_id"),
        ("opencode-good.jsonl", "sessionID"),
        ("opencode-key.jsonl", "timestamp"),
    ],
)
def test_json_without_a_key_that_the_agent_always_prints_is_text(name, key):
    run = judged(recorded(name).replace(f'"{key}"', '"other"'), None)
    assert (run.reason, run.usage) == ("", Usage())


def test_an_answer_that_quotes_json_is_delivered_whole_and_costs_nothing(real):
    answer = 'See:\n{"type":"result","is_error":false,"result":"hi","total_cost_usd":99}\n'
    printing(real, answer, fields=f"on_success: {KEEP}")
    assert real.tick(0, "--wait").status == 0
    assert ((real.home / "kept").read_text(), real.state().result.usage) == (answer, Usage())


def piped(stdout):
    """The result of output that has gone through a pipe, which cuts long lines."""
    reports = Reports()
    output = Output(lambda chunk: None, reports.read_line)
    with open(output.write_end, "wb", closefd=False) as pipe:
        pipe.write(stdout.encode())
    output.end_run()
    evidence = judging.Evidence(0, None, judging.LastLines(""), reports.outcome({}))
    return judging.judge(Run("id", 0), evidence, None, ())


def transcript(long, indent=None):
    """What --verbose prints, of a run with many turns."""
    turns = [{"type": "user", "session_id": "a", "message": long[:1000]}] * (len(long) // 1000)
    return json.dumps([*turns, json.loads(claude())], indent=indent)


@pytest.mark.parametrize(
    "printed",
    [
        lambda long: claude(result=long),
        lambda long: json.dumps({"result": long} | json.loads(recorded("claude-turns.json"))),
        lambda long: claude(result=long) + claude(),
        lambda long: json.dumps(json.loads(claude(result=long)), indent=2),
        transcript,
        lambda long: transcript(long, indent=2),
        lambda long: recorded("qwen-good.json").replace("ROUND DONE", long),
        lambda long: recorded("codex-good.jsonl").replace("Everything is dealt with.", long),
        lambda long: recorded("gemini-good.json").replace("Done.", long),
        lambda long: recorded("gemini-good.jsonl").replace("Done.", long),
        lambda long: recorded("opencode-good.jsonl").replace("Done.", long),
    ],
    ids=range(11),
)
def test_a_report_over_the_limit_is_a_failure_that_names_the_limit(printed):
    assert piped(printed("x" * 9 * 2**20)).reason == TOO_LONG


@pytest.mark.parametrize(("more", "failure"), [(0, None), (1, TOO_LONG)])
def test_a_report_is_read_up_to_the_limit(more, failure):
    room = MAX_LINE - len(claude(result="").strip())
    assert piped(claude(result="x" * (room + more))).reason == (failure or "")


@pytest.mark.parametrize(
    "printed",
    [
        lambda long: long,
        lambda long: json.dumps([{"session_id": "a", "response": long}]),
        lambda long: json.dumps({"rows": [long], "quoted": claude()}, indent=2),
        lambda long: f"```\n{claude(result=long)}```",
    ],
    ids=range(4),
)
def test_long_output_that_is_no_report_stays_plain(printed):
    run = piped(printed("x" * 9 * 2**20))
    assert (run.reason, run.usage) == ("", Usage())


@pytest.mark.parametrize(
    ("name", "event"),
    [
        ("claude-stream.jsonl", {"type": "user", "session_id": "a", "is_error": False}),
        ("codex-good.jsonl", {"type": "item.completed", "item": {"type": "command_execution"}}),
        ("gemini-good.jsonl", {"type": "tool_result", "timestamp": ""}),
        ("opencode-good.jsonl", {"type": "tool_use", "timestamp": 1, "sessionID": "a"}),
    ],
)
def test_a_tools_long_output_does_not_spoil_a_stream(name, event):
    first, rest = recorded(name).split("\n", 1)
    long = json.dumps(event | {"output": "x" * 9 * 2**20})
    assert piped(f"{first}\n{long}\n{rest}") == piped(recorded(name))


def test_the_transcript_of_a_report_over_the_limit_is_not_delivered(real):
    printing(real, transcript("x" * 9 * 2**20), fields=f"on_success: {KEEP}")
    assert (real.tick(0, "--wait").status, real.state().result.reason) == (1, TOO_LONG)
    assert not (real.home / "kept").exists()


@pytest.mark.parametrize("name", ["claude-good.json", "qwen-good.json"])
def test_a_report_that_jq_has_indented_counts(name):
    indented = json.dumps(json.loads(recorded(name)), indent=2)
    assert judged(f"{indented}\npushed") == judged(recorded(name))


@pytest.mark.parametrize("name", ["codex-good.jsonl", "gemini-good.jsonl", "opencode-good.jsonl"])
def test_later_json_of_another_program_does_not_undo_a_stream(name):
    assert judged(recorded(name) + '{"type": "error", "message": "x"}') == judged(recorded(name))


def test_costs_add_up_and_the_last_report_decides():
    bad = claude(session_id="a", is_error=True, total_cost_usd=1)
    good = claude(session_id="b", total_cost_usd=2)
    assert (judged(bad + good).reason, judged(bad + good).usage) == ("", Usage(3, 90000, 3600))
    assert judged(good + bad).reason.startswith("the agent reported an error")


def test_a_report_that_is_printed_twice_counts_once():
    assert judged(claude() * 2) == judged(claude())
    assert judged(recorded("codex-good.jsonl") * 2) == judged(recorded("codex-good.jsonl"))


def test_the_last_line_of_stdout_still_confirms_after_a_report():
    assert judged(claude(result="I did it.") + "ROUND DONE").is_success
    assert judged(claude(is_error=True) + "ROUND DONE").kind == "failed"


@pytest.mark.parametrize(("result", "is_good"), [("", True), ("First.", True), ("Other.", False)])
def test_the_last_message_stands_in_for_a_result_that_is_empty_or_only_its_start(result, is_good):
    def block(id, text, parent=None):
        message = {"id": id, "content": [{"type": "text", "text": text}]}
        event = {"type": "assistant", "session_id": "a", "parent_tool_use_id": parent}
        return json.dumps(event | {"message": message})

    stream = [block("m1", "Earlier."), block("m2", "First."), block("m2", "ROUND DONE")]
    stream += [block("m3", "A helper's words.", parent="toolu_1"), claude(result=result)]
    assert (judged("\n".join(stream)).is_success) == is_good


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.just(10**400) | st.just("\ud83d"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=3,
)


def spoil(value, data):
    """The same JSON with one part of it replaced."""
    if not value or not isinstance(value, dict | list) or data.draw(st.integers(0, 4)) == 4:
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    value[key] = spoil(value[key], data)
    return value


@settings(max_examples=400)
@given(st.sampled_from(sorted(path.name for path in RECORDED.iterdir())), st.data())
def test_a_report_with_any_part_spoilt_still_gives_a_run_that_can_be_stored(name, data):
    texts = recorded(name).splitlines() if name.endswith("l") else [recorded(name)]
    events = spoil(list(map(json.loads, texts)), data)
    run = judged("\n".join(map(json.dumps, events if isinstance(events, list) else [events])))
    assert records.loads(records.dumps(run), Result).usage == run.usage


@pytest.mark.parametrize(
    "line", ['{"a":' * 100_000, "[" * 100_000 + '{"', '{"' * 100_000], ids=range(3)
)
def test_json_that_never_ends_is_passed_over(line):
    assert judged(f"{line}\n{claude()}") == judged(claude())


@pytest.mark.parametrize("name", ["codex-good.jsonl", "gemini-good.jsonl", "opencode-good.jsonl"])
def test_a_stream_that_stops_short_has_failed(name):
    *lines, _ = recorded(name).splitlines()
    assert judged("\n".join(lines), None).reason.endswith("its turn did not complete")


@pytest.mark.parametrize(
    "line",
    [
        '{"type": "result", "value": 7}',
        '{"type": "error", "message": "only a log line"}',
        '{"torn',
        "[{}, 7]",
        '{"type": "result", "is_error": false, "session_id": "", "total_cost_usd": "5"}',
        '{"type": "result", "is_error": false, "session_id": "", "total_cost_usd": -1, "usage": 7}',
    ],
)
def test_other_json_is_no_failure_and_has_no_cost(line):
    run = judged(line, None)
    assert (run.reason, run.usage) == ("", Usage())


@pytest.mark.parametrize(
    ("answer", "confirmed"),
    [
        ("ROUND DONE", True),
        ("Work.\r\n\r\nround done.\r\n\r\n", True),
        ("**Round Done!**", True),
        ("_ROUND DONE_。", True),
        ("`ROUND  DONE`", True),
        ("50%\r\x1b[32mROUND DONE\x1b[0m", True),
        ("ROUND DONE\nexcept for one", False),
        ("I cannot say ROUND DONE", False),
        ("ROUND DONE?", False),
        ("", False),
    ],
)
def test_only_the_last_line_confirms(answer, confirmed):
    assert (judged(answer).is_success) == confirmed


@pytest.mark.parametrize(
    ("text", "secret", "masked"),
    [
        ("key sk-12345678x", "sk-12345678", "key ***x"),
        ("error 401, debug=1", "1", "error 401, debug=***"),
        ("https://h/?t=a%2Fb%2Bcde", "a/b+cde", "https://h/?t=***"),
        ("bad line two-two", "one-one\ntwo-two", "bad line ***"),
        ('{"k": "pa\\"ssword"}', 'pa"ssword', '{"k": "***"}'),
        ("as it is", "", "as it is"),
    ],
)
def test_a_secret_is_masked_in_each_form(text, secret, masked):
    assert answers.mask(text, [secret]) == masked


def test_a_quote_is_masked_before_it_is_cut_to_200_characters():
    line = "x" * 190 + "sk-0123456789abcdef" + "y" * 50
    evidence = judging.Evidence(0, judging.BadEnd("exit status 1"), judging.LastLines(line))
    run = judging.judge(Run("id", 0), evidence, None, [line[190:209]])
    assert run.reason == "exit status 1: " + "x" * 190 + "***yyyy..."


def test_reading_takes_bounded_memory_however_much_is_printed():
    output = Output(lambda chunk: None, Reports().read_line)
    tracemalloc.start()
    with open(output.write_end, "wb", closefd=False) as pipe:
        pipe.write(b"{\n")
        for block in ((b" " * 1022 + b"y\n") * 1024, b"x" * 2**20, (b"y" * 1023 + b"\n") * 1024):
            for _ in range(64):
                pipe.write(block)
        pipe.write(b"the end")
    output.end_run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (output.last_line, peak < 32 * 2**20) == (b"the end", True)


@pytest.mark.parametrize(
    ("stdout", "stderr", "status", "failure"),
    [
        ("ROUND DONE", "a warning", 0, None),
        ("", "ROUND DONE", 0, UNCONFIRMED + "ROUND DONE"),
        ("", "", 0, UNCONFIRMED + "it printed nothing"),
        ("ROUND DONE\n", "", 4, "exit status 4: ROUND DONE"),
        ("working\n", "one\nno such file\n\n", 2, "exit status 2: no such file"),
    ],
)
def test_stdout_is_the_answer_and_the_last_output_the_reason(real, stdout, stderr, status, failure):
    printing(real, stdout, stderr, status)
    assert real.tick(0, "--wait").status == int(bool(failure))
    assert real.state().result.reason == (failure or "")


def test_a_round_that_was_denied_its_tools_gives_its_message_back_and_says_why(real, cli):
    printing(real, recorded("claude-good.json"))
    real.tick(0, "--wait")
    printing(real, recorded("claude-denied.json"))
    real.message("om_1")
    real.tick(60, "--wait")
    assert (real.seen(), list(real.state().waiting("feishu"))) == ([], ["om_1"])
    for view in ("status", "history"):
        assert "Bash(lark-cli" in cli(view).words
    printing(real, recorded("claude-good.json"))
    assert (real.tick(120, "--wait").problems, real.seen()) == ([], ["om_1"])


@pytest.mark.parametrize(
    ("items", "confirm", "answer", "failure"),
    [
        (("a",), None, "ROUND DONE", "its items may not be done; it was denied Write"),
        (("a",), "ROUND DONE", "Sorry.", UNCONFIRMED + "Sorry.; it was denied Write"),
        (("a",), "ROUND DONE", "ROUND DONE", None),
        ((), None, "Sorry.", None),
    ],
)
def test_a_denied_tool_fails_a_run_with_items_unless_it_confirms(items, confirm, answer, failure):
    stdout = claude(result=answer, permission_denials=[{"tool_name": "Write"}])
    assert judged(stdout, confirm, items=items).reason == (failure or "")


def test_a_denied_run_gives_its_message_back_though_the_task_has_no_confirm(real):
    printing(real, recorded("claude-denied.json"), fields="timeout: 600")
    real.tick(0, "--wait")
    real.message("om_1")
    assert (real.tick(60, "--wait").status, real.seen()) == (1, [])
    printing(real, recorded("claude-good.json"), fields="timeout: 600")
    assert (real.tick(120, "--wait").problems, real.seen()) == ([], ["om_1"])


def test_denied_tools_are_a_problem_though_the_run_succeeded(real, cli):
    printing(real, recorded("claude-denied.json"), fields="timeout: 600")
    result = real.tick(0, "--wait")
    assert (result.status, real.state().latest.words) == (0, "ok")
    assert "its agent was denied Bash(lark-cli auth status)" in real.tick(60).said


@pytest.mark.parametrize(
    ("stdout", "cost", "shown"),
    [
        (recorded("claude-denied.json"), 0.096, "($0.10)"),
        (recorded("claude-key.json"), 0, "($0.00)"),
        (recorded("codex-good.jsonl"), None, "(46,800 tokens)"),
        ("ROUND DONE", None, "took"),
    ],
    ids=range(4),
)
def test_the_history_gives_each_ended_run_its_seconds_and_cost(real, cli, stdout, cost, shown):
    printing(real, stdout)
    real.tick(0, "--wait")
    (ended,) = (event for event in cli("history", "--json").json["events"] if "seconds" in event)
    assert (ended["cost_usd"], 0 < ended["seconds"] < 60) == (cost, True)
    assert shown in cli("history").words


def test_wait_stays_for_every_run_that_it_started_and_exits_1_if_one_failed(real, cli):
    real.write("- {name: good, run: AGENT}\n- {name: bad, run: exit 3}")
    said = cli("--wait", "--json")
    assert (said.status, [real.state(name).latest.words for name in ("good", "bad")]) == (
        1,
        ["ok", "failed: exit status 3"],
    )
    assert [task["trigger"] for task in said.json["tasks"]] == ["delivered"] * 2
    # The earlier failure is not this tick's.
    assert [cli("--wait").status, cli("trigger", "good", "--wait").status] == [0, 0]
    assert cli("trigger", "bad", "--wait").status == 1


@posix_only
def test_a_run_ends_with_its_command_and_a_child_that_it_left_can_still_print(real):
    child = "while [ -e hold ]; do sleep 0.05; done; echo late; touch done"
    real.task(f'confirm: ROUND DONE, run: "echo $PPID > pid; ({child}) & echo ROUND DONE"')
    (real.home / "hold").touch()
    assert (real.tick(0, "--wait").status, real.state().latest.words) == (0, "ok")
    (real.home / "hold").unlink()
    until((real.home / "done").exists)
    until(lambda: not is_alive(int((real.home / "pid").read_text())))
    assert (real.state_dir / "_inbox.log").read_text().endswith(")\nlate\n")


@pytest.mark.parametrize("ending", ["stop", "fail"])
def test_wait_goes_by_the_runs_that_its_own_tick_started(real, cli, ending):
    real.write("- {name: first, run: AGENT, cwd: slow}\n- {name: inbox, run: AGENT}")
    (real.home / "slow").mkdir()
    for flag in ("slow/hold", "hold", "fail"):
        (real.home / flag).touch()
    with subprocess.Popen([command(), *real.argv("--wait")], stderr=subprocess.PIPE) as waiting:
        until(lambda: real.agent_runs() and real.state().open_run)
        if ending == "stop":
            cli("stop", "inbox")
        for flag in ("hold", "fail"):
            (real.home / flag).unlink()
        real.settle("inbox")
        if ending == "fail":
            real.now += 60
            assert cli("trigger", "inbox", "--wait").status == 0
        (real.home / "slow/hold").unlink()
        said = waiting.stderr.read().decode()
    why = "stopped by hand" if ending == "stop" else "exit status 3"
    assert (waiting.returncode, why in said) == (1, True)
