"""What an update says, in words, and where a reply to it goes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from emrg_tick.conditions.telegram.updates import EDITS, GUEST, MESSAGES, number
from emrg_tick.model.content import Attachment, Message
from emrg_tick.model.words import decoded, shorten

_PRESS = "callback_query"
_UNREADABLE = {
    "voice": "a voice message",
    "audio": "an audio file",
    "video_note": "a video message",
    "video": "a video",
    "animation": "an animation",
    "story": "a story",
}


class Place(NamedTuple):
    conversation: str
    message_id: str
    address: dict[str, Any] | None


def is_an_edit(update: Any) -> bool:
    return any(map(update.get, EDITS))


def _body(update: Any) -> Any:
    """The message, or the one whose button was pressed. None for any other query."""
    own = next(filter(None, map(update.get, (*MESSAGES, *EDITS, GUEST))), None)
    return own or update.get(_PRESS, {}).get("message")


def place_of(update: Any) -> Place | None:
    if not (message := _body(update)):
        return None
    chat, id = number(message["chat"]["id"]), number(message.get("message_id", 0))
    if update.get(GUEST):
        # The bot is no member there, and that chat's id may lead to someone who did not write.
        return Place(f"{chat}/guest-{number(message.get('from', message['chat'])['id'])}", id, None)
    conversation, address = chat, {"chat_id": int(chat)} | dict[str, Any]()
    if message.get("is_topic_message") and (topic := message.get("message_thread_id")):
        conversation += f"/{number(topic)}"
        address["message_thread_id"] = int(topic)
    if person := message.get("direct_messages_topic"):
        conversation += f"/direct-{number(person['topic_id'])}"
        address["direct_messages_topic_id"] = int(person["topic_id"])
    if business := message.get("business_connection_id"):
        conversation += f"/business-{decoded(str(business))}"
        address["business_connection_id"] = decoded(str(business))
    if message["chat"].get("type") != "private":
        address["reply_parameters"] = {"message_id": int(id), "allow_sending_without_reply": True}
    return Place(conversation, "" if _PRESS in update else id, address)


def message_of(update: Any, bot: Any) -> Message:
    message = _body(update)
    if press := update.get(_PRESS):
        words = f"[They pressed the button {press.get('data')}, under: {_text(message)}]"
        return Message(_sender(press), decoded(words))
    parts, attachments = [_text(message)], list(_attachments(message))
    quoted = message.get("reply_to_message")
    # Every message in a topic is a reply to the topic's creation.
    if quoted and "forum_topic_created" not in quoted:
        whose = "you" if quoted.get("from", {}).get("id") == bot["id"] else _sender(quoted)
        parts.insert(0, f"[In reply to {whose}, who wrote: {_text(quoted)}]")
        attachments += _attachments(quoted)
    if part := message.get("quote", {}).get("text"):
        parts.insert(-1, f"[Quoting: {part}]")
    if "forward_origin" in message:
        parts.insert(0, "[Forwarded]")
    if is_an_edit(update):
        parts.insert(0, "[An earlier message, as they have edited it]")
    left_out = (words for key, words in _UNREADABLE.items() if key in message)
    text = decoded("\n".join(parts))
    return Message(_sender(message), text, "", tuple(attachments), tuple(left_out))


def _sender(message: Any) -> str:
    who = message.get("sender_chat") or message.get("from") or message["chat"]
    name = " ".join(str(who[key]) for key in ("title", "first_name", "last_name") if who.get(key))
    handle = f"@{who['username']}" if who.get("username") else f"id {who.get('id')}"
    return decoded(f"{shorten(' '.join(name.split()), 80)} ({handle})" if name else handle)


def _text(message: Any) -> str:
    """It is never empty."""
    entities = message.get("entities") or message.get("caption_entities") or ()
    links = (f"[Link: {one['url']}]" for one in entities if one.get("url"))
    own = message.get("text") or message.get("caption")
    parts = [*(f"[{words}]" for words in _in_words(message)), *filter(None, [own]), *links]
    return "\n".join(map(str, parts)) or "[a message of a kind that cannot be read]"


def _in_words(message: Any) -> Iterator[str]:
    def given(thing: Any, *keys: str) -> str:
        return ", ".join(str(thing[key]) for key in keys if thing.get(key) is not None)

    yield from (words for key, words in _UNREADABLE.items() if key in message)
    if "photo" in message:
        yield "a photo"
    if "document" in message and "animation" not in message:
        yield f"a file: {given(message['document'], 'file_name')}"
    if "venue" in message:
        yield f"a place: {given(message['venue'], 'title', 'address')}"
    if "location" in message:
        yield f"a location: {given(message['location'], 'latitude', 'longitude')}"
    if "contact" in message:
        yield f"a contact: {given(message['contact'], 'first_name', 'last_name', 'phone_number')}"
    if poll := message.get("poll"):
        choices = "; ".join(given(option, "text") for option in poll.get("options", ()))
        yield f"a poll: {given(poll, 'question')} ({choices})"
    if "sticker" in message:
        yield f"a sticker: {given(message['sticker'], 'emoji')}"
    if "dice" in message:
        yield f"a throw: {given(message['dice'], 'emoji', 'value')}"


def _attachments(message: Any) -> Iterator[Attachment]:
    # A photo comes in several sizes, and the largest is the last.
    for photo in message.get("photo", ())[-1:]:
        yield Attachment("photo.jpg", "image/jpeg", str(photo.get("file_id")))
    if (file := message.get("document")) and "animation" not in message:
        name = shorten(decoded(str(file.get("file_name") or "file")), 200)
        kind = decoded(str(file.get("mime_type") or "application/octet-stream"))
        yield Attachment(name, kind, str(file.get("file_id")))
