"""Places where YAML's reading of a command is probably not its writer's."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from emrg_tick.tasks.document import Document
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.values import show

_QUOTE = "put the whole text in single quotes"


def misreadings(document: Document, key: str, run: Node) -> Iterator[tuple[Node, str]]:
    if run.alias:
        return
    for word in run.items or [run]:
        if not word.alias and (why := _of_word(document, key, word)):
            yield word, why
    if not run.bare:
        yield from _split_at_a_comma(document, key, run.items[1:])
    program = str(run.items[0].value) if len(run.items) == 1 else ""
    if " " in program and not os.path.dirname(program.partition(" ")[0]):
        yield run, f"{show(run.items[0])} is taken for one program's name; put commas between words"


def _of_word(document: Document, key: str, word: Node) -> str | None:
    text, start, end = document.text, document.index_of(word.start), document.index_of(word.end)
    written, behind = text[start:end], text[end : end + 200]
    # A comment that is meant as one has a space after its #.
    if word.bare and (cut := re.match(r"[ \t]+(#[^\s#].*)", behind)):
        return f'YAML takes "{cut[1].rstrip()}" for a comment, and cuts {key} there; {_QUOTE}'
    if word.bare and (mark := re.match(r"!(?!!)\S*|&(\S+)", written)):
        is_used = mark[1] and f"*{mark[1]}" in text
        return None if is_used else f'YAML drops the "{mark[0]}" from {key}; {_QUOTE}'
    is_path = re.search(r"\b[A-Za-z]:\\[^\\\"]", written)
    if written.startswith('"') and (is_path or re.search("[\a\b\f\v]", str(word.value))):
        return f"within double quotes, YAML takes a backslash in {key} for an escape; {_QUOTE}"
    return None


def _split_at_a_comma(
    document: Document, key: str, arguments: list[Node]
) -> Iterator[tuple[Node, str]]:
    """Within brackets, a comma ends any word that is not in quotes."""
    text, at = document.text, document.index_of
    gaps = [text[at(one.end) : at(other.start)] for one, other in pairwise(arguments)]
    for (one, other), gap in zip(pairwise(arguments), gaps, strict=True):
        first, second = str(one.value), str(other.value)
        if not (one.bare and other.bare) or "-" in (first[:1], second[:1]):
            continue
        is_prose = " " in first or " " in second
        if is_prose or (gap == "," and ", " in gaps):
            split = f"{show(one)} and {show(other)}"
            yield other, f"YAML splits {key} at a comma, into {split}; if they are one, {_QUOTE}"
