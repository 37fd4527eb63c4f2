"""The content of some messages. Their chat is listed once, to see what has happened since."""

import os
from collections import defaultdict
from functools import partial
from typing import Any

from emrg_tick.conditions.base import Order, Request
from emrg_tick.conditions.feishu.lark import Failed, Lark, Login, Page, is_an_id
from emrg_tick.conditions.feishu.messages import message_of, sender_of, text_of
from emrg_tick.model.content import (
    MOST_ATTACHMENTS,
    Attachment,
    Fetched,
    Line,
    Message,
    ReplyTo,
    Skip,
    gone,
    unfetched,
)
from emrg_tick.model.value import dig
from emrg_tick.model.words import count
from emrg_tick.system import processes

_PAGE = 50
# So many are listed even for a task with no memory, to tell what was recalled or answered.
_LEAST_LISTED = 10
# A draft quotes so many of the newest messages, each by so many characters of its two ends.
_MOST_QUOTED, _QUOTED_END = 5, 200


def fetch(request: Request, order: Order) -> Fetched:
    program = request.settings.lark_cli
    settings = request.settings._replace(
        lark_cli=os.path.abspath(program) if os.path.dirname(program) else program
    )
    # lark-cli saves a file only below the folder that it starts in.
    lark = Lark(settings, request.seconds, partial(processes.call, cwd=order.folder))
    login, items, history = lark.login(), dict[str, Message | Skip](), tuple[Line, ...]()
    chats: dict[tuple[str, ...], dict[str, Message]] = defaultdict(dict)
    for id, saved in order.items.items():
        if saved and is_an_id(id):
            chats[saved.facts.get("chat_id", ""), saved.facts.get("thread_id", "")][id] = saved
        else:
            items[id] = unfetched(
                "its text is not stored, and the searches have not found it again"
            )
    for (chat, thread), messages in chats.items():
        page, why_unlisted = _list(lark, chat, thread, len(messages) + order.history)
        listed = {one["message_id"]: one for one in reversed(page.messages)}
        # A search gives no order. Those that the list does not reach are the oldest.
        for id in (*(id for id in messages if id not in listed), *filter(messages.get, listed)):
            items[id] = item = _as_it_is_now(id, messages[id], listed, page.has_more, login)
            if isinstance(item, Message):
                item = item.without(why_unlisted) if why_unlisted and order.history else item
                items[id] = _with_files(lark, id, item, order)
        if order.history:
            history = _history(listed, messages, login, order.history)
    return Fetched(items, _reply_to(items, login), history)


def _list(lark: Lark, chat: str, thread: str, number: int) -> tuple[Page, str]:
    """The newest first; and words for the list, if Feishu refuses this one."""
    which = ("+chat-messages-list", "--chat-id", chat)
    which = ("+threads-messages-list", "--thread", thread) if thread else which
    size, why = str(min(max(number, _LEAST_LISTED), _PAGE)), "its id is not known"
    try:
        if chat or thread:
            return lark.messages(*which, "--order", "desc", "--page-size", size), ""
    except Failed as failed:
        if not failed.is_about_one_thing:
            raise
        why = str(failed)
    return Page([], False), f"the chat's other messages, which could not be fetched: {why}"


def _as_it_is_now(
    id: str, saved: Message, listed: dict[str, Any], has_more: bool, login: Login
) -> Message | Skip:
    """`listed` is by id, oldest first. Times are only to the minute, so that order counts."""
    ids, plain = list(listed), listed.get(id)
    later = ids[ids.index(id) + 1 :] if plain else ids if has_more else []
    if plain and plain.get("deleted") is True:
        return gone("it was recalled")
    if saved.facts.get("is_direct") and any(_is_the_hosts(listed[one], login) for one in later):
        return gone("you have answered it")
    message = message_of(plain, saved.facts) if plain else saved
    if plain and (quoted := listed.get(str(plain.get("reply_to")))) and not quoted.get("deleted"):
        words = f"[In reply to {_who(quoted, login) or 'you'}, who wrote: {text_of(quoted)}]"
        return message._replace(text=f"{words}\n{message.text}")
    return message


def _is_the_hosts(plain: Any, login: Login) -> bool:
    return bool(dig(plain, "sender", "id") == login.host and not plain.get("deleted"))


def _who(plain: Any, login: Login) -> str:
    """Empty for the task's own bot."""
    if login.app and dig(plain, "sender", "id") == login.app:
        return ""
    return f"{sender_of(plain)}, your owner" if _is_the_hosts(plain, login) else sender_of(plain)


def _history(
    listed: dict[str, Any], new: dict[str, Message], login: Login, most: int
) -> tuple[Line, ...]:
    """What a sender has added in a direct chat is left for its own turn, once a search finds it."""
    is_direct = any(one.facts.get("is_direct") for one in new.values())
    last = max((number for number, id in enumerate(listed) if id in new), default=-1)
    lines = []
    for number, (id, plain) in enumerate(listed.items()):
        is_later = number > last
        if id not in new and not plain.get("deleted") and not (is_later and is_direct):
            when = "[Written after the new messages] " if is_later else ""
            lines.append(Line(0, _who(plain, login), when + text_of(plain)))
    return tuple(lines[-most:])


def _with_files(lark: Lark, id: str, message: Message, order: Order) -> Message:
    fetched = []
    if more := len(message.attachments[MOST_ATTACHMENTS:]):
        message = message.without(count(more, "more attachment"))
    for attachment in message.attachments[:MOST_ATTACHMENTS]:
        try:
            fetched.append(_download(lark, id, attachment, order))
        except Failed as failed:
            message = message.without(f"{attachment.name}, which could not be fetched: {failed}")
    return message._replace(attachments=tuple(fetched))


def _download(lark: Lark, id: str, attachment: Attachment, order: Order) -> Attachment:
    name = order.path_for(attachment.name).name
    kind = "image" if attachment.ref.startswith("img_") else "file"
    what = ("--message-id", id, "--file-key", attachment.ref, "--type", kind)
    lark.im("+messages-resources-download", "--as", "user", *what, "--output", name)
    # The name may have gained an ending.
    if not (path := next(order.folder.glob(f"{name}*"), None)):
        raise Failed("lark-cli saved no file")
    return attachment._replace(path=str(path))


def _ends_of(text: str) -> str:
    return text if len(text) <= 2 * _QUOTED_END else f"{text[:_QUOTED_END]} … {text[-_QUOTED_END:]}"


def _reply_to(items: dict[str, Message | Skip], login: Login) -> ReplyTo:
    """It has all that a draft needs too, since only sending may show that the bot cannot speak."""
    messages = {id: one for id, one in items.items() if isinstance(one, Message)}
    said = [f"{one.sender}: {_ends_of(one.text)}" for one in messages.values()]
    more = [f"({count(len(said) - _MOST_QUOTED, 'earlier message')})"] * (len(said) > _MOST_QUOTED)
    is_direct = any(one.facts.get("is_direct") for one in messages.values())
    address = {
        "message_id": next(reversed(messages), ""),
        "host": login.host,
        "question": "\n".join(more + said[-_MOST_QUOTED:]),
    }
    return ReplyTo(address, True, "the bot cannot speak in a direct chat" if is_direct else "")
