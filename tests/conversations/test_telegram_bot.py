"""Saving and confirming a bot's updates, their content, and sending the replies."""

import base64

import pytest

from emrg_tick.agents import giving
from emrg_tick.conditions.telegram import messages, reply, store
from emrg_tick.model.content import Attachment, Line, Message
from emrg_tick.model.instants import DAY
from emrg_tick.model.outbox import Fate, OutboxEntry, Outcome, Payload
from tests.fakes.servers import free_port
from tests.fakes.sources import SECRET

JPEG = b"\xff\xd8\xff a photo"
FORUM = {"chat": {"id": -5, "type": "supergroup"}, "is_topic_message": True}
COMMAND = {"entities": [{"type": "bot_command", "offset": 0, "length": 3}]}


def failing(bot, *refusals):
    left = list(refusals)
    bot.on_send = lambda message: left.pop(0) if left else None


def test_a_flood_from_a_stranger_starts_no_call_and_leaves_the_bot_its_hearing(bot):
    for _ in range(250):
        bot.says(666, "spam")
    bot.says(1, "hello")
    bot.task(chats=[1])
    assert (bot.tick().problems, bot.texts(), bot.updates) == ([], [["hello"]], [])


def test_a_short_429_is_sat_out_and_two_minutes_of_502_end_in_one_reply(bot):
    failing(bot, bot.refusal(429, "Too Many Requests", retry_after=1))
    bot.says(1, "a")
    assert (bot.tick().problems, bot.replies()) == ([], [(1, "Re: a")])
    failing(bot, bot.refusal(502), bot.refusal(502))
    for text in "bc":
        bot.says(1, text)
        assert "Bad Gateway (status 502)" in bot.tick().said
    assert bot.tick(120).problems == []
    assert (bot.replies()[1:], len(bot.calls())) == ([(1, "Re: b"), (1, "Re: c")], 3)


def test_after_an_unknown_outcome_a_reply_is_sent_once_more_and_says_so(bot):
    failing(bot, "lost", "lost")
    bot.says(1, "a")
    for _ in range(3):
        result = bot.tick(120)
    assert bot.replies() == [(1, "Re: a"), (1, "(This may be a repeat.)\nRe: a")]
    assert "is held: it may or may not have arrived" in result.said


def test_a_long_reply_is_split_and_goes_on_from_the_part_that_failed(bot):
    text = "📬 word " * 1500 + "end"
    bot.answers(action="reply", text=text)
    failing(bot, None, bot.refusal(502))
    bot.says(1, "a")
    bot.tick()
    assert (len(bot.sent), bot.tick().problems) == (1, [])
    assert (len(bot.sent), "".join(part for _, part in bot.replies())) == (3, text)


@pytest.mark.parametrize(
    "text", ["x" * 9000, "📬" * 5000, "a" + "📬" * 5000, "line\n" * 2000 + "."]
)
def test_no_part_is_too_long_and_nothing_is_cut(text):
    parts = reply.split(text, reply.MOST_UNITS)
    assert "".join(parts) == text and max(len(one.encode("utf-16-le")) for one in parts) <= 8192


def send(bot, text="Hi", **options):
    options = bot.options | {"token_file": str(bot.secret_file)} | options
    entry = OutboxEntry("id", "telegram", "run", 0, 0)
    return reply.send(options, entry, Payload(text, address={"chat_id": 1}))


def test_a_reply_is_plain_text_that_mentions_nobody_and_fetches_no_preview(bot):
    send(bot, text := "📬 @anna *see* <b>https://x.example/@b</b> me@x.example a/@bob")
    assert bot.sent == [
        {
            "chat_id": 1,
            "text": text,
            "link_preview_options": {"is_disabled": True},
            "entities": [
                {"type": "code", "offset": 3, "length": 5},
                {"type": "code", "offset": 58, "length": 4},
            ],
        }
    ]


@pytest.mark.parametrize(
    ("status", "fate"),
    [(400, "refused"), (403, "refused"), (401, "try_again"), (500, "try_again"), (504, "unknown")],
)
def test_each_refusal_has_its_fate_and_quotes_no_token(bot, status, fate):
    failing(bot, bot.refusal(status, f"No {SECRET}"))
    assert send(bot) == Outcome(Fate(fate), f"No *** (status {status})")


def test_no_connection_is_an_ordinary_retry_and_a_moved_group_is_followed(bot):
    assert send(bot, api=f"http://127.0.0.1:{free_port()}").fate == "try_again"
    failing(bot, bot.refusal(400, "upgraded", migrate_to_chat_id=-100))
    assert (send(bot).fate, bot.replies()) == ("sent", [(-100, "Hi")])


def test_each_topic_is_a_conversation_and_its_reply_goes_there(bot):
    for topic in (11, 12):
        bot.says(1, f"/go {topic}", message_thread_id=topic, **FORUM, **COMMAND)
    bot.says(1, "business", kind="business_message", business_connection_id="b1")
    bot.says(1, "guest", kind="guest_message")
    assert "it is a draft" in bot.tick().said
    places = {
        (
            one["chat_id"],
            one.get("message_thread_id"),
            one.get("business_connection_id"),
            one["text"],
        )
        for one in bot.sent
    }
    assert places == {
        (-5, 11, None, "Re: /go 11"),
        (-5, 12, None, "Re: /go 12"),
        (1, None, "b1", "Re: business"),
    }


def test_an_album_and_its_files_reach_one_turn_and_the_rest_is_named(bot, cli):
    bot.files = {"p": JPEG, "t": "价格: 5\r\n".encode("utf-16"), "z": b"PK\0\0", "big": None}
    for caption in ("Which one?", None, None, None):
        bot.says(1, None, caption=caption, photo=[{"file_id": "small"}, {"file_id": "p"}])
    for id, name in (("t", "../list.txt"), ("z", "all.zip"), ("big", "film.mkv")):
        bot.says(1, None, document={"file_id": id, "file_name": name})
    bot.says(1, None, voice={"file_id": "v"})
    bot.tick()
    (call,), (answer,) = bot.calls(), cli("answers", "--json").json["answers"]
    assert [base64.b64decode(file["source"]["data"]) for file in call["files"]] == [JPEG] * 4
    texts = bot.texts()[0]
    assert (texts[0], texts[-1]) == ("[a photo]\nWhich one?", "[a voice message]")
    assert "价格: 5" in texts[4]
    assert [words.split()[0] for words in answer["left_out"]] == ["all.zip", "film.mkv,", "a"]
    assert [what for item in call["data"]["items"] for what in item.get("left_out", ())] == answer[
        "left_out"
    ]


def test_an_album_in_a_group_is_whole_and_a_channels_direct_messages_stay_apart(bot):
    bot.files = {"p": JPEG}
    album = {"photo": [{"file_id": "p"}], "media_group_id": "9", "chat": FORUM["chat"]}
    bot.says(1, "", caption="/go", caption_entities=COMMAND["entities"], **album)
    bot.says(1, "", **album)
    for person in (7, 8):
        topic = {"direct_messages_topic": {"topic_id": person}}
        bot.says(person, "/go", chat={"id": -6, "type": "supergroup"}, **COMMAND, **topic)
    bot.tick()
    assert sorted(len(call["files"]) for call in bot.calls()) == [0, 0, 2]
    assert {one.get("direct_messages_topic_id") for one in bot.sent} == {None, 7, 8}


def test_a_file_that_telegram_fails_on_is_named_and_none_is_remembered(bot):
    bot.files = {"t": b"a long list", "odd": 500}
    for id in ("t", "odd"):
        bot.says(1, None, document={"file_id": id, "file_name": id})
    assert bot.tick().problems == [] and "status 500" in bot.items()[1]["left_out"][0]
    bot.says(1, "hello")
    bot.tick()
    history = bot.calls()[1]["data"]["history"]
    assert [line["text"] for line in history[:2]] == ["[a file: t]", "[a file: odd]"]


def test_a_chat_that_moves_to_another_task_gets_one_reply(bot, real, cli):
    bot.steer("down")
    bot.says(2, "hello")
    bot.tick()
    bot.steer("down", None)
    real.write(bot.record(chats=[1]) + bot.record(name="other", chats=[2]))
    for _ in range(2):
        bot.tick(120)
    assert bot.replies() == [(2, "Re: hello")]
    assert "left out: in chat 2, which is not in chats (from User2" in cli("history").words


def test_what_waited_for_a_bot_that_is_replaced_is_a_problem_and_its_store_goes(bot, real, cli):
    cli("pause")
    bot.says(1, "my address")
    bot.tick()
    bot.bot["id"] = 7
    assert "1 message from User1 (id 1) will get no run" in bot.tick().said
    bot.tick()
    bot.tick(31 * DAY)
    assert list(real.state_dir.glob("_telegram.4242.*")) == []


def test_forget_reaches_what_a_stranger_has_written(bot, real, cli):
    bot.task(chats=[1])
    bot.says(2, "my address")
    bot.tick()
    assert cli("forget", "inbox", "--chat", "2").status == 0
    assert store.read(real.world().directory, "4242").updates == ()


def test_no_agent_starts_while_a_photo_cannot_be_fetched_from_telegram_as_a_whole(bot, real, cli):
    bot.files = {"p": JPEG}
    bot.says(1, None, photo=[{"file_id": "p"}])
    cli("pause")
    bot.tick()
    cli("resume")
    bot.fail()
    assert (bot.tick().status, bot.calls()) == (1, [])
    bot.fail(False)
    assert (bot.tick(120).problems, len(bot.sent)) == ([], 1)


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"location": {"latitude": 1.5, "longitude": 0}}, "[a location: 1.5, 0]"),
        ({"contact": {"first_name": "A", "phone_number": "+1"}}, "[a contact: A, +1]"),
        (
            {"poll": {"question": "Q", "options": [{"text": "y"}, {"text": "n"}]}},
            "[a poll: Q (y; n)]",
        ),
        ({"sticker": {"emoji": "👍"}}, "[a sticker: 👍]"),
        ({"something_new": {}}, "[a message of a kind that cannot be read]"),
        ({"text": "here", "entities": [{"url": "https://x"}]}, "here\n[Link: https://x]"),
        (
            {"text": "why?", "reply_to_message": {"from": {"id": 4242}, "text": "No."}},
            "[In reply to you, who wrote: No.]\nwhy?",
        ),
        ({"text": "half \ud83d"}, "half ?"),
    ],
)
def test_every_kind_of_message_is_put_into_words(fields, text):
    update = {"message": {"chat": {"id": 1}} | fields}
    assert messages.message_of(update, {"id": 4242}).text == text


def test_what_passes_the_limit_is_named_and_memory_is_cut_first(tmp_path):
    (path := tmp_path / "long").write_text("y" * 300_000)
    message = Message("A", "x" * 1000, attachments=(Attachment("a.txt", "", path=str(path)),))
    given = giving.fit(giving.RunInput({("c", "1"): message}, [Line(0, "A", "old")]), {})
    assert (len(given.messages["c", "1"].text), given.history) == (200_000, [])
    cut, history = given.left_out
    assert cut.endswith("characters of a.txt") and history == "1 earlier message of the history"


def test_messages_past_the_limit_go_to_the_next_turn(bot):
    for _ in range(60):
        bot.says(1, "x" * 4000)
    bot.answers(action="reply", text="Noted.")
    bot.tick()
    assert list(map(len, bot.texts())) == [50, 10]


def test_it_is_read_during_a_pause_and_an_edit_replaces_what_still_waits(bot, cli):
    cli("pause")
    first = bot.says(1, "on Monday")
    bot.tick()
    bot.says(1, "on Tuesday", kind="edited_message", message_id=int(first))
    for _ in range(9):
        assert bot.tick(DAY).problems == []
    assert (bot.updates, bot.calls()) == ([], [])
    cli("resume")
    bot.tick()
    assert bot.texts() == [["[An earlier message, as they have edited it]\non Tuesday"]]


def test_a_task_that_is_out_of_hours_loses_nothing_to_another_on_its_bot(bot, real):
    (real.home / "copy").write_text(SECRET)
    later = bot.record("hours: {from: '01:00', to: '02:00'}", "later", chats=[2], token_file="copy")
    real.write(bot.record(chats=[1]) + later)
    bot.says(2, "early")
    bot.says(1, "hello")
    assert (bot.tick().problems, bot.replies(), bot.updates) == ([], [(1, "Re: hello")], [])
    bot.tick(3600)
    assert bot.replies()[1:] == [(2, "Re: early")]


@pytest.mark.parametrize(("days", "replies"), [(6, [(2, "Re: left out")]), (8, [])])
def test_what_was_left_out_goes_to_a_task_that_gets_its_chat_within_a_week(bot, cli, days, replies):
    bot.task(chats=[1])
    bot.says(1, "hello")
    bot.says(2, "left out")
    bot.tick()
    assert "add yours to chats: 2" in cli("doctor").words
    bot.tick(days * DAY)
    bot.task(name="renamed", chats=[1, 2])
    bot.tick()
    assert bot.replies()[1:] == replies


def test_only_the_newest_that_were_left_out_are_kept(bot, real, monkeypatch):
    monkeypatch.setattr(store, "_MOST_LEFT_OUT", 2)
    bot.task("hours: {days: sun}", chats=[1])
    for chat in (1, 7, 8, 9):
        bot.says(chat, "hello")
    bot.tick()
    saved = store.read(real.world().directory, "4242").updates
    assert [one.conversation for one in saved] == ["1", "8", "9"]


def test_nothing_is_confirmed_by_a_dry_run_or_before_it_is_saved(bot, real, cli):
    bot.says(1, "hello")
    for words in (["--dry-run"], ["why", "inbox"], ["doctor"]):
        assert "1 " in cli(*words).out
    (real.state_dir / "_telegram.4242.store").mkdir(parents=True)
    assert "telegram is unknown" in bot.tick().said and len(bot.updates) == 1
    (real.state_dir / "_telegram.4242.store").rmdir()
    bot.on_confirm = lambda: bot.refusal(502)
    bot.tick()
    bot.on_confirm = lambda: None
    assert (bot.tick().problems, bot.replies(), bot.updates) == ([], [(1, "Re: hello")], [])


def test_a_store_that_is_lost_is_never_taken_for_an_empty_one(bot, real, cli):
    bot.task("hours: {days: sun}")
    bot.says(1, "hello")
    bot.tick()
    file, copy = sorted(real.state_dir.glob("_telegram.4242.store*"))[:2]
    file.write_bytes(b"\0")
    assert bot.tick()["inbox"]["items"]["waiting"] == 1
    copy.write_bytes(b"\0")
    assert "cannot be told what messages they held" in bot.tick().said
