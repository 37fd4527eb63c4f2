"""Fitting items' content into what one run is given. Whatever does not fit is named."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from emrg_tick.model.content import (
    MOST_ATTACHMENTS,
    MOST_CHARACTERS,
    Attachment,
    Line,
    Message,
    Skip,
    SkipKind,
    unfetched,
)
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import handle_of
from emrg_tick.model.task import Task
from emrg_tick.model.words import cause, count
from emrg_tick.system import files, text

# Of all of a run's attachments together, for an agent.
_MOST_BYTES = 20 * 2**20
# No more is read of a file to tell what it is. That is more text than a run is given.
_MOST_READ = 2**20
# A sender can call a file anything, and an agent's service refuses a request with a wrong type.
_BEGINNINGS = {
    b"\xff\xd8\xff": "image/jpeg",
    b"\x89PNG": "image/png",
    b"GIF8": "image/gif",
    b"%PDF-": "application/pdf",
}


class RunInput(NamedTuple):
    # By condition and id, in order.
    messages: dict[tuple[str, str], Message]
    history: Sequence[Line] = ()
    # The run's other items.
    skipped: dict[tuple[str, str], Skip] = {}
    # As in a Result.
    seen: dict[str, dict[str, str]] = {}

    @property
    def attachments(self) -> list[Attachment]:
        return [one for message in self.messages.values() for one in message.attachments]

    @property
    def left_out(self) -> tuple[str, ...]:
        return tuple(what for message in self.messages.values() for what in message.left_out)

    def without(self, what: str) -> "RunInput":
        """For what is left out of the whole, and not of one message."""
        first = {key: one.without(what) for key, one in list(self.messages.items())[:1]}
        return self._replace(messages=self.messages | first)


def fit(given: RunInput, readable: Mapping[str, int] | None) -> RunInput:
    """Only the first message can be cut. Once one does not fit, it and those after it are left for
    the next run. The memory gets the room that remains.

    `readable` is as in an agent's `Program`, or None for a command, which gets every file.
    """
    messages, skipped = dict[tuple[str, str], Message](), dict(given.skipped)
    room, bytes_left, files_left, is_full = MOST_CHARACTERS, _MOST_BYTES, MOST_ATTACHMENTS, False
    for key, message in given.messages.items():
        try:
            message, size = (message, 0) if is_full else _fitted(message, readable)
        except OSError as error:
            skipped[key] = unfetched(f"it cannot be read: {cause(error)}")
            continue
        room, bytes_left = room - len(message.text), bytes_left - size
        files_left -= len(message.attachments)
        is_full = is_full or (bool(messages) and min(room, bytes_left, files_left) < 0)
        if is_full:
            skipped[key] = Skip(SkipKind.LATER)
        else:
            messages[key] = message
    history = list(given.history)
    room = MOST_CHARACTERS - sum(len(one.text) for one in messages.values())
    while sum(len(line.text) for line in history) > room:
        history.pop(0)
    fitted, cut = RunInput(messages, history, skipped), len(given.history) - len(history)
    return fitted.without(f"{count(cut, 'earlier message')} of the history") if cut else fitted


def _fitted(message: Message, readable: Mapping[str, int] | None) -> tuple[Message, int]:
    """As a run with no other would be given it, and the bytes of the files that an agent gets."""
    message, kept, size = _with_text(message._replace(text=""), message.text, "its text"), [], 0
    for one in message.attachments:
        with open(files.open_regular(one.path), "rb") as file:
            start, length = file.read(_MOST_READ), os.fstat(file.fileno()).st_size
        # A whole line cannot end in the middle of a letter.
        start = start if length <= _MOST_READ else start[: start.rfind(b"\n") + 1 or None]
        one, words = _as_it_is(one, start)
        if words is not None:
            message = _with_text(message, f"\n[The file {one.name} says:]\n{words}", one.name)
            if length > _MOST_READ:
                message = message.without(f"{one.name} after its first {_MOST_READ >> 20} MB")
        if readable is None:
            kept.append(one)
        elif words is None and (why := _unfit(one, length, readable, _MOST_BYTES - size)):
            message = message.without(f"{one.name} ({one.type}), which {why}")
        elif words is None:
            kept.append(one)
            size += length
    return message._replace(attachments=tuple(kept)), size


def _with_text(message: Message, words: str, name: str) -> Message:
    room = MOST_CHARACTERS - len(message.text)
    if len(words) > room:
        message = message.without(f"the last {count(len(words) - room, 'character')} of {name}")
    return message._replace(text=message.text + words[:room])


def _as_it_is(attachment: Attachment, data: bytes) -> tuple[Attachment, str | None]:
    """With its real type; and its text, if it is a text file."""
    kinds = [kind for start, kind in _BEGINNINGS.items() if data.startswith(start)]
    kinds += ["image/webp"] if data[:4] + data[8:12] == b"RIFFWEBP" else []
    if kinds:
        return attachment._replace(type=kinds[0]), None
    if attachment.type.startswith("image/") or attachment.type in _BEGINNINGS.values():
        attachment = attachment._replace(type="application/octet-stream")
    saved = text.decode(data)
    return attachment, saved.text if saved and "\0" not in saved.text else None


def _unfit(one: Attachment, length: int, readable: Mapping[str, int], bytes_left: int) -> str:
    if one.type not in readable:
        return "the agent cannot read"
    return "is too large for the agent" if length > min(readable[one.type], bytes_left) else ""


def for_a_command(given: RunInput) -> dict[str, Any]:
    """The file that EMRG_TICK_CONTENT names."""
    items = [
        {"condition": condition, "handle": handle_of(id)} | _plain(message, "name", "type", "path")
        for (condition, id), message in given.messages.items()
    ]
    return {"items": items, "history": list(map(_plain_line, given.history))}


def for_an_agent(given: RunInput, notes: Sequence[str]) -> dict[str, Any]:
    """Empty parts are left out, since each would be paid for."""
    numbered = enumerate(given.messages.values(), 1)
    items = [_filled({"number": number} | _plain(one, "name", "type")) for number, one in numbered]
    earlier = {"history": list(map(_plain_line, given.history)), "notes": list(notes)}
    return _filled(earlier) | {"items": items}


def _filled(plain: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in plain.items() if value}


def _plain(message: Message, *of_attachments: str) -> dict[str, Any]:
    return {
        "from": message.sender,
        "subject": message.subject,
        "text": message.text,
        "attachments": [
            {key: getattr(one, key) for key in of_attachments} for one in message.attachments
        ],
        "left_out": list(message.left_out),
    }


def _plain_line(line: Line) -> dict[str, Any]:
    """No sender can have the role of the task's own replies."""
    role = "user" if line.sender else "assistant"
    return {"role": role, "from": line.sender or "you", "text": line.text}


def prompt_of(task: Task) -> str:
    """Raises Failure."""
    if not task.prompt_file:
        return task.prompt
    saved = text.read("prompt_file", task.prompt_file)
    if not saved or not saved.text.strip():
        raise Failure(f"prompt_file {task.prompt_file} holds no text; say in it what to do")
    return saved.text
