"""The examples and the manual's commands, tried against the stand-ins."""

import json
import os
import re
import shlex
import shutil
import sys
import time
from datetime import datetime

import pytest

from emrg_tick.conditions import feishu
from tests.fakes import lark_cli, programs, rounds
from tests.fakes.programs import ROOT

PROMPT = (ROOT / "examples" / "emrg" / "feishu_prompt.md").read_text("utf-8")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def guard(rig, *words):
    """The example's lark.py, in front of the stand-in lark-cli."""
    script, account = rig.home / "lark.py", rig.home / "account.json"
    if not script.exists():
        shutil.copy(ROOT / "examples" / "emrg" / "lark.py", script)
        os.utime(script, (0, rig.installed_at))
        programs.stand_in(rig.home, "lark-cli", "lark_cli.py", account)
    account.write_text(json.dumps(rig.account))
    return programs.run(sys.executable, "-S", script, *words, env={"PATH": str(rig.home)})


def play(rig):
    """One round of the prompt. Returns the last line of its answer."""
    script, output = rounds.answer_the_inbox(PROMPT), None
    try:
        while True:
            done = guard(rig, *shlex.split(script.send(output)[1])[2:])
            output = done.stdout or done.stderr
    except StopIteration as end:
        return end.value.splitlines()[-1]


def messages_sent(rig):
    path = rig.home / "account.json.sent"
    return json.loads(path.read_text()) if path.exists() else []


def sent(rig):
    return [message.get("reply_to") or message["to"] for message in messages_sent(rig)]


@pytest.fixture(autouse=True)
def at_the_present_time(rig):
    """The example's script reads the real clock."""
    rig.now = time.time()
    rig.installed_at = rig.now - 600


@pytest.mark.parametrize("version", ["1.0.77", "1.0.100"])
def test_every_command_of_the_prompt_works_with_the_login_that_the_manual_gives(rig, version):
    rig.account |= {"login": "missing", "scopes": "", "version": version}
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    commands = [line for line in rounds.shell_lines(manual) if line.startswith("lark-cli ")]
    commands += re.findall(r"`(lark-cli [^`]+)`", manual)
    assert [rig.run_lark(shlex.split(line)).err for line in commands] == [
        b"[lark-cli] working\n"
    ] * len(commands)
    assert {message["content"] for message in rig.account.pop("sent")} == {"hello"}
    rig.message("om_group", chat_id="oc_1")
    rig.message("om_direct", chat_id="oc_2", chat_type="p2p", mentions=None)
    rig.message("om_thread", chat_id="oc_1", thread_id="omt_1")
    assert play(rig) == "**ROUND DONE.**"
    assert sent(rig) == ["om_group", "om_thread", lark_cli.HOST]
    in_prompt = {tuple(line.split()[2:4]) for line in rounds.shell_lines(PROMPT)[1:-1]}
    calls = (rig.home / "account.json.calls").read_text().splitlines()
    assert {tuple(json.loads(call)[:2]) for call in calls} == in_prompt
    assert messages_sent(rig)[0]["content"].startswith("@Peer ")
    assert (play(rig), len(sent(rig))) == ("**ROUND DONE.**", 3)


@pytest.mark.parametrize(
    "line",
    [
        "im +messages-send --as bot --user-id x --text hi --as user",
        "im +messages-send --as bot --as=user --user-id x --text hi",
        "im +messages-send --as user --user-id x --text hi",
        "im +messages-reply --as bot --message-id x --file inbox-sweep.json",
        "im +messages-reply --as bot --message-id @../tasks.yml --text hi",
        "im +messages-reply --as bot --message-id x --content @../tasks.yml",
        "remember --swept yesterday",
        "im +messages-reply --as bot --message-id x --text=@../tasks.yml",
        "im +messages-search --as user --jq env",
        "auth login --scope im:message",
        "",
    ],
)
def test_the_agents_one_command_passes_on_nothing_but_what_the_prompt_needs(rig, line):
    done = guard(rig, *line.split())
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert not (rig.home / "account.json.calls").exists()


@pytest.mark.parametrize("version", ["1.0.77", "1.0.100"])
@pytest.mark.parametrize("text", ["@../tasks.yml", "@@x", "-", '你好 "a" & <b> 100%\\\n!'])
def test_a_text_is_sent_as_it_is_by_every_version(rig, version, text):
    rig.account["version"] = version
    guard(rig, "im", "+messages-send", "--as", "bot", "--user-id", "x", "--text", text)
    assert [message["content"] for message in messages_sent(rig)] == [text]


def test_no_round_answers_a_message_from_before_the_installation(rig):
    rig.message("om_before", chat_id="oc_1", at=rig.installed_at - 2)
    rig.message("om_direct", chat_id="oc_2", chat_type="p2p", at=rig.installed_at - 7200)
    rig.message("om_after", chat_id="oc_1", at=rig.installed_at + 2)
    assert ([play(rig), play(rig)], sent(rig)) == (["**ROUND DONE.**"] * 2, ["om_after"])


@pytest.mark.parametrize(
    ("hours_ago", "start"),
    [
        ({}, 24),
        ({"first_start": 72}, 72),
        ({"first_start": 72, "swept": 48}, 49),
        ({"first_start": 72, "swept": 1}, 24),
        ({"swept": 1}, 24),
    ],
)
def test_a_sweep_reaches_back_a_day_or_to_the_last_whole_one(rig, hours_ago, start):
    rig.installed_at -= 30 * 86400
    memory = {
        key: datetime.fromtimestamp(rig.now - hours * 3600).astimezone().isoformat()
        for key, hours in hours_ago.items()
    }
    (rig.home / "inbox-sweep.json").write_text(json.dumps(memory))
    found = datetime.fromisoformat(json.loads(guard(rig, "recall").stdout)["start"])
    assert round((rig.now - found.timestamp()) / 3600) == start


@pytest.mark.parametrize("place", [{}, {"thread_id": "omt_1"}])
def test_the_prompt_finds_the_hosts_answer_past_the_first_page(rig, place):
    rig.message("om_1", chat_id="oc_1", **place)
    for number in range(60):
        rig.message(f"om_chat{number}", chat_id="oc_1", mentions=None, **place)
    rig.message("om_answer", lark_cli.HOST, chat_id="oc_1", mentions=None, **place)
    assert (play(rig), sent(rig)) == ("**ROUND DONE.**", [])


def test_the_prompt_sends_a_draft_from_a_group_that_the_bot_is_not_in(rig):
    rig.message("om_1", chat_id="oc_1", has_bot=False)
    assert (play(rig), sent(rig)) == ("**ROUND DONE.**", [lark_cli.HOST])


@pytest.mark.parametrize("fault", [{"fetch_fails": True}, {"bot_scopes": ""}])
def test_a_round_that_cannot_read_or_answer_does_not_confirm(rig, fault):
    rig.account |= fault
    rig.message("om_1", chat_id="oc_1")
    assert play(rig).startswith("ROUND FAILED")


@pytest.mark.parametrize(("speaker", "words"), [("bot", "230002"), ("user", "send_as_user")])
def test_the_stand_in_refuses_a_reply_in_a_direct_conversation_as_feishu_does(rig, speaker, words):
    rig.message("om_1", chat_type="p2p")
    argv = f"lark-cli im +messages-reply --as {speaker} --message-id om_1 --text hi".split()
    assert words in rig.run_lark(argv).err.decode()


@pytest.mark.parametrize(
    "example", sorted(path.parent.name for path in ROOT.glob("examples/*/tasks.yml"))
)
def test_every_example_loads_with_no_warning(rig, example):
    rig.file.write_bytes((ROOT / "examples" / example / "tasks.yml").read_bytes())
    report = json.loads(rig.installed("check", "--json").stdout)
    assert (report["errors"], report["warnings"], len(report["tasks"]) > 0) == ([], [], True)


@pytest.mark.parametrize("example", ["feishu", "crontab"])
def test_a_feishu_example_stays_within_the_lower_free_quota(rig, cli, example):
    """A workday brings 5 mentions and 20 direct messages. With the replies, those are 50 hits."""
    cli("init", example)
    checks = cli("forecast", "--json").json["feishu_polls_a_month"]
    searches = feishu.api_calls(hits=5) + feishu.api_calls(hits=50)
    calls = checks * searches + 22 * 25 * feishu.CALLS_A_TURN
    assert checks > 0 and calls < min(feishu.FREE_QUOTAS)
