"""Changing one value in YAML text, and leaving every other character where it is.

ruamel.yaml keeps comments, but saves a file with its own indentation and spacing throughout.
"""

import re

from emrg_tick.tasks.document import LINE_END, Document
from emrg_tick.tasks.nodes import Node

# White space and comments.
_GAP = r"(?:\s|(?<=\s)#[^\r\n]*)*"


class Splicer:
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
