"""A run's result. `recorded/` holds the stdout of Claude Code 2.1.358 and Codex 0.177, each run
against the stand-in model in `tests/agents/`."""

import json
import sys
import tracemalloc
from pathlib import Path

import pytest

from emrg_tick.model.run import Run, Usage
from emrg_tick.runners.command import result
from emrg_tick.runners.command.agents import AgentReport
from emrg_tick.runners.command.output import Output
from tests.fakes.programs import is_alive, posix_only, until

UNCONFIRMED = 'its answer does not end in "ROUND DONE": '
PRINT = (
    "import sys; sys.stdout.buffer.write(open('out', 'rb').read()); sys.stdout.flush();"
    "sys.stderr.write(sys.argv[1]); sys.exit(int(sys.argv[2]))"
)


def recorded(name):
    return Path(__file__).with_name("recorded").joinpath(name).read_text("utf-8")


def judged(stdout, confirm="ROUND DONE", bad_end=None):
    reader = result.AgentReader()
    for line in stdout.splitlines():
        reader.read_line(line.encode())
    report = reader.report or AgentReport(stdout)
    return result.judge(Run("id", 0), bad_end, report, result.last_line(report.answer), confirm, ())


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
    ],
)
def test_an_agents_own_format_gives_its_result_and_what_it_spent(name, failure, usage):
    run = judged(recorded(name))
    assert (run.failure, run.usage) == (failure, usage)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("claude-limit.json", "API Error: 400 You have reached your specified API usage limits."),
        ("codex-key.jsonl", "unexpected status 401 Unauthorized: Incorrect API key"),
    ],
)
def test_a_reported_error_fails_the_run_whatever_the_exit_status(name, words):
    assert judged(recorded(name), None).failure.startswith(f"the agent reported an error: {words}")
    assert judged(recorded(name), None, "exit status 1").failure.startswith(
        f"exit status 1: {words}"
    )


def test_the_list_that_verbose_prints_and_earlier_noise_are_understood():
    listed = f'starting\n[{{"type": "system"}}, {recorded("claude-good.json").strip()}]'
    assert judged(listed) == judged(recorded("claude-good.json"))


def test_a_codex_stream_that_stops_short_has_failed():
    *lines, _ = recorded("codex-good.jsonl").splitlines()
    assert judged("\n".join(lines), None).failure.endswith("its turn did not complete")


@pytest.mark.parametrize(
    "line",
    [
        '{"type": "result", "value": 7}',
        '{"type": "error", "message": "only a log line"}',
        '{"torn',
        "[{}, 7]",
        '{"type": "result", "is_error": false, "total_cost_usd": "5", "usage": 7}',
        '{"type": "result", "is_error": false, "total_cost_usd": -1, "permission_denials": 1}',
    ],
)
def test_other_json_is_no_failure_and_has_no_cost(line):
    run = judged(line, None)
    assert (run.failure, run.usage) == (None, Usage())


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
    assert (judged(answer).failure is None) == confirmed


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
    assert result.mask(text, [secret]) == masked


def test_a_quote_is_masked_before_it_is_cut_to_200_characters():
    line = "x" * 190 + "sk-0123456789abcdef" + "y" * 50
    run = result.judge(Run("id", 0), "exit status 1", AgentReport(""), line, None, [line[190:209]])
    assert run.failure == "exit status 1: " + "x" * 190 + "***yyyy..."


def test_reading_takes_bounded_memory_however_much_is_printed():
    output = Output(lambda chunk: None, result.AgentReader().read_line)
    tracemalloc.start()
    with open(output.write_end, "wb", closefd=False) as pipe:
        for block in (b"x" * 2**20, (b"y" * 1023 + b"\n") * 1024):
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
    assert real.state().run.failure == failure


def test_a_round_that_was_denied_its_tools_gives_its_message_back_and_says_why(real, cli):
    printing(real, recorded("claude-good.json"))
    real.tick(0, "--wait")
    printing(real, recorded("claude-denied.json"))
    real.message("om_1")
    real.tick(60, "--wait")
    assert (real.shared()["seen"], real.state().causes.keys()) == ([], {"feishu"})
    for command in ("status", "history"):
        assert "Bash(lark-cli" in cli(command).words
    printing(real, recorded("claude-good.json"))
    assert (real.tick(120, "--wait").problems, real.shared()["seen"]) == ([], ["om_1"])


def test_denied_tools_are_a_problem_though_the_run_succeeded(real, cli):
    printing(real, recorded("claude-denied.json"), fields="timeout: 600")
    result = real.tick(0, "--wait")
    assert (result.status, real.state().run.result) == (0, "ok")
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
    ended = cli("history", "--json").json["events"][-1]
    assert (ended["cost_usd"], 0 < ended["seconds"] < 60) == (cost, True)
    assert shown in cli("history").words


def test_wait_stays_for_every_run_that_it_started_and_exits_1_if_one_failed(real, cli):
    real.write("- {name: good, run: AGENT}\n- {name: bad, run: exit 3}")
    said = cli("--wait", "--json")
    assert (said.status, [real.state(name).run.result for name in ("good", "bad")]) == (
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
    assert (real.tick(0, "--wait").status, real.state().run.result) == (0, "ok")
    (real.home / "hold").unlink()
    until((real.home / "done").exists)
    until(lambda: not is_alive(int((real.home / "pid").read_text())))
    assert (real.state_dir / "_inbox.log").read_text().endswith(")\nlate\n")
