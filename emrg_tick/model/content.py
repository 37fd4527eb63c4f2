"""What items say, for a task that is given their content, and what a conversation remembers."""

from enum import StrEnum
from typing import Any, NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.model.stored import Stored

# Of content and memory together, in one run.
MOST_CHARACTERS = 200_000
# What an attachment counts as until it has been fetched, so that a run gets at most twenty.
ATTACHMENT_SIZE = 10_000


class ReplyMode(StrEnum):
    SEND = "send"
    DRAFT = "draft"
    NONE = "none"


class Attachment(Stored):
    name: str
    type: str
    # What its source knows it by, and where it lies once it has been fetched.
    ref: str = ""
    path: str = ""


class Message(Stored):
    sender: str
    text: str
    subject: str = ""
    attachments: tuple[Attachment, ...] = ()
    # Words for whatever was cut, or could not be read.
    left_out: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.text) + ATTACHMENT_SIZE * len(self.attachments)

    def without(self, what: str) -> "Message":
        return self._replace(left_out=(*self.left_out, what))


class About(NamedTuple):
    """What the rules need to know of an item that has content."""

    conversation: str
    # Its sender and subject.
    label: str
    size: int


class Fetched(NamedTuple):
    # By id. An item that is not here has gone for good.
    messages: dict[str, Message]
    # Where a reply to them goes. None if it can only be a draft.
    address: dict[str, Any] | None = None


class Kept(NamedTuple):
    """The ids for which a source has to keep content, and those that a turn has dealt with."""

    open: frozenset[str] = frozenset()
    answered: frozenset[str] = frozenset()


class Line(Stored):
    """One message that a conversation remembers."""

    # When its turn ended.
    at: Instant
    # Empty for the task's own reply, which has the id of its entry in the outbox.
    sender: str
    text: str
    entry_id: str = ""


LEFT_TO_A_PERSON = "[No reply was sent. The matter was left to a person.]"
