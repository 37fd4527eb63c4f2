"""A YAML file's bytes as text, and the way back."""

import re
import time
from functools import cached_property
from pathlib import Path
from typing import Any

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
