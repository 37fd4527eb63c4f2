"""What one field's text means, and the reader that gathers all that is wrong with a record.

Each function of a node returns its value, or raises Invalid.
"""

import os
import re
import sys
from collections.abc import Callable, Mapping
from datetime import tzinfo
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, TypeVar

import yaml

from emrg_tick.model.reading import Traits
from emrg_tick.model.words import (
    DOLLARS_ADVICE,
    LONGEST_DURATION,
    WEEKDAYS,
    bare_words,
    parse_dollars,
    parse_duration,
    shorten,
)
from emrg_tick.tasks.document import Document, Node

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{0,31}")
_NUMBER = re.compile(r"[-+]?[0-9][0-9_]{0,30}")
DAEMON_READS = "as emrgd reads this record too"
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
T = TypeVar("T")


class YamlType(StrEnum):
    """The types of YAML, in the words that a message uses."""

    TEXT = "text"
    NUMBER = "a number"
    BOOLEAN = "true or false"
    DATE = "a date"
    NULL = "empty"
    LIST = "a list"
    MAPPING = "a mapping"


_KINDS = {
    "int": YamlType.NUMBER,
    "float": YamlType.NUMBER,
    "bool": YamlType.BOOLEAN,
    "timestamp": YamlType.DATE,
    "null": YamlType.NULL,
}


class Invalid(Exception):
    """The message says what to write instead."""


def show(node: Node) -> str:
    """A value as an error quotes it."""
    if node.null:
        return "empty"
    if isinstance(node.value, str):
        return node.value if _NUMBER.fullmatch(node.value) else f'"{shorten(node.value, 60)}"'
    kind = "list" if isinstance(node.value, list) else "mapping"
    return f"a {kind}" if node.value else f"an empty {kind}"


def kind(node: Node) -> YamlType:
    """The type that PyYAML gives a value, and so emrgd."""
    if not isinstance(node.value, str):
        return YamlType.LIST if isinstance(node.value, list) else YamlType.MAPPING
    resolver: Any = yaml.resolver.Resolver()
    tag = resolver.resolve(yaml.ScalarNode, node.value, (node.bare, False)).rpartition(":")[2]
    return _KINDS.get(tag, YamlType.TEXT)


def _scalar(node: Node) -> str:
    return node.value.strip() if isinstance(node.value, str) and not node.null else ""


def text(node: Node) -> str:
    if not isinstance(node.value, str) or not _scalar(node) or "\0" in node.value:
        raise Invalid("write some text, with no NUL character")
    return node.value


def closing_line(node: Node) -> str:
    line = _scalar(node)
    if not bare_words(line) or not line.isprintable() or len(line) > 200:
        raise Invalid("write a few words on one line, such as ROUND DONE")
    return line


def name(node: Node) -> str:
    if node.null or not isinstance(node.value, str) or not NAME.fullmatch(node.value):
        raise Invalid("write up to 32 letters, digits and hyphens, not starting with a hyphen")
    return node.value


def boolean(node: Node) -> bool:
    if (value := _BOOLEANS.get(_scalar(node).lower())) is None:
        raise Invalid("write true or false")
    return value


def whole(node: Node, least: int = 1, unit: str = "") -> int:
    written = _scalar(node)
    if not _NUMBER.fullmatch(written):
        if unit and (meant := parse_duration(written)):
            raise Invalid(f"write {meant}, in seconds, {DAEMON_READS}")
        what = f"a whole number of{unit}" if unit else "a whole number"
        raise Invalid(f"write {what}, at least {least}")
    value = int(written.replace("_", ""))
    _check_range(value, least, unit)
    if value and written.lstrip("+").startswith("0"):
        raise Invalid(f"YAML takes a leading zero to mean octal, so write {value}")
    return value


def _check_range(value: int, least: int, unit: str) -> None:
    if value < least:
        raise Invalid(f"the least is {least}{unit}")
    if value > LONGEST_DURATION:
        raise Invalid(f"the most is {LONGEST_DURATION}{unit}")


def length(node: Node, least: int = 60) -> int:
    """Seconds, which may be written with units."""
    written = _scalar(node)
    if (value := parse_duration(written)) is not None:
        _check_range(value, least, " seconds")
        return value
    if not _NUMBER.fullmatch(written):
        raise Invalid(f"write whole seconds, at least {least}, or a time such as 90s, 5m, 4h or 1d")
    return seconds(node, least)


def dollars(node: Node) -> float:
    if amount := parse_dollars(_scalar(node)):
        return amount
    raise Invalid(DOLLARS_ADVICE)


def seconds(node: Node, least: int = 60) -> int:
    return whole(node, least, " seconds")


def time_of_day(node: Node) -> int:
    """Minutes since midnight."""
    written = _scalar(node)
    if found := re.fullmatch(r"([0-9]{1,2}):([0-5][0-9])", written):
        if (minutes := int(found[1]) * 60 + int(found[2])) <= 1440:
            return minutes
    # A program that loads and saves YAML turns a bare 18:00 into 1080. That is taken back
    # only where it cannot also be a time with its colon left out.
    elif re.fullmatch(r"[1-9][0-9]{1,3}", written) and 60 <= (minutes := int(written)) <= 1440:
        if minutes % 100 >= 60:
            return minutes
        as_digits = minutes // 100 * 60 + minutes % 100
        raise Invalid(f'write "{hh_mm(minutes)}" or "{hh_mm(as_digits)}", whichever is meant')
    raise Invalid('write a time from "00:00" to "24:00"')


def hh_mm(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def days(node: Node) -> tuple[int, ...]:
    """Days of the week, with Monday as 0."""
    items = node.value if isinstance(node.value, list) else [node]
    chosen: set[int] = set()
    for span in "".join(",".join(map(_scalar, items)).lower().split()).split(","):
        first, dash, last = span.partition("-")
        start, end = _day(first), _day(last if dash else first)
        chosen.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return tuple(sorted(chosen))


def _day(word: str) -> int:
    for number, day in enumerate(WEEKDAYS):
        if word in (day, day[:3]):
            return number
    raise Invalid("write days such as mon, mon-fri or mon,wed; or workdays, or holidays")


def zone(node: Node) -> tzinfo:
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(_scalar(node))
    except (KeyError, ValueError, OSError):
        if not available_timezones():
            raise Invalid("this machine has no time-zone data; install tzdata") from None
        raise Invalid("write an IANA name such as Asia/Shanghai") from None


def command(node: Node) -> str | tuple[str, ...]:
    if isinstance(node.value, str):
        return text(node)
    words = [item.value for item in node.items]
    argv = tuple(word for word in words if isinstance(word, str) and "\0" not in word)
    if not argv or not argv[0] or len(argv) < len(words):
        raise Invalid("write a shell command, or a list of words with any that hold : in quotes")
    return argv


def holds_cron(node: Node) -> bool:
    """Whether it is a cron expression, or a list or mapping with one directly in it."""
    expression = r"([\d*][\d*/,-]* +){2}(\S+ +){2}\S+|@(hourly|daily|weekly|monthly|yearly)"
    nodes = (node, *node.items, *node.fields.values())
    return any(isinstance(one.value, str) and re.fullmatch(expression, one.value) for one in nodes)


def for_system(text: str) -> str:
    """Under an ASCII locale, text reaches the system as its UTF-8 bytes."""
    return os.fsdecode(text.encode()) if sys.getfilesystemencoding() == "ascii" else text


class Note(NamedTuple):
    line: int
    text: str


class RecordReader:
    def __init__(
        self, document: Document, record: Node, conditions: Mapping[str, Traits], year: int = 0
    ) -> None:
        self.document = document
        # The present one, around which a calendar is looked up.
        self.year = year
        self.record = record
        self.conditions = conditions
        # Each of these stops the task.
        self.errors: list[Note] = []

    @property
    def has_command(self) -> bool:
        """A record of EMRG's has a type, and its `agent` is not ours."""
        fields = self.record.fields
        return "run" in fields or ("agent" in fields and "type" not in fields)

    def refuse(self, node: Node, text: str) -> None:
        self.errors.append(Note(node.line, text))

    def refuse_value(self, path: str, node: Node, advice: object) -> None:
        if path.partition(".")[0] in ("interval", "schedule", "when", "collect") and holds_cron(
            node
        ):
            advice = f"that goes in the field cron{'' if self.has_command else ', which needs run'}"
        self.refuse(node, f"{path} is {show(node)}; {advice}")

    def read(self, path: str, node: Node, read_value: Callable[[Node], T]) -> T | None:
        try:
            return read_value(node)
        except Invalid as advice:
            self.refuse_value(path, node, advice)
            return None

    def read_length(self, path: str, node: Node, least: int = 60) -> int | None:
        """A daemon takes only whole seconds."""
        read_value = length if self.has_command else seconds
        return self.read(path, node, partial(read_value, least=least))

    def read_path(self, key: str, node: Node) -> str:
        """A relative path starts from the folder of the task file."""
        self.require_known_encoding(key, node)
        written = for_system(self.read(key, node, text) or "")
        return os.path.join(os.path.dirname(self.document.path), os.path.expanduser(written))

    def read_command(self, key: str, node: Node) -> str | tuple[str, ...]:
        self.require_known_encoding(key, node)
        run = self.read(key, node, command) or ""
        if isinstance(run, str):
            return for_system(run)
        return tuple(map(for_system, (os.path.expanduser(run[0]), *run[1:])))

    def require_known_encoding(self, path: str, node: Node) -> None:
        """A guessed encoding is good enough for comments, but not for text that is acted on."""
        if self.document.saved.is_guessed and not str(node.data()).isascii():
            self.refuse(node, f"{path} is in an unknown encoding; save the file as UTF-8")
