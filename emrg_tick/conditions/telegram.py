"""The telegram condition: its items are the unconfirmed updates that address a bot.

It never sends `offset`, which would confirm them, nor `allowed_updates`, which is a stored setting.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from emrg_tick.conditions.base import ItemSource, Request, ask_server, in_time, read_secret
from emrg_tick.model.instants import DAY
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Options, Reading, Traits, digest

_API = "https://api.telegram.org"
_PAGE = 100
# How many updates, and how many moves of a group, are remembered.
_REMEMBERED = 1000
_MESSAGES = ("message", "channel_post", "business_message")
_EDITS = tuple(f"edited_{kind}" for kind in _MESSAGES)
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


class _Update(NamedTuple):
    id: str
    # The id of its chat, and its @name.
    chat: tuple[str, str]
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
        options=(
            Option("token_file", Form.PATH, "~/.telegram-token", is_required=True, points=False),
            Option(
                "chats",
                Form.TEXT,
                "-1001234567890 or '@name'",
                is_many=True,
                pattern=r"-?[0-9]+|@\w+",
                points=False,
                # A second read within half a second would get one update only.
                is_applied_later=True,
            ),
            Option("api", Form.URL, _API, default=_API),
        ),
    )
    link = "telegram"

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        return _items(_page(request, memory), request.options)

    def read(self, request: Request) -> Mapping[str, Reading]:
        page = in_time(_page, request)
        return {task.name: _items(page, task.when["telegram"].options) for task in request.tasks}


def _items(page: _Page, options: Options) -> Items:
    wanted = {name.lower() for name in options.get("chats", ())}
    moved = {old: new for old, new in page.moved.items() if old in wanted and new not in wanted}
    wanted.update(moved.values())
    piles: dict[str, list[str]] = defaultdict(list)
    for id, chat, why in page.updates:
        piles["in another chat" if wanted and wanted.isdisjoint(chat) else why].append(id)
    full = f"the answer stops at the oldest {_PAGE} unconfirmed updates"
    return Items(
        tuple(piles.pop("", ())),
        cut_off=full if len(page.updates) >= _PAGE else None,
        left_out={why: tuple(ids) for why, ids in piles.items()},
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
        read = [_read_update(update, bot, memory) for update in updates]
        for key in memory.keys() & {"said", "moved"}:
            memory[key] = dict(list(memory[key].items())[-_REMEMBERED:])
        return _Page(str(bot["id"]), read, memory.get("moved", {}))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure("the answer is not the Bot API's; check api") from None


def _call(url: str, request: Request, memory: dict[str, Any]) -> Any:
    with ask_server(url, request, memory) as answer:
        if (status := answer.status) != 200:
            raise Failure(f"{_CURES.get(status, 'Telegram failed')} (status {status})")
        return json.load(answer.body)["result"]


def _read_update(update: Any, bot: Any, memory: dict[str, Any]) -> _Update:
    id = str(update["update_id"])
    if not (kind := next(filter(update.get, (*_MESSAGES, *_EDITS, *_QUERIES)), None)):
        return _Update(id, ("", ""), "of another kind")
    body = update[kind]
    # A button is in a message's chat, and a query that has no chat is from its sender's own.
    chat = body.get("chat") or body.get("message", {}).get("chat") or body["from"]
    names = str(chat["id"]), f"@{chat.get('username', '')}".lower()
    if kind in _QUERIES:
        return _Update(id, names, "")
    old, new = (body.get(f"migrate_{way}_chat_id", chat["id"]) for way in ("from", "to"))
    if old != new:
        memory.setdefault("moved", {})[str(old)] = str(new)
    is_news = _says_something_new(f"{bot['id']}:{id}", body, memory.setdefault("said", {}))
    if (kind in _EDITS and not is_news) or not _NOTICES.isdisjoint(body):
        return _Update(id, names, "with nothing new to answer")
    return _Update(id, names, _why_left_out(body, bot))


def _says_something_new(update: str, message: Any, said: dict[str, list[Any]]) -> bool:
    """A reaction and a live location arrive as edits. `said` has digests of earlier versions."""
    if update not in said:
        files = (*message.get("photo", ())[-1:], *filter(None, map(message.get, _FILES)))
        words = message.get("text") or message.get("caption")
        parts = [*filter(None, [words]), *(file.get("file_unique_id") for file in files)]
        which = f"{message['chat']['id']}:{message.get('message_id')}"
        version = digest(f"{which} {parts}")
        last = next((one[1] for one in reversed(said.values()) if one[0] == which), None)
        said[update] = [which, version, bool(parts) and version != last]
    return bool(said[update][2])


def _why_left_out(message: Any, bot: Any) -> str:
    chat, sender = message["chat"], message.get("from", {})
    # An administrator who posts in the group's name is shown as a bot.
    if sender.get("is_bot") and "sender_chat" not in message:
        return "from a bot"
    if "business_connection_id" in message and sender.get("id") != chat["id"]:
        return "from the account's owner"
    return "" if chat.get("type") == "private" or _addresses(message, bot) else "not for the bot"


def _addresses(message: Any, bot: Any) -> bool:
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
