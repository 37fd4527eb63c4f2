"""A YAML file: its bytes as text, and its text as nodes that keep their position, within limits.

Scalars stay text, and each field interprets its own. That is what defuses YAML's guesses:
`no` is a name, `22:00` is a time, and no tag ever builds an object.
"""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.words import cause, lookalike
from emrg_tick.system import files
from emrg_tick.system.text import Decoded, decode

MAX_BYTES = 16 * 2**20
MOMENT = 0.5
_FRESH_FOR = 2
_MOST_READS = 4
_IF_MISSING = "create it with `emrg-tick init`, or name yours with --tasks"
# What YAML counts as the end of a line.
LINE_END = "\r\n|[\r\n\x85\u2028\u2029]"
MAX_TASKS = 20_000
MAX_DEPTH = 32
MAX_NODES = 2_000_000
_TOO_MANY = f"more than {MAX_TASKS:,} tasks, which is the limit; split the file"
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which is the limit"
# How json.dumps writes an emoji.
_SURROGATES = r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}"
_NULLS = ("", "~", "null", "Null", "NULL")
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Node:
    """A scalar (`value` is text), a list of nodes, or a mapping from text to nodes."""

    __slots__ = ("alias", "bare", "end", "keys", "merge", "start", "value")

    def __init__(self, value: "str | list[Node] | dict[str, Node]", event: Any, bare: bool) -> None:
        self.value = value
        self.start, self.end = event.start_mark, event.end_mark
        # Written without quotes or brackets.
        self.bare = bare
        self.alias = False
        # A mapping's own keys: not those that `<<` merged in.
        self.keys: dict[str, Node] | None = None
        self.merge: Node | None = None

    @property
    def line(self) -> int:
        return int(self.start.line) + 1

    @property
    def null(self) -> bool:
        return self.bare and self.value in _NULLS

    @property
    def fields(self) -> "dict[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> "list[Node]":
        return self.value if isinstance(self.value, list) else []

    def key(self, name: str) -> "Node":
        """The node to point at when speaking of one of this mapping's entries."""
        return (self.keys or {}).get(name) or self.fields[name]

    def data(self) -> Any:
        """Plain lists, dicts and text."""
        if isinstance(self.value, dict):
            return {key: node.data() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.data() for node in self.value]
        return self.value


class Document:
    def __init__(
        self, path: Path, text: str, saved: Decoded | None = None, data: bytes = b""
    ) -> None:
        self.path = path
        self.text = text
        # The file as it was read, which knows its encoding; and its bytes.
        self.saved = saved or Decoded(text)
        self.data = data

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer(LINE_END, self.text))]

    def index_of(self, mark: Any) -> int:
        """Where in the text a mark of the YAML parser's is."""
        starts = self.line_starts
        return int(starts[mark.line] + mark.column) if mark.line < len(starts) else len(self.text)

    def records(self) -> Iterator[tuple[Node, list[Node]]]:
        """Each item of the root list, with the keys that it repeats. Raises ConfigError."""
        with _parsing(self) as text:
            _refuse_too_many_nodes(self, text)
            yield from _Composer(self, text).records()

    def whole(self) -> tuple[Node | None, list[Node]]:
        """The whole of a small file, with the keys that it repeats. Raises ConfigError."""
        with _parsing(self) as text:
            composer = _Composer(self, text)
            roots = [composer.node(event, 1) for event in composer.roots()]
            return next(iter(roots), None), composer.repeated

    def where(self, line: int) -> str:
        return f"{self.path.name}:{line}"

    def hint(self, *lines: int) -> str:
        """A clause that names a look-alike character on the first of these lines to have one."""
        for line in lines:
            start, end, *_ = [*self.line_starts[line - 1 : line + 1], None, None]
            # Only its start: one line can hold a whole file, and an error for every record.
            words = "" if start is None else self.text[start : min(end or MAX_BYTES, start + 200)]
            if found := lookalike(words):
                return f" (line {line} has {found})"
        return ""

    def quoting_hint(self, line: int) -> str:
        """A clause for a line whose value YAML takes for syntax of its own."""
        words = self.text[self.line_starts[min(line, len(self.line_starts)) - 1] :][:200]
        words = re.split(LINE_END, words)[0]
        if found := re.search(r"(?:: |- |[\[,]) *(\*(?!\w)|[@`%])", words):
            return f" (a value that begins with {found[1]} needs quotes around it)"
        if re.match(r"[ -]*\w+: +[^\s\"'\[{].*: ", words):
            return ' (a value with ": " in it needs quotes around it)'
        return ""


def read(path: Path, limit: int = MAX_BYTES, if_missing: str = _IF_MISSING) -> Document:
    return from_bytes(path, read_bytes(path, limit, if_missing))


def read_settled(path: Path) -> bytes:
    """A file that has just been written may be half-written, so it is read again a moment later."""
    data = read_bytes(path)
    for _ in range(_MOST_READS):
        if not _is_fresh(path):
            return data
        time.sleep(MOMENT)
        if data == (data := read_bytes(path)):
            return data
    raise Failure(f"{path} is still being written, so nothing was started")


def _is_fresh(path: Path) -> bool:
    try:
        return abs(time.time() - path.stat().st_mtime) < _FRESH_FOR
    except OSError:
        return True


def read_bytes(path: Path, limit: int = MAX_BYTES, if_missing: str = _IF_MISSING) -> bytes:
    try:
        return files.read(path, limit)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file; {if_missing}") from None
    except OSError as error:
        raise ConfigError(
            f"{path}: {cause(error)}{files.ownership_cure(path, path, error)}"
        ) from None


def from_bytes(path: Path, data: bytes) -> Document:
    if saved := decode(data):
        return Document(path, saved.text, saved, data)
    line = data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
    raise ConfigError(f"{path.name}:{line}: not valid UTF-8; save it as that")


def still_holds(path: Path, data: bytes) -> bool:
    try:
        return read_bytes(path) == data
    except ConfigError:
        return False


@contextmanager
def _parsing(document: Document) -> Iterator[str]:
    """Gives the text to parse, and puts the parser's errors into words."""
    # Text pasted from a chat has no-break spaces for spaces. One for one, so positions hold.
    text = document.text.replace("\xa0", " ")
    try:
        yield text
    except yaml.MarkedYAMLError as error:
        lines = [mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark]
        hint = document.hint(*range(lines[-1], max(lines[0], lines[-1] - 3, 2) - 2, -1))
        # A key with no colon is only noticed on a later line.
        line = lines[0] if "simple key" in (error.context or "") else lines[-1]
        hint = hint or document.quoting_hint(lines[-1])
        # The parser looks ahead, and can reach a depth limit of its own first.
        why = _TOO_DEEP if "depth" in str(error.problem) else f"not valid YAML: {error.problem}"
        if pair := "escape code" in why and re.search(_SURROGATES, text):
            character = json.loads(f'"{pair[0]}"')
            hint = f" (YAML has no pairs such as {pair[0]}; write {character} itself)"
        raise ConfigError(f"{document.where(line)}: {why}{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(0, text.find(chr(error.character)))) + 1
        raise ConfigError(
            f"{document.where(line)}: the control character U+{error.character:04X}; remove it"
        ) from None


def _refuse_too_many_nodes(document: Document, text: str) -> None:
    """Counted before any is built. A task's nodes are held together, and so are all anchors'."""
    if len(text) < MAX_NODES or 2 * sum(map(text.count, ",:-?[{")) < MAX_NODES:
        return
    depth = held = anchored = 0
    has_anchor = False
    event: Any
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.NodeEvent):
            if depth == 1:
                anchored, held, has_anchor = anchored + (held if has_anchor else 0), 0, False
            held += 1
            has_anchor = has_anchor or (
                event.anchor is not None and type(event) is not yaml.AliasEvent
            )
            depth += isinstance(event, yaml.CollectionStartEvent)
        if depth > MAX_DEPTH:
            return
        if held + anchored > MAX_NODES:
            why = f"more than {MAX_NODES:,} values in one task, which is the limit"
            raise ConfigError(f"{document.where(event.start_mark.line + 1)}: {why}")


class _Composer:
    def __init__(self, document: Document, text: str) -> None:
        self.document = document
        self.next: Any = _Loader(text).get_event
        # Each anchor's node, with its size and height once its own aliases are expanded.
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.expanded = len(text)
        self.deepest = 0
        self.repeated: list[Node] = []

    def refuse(self, event: Any, why: str) -> ConfigError:
        line = event.start_mark.line + 1
        return ConfigError(f"{self.document.where(line)}: {why}{self.document.hint(line)}")

    def roots(self) -> Iterator[Any]:
        """The event that begins the one document, if there is one."""
        is_first = True
        while not isinstance(event := self.next(), yaml.StreamEndEvent):
            if not isinstance(event, yaml.NodeEvent) or getattr(event, "value", None) in _NULLS:
                continue
            if not is_first:
                raise self.refuse(event, "a second YAML document; remove the --- above it")
            is_first = False
            yield event

    def records(self) -> Iterator[tuple[Node, list[Node]]]:
        for event in self.roots():
            if not isinstance(event, yaml.SequenceStartEvent):
                raise self.refuse(event, 'not a list of tasks; begin each with "- name: ..."')
            number = 0
            while not isinstance(event := self.next(), yaml.SequenceEndEvent):
                if (number := number + 1) > MAX_TASKS:
                    raise self.refuse(event, _TOO_MANY)
                self.repeated = []
                yield self.node(event, 2), self.repeated

    def node(self, event: Any, depth: int) -> Node:
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.anchor is None:
            return self.build(event, depth)
        expanded, deepest, self.deepest = self.expanded, self.deepest, depth - 1
        node = self.build(event, depth)
        size = node.end.index - node.start.index + self.expanded - expanded
        self.anchors[event.anchor] = node, size, self.deepest - depth + 1
        self.deepest = max(self.deepest, deepest)
        return node

    def alias(self, event: Any, depth: int) -> Node:
        if event.anchor not in self.anchors:
            raise self.refuse(event, f"*{event.anchor} has no finished &{event.anchor} above it")
        original, size, height = self.anchors[event.anchor]
        self.descend(event, depth - 1 + height)
        self.expanded += size
        if self.expanded > MAX_BYTES:
            raise self.refuse(event, "aliases expand the file past 16 MB, which is the limit")
        node = copy(original)
        node.start, node.end, node.alias = event.start_mark, event.end_mark, True
        return node

    def descend(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.refuse(event, _TOO_DEEP)
        self.deepest = max(self.deepest, depth)

    def build(self, event: Any, depth: int) -> Node:
        if type(event) is yaml.ScalarEvent:
            return Node(event.value, event, not event.style)
        self.descend(event, depth)
        items = []
        while not isinstance(inner := self.next(), yaml.CollectionEndEvent):
            items.append(self.node(inner, depth + 1))
        node = Node(items, event, not event.flow_style)
        # A block's own end mark lies at the next token, past any comments.
        node.end = items[-1].end if node.bare else inner.end_mark
        if type(event) is yaml.MappingStartEvent:
            self.pair_up(node, event, items)
        return node

    def pair_up(self, node: Node, event: Any, items: list[Node]) -> None:
        values: dict[str, Node] = {}
        keys: dict[str, Node] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            name = key.value if isinstance(key.value, str) else str(key.data())
            if name in keys:
                self.repeated.append(key)
            keys[name], values[name] = key, value
        if merge := values.pop("<<", None):
            for base in merge.value if isinstance(merge.value, list) else [merge]:
                if not isinstance(base.value, dict):
                    raise self.refuse(event, "<< merges mappings only")
                values = base.value | values
        node.value, node.keys, node.merge = values, keys, merge
