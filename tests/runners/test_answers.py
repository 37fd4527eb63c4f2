"""A run's answer is kept, shown, and handed to `on_success`."""

import json
import os
import signal
import sys

import psutil
import pytest
from rich.cells import cell_len

from emrg_tick.model.instants import iso
from emrg_tick.runners import answers
from tests.fakes.programs import command, is_alive, posix_only, supervisor_of, until
from tests.fakes.rig import START
from tests.runners.test_result import PRINT, claude

HOSTILE = "$(touch pwned) `touch pwned`; %PATH% \x1b[2J 已回复"
DELIVER = (
    "import os, sys; open('delivered', 'ab').write(sys.stdin.buffer.read());"
    "open('env', 'w').write(repr([os.environ, sys.argv, os.listdir('wake-state')]))"
)


def python(script, *words):
    return json.dumps([sys.executable, "-S", "-c", script, *words])


def says(rig, stdout, fields="", status=0, on_success=None):
    (rig.home / "out").write_bytes(stdout.encode())
    run, then = python(PRINT, "", str(status)), on_success or python(DELIVER)
    rig.task(f"interval: 1h, run: {run}, on_success: {then}, {fields}")


def run_once(rig):
    rig.tick(3600)
    rig.settle()


def delivered(rig):
    return (rig.home / "delivered").read_text("utf-8")


@pytest.mark.parametrize("shape", [str, lambda text: claude(result=text)], ids=["text", "json"])
def test_an_answer_is_kept_and_reaches_on_success_only_on_stdin(real, cli, shape):
    (real.home / "keys").write_text("KEY=sk-0123456789\n")
    said = f"{HOSTILE}\nThe key is sk-0123456789.\n\n**ROUND DONE**\n"
    says(real, shape(said), "confirm: ROUND DONE, env_file: keys, items: true")
    run_once(real)
    assert delivered(real) == f"{HOSTILE}\nThe key is ***.\n"
    around = (real.home / "env").read_text()
    assert "pwned" not in around and not (real.home / "pwned").exists()
    assert "sk-0123456789" in around and "'_inbox.sending.json'" in around
    (before,) = cli("answers", "--json").json["answers"]
    assert real.tick(60).problems == []
    assert cli("answers", "--json").json["answers"] == [before]
    assert before["text"] == said.replace("sk-0123456789", "***").strip()
    assert (before["task"], before["at"], before["result"]) == ("inbox", iso(START + 3600), "ok")
    assert (bool(before["cost_usd"]), bool(before["session"])) == (shape is not str,) * 2
    kept = (path for path in real.state_dir.iterdir() if path.suffix != ".log")
    assert not any(b"sk-0123456789" in path.read_bytes() for path in kept)
    left = "items.json", "sending", "outbox"
    assert [
        path for path in real.state_dir.iterdir() if any(one in path.name for one in left)
    ] == []


@pytest.mark.parametrize(("said", "status"), [("ROUND FAILED", 0), ("ROUND DONE", 3)])
def test_a_failed_run_is_not_delivered_and_its_answer_is_kept(real, cli, said, status):
    says(real, said, "confirm: ROUND DONE", status)
    run_once(real)
    (answer,) = cli("answers", "inbox", "--json").json["answers"]
    assert (answer["result"], answer["text"]) == ("failed", said)
    assert answer["reason"].endswith(said) and not (real.home / "delivered").exists()


@pytest.mark.parametrize(
    ("on_success", "why"),
    [
        (python("import sys; sys.exit('no network')"), "exit status 1: no network"),
        ("[no-such-program]", "cannot start no-such-program"),
    ],
)
def test_a_failed_delivery_is_a_problem_and_the_run_stays_good(real, cli, on_success, why):
    says(real, "Done.", "retry: 3", on_success=on_success)
    run_once(real)
    told = real.tick(600, "--wait")
    assert told["inbox"]["action"] == "wait" and real.state().latest.words == "ok"
    assert "its answer of 01:00 has not been delivered yet" in told.said
    assert why in told.said and "see `emrg-tick outbox inbox`" in told.said
    assert f"it has not been delivered: {why}" in cli("answers").words
    assert why in cli("history").words
    run_once(real)
    assert "2 of its answers since 01:00" in real.tick(60, "--wait").said
    says(real, "Later.")
    real.tick(3600, "--wait")
    assert sorted(delivered(real).split()) == ["Done.", "Done.", "Later."]
    assert real.tick(60).problems == [] and "not been delivered" not in cli("answers").words


def delivering(rig, fields=""):
    """Returns the process of an `on_success` that goes on."""
    (rig.home / "hold").touch()
    says(rig, "Done.", f"retry: 3, {fields}", on_success="AGENT")
    rig.tick()
    return until(rig.agent_runs)[0][0]


def test_the_task_is_busy_during_the_first_attempt_to_deliver(real, cli):
    delivering(real)
    assert "its on_success is running" in real.tick(120)["inbox"]["reason"]
    assert cli("trigger", "inbox", "--json").json["tasks"][0]["trigger"] == "queued"
    assert cli("set", "inbox", "name=other").status == 2
    (entry,) = cli("outbox", "--json").json["outbox"]
    for option in ("--send", "--drop"):
        said = cli("outbox", option, entry["id"])
        assert (said.status, "is being sent right now" in said.err) == (1, True)
    assert cli("answers", "--json").json["answers"][0]["result"] == "ok"
    (real.home / "hold").unlink()
    real.settle()
    result = real.tick(60)
    assert (result["inbox"]["trigger"], result.problems) == ("delivered", [])


@pytest.mark.parametrize("is_seen_first", [False, True])
@pytest.mark.parametrize("how", ["kill", pytest.param("term", marks=posix_only), "stop"])
def test_a_delivery_that_is_cut_short_is_held_and_nothing_is_repeated(
    real, cli, how, is_seen_first
):
    pid = delivering(real)
    if is_seen_first:
        real.tick(60)
    if how == "stop":
        assert "Stopped the on_success of inbox" in cli("stop", "inbox").out
    else:
        supervisor_of(pid).send_signal(signal.SIGTERM) if how == "term" else kill(pid)
    real.settle()
    results = real.minutes(12)
    assert all("is held: it may or may not have arrived" in result.said for result in results)
    assert not is_alive(pid) and results[-1]["inbox"]["action"] == "wait"
    kinds = [event["kind"] for event in cli("history", "--json").json["events"]]
    assert (set(kinds), len(real.agent_runs())) == ({"started", "succeeded", "held"}, 1)


def kill(pid):
    supervisor = supervisor_of(pid)
    supervisor.kill()
    psutil.wait_procs([supervisor], timeout=0.2)


def test_a_chain_runs_the_second_task_once_and_never_pays_twice_for_the_first(real, cli):
    then = json.dumps([command(), "trigger", "deploy", "--now", iso(START)])
    real.write(f"""
        - {{name: build, interval: 1h, retry: 3, run: AGENT, on_success: {then}}}
        - {{name: deploy, interval: never, run: AGENT}}
    """)
    run_once(real)
    real.settle()
    assert len(real.agent_runs("deploy")) == 1
    cli("pause", "deploy")
    run_once(real)
    assert 'task "deploy" is paused' in real.tick(1800, "--wait").said
    assert (len(real.agent_runs("build")), len(real.agent_runs("deploy"))) == (2, 1)


def test_a_long_answer_is_cut_and_follows_a_rename(real, cli):
    says(real, "长" * 10**6 + "the end")
    run_once(real)
    assert len(delivered(real).encode()) == pytest.approx(2**20, abs=4)
    real.tick(60)
    run_once(real)
    real.tick(60)
    assert cli("set", "inbox", "name=other").status == 0
    texts = [one["text"] for one in cli("answers", "other", "--json").json["answers"]]
    assert len(texts) == 2 and len(texts[0].encode()) <= 2**16
    assert texts[0].startswith("...长长") and texts[0].endswith("长the end")


def test_answers_fit_a_terminal_and_end_with_the_cost(real, cli):
    chinese = "今天收到三封邮件，其中一封需要你在周五之前回复。" * 4
    rows = "\n".join(f"- row {number}" for number in range(100))
    said = f"{chinese}\n\n{HOSTILE}\n{'x' * 200}\n{rows}"
    os.environ["EMRG_TICK_HOME"] = str(real.home)
    for session in "abc":
        says(real, claude(result=said, session_id=session))
        run_once(real)
    real.now += 60
    shown = cli("answers", "--since", "90m").out
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert shown.startswith("02:00  inbox  ok in ") and shown.endswith(
        "2 runs cost $0.43 in all.\n"
    )
    assert chinese in "".join(shown.split()) and "\\x1b[2J" in shown and "\n  。" not in shown
    assert "row 50" not in shown and "row 99" in shown and "more lines; see `emrg-tick ans" in shown
    assert cli("answers", "inbox", "-n", "1").out.count("- row") == 100
    assert cli("answers", "--since", "10s").out == "No run has ended since then.\n"
    assert cli("answers", "inbx").status == 2


@pytest.mark.parametrize(
    ("answer", "left"),
    [
        ("a\r\nROUND DONE\r\n\r\n", "a\r\n"),
        ("ROUND DONE", ""),
        ("ROUND DONE\nb", "ROUND DONE\nb"),
        ("a\n\x1b[1mRound done.\n\x1b[0m\n", "a\n"),
    ],
)
def test_only_a_closing_confirm_line_is_left_out(answer, left):
    assert answers.without_confirm(answer, "ROUND DONE") == left
