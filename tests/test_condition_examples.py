"""The example of each condition, as `init` writes it, with a stand-in for the agent."""

import json
import os

import pytest

from tests.fakes import programs
from tests.fakes.examples import point_at
from tests.fakes.sources import SECRET, TEXT

pytestmark = programs.posix_only
REPORT = {
    "type": "result",
    "is_error": False,
    "result": "Hello.\nROUND DONE",
    "total_cost_usd": 0.5,
}


@pytest.fixture
def set_up(real, cli, open_source, user):
    """Returns the source and the task's name, after the first check."""

    def set_up(name):
        source, agent = open_source(name), user / "claude"
        agent.write_text(
            f"#!/bin/sh\ncat >{real.home}/given\ncat <<'END'\n{json.dumps(REPORT)}\nEND\n"
        )
        agent.chmod(0o755)
        os.environ["PATH"] += f":{user}"
        (user / ".agent.env").touch()
        cli("init", name)
        task = point_at(real, source)
        real.tick()
        return source, task

    return set_up


@pytest.mark.parametrize("name", ["files", "mail", "github", "telegram", "feed"])
def test_an_item_reaches_the_agent_and_its_cost_is_recorded(real, cli, set_up, name):
    source, task = set_up(name)
    handle = source.add()
    assert real.tick(300, "--wait").problems == []
    given = (real.home / "given").read_text("utf-8")
    assert "ROUND DONE" in given and (handle if name in ("files", "feed") else TEXT) in given
    assert real.state(task).run.usage.cost_usd == 0.5
    assert SECRET not in cli("logs", task).out
    if name == "telegram":
        assert (source.sent, source.updates) == ([{"chat_id": "1", "text": "Hello."}], [])


def test_a_round_of_mail_with_nothing_to_do_starts_no_agent(real, cli, set_up):
    _, task = set_up("mail")
    assert cli("trigger", task, "--wait").status == 0
    run = real.state(task).run
    assert (bool(run.ended), run.failure, (real.home / "given").exists()) == (True, None, False)


def test_the_bot_reads_a_caption_and_moves_past_a_reply_that_is_refused(real, cli, set_up):
    source, task = set_up("telegram")
    source.blocked_by = ["1"]
    source.add(text="", caption="What is in this photo?")
    assert (real.tick(300, "--wait").problems, source.updates) == ([], [])
    assert (real.home / "given").read_text("utf-8").endswith("What is in this photo?")
    assert "Telegram refused the reply to chat 1" in cli("logs", task).out
