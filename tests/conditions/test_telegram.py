"""Which updates address the bot, and that none is ever confirmed."""

import json

import pytest

from tests.fakes.rig import START

GROUP = {"chat": {"id": -5, "type": "supergroup", "username": "Team"}}
BOT = {"id": 4242, "is_bot": True}


def entity(text, kind, offset, length, key="text", **more):
    entities = "entities" if key == "text" else "caption_entities"
    return GROUP | {
        key: text,
        entities: [{"type": kind, "offset": offset, "length": length} | more],
    }


@pytest.fixture
def telegram(rig, open_source):
    telegram = open_source("telegram")
    rig.task(f"interval: never, when: {{{telegram.when()}}}, run: x")
    return telegram


@pytest.mark.parametrize(
    ("fields", "wakes"),
    [
        ({}, True),
        ({"kind": "edited_message"}, True),
        (GROUP | {"kind": "guest_message"}, True),
        ({"kind": "guest_message", "from": {"id": 9, "is_bot": True}}, False),
        ({"kind": "my_chat_member"}, False),
        ({"kind": "message_reaction"}, False),
        ({"pinned_message": {}}, False),
        ({"kind": "business_message", "business_connection_id": "a"}, True),
        ({"kind": "business_message", "business_connection_id": "a", "from": {"id": 2}}, False),
        (entity("/go", "bot_command", 0, 3) | {"kind": "edited_channel_post"}, True),
        ({"from": {"id": 9, "is_bot": True}}, False),
        (GROUP, False),
        (entity("📬📬 @tick_BOT hi", "mention", 5, 9), True),
        (entity("look @tick_bot", "mention", 5, 9, key="caption"), True),
        (entity("@tick_bot2", "mention", 0, 10), False),
        (entity("@tick_bot", "code", 0, 9), False),
        (entity("Tick", "text_mention", 0, 4, user=BOT), True),
        (entity("/go@tick_bot", "bot_command", 0, 12), True),
        (entity("/go@other_bot", "bot_command", 0, 13), False),
        (entity("/go", "bot_command", 0, 3), True),
        (entity("see /usr", "bot_command", 4, 4), False),
        (GROUP | {"reply_to_message": {"from": BOT}}, True),
        (GROUP | {"reply_to_message": {"from": {"id": 9}}}, False),
        (entity("/go", "bot_command", 0, 3) | {"from": {"is_bot": True}, "sender_chat": {}}, True),
    ],
)
def test_what_addresses_the_bot(rig, telegram, fields, wakes):
    telegram.add(**fields)
    assert (rig.tick().problems, bool(rig.starts())) == ([], wakes)
    assert not any("offset" in one or "allowed_updates" in one for one in telegram.server.requests)
    assert len(telegram.updates) == 1


@pytest.mark.parametrize(
    ("chats", "ids"), [([1], ("1",)), ("@team", ("2",)), ([-5, 1], ("1", "2"))]
)
def test_chats_narrows_it(rig, telegram, chats, ids):
    rig.task(f"interval: never, when: {{{telegram.when(chats=chats)}}}, run: x")
    telegram.add()
    telegram.add(**entity("/go", "bot_command", 0, 3))
    rig.tick()
    assert rig.scripted.runs["inbox"][0].items == {"telegram": ids}


@pytest.mark.parametrize(
    ("status", "words"),
    [(401, "BotFather"), (409, "webhook"), (429, "poll less"), (200, "not the Bot API's")],
)
def test_each_failure_is_unknown_with_its_cure(rig, telegram, status, words):
    telegram.failure, telegram.is_failing = status, True
    assert words in rig.tick().said


@pytest.mark.parametrize(
    ("chat", "sender", "wakes"),
    [
        (GROUP["chat"], 9, True),
        ({"id": -6, "type": "group"}, 1, True),
        ({"id": -6, "type": "group"}, 9, False),
        ({"id": 1, "type": "private"}, 9, False),
    ],
)
def test_a_guest_message_counts_from_a_listed_sender_or_group(rig, telegram, chat, sender, wakes):
    rig.task(f"interval: never, when: {{{telegram.when(chats=[1, -5])}}}, run: x")
    telegram.add("guest_message", chat=chat, **{"from": {"id": sender}})
    assert (rig.tick().problems, bool(rig.starts())) == ([], wakes)


@pytest.mark.parametrize("command", ["why inbox", "doctor"])
def test_a_new_user_is_shown_the_id_of_their_chat(rig, telegram, cli, command):
    rig.task(f"interval: never, when: {{{telegram.when(chats=[0, 77001])}}}, run: x")
    telegram.add(chat={"id": 77001, "type": "private"})
    telegram.add(chat={"id": 55501, "type": "private", "username": "Anna"})
    words = cli(*command.split()).words
    assert ("55501 (@anna)" in words, "77001" in words) == (True, False)


def test_it_is_checked_every_minute_unless_the_task_says_otherwise(rig, telegram):
    rig.task(f"interval: never, when: {{telegram: {json.dumps(telegram.options)}}}, run: x")
    rig.tick()
    telegram.add()
    rig.tick(60)
    assert rig.starts() == [60]


@pytest.mark.parametrize("fields", [{"message_id": "x" * 99}, {"chat": {"id": "some text"}}])
def test_text_in_place_of_an_id_is_neither_stored_nor_shown(rig, telegram, fields):
    telegram.add(**fields)
    assert "not the Bot API's" in rig.tick().said


def test_a_token_that_would_change_the_url_is_not_sent(rig, telegram):
    telegram.secret_file.write_text("TOKEN=1:a/getUpdates?offset=-1#")
    assert ("does not hold a bot's token" in rig.tick().said, telegram.server.requests) == (
        True,
        [],
    )


def test_a_full_page_with_nothing_new_is_unknown(rig, telegram):
    for _ in range(101):
        telegram.add()
    assert rig.tick()["inbox"]["trigger"] == "delivered"
    assert "the answer stops at the oldest 100 unconfirmed updates" in rig.tick(60).said


def test_an_update_that_expires_while_it_waits_still_wakes_the_task(rig, telegram):
    rig.task(f"interval: never, hours: [{{days: wed}}], when: {{{telegram.when()}}}, run: x")
    handle = telegram.add()
    for hours in range(0, 49, 4):
        rig.now = START + hours * 3600
        if hours == 24:
            telegram.remove(handle)
        rig.tick()
    assert rig.starts() == [48 * 3600]


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("callback_query", {"from": {"id": 9}, "message": {"from": BOT} | GROUP, "data": "yes"}),
        ("callback_query", {"from": {"id": -5}, "inline_message_id": "a"}),
        ("inline_query", {"from": {"id": -5}, "query": "weather"}),
        ("shipping_query", {"from": {"id": -5}}),
        ("pre_checkout_query", {"from": {"id": -5}}),
        ("chat_join_request", {"from": {"id": 9}} | GROUP),
    ],
)
def test_whatever_asks_something_of_the_bot_counts_within_its_chats(rig, telegram, kind, body):
    fields = "interval: never, run: x, when"
    rig.write(f"""
        - {{name: ours, {fields}: {{{telegram.when(chats=-5)}}}}}
        - {{name: theirs, {fields}: {{{telegram.when(chats=7)}}}}}
    """)
    telegram.updates.append({"update_id": 1, kind: body})
    assert (rig.tick().problems, rig.batches("ours"), rig.batches("theirs")) == ([], [["1"]], [])


@pytest.mark.parametrize("is_confirmed", [False, True])
@pytest.mark.parametrize(
    ("first", "edit", "wakes"),
    [
        ({}, {"edit_date": 5}, False),
        ({}, {"link_preview_options": {}}, False),
        ({"text": "", "location": {"latitude": 1}}, {"location": {"latitude": 2}}, False),
        ({}, {"text": "I meant Tuesday"}, True),
        ({"photo": [{"file_unique_id": "a"}]}, {"photo": [{"file_unique_id": "b"}]}, True),
    ],
)
def test_an_edit_wakes_only_if_it_says_something_new(
    rig, telegram, first, edit, wakes, is_confirmed
):
    original = telegram.add(**first)
    rig.tick()
    if is_confirmed:
        telegram.remove(original)
    for _ in range(2):
        telegram.add("edited_message", **first | edit)
        rig.minutes(2)
    assert rig.batches() == [["1"], *[["2"]] * wakes]


@pytest.mark.parametrize(
    "notice",
    [
        {"chat": {"id": -4, "type": "group"}, "migrate_to_chat_id": -5},
        GROUP | {"migrate_from_chat_id": -4},
    ],
)
def test_a_group_that_becomes_a_supergroup_is_followed_and_reported(rig, telegram, notice):
    rig.task(f"interval: never, when: {{{telegram.when(chats=-4)}}}, run: x")
    told = telegram.add(**notice)
    assert "write its new id, -5, in chats" in rig.tick().said
    telegram.remove(told)
    mention = telegram.add(**entity("@tick_bot", "mention", 0, 9))
    assert ("its new id, -5" in rig.tick(60).said, rig.batches()) == (True, [[mention]])
    rig.task(f"interval: never, when: {{{telegram.when(chats=-5)}}}, run: x")
    assert (rig.tick(60).problems, len(rig.starts())) == ([], 1)


def test_tasks_on_one_bot_share_a_read_whatever_their_chats(rig, telegram):
    fields = "interval: never, run: x, when"
    rig.write(f"""
        - {{name: a, {fields}: {{{telegram.when(chats=1)}}}}}
        - {{name: b, {fields}: {{{telegram.when(chats=2, every=300)}}}}}
    """)
    for chat in (1, 2, 1, 2):
        telegram.add(chat={"id": chat, "type": "private"})
    rig.tick()
    assert (rig.batches("a"), rig.batches("b")) == ([["1", "3"]], [["2", "4"]])
    assert sum("getUpdates" in one for one in telegram.server.requests) == 1
