"""From a Feishu message to a draft or a reply."""

import json

import pytest

from emrg_tick.model.instants import DAY
from tests.fakes.lark_cli import HOST

DIRECT = {"chat_id": "oc_direct", "chat_type": "p2p", "mentions": None}
CHATTER = {"chat_id": "oc_1", "mentions": None}
TIMED_OUT = (4, "Post: context deadline exceeded")


@pytest.fixture
def feishu(answering):
    return answering("feishu").start("reply: send")


def calls_of(feishu, command):
    lines = feishu.account_file.with_suffix(".json.calls").read_text().splitlines()
    return [argv for argv in map(json.loads, lines) if command in argv]


def where(feishu):
    return sorted(one.get("reply_to") or one["to"] for one in feishu.sent())


def test_three_chats_are_three_turns_and_the_bot_drafts_where_it_cannot_speak(feishu, cli):
    feishu.add(content="first", chat_id="oc_1")
    last = feishu.add(content="second", chat_id="oc_1")
    feishu.add(content="private", sender="ou_ann", **DIRECT)
    feishu.add(content="no bot here", has_bot=False)
    assert feishu.tick().problems == []
    assert sorted(feishu.texts()) == [["first", "second"], ["no bot here"], ["private"]]
    assert where(feishu) == [last, HOST, HOST]
    assert "ou_ann: private\n\nA draft of a reply, not sent:\n\nRe: private" in feishu.delivered()
    assert {one["sender"]["sender_type"] for one in feishu.sent()} == {"app"}
    assert len(calls_of(feishu, "+chat-messages-list")) == 3
    assert "as a draft, because the bot cannot speak in that chat" in cli("history").words
    assert (feishu.tick().problems, len(feishu.calls())) == ([], 3)
    forecast = cli("forecast", "--json").json
    assert (forecast["feishu_turns_a_month"], forecast["feishu_calls_a_turn"]) == (90, 3)
    assert forecast["feishu_calls_a_month"] == 43_200 * 6 + 270
    assert "Each turn adds 3 calls" in cli("forecast").words


def test_by_default_nothing_is_said_in_any_chat(answering):
    feishu = answering("feishu").start()
    feishu.add(content="a log " * 500 + "May I?")
    feishu.answers(action="reply", text="Yes.")
    assert (feishu.tick().problems, where(feishu)) == ([], [HOST])
    assert "May I?\n\nA draft" in feishu.delivered()[0] and len(feishu.delivered()[0]) < 500


def test_a_turn_gets_its_own_thread_or_chat_in_place_of_memory(feishu, real):
    feishu.add(content="in a thread", thread_id="omt_1", **CHATTER)
    feishu.add(content="from the bot", sender="cli_bot", kind="app", **CHATTER)
    quoted = feishu.add(content="from the host", sender=HOST, **CHATTER)
    feishu.add(content="recalled", deleted=True, **CHATTER)
    feishu.add(content="why?", chat_id="oc_1", reply_to=quoted)
    feishu.add(content="I know", **CHATTER)
    feishu.tick()
    assert [(one["from"], one["text"]) for one in feishu.calls()[0]["data"]["history"]] == [
        ("you", "from the bot"),
        ("ou_host, your owner", "from the host"),
        ("ou_peer", "[Written after the new messages] I know"),
    ]
    assert feishu.texts() == [["[In reply to ou_host, your owner, who wrote: from the host]\nwhy?"]]
    feishu.add(content="and here?", chat_id="oc_1", thread_id="omt_1")
    feishu.tick()
    assert [one["text"] for one in feishu.calls()[1]["data"]["history"]] == ["in a thread"]
    assert (feishu.sent()[1]["thread_id"], list(real.state_dir.glob("*.chat-*"))) == ("omt_1", [])


def test_what_was_answered_or_recalled_is_dropped_at_no_cost(feishu, real, cli):
    feishu.add(**DIRECT)
    feishu.add(sender=HOST, **DIRECT)
    feishu.add(deleted=True)
    assert (feishu.tick().problems, feishu.calls(), real.state().wakes) == ([], [], ())
    said = cli("history").words
    assert "you have answered it (from ou_peer)" in said and "left out: recalled" in said
    feishu.add(content="one more", **DIRECT)
    feishu.tick()
    assert feishu.texts() == [["one more"]]


def test_a_message_outlasts_the_reach_of_the_searches_and_of_its_chats_list(feishu, real):
    feishu.task("max_wakes_per_day: 1")
    feishu.add()
    feishu.tick()
    feishu.add(content="an old question", chat_id="oc_1")
    feishu.tick()
    feishu.set(list_refusal=(1, "[232009] the chat is dissolved"))
    feishu.tick(DAY + 60)
    (item,) = feishu.items()
    assert (item["text"], "dissolved" in item["left_out"][0]) == ("an old question", True)
    assert not any("old question" in path.read_text() for path in real.state_dir.glob("*items*"))


def test_pictures_and_files_are_fetched_or_named(feishu):
    feishu.set(files={"img_1": b"\xff\xd8\xff".hex(), "file_1": b"a price list".hex()})
    chat = {"chat_id": "oc_1"}
    feishu.add(content="See [Image: img_1] [Image: img_huge]", msg_type="post", **chat)
    feishu.add(content='<file key="file_1" name="../a b.txt"/>', msg_type="file", **chat)
    feishu.add(content="[Image: img_1]", msg_type="text", **chat)
    feishu.add(content="[Voice: 3s]", msg_type="audio", **chat)
    feishu.tick()
    post, file, typed, voice = feishu.items()
    assert len(feishu.calls()[0]["files"]) == 1 and "img_huge, which could" in post["left_out"][0]
    assert file["text"].endswith("a price list") and "attachments" not in typed
    assert voice["left_out"] == ["a voice message"]


@pytest.mark.parametrize("has_expired", [False, True])
def test_a_send_that_timed_out_is_not_doubled_without_saying_so(feishu, has_expired):
    feishu.set(lost_answer=TIMED_OUT)
    feishu.add(content="a")
    assert "not been delivered yet" in feishu.tick().said
    feishu.set(lost_answer=None, expired_keys=[feishu.sent()[0]["key"]] * has_expired)
    assert feishu.tick(3600 if has_expired else 60).problems == []
    assert feishu.delivered() == ["Re: a"] + ["(This may be a repeat.)\nRe: a"] * has_expired


def test_a_reply_pings_nobody_and_is_split_and_a_refusal_for_good_is_held(feishu):
    text = '@../x <at user_id="all"></at> <AT id=all> 100%PATH% ' + "word " * 700 + "end"
    feishu.answers(action="reply", text=text)
    feishu.add()
    feishu.tick()
    assert "".join(feishu.delivered()) == text.replace("<", "＜") and len(feishu.sent()) == 2
    feishu.set(send_refusal=(1, "[230022] the content was refused"))
    feishu.add()
    assert "is held: it was refused for good" in feishu.tick().said
