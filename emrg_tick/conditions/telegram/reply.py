"""Sending a reply to a chat, as plain text that notifies nobody else and fetches no preview."""

import json
import re
from contextlib import suppress
from typing import Any

from emrg_tick.conditions.telegram import api
from emrg_tick.model.outbox import Content, Fate, OutboxEntry, Outcome
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Options
from emrg_tick.model.words import is_visible, shorten

_SECONDS = 60
_REPEAT = "(This may be a repeat.)\n"
# Telegram takes 4,096 UTF-16 units in a message, and 100 entities.
_MOST_UNITS = 4096 - len(_REPEAT)
_MOST_ENTITIES = 100
_MENTION = r"(?<![\w/])@\w+"
_GATEWAY_TIMEOUT = 504


class Chat:
    longest_wait = 3600

    def __init__(self, options: Options) -> None:
        self._options = options

    def send(self, entry: OutboxEntry, content: Content) -> Outcome:
        from emrg_tick.system import web

        if not content.address:
            return Outcome(Fate.REFUSED, "the bot is no member of that chat")
        parts = split(content.text)
        text = (_REPEAT if entry.is_in_doubt else "") + parts[entry.parts_sent]
        try:
            status, answer = self._post(content.address, text)
            if new_chat := answer.get("parameters", {}).get("migrate_to_chat_id"):
                status, answer = self._post({"chat_id": new_chat}, text)
        except web.Unreachable as error:
            fate = Fate.UNKNOWN if error.may_have_arrived else Fate.TRY_AGAIN
            return Outcome(fate, f"Telegram could not be reached: {error.why}")
        except Failure as failure:
            return Outcome(Fate.TRY_AGAIN, str(failure))
        if status == 200 and answer.get("ok") is True:
            return Outcome(Fate.PART_SENT if parts[entry.parts_sent + 1 :] else Fate.SENT)
        return self._failure(status, answer)

    def _post(self, address: dict[str, Any], text: str) -> tuple[int, dict[str, Any]]:
        from emrg_tick.system import web

        message = address | {"text": text, "link_preview_options": {"is_disabled": True}}
        if entities := _mentions_as_code(text):
            message["entities"] = entities
        with web.get(api.url(self._options, "sendMessage"), _SECONDS, posting=message) as answer:
            with suppress(ValueError, RecursionError):
                if isinstance(plain := json.load(answer.body), dict):
                    return answer.status, plain
            return answer.status, {}

    def _failure(self, status: int, answer: dict[str, Any]) -> Outcome:
        words = str(answer.get("description") or api.CURES.get(status, "Telegram failed"))
        reason = f"{shorten(words.replace(api.token(self._options), '***'), 200)} (status {status})"
        if status in (400, 403):
            return Outcome(Fate.REFUSED, reason)
        if status in (200, _GATEWAY_TIMEOUT):
            return Outcome(Fate.UNKNOWN, reason)
        match answer:
            case {"parameters": {"retry_after": int(wait)}} if wait >= 0:
                return Outcome(Fate.TRY_AGAIN, reason, wait)
        return Outcome(Fate.TRY_AGAIN, reason)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def split(text: str) -> list[str]:
    """At a line's end or a space where there is one. Telegram refuses a part that is blank."""
    parts = []
    while text:
        start = text[:_MOST_UNITS].encode("utf-16-le")[: 2 * _MOST_UNITS]
        end = len(fitting := start.decode("utf-16-le", "ignore"))
        if end < len(text):
            breaks = (fitting.rfind(mark, end // 2) + 1 for mark in ("\n", " "))
            end = next(filter(None, breaks), end)
        parts.append(text[:end])
        text = text[end:]
    return list(filter(is_visible, parts))


def _mentions_as_code(text: str) -> list[dict[str, Any]]:
    """Telegram finds an @name in plain text too, but not within code. The text stays as it is."""
    spans = [found.span() for found in re.finditer(_MENTION, text)]
    return [
        {"type": "code", "offset": _units(text[:start]), "length": _units(text[start:end])}
        for start, end in (spans if len(spans) <= _MOST_ENTITIES else [(0, len(text))])
    ]
