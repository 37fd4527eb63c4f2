"""Sending a reply to a chat, as plain text that notifies nobody else and fetches no preview."""

import json
import re
from contextlib import suppress
from typing import Any

from emrg_tick.conditions.telegram import api
from emrg_tick.conditions.texts import REPEAT, split, units
from emrg_tick.model.outbox import Fate, OutboxEntry, Outcome, Payload
from emrg_tick.model.reading import Options
from emrg_tick.model.words import shorten
from emrg_tick.system import web

_SECONDS = 60
# Telegram takes 4,096 UTF-16 units in a message, and 100 entities.
MOST_UNITS = 4096 - len(REPEAT)
_MOST_ENTITIES = 100
_URL_OR_MENTION = r"https?://[\w.-]+\.[a-z]{2,}/[\w/.@-]*|((?<!\w)@\w+)"
_GATEWAY_TIMEOUT = 504


def send(options: Options, entry: OutboxEntry, payload: Payload) -> Outcome:
    if not payload.address:
        return Outcome(Fate.REFUSED, "the bot is no member of that chat")
    parts = split(payload.text, MOST_UNITS)
    text = (REPEAT if entry.is_in_doubt else "") + parts[entry.parts_sent]
    try:
        status, answer = _post(options, payload.address, text)
        if new_chat := answer.get("parameters", {}).get("migrate_to_chat_id"):
            status, answer = _post(options, {"chat_id": new_chat}, text)
    except web.Unreachable as error:
        fate = Fate.UNKNOWN if error.may_have_arrived else Fate.TRY_AGAIN
        return Outcome(fate, f"Telegram could not be reached: {error.why}")
    if status == 200 and answer.get("ok") is True:
        return Outcome(Fate.PART_SENT if parts[entry.parts_sent + 1 :] else Fate.SENT)
    return _failure(options, status, answer)


def _post(options: Options, address: dict[str, Any], text: str) -> tuple[int, dict[str, Any]]:
    message = address | {"text": text, "link_preview_options": {"is_disabled": True}}
    if entities := _mentions_as_code(text):
        message["entities"] = entities
    with web.get(api.url(options, "sendMessage"), _SECONDS, posting=message) as answer:
        with suppress(ValueError, RecursionError):
            if isinstance(plain := json.load(answer.body), dict):
                return answer.status, plain
        return answer.status, {}


def _failure(options: Options, status: int, answer: dict[str, Any]) -> Outcome:
    words = str(answer.get("description") or api.CURES.get(status, "Telegram failed"))
    reason = f"{shorten(words.replace(api.token(options), '***'), 200)} (status {status})"
    if status in (400, 403):
        return Outcome(Fate.REFUSED, reason)
    if status in (200, _GATEWAY_TIMEOUT):
        return Outcome(Fate.UNKNOWN, reason)
    match answer:
        case {"parameters": {"retry_after": int(wait)}} if wait >= 0:
            return Outcome(Fate.TRY_AGAIN, reason, wait)
    return Outcome(Fate.TRY_AGAIN, reason)


def _mentions_as_code(text: str) -> list[dict[str, Any]]:
    """Telegram finds an @name in plain text too, but not within code. The text stays as it is."""
    spans = [found.span() for found in re.finditer(_URL_OR_MENTION, text) if found[1]]
    return [
        {"type": "code", "offset": units(text[:start]), "length": units(text[start:end])}
        for start, end in (spans if len(spans) <= _MOST_ENTITIES else [(0, len(text))])
    ]
