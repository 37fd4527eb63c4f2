"""Replying as the bot, or sending the host a draft. The tick never speaks as the host."""

import json
import re

from emrg_tick.conditions.base import Request
from emrg_tick.conditions.feishu.lark import INVALID, Failed, Lark
from emrg_tick.conditions.texts import REPEAT, split
from emrg_tick.model.outbox import Fate, OutboxEntry, Outcome, Payload, as_a_draft

# The text is an argument, and a command line on Windows has room for 8,191 characters.
_MOST_UNITS = 3000
# Feishu drops a repeat of a key for an hour. One attempt may take five minutes.
_KEY_LASTS = 3600 - 300
# The bot is not in the chat, is muted there, or may not write to that user.
_CANNOT_SPEAK = (230002, 230013, 230035)
_NETWORK = 4
_BEFORE_SENDING = r"(?i)dial |lookup |no such host|connection refused|certificate|proxyconnect"


def send(request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
    if not entry.is_draft:
        outcome, code = _attempt(request, entry, payload, is_draft=False)
        if code not in _CANNOT_SPEAK:
            return outcome
    outcome, _ = _attempt(request, entry, payload, is_draft=True)
    if outcome.fate is Fate.SENT and not entry.is_draft:
        return Outcome(Fate.SENT, as_a_draft("the bot cannot speak in that chat"))
    return outcome


def _attempt(
    request: Request, entry: OutboxEntry, payload: Payload, is_draft: bool
) -> tuple[Outcome, int | None]:
    """With Feishu's error code, if it gave one."""
    assert payload.address
    parts, key_holds = split(payload.text, _MOST_UNITS), request.now < entry.queued + _KEY_LASTS
    text, where = parts[entry.parts_sent], ("--message-id", payload.address["message_id"])
    if is_draft:
        where = ("--user-id", payload.address["host"])
        if not entry.parts_sent:
            text = f"{payload.address['question']}\n\nA draft of a reply, not sent:\n\n{text}"
    text = (REPEAT if entry.is_in_doubt and not key_holds else "") + text
    key = f"{entry.run_id[:32]}-{'draft' if is_draft else 'reply'}-{entry.parts_sent}"
    command = "+messages-send" if is_draft else "+messages-reply"
    what = ("--msg-type", "text", "--content", _as_plain_text(text), "--idempotency-key", key)
    try:
        Lark(request.settings, request.seconds).im(command, "--as", "bot", *where, *what)
    except Failed as failed:
        return Outcome(_fate(failed, key_holds), str(failed), failed.wait), failed.code
    return Outcome(Fate.PART_SENT if parts[entry.parts_sent + 1 :] else Fate.SENT), None


def _as_plain_text(text: str) -> str:
    """Feishu takes `<at user_id="all">` for a mention, even in plain text."""
    text = re.sub(r"(?i)<(?=\s*/?\s*at\b)", "＜", text).replace("@_", "@\u200b_")
    # On Windows lark-cli is a batch file, which would expand %NAME%.
    return json.dumps({"text": text}, ensure_ascii=False).replace("%", "\\u0025")


def _fate(failed: Failed, key_holds: bool) -> Fate:
    if failed.is_about_one_thing or failed.status == INVALID:
        return Fate.REFUSED
    was_cut_off = failed.status == _NETWORK and not re.search(_BEFORE_SENDING, str(failed))
    if failed.status is None or failed.status < 0 or was_cut_off:
        return Fate.TRY_AGAIN_IN_DOUBT if key_holds else Fate.UNKNOWN
    return Fate.TRY_AGAIN
