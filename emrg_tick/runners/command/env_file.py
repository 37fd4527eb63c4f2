"""A task's `env_file`. No message quotes it, since any part of it may be a secret."""

import os
import re
import shlex
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import StringIO
from typing import TYPE_CHECKING

from emrg_tick.model.problems import Failure
from emrg_tick.system import text

if TYPE_CHECKING:
    from dotenv.parser import Binding

_MAX_BYTES = 2**20
# Linux starts no program with a longer variable.
_LONGEST_VALUE = 128_000
# It has a word that ends so, as in API_KEY_2 or PGPASSWORD, and is not only about a secret.
_NAMES_A_SECRET = (
    r"(?i)(key|token|secret|pass(word|wd|phrase|code)?|pwd|credential|cookie|auth"
    r"|(?<![a-z])(keys|secrets|credentials|pin|pat))(?![a-z])"
    r"(?!.*_(file|path|dir|limit|length|mode|type|ttl|ms|seconds)$)"
)
_SWITCHES = ("", "0", "1", "true", "false", "yes", "no", "on", "off")
_LONG_ENOUGH_FOR_A_KEY = 16


def read(path: str | None) -> dict[str, str]:
    """It is empty for a task that has no such file. Raises Failure."""
    values, size = dict[str, str](), 0
    for number, line in _lines(_text_of(path)) if path else ():
        where = f"line {number} of env_file {path}"
        # The library passes over a line that it cannot read, which would leave a key unset.
        if line.error or (line.key and line.value is None) or "\0" in line.original.string:
            raise Failure(f"{where} is not NAME=VALUE; mend or remove it")
        if line.key:
            values[line.key] = _expanded(line.value or "", values, where)
            size += len(values[line.key])
        if size > _MAX_BYTES:
            raise Failure(f"with {where}, its values pass 1 MB, which is the limit")
    return values


def _expanded(value: str, earlier: dict[str, str], where: str) -> str:
    """It is measured before it is joined, since each line can double the one before it."""
    from dotenv.variables import parse_variables

    known = ChainMap(earlier, os.environ)
    pieces = [piece.resolve(known) for piece in parse_variables(value)]
    if sum(map(len, pieces)) > _LONGEST_VALUE:
        raise Failure(f"{where} comes to over {_LONGEST_VALUE:,} characters, which is the limit")
    return "".join(pieces)


def secrets_among(variables: Mapping[str, str]) -> list[str]:
    """The values to mask. Masking a plain setting, such as 1, would spoil an answer."""

    def is_secret(name: str, value: str) -> bool:
        looks_like_a_key = len(value) >= _LONG_ENOUGH_FOR_A_KEY and " " not in value
        is_named_so = re.search(_NAMES_A_SECRET, name) is not None
        return value.lower() not in _SWITCHES and (is_named_so or looks_like_a_key)

    return [value for name, value in variables.items() if is_secret(name, value.strip())]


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
    saved = text.read("env_file", path)
    if not saved or saved.is_guessed:
        raise Failure(f"env_file {path} is in an unknown encoding; save it as UTF-8")
    return saved.text


def _lines(written: str) -> Iterator[tuple[int, "Binding"]]:
    from dotenv.parser import parse_stream

    for line in parse_stream(StringIO(written, newline=None)):
        own = line.original.string
        blank_lines = own[: -len(own.lstrip())].count("\n")
        yield line.original.line + blank_lines, line
