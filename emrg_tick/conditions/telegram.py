"""The telegram condition: its items are the unconfirmed updates that address a bot.

It never sends `offset`, which would confirm them, nor `allowed_updates`, which is a stored setting.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from emrg_tick.conditions.base import MOST_MEMORY, ItemSource, Request, ask_server, read_secret
from emrg_tick.model.diagnosis import Doubt
from emrg_tick.model.instants import DAY
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Options, Reading, Traits, digest
from emrg_tick.model.words import count, some_of

_API = "https://api.telegram.org"
_PAGE = 100
_ANYONE = "anyone"
# How many updates, and how many moves of a group, are remembered.
_REMEMBERED = 1000
_MESSAGES = ("message", "channel_post", "business_message")
_EDITS = tuple(f"edited_{kind}" for kind in _MESSAGES)
# A mention in a chat of which the bot is no member.
_GUEST = "guest_message"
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
_CURES = {
    401: "Telegram refused the token; put the one from BotFather in token_file",
    404: "Telegram has no such bot; check token_file and api",
    409: "the bot has a webhook or another poller; give the tick a bot of its own",
    429: "Telegram asks for fewer requests; poll less often",
}


class _Chat(NamedTuple):
    id: str
    # With its @, or empty.
    name: str

    def __str__(self) -> str:
        return f"{self.id} ({self.name})" if self.name else self.id


class _Update(NamedTuple):
    id: str
    # It counts if `chats` has one of these. There is none if it is of an unknown kind.
    chats: tuple[_Chat, ...]
    # Empty if it counts.
    why_left_out: str


class _Page(NamedTuple):
    bot: str
    updates: list[_Update]
    # The new id of each group that has become a supergroup.
    moved: dict[str, str]


class Telegram(ItemSource):
    traits = Traits(
        "message",
        slow=True,
        reach=DAY,
        warms_up=False,
        lists_waiting=True,
        # Telegram keeps a press of a button for only 150 seconds.
        every=60,
        options=(
            Option(
                "token_file",
                Form.PATH,
                "~/.telegram-token",
                is_required=True,
                identifies_source=False,
            ),
            Option(
                "chats",
                Form.TEXT,
                "[123456789]",
                is_many=True,
                is_required=True,
                pattern=rf"-?[0-9]+|@\w+|{_ANYONE}",
                identifies_source=False,
                # A second read within half a second would get one update only.
                filters_the_answer=True,
                advice=(
                    "write the ids or '@names' of the chats that may wake the task, such as "
                    "chats: [123456789]. To find your id, write chats: [0], send the bot a message "
                    f"and run `emrg-tick doctor`. To let anyone start runs, write chats: {_ANYONE}"
                ),
                wildcard=_ANYONE,
            ),
            Option("api", Form.URL, _API, default=_API),
        ),
    )
    link = "telegram"
    most_memory = MOST_MEMORY
    libraries = ("emrg_tick.system.web",)

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        return _items(_page(request, memory), request.options)

    def read(self, request: Request) -> Mapping[str, Reading]:
        page = _page(request, {} if request.memory is None else request.memory)
        return {task.name: _items(page, task.when["telegram"].options) for task in request.tasks}

    def diagnose(self, request: Request) -> str:
        page = _page(request, {})
        chats = [chat for task in request.tasks for chat in task.when["telegram"].options["chats"]]
        items = _items(page, {"chats": chats})
        found = f"it can be read, and lists {count(len(items.ids), 'message')}"
        wanted, _ = _wanted(page, chats)
        unlisted = (one.chats[0] for one in page.updates if _is_unlisted(one, wanted))
        # The newest come first, since a new user has just written to the bot.
        if others := list(dict.fromkeys(map(str, reversed(list(unlisted))))):
            found += f"; left out, as not in chats: {some_of(others, len(others), most=20)}"
        if amiss := items.warning or items.cut_off:
            raise Doubt(f"{found}; {amiss}")
        return found


def _wanted(page: _Page, chats: Iterable[str]) -> tuple[set[str], dict[str, str]]:
    """The chats that count, and the new id of each that has moved and is not listed under it."""
    wanted = {name.lower() for name in chats}
    moved = {old: new for old, new in page.moved.items() if old in wanted and new not in wanted}
    return wanted.union(moved.values()), moved


def _is_unlisted(update: _Update, wanted: set[str]) -> bool:
    names = [name for chat in update.chats for name in chat]
    return bool(names) and wanted.isdisjoint([_ANYONE, *names])


def _items(page: _Page, options: Options) -> Items:
    wanted, moved = _wanted(page, options["chats"])
    ids_by_reason: dict[str, list[str]] = defaultdict(list)
    for update in page.updates:
        why = update.why_left_out
        if _is_unlisted(update, wanted):
            why = f"in chat {update.chats[0]}, which is not in chats"
        ids_by_reason[why].append(update.id)
    full = f"the answer stops at the oldest {_PAGE} unconfirmed updates"
    return Items(
        tuple(ids_by_reason.pop("", ())),
        cut_off=full if len(page.updates) >= _PAGE else None,
        left_out={why: tuple(ids) for why, ids in ids_by_reason.items()},
        epoch=page.bot,
        warning="; ".join(
            f"the Telegram group {old} has become a supergroup; write its new id, {new}, in chats"
            for old, new in moved.items()
        ),
    )


def _page(request: Request, memory: dict[str, Any]) -> _Page:
    token = read_secret("token_file", request.options["token_file"])
    if not re.fullmatch(r"[\w:.-]+", token, re.ASCII):
        raise Failure("token_file does not hold a bot's token, such as 123456:ABC-DEF")
    base = f"{request.options['api'].rstrip('/')}/bot{token}"
    try:
        bot = _call(f"{base}/getMe", request, memory)
        updates = _call(f"{base}/getUpdates?timeout=0&limit={_PAGE}", request, memory)
        if not isinstance(updates, list):
            raise TypeError
        read = [_read_update(update, bot, memory) for update in updates[:_PAGE]]
        for key in memory.keys() & {"said", "moved"}:
            memory[key] = dict(list(memory[key].items())[-_REMEMBERED:])
        return _Page(_number(bot["id"]), read, memory.get("moved", {}))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure("the answer is not the Bot API's; check api") from None


def _call(url: str, request: Request, memory: dict[str, Any]) -> Any:
    with ask_server(url, request, memory) as answer:
        if (status := answer.status) != 200:
            raise Failure(f"{_CURES.get(status, 'Telegram failed')} (status {status})")
        return json.load(answer.body)["result"]


def _number(value: Any) -> str:
    """Ids are stored and shown, so nothing else may pass for one."""
    if not re.fullmatch(r"-?[0-9]{1,20}", written := str(value)):
        raise ValueError
    return written


def _chat(chat: Any) -> _Chat:
    name = chat.get("username") or ""
    is_a_name = re.fullmatch(r"\w{1,64}", name, re.ASCII)
    return _Chat(_number(chat["id"]), f"@{name.lower()}" if is_a_name else "")


def _read_guest(id: str, message: Any) -> _Update:
    """It counts as its sender's, or its group's. The id of a private chat of two other people
    can be that of a listed user who did not write it."""
    sender, chat = message.get("from"), message["chat"]
    chats = [*([sender] if sender else []), *([chat] if chat.get("type") != "private" else [])]
    if not chats:
        return _Update(id, (), "with no sender")
    return _Update(id, tuple(map(_chat, chats)), "from a bot" if _is_from_a_bot(message) else "")


def _read_update(update: Any, bot: Any, memory: dict[str, Any]) -> _Update:
    id = _number(update["update_id"])
    if update.get(_GUEST):
        return _read_guest(id, update[_GUEST])
    if not (kind := next(filter(update.get, (*_MESSAGES, *_EDITS, *_QUERIES)), None)):
        return _Update(id, (), "of another kind")
    body = update[kind]
    # A button is in a message's chat, and a query that has no chat is from its sender's own.
    chat = body.get("chat") or body.get("message", {}).get("chat") or body["from"]
    chats = (_chat(chat),)
    if kind in _QUERIES:
        return _Update(id, chats, "")
    old, new = (_number(body.get(f"migrate_{way}_chat_id", chat["id"])) for way in ("from", "to"))
    if old != new:
        memory.setdefault("moved", {})[old] = new
    is_news = _says_something_new(f"{bot['id']}:{id}", body, memory.setdefault("said", {}))
    if (kind in _EDITS and not is_news) or not _NOTICES.isdisjoint(body):
        return _Update(id, chats, "with nothing new to answer")
    return _Update(id, chats, _why_left_out(body, bot))


def _says_something_new(update: str, message: Any, said: dict[str, list[Any]]) -> bool:
    """A reaction and a live location arrive as edits. `said` has digests of earlier versions."""
    if update not in said:
        files = (*message.get("photo", ())[-1:], *filter(None, map(message.get, _FILES)))
        words = message.get("text") or message.get("caption")
        parts = [*filter(None, [words]), *(file.get("file_unique_id") for file in files)]
        which = f"{message['chat']['id']}:{_number(message.get('message_id', 0))}"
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
