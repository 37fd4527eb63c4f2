"""Places where YAML's or the shell's reading of a command is probably not its writer's."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import pairwise

from emrg_tick.tasks.document import Document
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.values import show

_QUOTE = "put the whole text in single quotes"

# A backslash with its character, a text in quotes, or a comment.
_NOT_SYNTAX = r"""\\.|(?<!\$)'[^']*'|"(?:\\.|[^"\\])*"|(?P<comment>(?<![^\s;&|])#[^\n]*)"""
_ONLY_BASH = r"""(?x) &>>? | \|& | >&\ ?[/a-z] | <<< | [<>]\( | \[\[\  | \$' | \w=\( | pipefail
    | (?<!\$)\{[^\s{}]*(,|\.\.)[^\s{}]*\} | \$\{\w+(/|:\d|\^|,)
    | \$(RANDOM|BASH\w*|PIPESTATUS) | \[\ [^]]*\ ==\x20
    | (?:^|[;&|(\n])\s*(?P<command>source|function|pushd|declare|shopt|echo\ -e)\ """


def misreadings(document: Document, key: str, run: Node) -> Iterator[tuple[Node, str]]:
    if run.alias:
        return
    for word in run.items or [run]:
        if not word.alias and (why := _of_word(document, key, word)):
            yield word, why
    if isinstance(run.value, str) and sys.platform != "win32":
        yield from ((run, why) for why in _of_shell_line(document, key, run.value, run))
    if not run.bare:
        yield from _split_at_a_comma(document, key, run.items[1:])
    program = str(run.items[0].value) if len(run.items) == 1 else ""
    if " " in program and not os.path.dirname(program.partition(" ")[0]):
        yield run, f"{show(run.items[0])} is taken for one program's name; put commas between words"


def _of_shell_line(document: Document, key: str, line: str, node: Node) -> Iterator[str]:
    # What follows the start of a here-document is text.
    line = re.split(r"(?<!<)<<-?\s*['\"]?\w", line)[0]
    syntax = re.sub(_NOT_SYNTAX, lambda found: "" if found["comment"] else "_", line)
    written = document.text[document.index_of(node.start) : document.index_of(node.end)]
    comments = [found["comment"] for found in re.finditer(_NOT_SYNTAX, line) if found["comment"]]
    if written.startswith(">") and any(one.strip() not in written for one in comments):
        yield f"`>` joins the lines of {key}, so its comment hides what follows; write `|`"
    elif written.startswith(">") and re.search(r"\\\r?\n", written):
        yield f"`>` joins the lines of {key}, so a backslash at a line's end is wrong; write `|`"
    elif not syntax.strip():
        yield f"{key} is only a comment, so it does nothing and succeeds"
    elif line.startswith("#!") and not re.match(r"#!\S*(/env +|/)sh\b", line):
        yield f"{key} is given to /bin/sh, which ignores its #! line; save it as a script"
    elif found := re.search(_ONLY_BASH, syntax):
        words = found["command"] or found[0].strip()
        yield f'{key} is given to /bin/sh, and "{words}" needs bash; write [bash, -c, "..."]'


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
