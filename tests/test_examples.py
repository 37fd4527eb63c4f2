"""The examples and the manual's commands, tried against the stand-ins."""

import json
import re
import shlex
from datetime import UTC, datetime

import pytest
import yaml

from tests.fakes import lark_cli, rounds
from tests.fakes.programs import ROOT

PROMPT = (ROOT / "examples" / "feishu_prompt.md").read_text("utf-8")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def play(rig):
    """One round of the prompt. Returns the last line of its answer."""
    script, output, sweep = rounds.answer_the_inbox(PROMPT), None, rig.home / rounds.SWEEP
    try:
        while True:
            action, *arguments = script.send(output)
            if action == "write":
                sweep.write_text(arguments[1])
            elif action == "read":
                output = sweep.read_text() if sweep.exists() else ""
            elif (argv := shlex.split(arguments[0]))[0] == "date":
                output = datetime.fromtimestamp(rig.now, UTC).strftime(argv[1][1:])
            else:
                done = rig.run_lark(argv)
                output = (done.out or done.err).decode()
    except StopIteration as end:
        return end.value.splitlines()[-1]


def sent(rig):
    return [message.get("reply_to") or message["to"] for message in rig.account.get("sent", [])]


def test_every_command_of_the_prompt_works_with_the_login_that_the_manual_gives(rig):
    rig.account |= {"login": "missing", "scopes": ""}
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    commands = [line for line in rounds.shell_lines(manual) if line.startswith("lark-cli ")]
    commands += re.findall(r"`(lark-cli [^`]+)`", manual)
    assert [rig.run_lark(shlex.split(line)).err for line in commands] == [
        b"[lark-cli] working\n"
    ] * len(commands)
    rig.message("om_group", chat_id="oc_1")
    rig.message("om_direct", chat_id="oc_2", chat_type="p2p", mentions=None)
    rig.message("om_thread", chat_id="oc_1", thread_id="omt_1")
    rig.lark_calls.clear()
    assert play(rig) == "**ROUND DONE.**"
    assert sent(rig) == ["om_group", "om_thread", lark_cli.HOST]
    in_prompt = {tuple(line.split()[:3]) for line in rounds.shell_lines(PROMPT)[1:]}
    assert {tuple(call[:3]) for call in rig.lark_calls} == in_prompt
    assert (play(rig), len(sent(rig))) == ("**ROUND DONE.**", 3)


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


@pytest.mark.parametrize("readme", ["README.md", "README.cn.md"])
def test_the_readmes_task_is_the_claude_example(readme):
    printed = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / readme).read_text("utf-8"))[1]
    example = (ROOT / "examples" / "claude" / "tasks.yml").read_text("utf-8")
    assert yaml.safe_load(printed) == yaml.safe_load(example)


@pytest.mark.parametrize(
    "example", sorted(path.parent.name for path in ROOT.glob("examples/*/tasks.yml"))
)
def test_every_example_loads_with_no_warning(rig, example):
    rig.file.write_bytes((ROOT / "examples" / example / "tasks.yml").read_bytes())
    report = json.loads(rig.installed("check", "--json").stdout)
    assert (report["errors"], report["warnings"], len(report["tasks"]) > 0) == ([], [], True)
