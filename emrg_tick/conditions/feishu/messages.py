"""What a message of lark-cli's says, and which conversation it belongs to."""

import re
from typing import Any

from emrg_tick.conditions.feishu.lark import is_an_id
from emrg_tick.model.content import About, Attachment, Message
from emrg_tick.model.value import dig
from emrg_tick.model.words import decoded, shorten

# How lark-cli renders a picture and a file within a message's text.
_PICTURE = r"(?:\[Image: |!\[[^\]\n]{0,100}\]\()(img_[\w-]+)"
_FILE = r"""<file key="(file_[\w-]+)" name="((?:[^"\\]|\\.){0,300})"/>"""
_UNREADABLE = {"audio": "a voice message", "media": "a video", "sticker": "a sticker"}


def sender_of(plain: Any) -> str:
    """It ends with the id, which nobody can choose."""
    name, id = (str(dig(plain, "sender", key) or "") for key in ("name", "id"))
    name = shorten(" ".join(name.split()), 60)
    return decoded(f"{name} ({id or 'no id'})" if name else id or "someone")


def text_of(plain: Any) -> str:
    kind = str(plain.get("msg_type"))
    if kind in _UNREADABLE:
        return f"[{_UNREADABLE[kind]}]"
    return decoded(str(plain.get("content") or "")) or "[a message of a kind that cannot be read]"


def message_of(plain: Any, facts: dict[str, str]) -> Message:
    kind, text = str(plain.get("msg_type")), text_of(plain)
    # In a message of plain text, such a key is only what someone has typed.
    keys = "" if kind == "text" else text
    pictures = (Attachment(key, "image/jpeg", key) for key in re.findall(_PICTURE, keys))
    files = (
        Attachment(name, "application/octet-stream", key) for key, name in re.findall(_FILE, keys)
    )
    left_out = [_UNREADABLE[kind]] if kind in _UNREADABLE else []
    left_out += ["a video"] if "[Media" in keys else []
    attachments = tuple(dict.fromkeys((*pictures, *files)))
    return Message(sender_of(plain), text, "", attachments, tuple(left_out), facts)


def about(plain: Any, is_direct: bool) -> About:
    facts = {key: plain[key] for key in ("chat_id", "thread_id") if is_an_id(plain.get(key))}
    conversation = "/".join(facts.values()) or plain["message_id"]
    message = message_of(plain, facts | ({"is_direct": "yes"} if is_direct else {}))
    return About(conversation, message.label, message.size, saved=message)
