"""Changing a YAML file, and leaving every other character where it is.

An edit is made in the text, then proved by reading the result back. ruamel.yaml keeps comments, but
saves a file with its own indentation and spacing throughout.
"""

import json
import os
import re
import shutil
import textwrap
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

import yaml

from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.words import cause
from emrg_tick.system import files
from emrg_tick.tasks import load
from emrg_tick.tasks.document import LINE_END, Document, Node, still_holds
from emrg_tick.tasks.load import Record

# A dotted path, and the value as it was typed; None removes the field.
Change = tuple[str, str | None]
# White space and comments.
_GAP = r"(?:\s|(?<=\s)#[^\r\n]*)*"


def edit(
    document: Document, name: str, changes: list[Change], parse: Callable[[Document], list[Record]]
) -> Document:
    """Raises ConfigError if a change cannot be made, or brings a new error."""
    before = parse(document)
    index = before.index(load.find(before, name))
    for path, value in changes:
        if not re.fullmatch(r"\w[\w-]*(\.\w[\w-]*)*", path):
            raise ConfigError(f'"{path}" is not a field; write one such as interval or when.rant')
        document = change(document, index, path.split("."), value)
    known = {problem.key for problem in load.errors(before)}
    if new := [one.text for one in load.errors(parse(document)) if one.key not in known]:
        raise ConfigError("; ".join(new) + ". Nothing was changed")
    return document


def save(old: Document, new: Document) -> None:
    """Replace the file, through any link and with its mode, unless it has changed meanwhile."""
    path = old.path.resolve()
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")

    def before_renaming() -> None:
        shutil.copymode(path, temporary)
        files.give_to_owner_of(path, temporary)
        if not still_holds(old.path, old.data):
            raise Failure(f"{old.path} changed meanwhile, so it was left alone; try again")

    try:
        files.replace(path, old.saved.encode(new.text), temporary, before=before_renaming)
    except UnicodeEncodeError:
        raise ConfigError(f"{old.path} cannot hold that text; save it as UTF-8") from None
    except OSError as error:
        raise Failure(f"cannot write {old.path}: {cause(error)}") from None


def change(document: Document, index: int, path: list[str], typed: str | None) -> Document:
    records = [node for node, _ in document.records()]
    trail = _nodes_along(records[index], path, must_exist=typed is None)
    if typed is None:
        # An empty `when` or `schedule` is an error, so the last entry takes its parent along.
        while len(path) > 1 and len(trail[len(path) - 1].value) == 1:
            path = path[:-1]
    written = None if typed is None else _as_yaml(typed)
    expected = [record.data() for record in records]
    expected[index] = _changed(expected[index], path, written and _parse(document, written).data())

    # Go down as far as the text is this record's own. Below that, a whole value is written.
    depth = 0
    while depth < min(len(path), len(trail)) - 1 and _is_written_in_place(
        trail[depth], path[depth], trail[depth + 1]
    ):
        depth += 1
    parent, key, splicer = trail[depth], path[depth], _Splicer(document)
    if depth < len(path) - 1:
        inner = trail[depth + 1] if depth + 1 < len(trail) else None
        old = _as_yaml_scalars(inner) if inner and not inner.null else {}
        text = splicer.put(parent, key, _on_one_line(_changed(old, path[depth + 1 :], written)))
    elif written:
        text = splicer.put(parent, key, written)
    else:
        text = splicer.remove(parent, key) if parent.items or key in (parent.keys or {}) else ""

    if result := _proved(document, text, expected):
        return result
    raise ConfigError(
        f"{document.where(trail[-1].line)}: {'.'.join(path)} cannot be changed on its own, "
        "as happens with what an anchor shares; edit the file by hand"
    )


def _proved(old: Document, text: str, expected: list[Any]) -> Document | None:
    """The document with the new text, if that reads back as the expected records."""
    new = Document(old.path, text, old.saved)
    with suppress(ConfigError):
        if [node.data() for node, _ in new.records()] == expected:
            return new
    return None


def _nodes_along(record: Node, path: list[str], must_exist: bool) -> list[Node]:
    """The record, and each node along the path for as far as they exist."""
    trail = [record]
    for depth, key in enumerate(path):
        node, above = trail[-1], ".".join(path[:depth]) or "the record"
        if isinstance(node.value, list):
            if not key.isdecimal() or int(key) >= len(node.value):
                raise ConfigError(f"{above} is a list of {len(node.value)}, counted from 0")
            trail.append(node.value[int(key)])
        elif key in node.fields:
            trail.append(node.fields[key])
        elif must_exist:
            raise ConfigError(f"{'.'.join(path)} is not set")
        elif isinstance(node.value, str) and not node.null:
            raise ConfigError(f"{above} is a single value, and has no {key}")
        else:
            break
    return trail


def _is_written_in_place(parent: Node, key: str, child: Node) -> bool:
    merged = not parent.items and key not in (parent.keys or {})
    return not (merged or child.alias or child.null)


def _changed(data: Any, path: list[str], value: Any) -> Any:
    """A copy with the value at the path, or without the path if the value is None."""
    data = deepcopy(data) if isinstance(data, dict | list) else {}
    key: Any = int(path[0]) if isinstance(data, list) else path[0]
    if len(path) > 1:
        data[key] = _changed(
            data[key] if isinstance(data, list) else data.get(key), path[1:], value
        )
    elif value is None:
        del data[key]
    else:
        data[key] = value
    return data


def _as_yaml(typed: str) -> str:
    """Lists, mappings and quoted text are YAML already. Other text is quoted where it must be."""
    is_literal = re.fullmatch(r"-?[0-9]+|true|false|null", typed)
    if is_literal or typed.startswith(("[", "{", '"', "'")):
        return typed
    word = re.fullmatch(r"[A-Za-z/][A-Za-z0-9./_-]*", typed) and yaml.safe_load(typed) == typed
    return typed if word else _quoted(typed)


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped)


def _parse(document: Document, written: str) -> Node:
    try:
        ((record, _),) = Document(document.path, f"- [{written}]").records()
        (node,) = record.items
    except (ConfigError, ValueError):
        raise ConfigError(f"{written} is not a valid list, mapping or quoted text") from None
    return node


def _as_yaml_scalars(node: Node) -> Any:
    """The node's data, with each scalar as YAML that means the same on one line."""
    if isinstance(node.value, dict):
        return {key: _as_yaml_scalars(item) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return [_as_yaml_scalars(item) for item in node.value]
    return _as_yaml(node.value) if node.bare else _quoted(node.value)


def _on_one_line(spelling: Any) -> str:
    if isinstance(spelling, dict):
        entries = (f"{_as_yaml(key)}: {_on_one_line(item)}" for key, item in spelling.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(spelling, list):
        return "[" + ", ".join(map(_on_one_line, spelling)) + "]"
    return str(spelling)


def append(old: Document, added: Document) -> Document:
    """Add records to the end of the list. Raises ConfigError."""
    root, _ = old.whole()
    records = [node for node, _ in added.records()]
    splicer = _Splicer(old)
    if root and not root.bare:
        items = [_on_one_line(_as_yaml_scalars(record)) for record in records]
        text = splicer.add_items(root, items)
    else:
        indent = " " * (root.start.column if root else 0)
        text = splicer.add_lines(textwrap.indent(added.text, indent))
    expected = [node.data() for node in (*(root.items if root else ()), *records)]
    if result := _proved(old, text, expected):
        return result
    raise ConfigError(
        f"{old.path.name}: nothing can be added to its end without changing what is there; end its "
        "last line, and remove any --- or ... after the last record"
    )


class _Splicer:
    """Each public method returns the whole new text."""

    def __init__(self, document: Document) -> None:
        self._starts, self._text = document.line_starts, document.text
        self._at = document.index_of
        found = re.search(r"\r\n?|\n", self._text)
        self._newline = found[0] if found else "\n"

    def put(self, parent: Node, key: str, value: str) -> str:
        """Replace an item or an entry's value, or add the entry. `value` is on one line."""
        if parent.items:
            old = parent.items[int(key)]
            return self._between(self._at(old.start), self._end(old), value)
        if not parent.keys or key not in parent.keys:
            return self._add(parent, f"{key}: {value}")
        old, after_key = parent.fields[key], self._end(parent.keys[key])
        if old.line == parent.keys[key].line and not (old.bare and old.value == ""):
            # An anchor stays, so that what refers to it is still valid and is seen to change.
            start = self._skip(r"(&\S+ +)?", self._at(old.start))
            return self._between(start, self._end(old), value)
        # The old value is empty, or on the lines below. A comment after the key stays.
        after_colon = self._skip(r"[ \t]*:?", after_key)
        comment = self._text[after_colon : self._line_end(after_colon)[0]] if old.value else ""
        return self._between(after_key, max(after_colon, self._end(old)), f": {value}{comment}")

    def remove(self, parent: Node, key: str) -> str:
        """Remove an entry or an item that is not the only one."""
        old = parent.items[int(key)] if parent.items else parent.fields[key]
        start = self._at((old if parent.items else parent.key(key)).start)
        end = self._end(old)
        if not parent.bare:
            after = self._skip(_GAP, end)
            if self._text[after] == ",":
                return self._between(start, self._skip(r"[ \t]*", after + 1), "")
            return self._between(len(self._text[:start].rstrip().removesuffix(",")), end, "")
        if parent.items:
            start = self._text.rindex("-", 0, start)
        line = max(position for position in self._starts if position <= start)
        if self._text[line:start].strip():
            # It shares its line with the record's dash, so the next entry moves up.
            return self._between(start, self._skip(r"\s*", self._line_end(end)[1]), "")
        return self._between(line, self._line_end(end)[1], "")

    def add_lines(self, lines: str) -> str:
        """At the end of the text, behind a blank line."""
        gap = "" if not self._text else "\n" if self._text[-1] in "\r\n" else "\n\n"
        # A block of text that keeps its blank lines would take that one in.
        gap = "" if gap == "\n" and re.search(r"[|>][0-9]?\+", self._text) else gap
        return self._text + (gap + lines).replace("\n", self._newline)

    def add_items(self, flow_list: Node, items: list[str]) -> str:
        """To a list in brackets."""
        last = flow_list.items[-1] if flow_list.items else None
        position = self._end(last) if last else self._end(flow_list) - 1
        return self._between(position, position, ", ".join([""] * bool(last) + items))

    def _add(self, mapping: Node, entry: str) -> str:
        keys = list((mapping.keys or {}).values())
        if mapping.bare:
            position = self._line_end(self._end(mapping))[0]
            entry = self._newline + " " * keys[0].start.column + entry
        elif keys:
            ends = [
                self._end(node) for node in (*keys, *mapping.fields.values(), mapping.merge) if node
            ]
            position, entry = max(ends), ", " + entry
        else:
            position = self._end(mapping) - 1
        return self._between(position, position, entry)

    def _end(self, node: Node) -> int:
        """Where its own text ends: a block scalar also claims the blank lines after it."""
        start = self._at(node.start)
        return start + len(self._text[start : self._at(node.end)].rstrip())

    def _skip(self, pattern: str, position: int) -> int:
        found = re.compile(pattern).match(self._text, position)
        return found.end() if found else position

    def _line_end(self, position: int) -> tuple[int, int]:
        """The span of the next line break."""
        found = re.compile(LINE_END).search(self._text, position)
        return found.span() if found else (len(self._text), len(self._text))

    def _between(self, start: int, end: int, words: str) -> str:
        return self._text[:start] + words + self._text[end:]
