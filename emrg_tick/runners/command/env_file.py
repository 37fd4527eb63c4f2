"""A task's `env_file`. No message quotes it, since any part of it may be a secret."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from typing import TYPE_CHECKING

from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.system import files
from emrg_tick.system.text import decode

if TYPE_CHECKING:
    from dotenv.parser import Binding

_MAX_BYTES = 2**20


def read(path: str) -> dict[str, str]:
    """Raises Failure."""
    from dotenv import dotenv_values

    text = _text_of(path)
    # The library passes over a line that it cannot read, which would leave a key silently unset.
    for number, line in _lines(text):
        has_no_value = line.key is not None and line.value is None
        if line.error or has_no_value or "\0" in line.original.string:
            raise Failure(f"line {number} of env_file {path} is not NAME=VALUE; mend or remove it")
    values = dotenv_values(stream=StringIO(text, newline=None))
    return {name: value or "" for name, value in values.items()}


def doubtful_lines(path: str) -> Iterator[str]:
    """Each line of an env_file that a shell would read differently, if it can be read."""
    with suppress(Failure):
        for number, line in _lines(_text_of(path)):
            written = line.original.string.partition("=")[2].strip()
            if line.value and (why := _unlike_a_shell(written, line.value)):
                yield f"a shell would read line {number} of env_file {path} differently: {why}"


def _unlike_a_shell(written: str, value: str) -> str | None:
    is_literal = written.startswith("'")
    if is_literal and re.search(r"\$\{[^}]*\}", value):
        return "${...} is expanded even in single quotes; write ${:-$}{ for ${"
    if not is_literal and re.search(r"(?<!\\)(\$[\w(]|`)", re.sub(r"\s#.*", "", written)):
        return "only ${NAME} is expanded; write that, or put the value in single quotes"
    if written.startswith("~"):
        return "~ is not expanded; write ${HOME}, or put the value in single quotes"
    words = shlex.shlex(written, posix=True, punctuation_chars=True)
    words.whitespace_split, words.commenters = True, ""
    with suppress(ValueError):
        if words.get_token() == value and "\\$" not in ("" if is_literal else value):
            return None
    return "its quotes, spaces, backslashes or punctuation differ; put it in single quotes"


def _text_of(path: str) -> str:
    try:
        saved = decode(files.read(path, _MAX_BYTES))
    except OSError as error:
        raise Failure(f"cannot read env_file {path}: {cause(error)}") from None
    if not saved or saved.is_guessed:
        raise Failure(f"env_file {path} is in an unknown encoding; save it as UTF-8")
    return saved.text


def _lines(text: str) -> Iterator[tuple[int, "Binding"]]:
    from dotenv.parser import parse_stream

    for line in parse_stream(StringIO(text, newline=None)):
        written = line.original.string
        blank_lines = written[: -len(written.lstrip())].count("\n")
        yield line.original.line + blank_lines, line
