"""What a condition tells the rules: what it is like, and what its source holds."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from emrg_tick.model.content import About, ReplyMode
from emrg_tick.model.value import Value

MAX_ITEMS = 100_000
# Of one answer from a server or a program. So many can be parsed within 512 MB.
MAX_ANSWER_BYTES = 24 * 2**20
_VERSION_MARK = " #"


class Form(StrEnum):
    """What an option's value is."""

    TEXT = "text"
    PATH = "path"
    URL = "url"
    PORT = "port"
    FLAG = "flag"
    COMMAND = "command"


class Option(Value):
    name: str
    form: Form
    # What to write, for an error.
    example: str
    # Whether a list may be given. Its value is then always a tuple.
    is_many: bool = False
    is_required: bool = False
    # What each value must match, if not any text will do.
    pattern: str = ""
    # False if it only says how to get in, or which items count. Changing it then keeps the inbox.
    identifies_source: bool = True
    default: str | int | None = None
    # Whether it is applied to the source's answer, so that tasks which differ in it share a read.
    filters_the_answer: bool = False
    # What a refusal tells the user to do, if the example does not say enough.
    advice: str = ""
    # A value that stands for all others, and so cannot be in a list with them.
    wildcard: str = ""
    # Another option, which can stand in the place of this required one.
    or_else: str = ""
    # Whether `reply: send` needs it.
    is_needed_to_send: bool = False


# By name, those that were given or have a default.
Options = Mapping[str, Any]


class Traits(Value):
    # What one of its items is called in a sentence.
    noun: str
    # A slow source is read after other runs have been handed over, under a lock of its own.
    # A quick one is read first, and again before a late hand-over.
    slow: bool
    # How many seconds back a check can see, if that is limited.
    reach: int | None = None
    # Whether a task without `run` may use it. Its daemon reads the same record, and must know it.
    known_to_daemons: bool = False
    # Whether it answers with a Level, and not with Items.
    is_level: bool = False
    # Whether the first check passes over what is there.
    warms_up: bool = True
    # Whether it lists what is waiting, so that an item which leaves it has been dealt with.
    lists_waiting: bool = False
    # Whether it lists all that exists, so that an item which leaves it cannot be worked on.
    lists_all: bool = False
    # Whether an item keeps its stamp in a new epoch, so that it can be followed to its new id.
    renumbers: bool = False
    # How many done ids are kept, if that is by their number and not by their age.
    most_kept: int | None = None
    # The seconds between checks, for a mapping that has no `every`.
    every: int = 300
    options: tuple[Option, ...] = ()
    # What an agent's answer becomes. It is NONE for a source that takes no replies.
    default_reply: ReplyMode = ReplyMode.NONE
    # Whether it forgets an item once the tick has saved its content. It is then read at all times.
    confirms: bool = False
    # Whether it gives a turn the conversation's earlier messages, in place of the tick's memory.
    has_history: bool = False
    # Whether a reply may be sent again when it is unknown if it has arrived.
    may_repeat: bool = True
    # How many replies one party is sent in a day. Further ones are drafts.
    most_sent_a_day: int | None = None

    @property
    def scrolls(self) -> bool:
        """Whether it lists only its newest items, so that a late check can miss some."""
        return not (self.is_level or self.lists_waiting or self.reach)


class Items(Value):
    """The ids that the source holds. Each wakes a task once."""

    ids: tuple[str, ...]
    # Why there may be more than these.
    cut_off: str | None = None
    # The start of the period that was searched, and the API calls that it cost.
    since: str | None = None
    calls: int = 0
    # The ids that the source returned and that do not count, by the reason: "from an app".
    left_out: dict[str, tuple[str, ...]] = {}
    # It changes when the source numbers its items anew, so that the old ids mean nothing.
    epoch: str = ""
    # The same ids by `digest` of their place, from a source that has several and warms up.
    by_place: dict[str, tuple[str, ...]] = {}
    # By id, a number that changes when another item, or the same one put back, takes the id.
    stamps: dict[str, int] = {}
    # By id, when it was last written, from a source that a run can write to.
    written: dict[str, float] | None = None
    # What is amiss, though the check could go on. It is a problem.
    warning: str = ""
    # For each part that could not be read, how its ids begin. None of those counts as gone.
    unread: tuple[str, ...] = ()
    # How many items have changed so recently that they are left for the next check.
    unsettled: int = 0
    # By id, for a task that is given content.
    about: dict[str, About] = {}
    # Those of `ids` that need no run, each with the reason, which the history is told.
    unwanted: dict[str, str] = {}
    # The seconds that the source asks for before the next check.
    rest: int = 0

    @property
    def unknown_ids(self) -> tuple[str, ...]:
        """How the ids begin that may be there, though they are not listed."""
        return ("",) if self.cut_off else self.unread


class Level(Value):
    """Something that holds until it is dealt with. A wake does not consume it."""

    holds: bool
    reason: str
    # Changes whenever what holds does, so that a level that is stuck can be told.
    digest: str = ""
    # False if the source does not exist. Just after it did, that is `unknown`.
    has_source: bool = True
    # Something that may have been meant for the task and does not count. It is a problem.
    warning: str = ""
    # A part that cannot be read. It may be half-written, so it is a problem only if it stays.
    flaw: str = ""
    # What the source holds, for a person who asks: how many count, where the first few of them
    # are to be found, and how many do not count, by the reason.
    number: int = 0
    lines: tuple[str, ...] = ()
    left_out: dict[str, int] = {}


class Unknown(Value):
    """Why the source cannot tell."""

    reason: str


Reading = Items | Level | Unknown
# By condition, then by task.
Readings = dict[str, Mapping[str, Reading]]


def digest(text: str) -> str:
    """What stands for a text that may hold a secret."""
    from hashlib import sha256

    return sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def item_id(handle: str, version: str) -> str:
    """The id of an item that can change. Its handle is what a run is given to find it by."""
    return f"{handle}{_VERSION_MARK}{version}"


def handle_of(id: str) -> str:
    return id.rpartition(_VERSION_MARK)[0] or id
