"""The example of each condition, as `init` writes it, with a stand-in for the agent."""

import json
import os

import pytest

from tests.fakes import programs
from tests.fakes.examples import point_at
from tests.fakes.sources import SECRET, TEXT, stand_in_only

pytestmark = programs.posix_only
REPORT = {
    "type": "result",
    "is_error": False,
    "session_id": "",
    "result": "Hello.\nROUND DONE",
    "total_cost_usd": 0.5,
}


@pytest.fixture
def set_up(real, cli, open_source, user):
    """Returns the source and the task's name, after the first check."""

    def set_up(name):
        source, agent = open_source(name), user / "claude"
        agent.write_text(
            f'#!/bin/sh\nprintf %s "$2" >{real.home}/after-p\n'
            f"cat >>{real.home}/given\ncat <<'END'\n{json.dumps(REPORT)}\nEND\n"
            f"! tail -n 1 {real.home}/given | grep -q poison\n"
        )
        agent.chmod(0o755)
        os.environ["PATH"] += f":{user}"
        (user / ".agent.env").touch()
        cli("init", name)
        task = point_at(real, source)
        real.tick()
        return source, task

    return set_up


@pytest.mark.parametrize("name", ["files", "mail", "github", "feed"])
def test_an_item_reaches_the_agent_and_its_cost_is_recorded(real, cli, set_up, name):
    source, task = set_up(name)
    handle = source.add()
    assert real.tick(300, "--wait").problems == []
    given = (real.home / "given").read_text("utf-8")
    assert "ROUND DONE" in given and (handle if name in ("files", "feed") else TEXT) in given
    assert real.state(task).result.usage.cost_usd == 0.5
    assert SECRET not in cli("logs", task).out
    if name in ("mail", "github"):
        (kept,) = [*real.home.glob("digest.md"), *real.home.glob("reviews/*.md")]
        assert kept.read_text() == "Hello.\n"


@pytest.mark.parametrize("name", ["files", "mail", "github", "feed"])
def test_the_examples_own_words_come_first_even_with_an_empty_prompt_file(real, set_up, name):
    source, _ = set_up(name)
    (real.home / "prompt.md").write_text("")
    source.text = "/cost"
    source.add()
    assert real.tick(300, "--wait").problems == []
    argument, stdin = ((real.home / file).read_text("utf-8") for file in ("after-p", "given"))
    prompt = stdin if argument.startswith("--") else argument
    assert prompt.lstrip().startswith(("-----\n", "Your job follows"))


def test_the_files_example_hands_the_agents_results_back(real, cli, set_up, user):
    source, task = set_up("files")
    line, bad = json.dumps({"handle": source.add(), "result": "done"}), source.add()
    agent = user / "claude"
    agent.write_text(agent.read_text().replace("\n", f"\necho '{line}' >results.jsonl\n", 1))
    real.tick(300, "--wait")
    assert [item["handle"] for item in cli("items", task, "--json").json["items"]] == [bad]


@pytest.mark.parametrize("name", ["mail", "github"])
def test_a_run_with_nothing_to_do_starts_no_agent(real, cli, set_up, name):
    _, task = set_up(name)
    assert cli("trigger", task, "--wait").status == 0
    assert (real.tick(60).problems, real.state(task).result.usage.cost_usd) == ([], 0)
    assert not (real.home / "given").exists()


def test_the_telegram_example_needs_only_a_token_and_the_id_that_doctor_tells(bot, real, cli, user):
    real.file.unlink()
    cli("init", "telegram")
    (user / ".telegram-token").write_text(SECRET)
    assert cli("set", "bot", f"when.telegram.api={bot.server.url}").status == 0
    bot.says(555, "hello")
    bot.tick()
    assert "left out, as not in chats: 555" in cli("doctor").words
    cli("set", "bot", "when.telegram.chats=[555]")
    assert (bot.tick().problems, bot.replies()) == ([], [(555, "Re: hello")])


def test_only_a_new_commit_is_reviewed_again(real, set_up):
    source, _ = set_up("github")
    source.add()
    for day, commit in enumerate("aab", 1):
        source.threads[0]["updated_at"], source.commit = f"2026-11-0{day}T00:00:00Z", commit * 40
        assert real.tick(300, "--wait").problems == []
    assert (real.home / "given").read_text().count("A change") == 2
    assert [path.read_text() for path in real.home.glob("reviews/*.md")] == ["Hello.\n"] * 2


@stand_in_only
def test_the_mail_example_gives_the_text_of_odd_mail_or_fails(real, set_up):
    source, _ = set_up("mail")
    css = "p {color: red}" * 500
    odd = [
        b"From: a@\r\n\r\nbroken sender",
        f"Content-Type: text/html\r\n\r\n<style>{css}</style><p>fish &amp;<br>chips".encode(),
        "Subject: =?gb2312?B?6UY=?=\r\nContent-Type: text/plain; charset=gb2312\r\n\r\n镕基".encode(
            "gbk"
        ),
        "Content-Type: text/plain; charset=unknown-8bit\r\n\r\n未知".encode(),
    ]
    for body in odd:
        uid = int(source.add())
        source.server.bodies[uid] = body
    assert real.tick(300, "--wait").problems == []
    given = (real.home / "given").read_text("utf-8")
    for text in ("broken sender", "\nfish & chips", "Subject: 镕\n\n镕基", "未知"):
        assert text in given
    del source.server.bodies[int(source.add())]
    assert "did not give message 5" in real.tick(300, "--wait").said
