"""The examples that have `agent`, as `init` writes them, with a stand-in for the agent."""

import pytest

from emrg_tick.model.instants import DAY
from tests.fakes import programs
from tests.fakes.examples import SOURCE_OF, point_at, what_came_of
from tests.fakes.sources import SECRET, TEXT

pytestmark = programs.posix_only


@pytest.mark.parametrize("example", sorted(SOURCE_OF.keys() - {"telegram"}))
def test_an_item_reaches_the_agent_and_the_answer_its_place(real, cli, answering, example):
    source = answering(SOURCE_OF[example])
    real.file.unlink()
    cli("init", example)
    task = point_at(real, source)
    real.install_lark()
    source.tick()
    source.add()
    assert source.tick(DAY / 2).problems == []
    assert TEXT in source.items()[0]["text"] and real.state(task).costs[0].usd == 0.25
    (delivered,) = what_came_of(real, source)
    assert ("1 read" if example in ("files", "digest") else "Re: ") in delivered


def test_the_telegram_example_needs_only_a_token_and_the_id_that_doctor_tells(bot, real, cli, user):
    real.file.unlink()
    cli("init", "telegram")
    (user / ".telegram-token").write_text(SECRET)
    assert cli("set", "bot", f"when.telegram.api={bot.server.url}").status == 0
    bot.says(555, "hello")
    bot.tick()
    assert "add yours to chats: 555" in cli("doctor").words
    cli("set", "bot", "when.telegram.chats=[555]")
    assert (bot.tick().problems, bot.replies()) == ([], [(555, "Re: hello")])
