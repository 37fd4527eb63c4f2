"""What holds for the content of every source, and for the replies of those that take any."""

import json
import sys

import pytest

from emrg_tick.conditions import CONDITIONS
from tests.fakes.sources import SECRET, SOURCES

REPLYING = [name for name in SOURCES if CONDITIONS[name].traits.default_reply.converses]
COPY = "import os, shutil; shutil.copy(os.environ['EMRG_TICK_CONTENT'], 'content.json')"


def everything_stored(rig):
    files = (path for path in rig.state_dir.rglob("*") if path.is_file())
    return " ".join(path.read_text("utf-8") for path in files)


@pytest.mark.parametrize("name", SOURCES)
def test_a_command_is_given_the_content_under_the_items_handle(answering, real, cli, name):
    source = answering(name)
    source.start("reply: none", how=f"run: {json.dumps([sys.executable, '-S', '-c', COPY])}")
    source.text = "你好, is it ready?"
    handle = source.add()
    assert source.tick().problems == []
    (item,) = json.loads((real.home / "content.json").read_bytes())["items"]
    assert (item["condition"], item["handle"], item["left_out"]) == (name, handle, [])
    assert source.text in item["text"]
    told = cli("history").out + cli("status").out + cli("logs", "inbox").out
    assert source.text not in told and SECRET[5:] not in told + everything_stored(real)
    assert (source.tick()["inbox"]["action"], list(real.state_dir.glob("*.work/*"))) == ("wait", [])


@pytest.mark.parametrize("name", REPLYING)
def test_each_conversation_gets_one_turn_and_one_reply_through_a_refusal(answering, real, name):
    source = answering(name).start()
    source.refuse_replies()
    for source.text in ("apples", "poison", "pears"):
        source.add_apart()
    assert "not been delivered yet" in source.tick().said and source.delivered() == []
    source.refuse_replies(False)
    source.tick()
    words = ("apples", "poison", "pears")
    found = [[word for word in words if word in json.dumps(call)] for call in source.calls()]
    assert sorted(found) == [["apples"], ["pears"], ["poison"]]
    delivered = [[word for word in words if word in text] for text in source.delivered()]
    assert (sorted(delivered), real.state().outbox) == ([["apples"], ["pears"]], ())
    (waiting,) = real.state().waiting(name).values()
    assert (waiting.attempts.failures, bool(waiting.label)) == (1, True)


@pytest.mark.parametrize("name", ["feishu", "files", "mail", "github"])
def test_a_source_that_cannot_be_reached_starts_no_agent_and_blames_no_item(answering, real, name):
    source = answering(name).start()
    source.steer("down")
    source.add()
    source.tick()
    source.steer("down", None)
    source.fail()
    if name == "feishu":
        source.set(list_refusal=(4, "dial tcp: no route"))
    for _ in range(3):
        assert source.tick(120).problems
    (item,) = real.state().waiting(name).values()
    assert (item.attempts.failures, len(source.calls()), real.state().wakes) == (0, 1, ())
    source.fail(False)
    if name == "feishu":
        source.set(list_refusal=None)
    assert (source.tick(3600).problems, len(source.calls())) == ([], 2)
