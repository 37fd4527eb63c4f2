"""Which updates address the bot, and that none is ever confirmed."""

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
        ({"kind": "my_chat_member"}, False),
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
