"""The telegram condition: its items are the unconfirmed updates that address a bot.

It never sends `offset`, which would confirm them, nor `allowed_updates`, which is a stored setting.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from emrg_tick.conditions.base import ItemSource, Request, read_secret
from emrg_tick.model.instants import DAY
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Options, Traits

_API = "https://api.telegram.org"
_PAGE = 100
_KINDS = ("message", "edited_message", "channel_post")
_CURES = {
    401: "Telegram refused the token; put the one from BotFather in token_file",
    404: "Telegram has no such bot; check token_file and api",
    409: "the bot has a webhook or another poller; give the tick a bot of its own",
    429: "Telegram asks for fewer requests; poll less often",
}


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
            ),
            Option("api", Form.URL, _API, default=_API),
        ),
    )
    link = "telegram"

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        token = read_secret("token_file", request.options["token_file"])
        if not re.fullmatch(r"[\w:.-]+", token, re.ASCII):
            raise Failure("token_file does not hold a bot's token, such as 123456:ABC-DEF")
        base = f"{request.options['api'].rstrip('/')}/bot{token}"
        piles: dict[str, list[str]] = defaultdict(list)
        try:
            bot = _call(f"{base}/getMe", request.seconds)
            updates = _call(f"{base}/getUpdates?timeout=0&limit={_PAGE}", request.seconds)
            if not isinstance(updates, list):
                raise TypeError
            for update in updates:
                piles[_why_left_out(update, bot, request.options)].append(str(update["update_id"]))
            epoch = str(bot["id"])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Failure("the answer is not the Bot API's; check api") from None
        full = f"the answer stops at the oldest {_PAGE} unconfirmed updates"
        return Items(
            tuple(piles.pop("", ())),
            cut_off=full if len(updates) >= _PAGE else None,
            left_out={why: tuple(ids) for why, ids in piles.items()},
            epoch=epoch,
        )


def _call(url: str, seconds: float) -> Any:
    from emrg_tick.system import web

    answer = web.get(url, seconds)
    if answer.status != 200:
        raise Failure(f"{_CURES.get(answer.status, 'Telegram failed')} (status {answer.status})")
    return json.loads(answer.body)["result"]


def _why_left_out(update: Any, bot: Any, options: Options) -> str:
    message = next(filter(None, map(update.get, _KINDS)), None)
    if not message:
        return "of another kind"
    chat, wanted = message["chat"], {name.lower() for name in options.get("chats", ())}
    if wanted and not wanted & {str(chat["id"]), f"@{chat.get('username', '')}".lower()}:
        return "in another chat"
    # An administrator who posts in the group's name is shown as a bot.
    if message.get("from", {}).get("is_bot") and "sender_chat" not in message:
        return "from a bot"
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
