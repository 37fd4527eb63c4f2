"""Telling from an update whether it addresses the bot, and in which chat."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from emrg_tick.model.reading import digest
from emrg_tick.model.value import Stored

ANYONE = "anyone"
# How many updates, and how many moves of a group, are remembered.
_REMEMBERED = 1000
MESSAGES = ("message", "channel_post", "business_message")
EDITS = tuple(f"edited_{kind}" for kind in MESSAGES)
# A mention in a chat of which the bot is no member.
GUEST = "guest_message"
# These are for the bot alone, and wait for its answer.
_QUERIES = (
    "callback_query",
    "inline_query",
    "shipping_query",
    "pre_checkout_query",
    "chat_join_request",
)
# Messages in which Telegram only tells of an event.
_NOTICES = {
    "pinned_message",
    "message_auto_delete_timer_changed",
    "chat_background_set",
    "write_access_allowed",
    "proximity_alert_triggered",
}
_FILES = ("document", "video", "audio", "animation")


class Chat(Stored):
    id: str
    # With its @, or empty.
    name: str = ""

    def __str__(self) -> str:
        return f"{self.id} ({self.name})" if self.name else self.id


class Update(Stored):
    id: str
    # It counts if `chats` has one of these. There is none if it is of an unknown kind.
    chats: tuple[Chat, ...]
    # Empty if it counts.
    why_left_out: str


class Page(NamedTuple):
    bot: str
    updates: list[Update]
    # The new id of each group that has become a supergroup.
    moved: dict[str, str]
    # Why there may be more than these.
    cut_off: str | None = None


def wanted_chats(page: Page, chats: Iterable[str]) -> tuple[set[str], dict[str, str]]:
    """The chats that count, and the new id of each that has moved and is not listed under it."""
    wanted = {name.lower() for name in chats}
    moved = {old: new for old, new in page.moved.items() if old in wanted and new not in wanted}
    return wanted.union(moved.values()), moved


def is_unlisted(update: Update, wanted: set[str]) -> bool:
    names = [name for chat in update.chats for name in (chat.id, chat.name)]
    return bool(names) and wanted.isdisjoint([ANYONE, *names])


def number(value: Any) -> str:
    """Ids are stored and shown, so nothing else may pass for one."""
    if not re.fullmatch(r"-?[0-9]{1,20}", written := str(value)):
        raise ValueError
    return written


def _chat(chat: Any) -> Chat:
    name = chat.get("username") or ""
    is_a_name = re.fullmatch(r"\w{1,64}", name, re.ASCII)
    return Chat(number(chat["id"]), f"@{name.lower()}" if is_a_name else "")


def _read_guest(id: str, message: Any) -> Update:
    """It counts as its sender's, or its group's. The id of a private chat of two other people
    can be that of a listed user who did not write it."""
    sender, chat = message.get("from"), message["chat"]
    chats = [*([sender] if sender else []), *([chat] if chat.get("type") != "private" else [])]
    if not chats:
        return Update(id, (), "with no sender")
    return Update(id, tuple(map(_chat, chats)), "from a bot" if _is_from_a_bot(message) else "")


def read_update(update: Any, bot: Any, memory: dict[str, Any]) -> Update:
    id = number(update["update_id"])
    if update.get(GUEST):
        return _read_guest(id, update[GUEST])
    if not (kind := next(filter(update.get, (*MESSAGES, *EDITS, *_QUERIES)), None)):
        return Update(id, (), "of another kind")
    body = update[kind]
    # A button is in a message's chat, and a query that has no chat is from its sender's own.
    chat = body.get("chat") or body.get("message", {}).get("chat") or body["from"]
    chats = (_chat(chat),)
    if kind in _QUERIES:
        return Update(id, chats, "")
    old, new = (number(body.get(f"migrate_{way}_chat_id", chat["id"])) for way in ("from", "to"))
    if old != new:
        memory.setdefault("moved", {})[old] = new
    is_news = _says_something_new(f"{bot['id']}:{id}", body, memory.setdefault("said", {}))
    if (kind in EDITS and not is_news) or not _NOTICES.isdisjoint(body):
        return Update(id, chats, "with nothing new to answer")
    why = _why_left_out(body, bot)
    if group := body.get("media_group_id"):
        # Only the first photo of an album has the caption that addresses the bot.
        album, albums = digest(f"{chat['id']} {group}"), memory.setdefault("albums", {})
        why = albums[album] = why and albums.get(album, why)
    return Update(id, chats, why)


def trim(memory: dict[str, Any]) -> None:
    """For the memory that `read_update` adds to."""
    for key in memory.keys() & {"said", "moved", "albums"}:
        memory[key] = dict(list(memory[key].items())[-_REMEMBERED:])


def _says_something_new(update: str, message: Any, said: dict[str, list[Any]]) -> bool:
    """A reaction and a live location arrive as edits. `said` has digests of earlier versions."""
    if update not in said:
        files = (*message.get("photo", ())[-1:], *filter(None, map(message.get, _FILES)))
        words = message.get("text") or message.get("caption")
        parts = [*filter(None, [words]), *(file.get("file_unique_id") for file in files)]
        which = f"{message['chat']['id']}:{number(message.get('message_id', 0))}"
        version = digest(f"{which} {parts}")
        last = next((one[1] for one in reversed(said.values()) if one[0] == which), None)
        said[update] = [which, version, bool(parts) and version != last]
    return bool(said[update][2])


def _is_from_a_bot(message: Any) -> bool:
    """An administrator who posts in the group's name is shown as a bot, but is none."""
    return bool(message.get("from", {}).get("is_bot")) and "sender_chat" not in message


def _why_left_out(message: Any, bot: Any) -> str:
    chat, sender = message["chat"], message.get("from", {})
    if _is_from_a_bot(message):
        return "from a bot"
    if "business_connection_id" in message and sender.get("id") != chat["id"]:
        return "from the account's owner"
    counts = chat.get("type") == "private" or _is_for_the_bot(message, bot)
    return "" if counts else "not for the bot"


def _is_for_the_bot(message: Any, bot: Any) -> bool:
    replied_to = message.get("reply_to_message", {})
    # Every message in a topic is a reply to the topic's creation.
    if (
        replied_to.get("from", {}).get("id") == bot["id"]
        and "forum_topic_created" not in replied_to
    ):
        return True
    name = f"@{bot['username']}".lower()
    for entity, words in _entities(message):
        is_command = entity["type"] == "bot_command" and entity["offset"] == 0
        if is_command and "@" not in words:
            return True
        if entity["type"] in ("mention", "bot_command") and words.lower().endswith(name):
            return True
        if entity["type"] == "text_mention" and entity["user"]["id"] == bot["id"]:
            return True
    return False


def _entities(message: Any) -> Iterator[tuple[Any, str]]:
    """Each with its text. Offsets count UTF-16 units."""
    for text_key, key in (("text", "entities"), ("caption", "caption_entities")):
        units = message.get(text_key, "").encode("utf-16-le", "surrogatepass")
        for entity in message.get(key, ()):
            start = 2 * entity["offset"]
            yield entity, units[start : start + 2 * entity["length"]].decode("utf-16-le", "replace")
