"""What items say, for a task that is given their content, and what a conversation remembers."""

from enum import StrEnum
from typing import Any

from emrg_tick.model.instants import Instant
from emrg_tick.model.value import Stored, Value
from emrg_tick.model.words import shorten

# Of content and memory together, in one run.
MOST_CHARACTERS = 200_000
# What an attachment counts as until it has been fetched.
ATTACHMENT_SIZE = 10_000
MOST_ATTACHMENTS = MOST_CHARACTERS // ATTACHMENT_SIZE


class ReplyMode(StrEnum):
    SEND = "send"
    DRAFT = "draft"
    NONE = "none"

    @property
    def converses(self) -> bool:
        return self is not ReplyMode.NONE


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
    # What else its source needs to know of it. No run is given this.
    facts: dict[str, str] = {}

    @property
    def label(self) -> str:
        """All of it that an alert or the history may quote."""
        sender, subject = (
            shorten(" ".join(one.split()), 100) for one in (self.sender, self.subject)
        )
        return f'{sender}: "{subject}"' if subject else sender

    @property
    def size(self) -> int:
        return len(self.text) + ATTACHMENT_SIZE * len(self.attachments)

    def without(self, what: str) -> "Message":
        return self._replace(left_out=(*self.left_out, what))


class About(Value):
    """What a check tells of an item, for a task that is given content."""

    conversation: str = ""
    label: str = ""
    # About how many characters it has.
    size: int = 1
    # Whom the caps count by, if one person can begin many conversations.
    party: str = ""
    # Its content, if that cannot be fetched later. It is kept until the item is closed.
    saved: Message | None = None


class SkipKind(StrEnum):
    # It no longer exists, or needs nobody.
    GONE = "gone"
    # It cannot be fetched.
    FAILED = "failed"
    # It is left for the next run.
    LATER = "later"


class Skip(Stored):
    """Why a run was not given one of its items. That costs nothing."""

    kind: SkipKind
    reason: str = ""


def gone(reason: str) -> Skip:
    return Skip(SkipKind.GONE, reason)


def unfetched(reason: str) -> Skip:
    return Skip(SkipKind.FAILED, reason)


class ReplyTo(Value):
    """Where the reply of a turn goes."""

    # JSON for the source's `send`. With None, the reply can only be held.
    address: dict[str, Any] | None = None
    # Whether the source can put a draft where the user finds it. Otherwise a draft is held.
    takes_drafts: bool = False
    # Why this reply can only be a draft.
    why_a_draft: str = ""


class Fetched(Value):
    # By id, for each item that was asked for.
    items: dict[str, Message | Skip]
    reply_to: ReplyTo = ReplyTo()
    # The conversation's other messages, from a source that `has_history`.
    history: tuple["Line", ...] = ()
    # By id, from a source whose items grow: how to tell later what is new in one.
    seen: dict[str, str] = {}


class IdsInUse(Value):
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
