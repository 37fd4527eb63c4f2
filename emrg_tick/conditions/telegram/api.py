"""Calling the Bot API. The token is a part of every URL, so no error quotes one."""

import json
import re
from contextlib import AbstractContextManager
from typing import Any

from emrg_tick.conditions.base import Request, ask_server, failing_on_bad_json, read_secret
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Options

PAGE = 100
CURES = {
    401: "Telegram refused the token; put the one from BotFather in token_file",
    404: "Telegram has no such bot; check token_file and api",
    409: "the bot has a webhook or another poller; give the tick a bot of its own",
    429: "Telegram asks for fewer requests; poll less often",
}


def token(options: Options) -> str:
    found = read_secret("token_file", options["token_file"])
    if not re.fullmatch(r"[\w:.-]+", found, re.ASCII):
        raise Failure("token_file does not hold a bot's token, such as 123456:ABC-DEF")
    return found


def url(options: Options, path: str, area: str = "") -> str:
    return f"{options['api'].rstrip('/')}/{area}bot{token(options)}/{path}"


def call(request: Request, memory: dict[str, Any], method: str) -> Any:
    """For a poll. Use it within `expecting_the_api`."""
    with ask_server(url(request.options, method), request, memory) as answer:
        require_success(answer.status)
        return json.load(answer.body)["result"]


def get_updates(request: Request, memory: dict[str, Any], offset: int | None = None) -> list[Any]:
    """An offset confirms every update before it. `allowed_updates` is a stored setting, and so is
    never sent."""
    confirming = "" if offset is None else f"&offset={offset}"
    updates = call(request, memory, f"getUpdates?timeout=0&limit={PAGE}{confirming}")
    if not isinstance(updates, list):
        raise TypeError
    return updates[:PAGE]


def expecting_the_api() -> AbstractContextManager[None]:
    return failing_on_bad_json("the answer is not the Bot API's; check api")


def require_success(status: int) -> None:
    if status != 200:
        raise Failure(f"{CURES.get(status, 'Telegram failed')} (status {status})")
