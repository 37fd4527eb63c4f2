"""The task file's bytes as text, and the way back."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from emrg_tick import text as texts
from emrg_tick.problems import ConfigError
from emrg_tick.state import files
from emrg_tick.words import cause

MAX_BYTES = 16 * 2**20
# What YAML counts as the end of a line.
LINE_END = "\r\n|[\r\n\x85\u2028\u2029]"


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    encoding: str = "utf-8"
    mark: str = ""

    def encode(self) -> bytes:
        return (self.mark + self.text).encode(self.encoding)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer(LINE_END, self.text))]

    def where(self, line: int) -> str:
        return f"{self.path.name}:{line}"

    def hint(self, *lines: int) -> str:
        """A clause that names a look-alike character on the first of these lines to have one."""
        for line in lines:
            start, end, *_ = [*self.line_starts[line - 1 : line + 1], None, None]
            # Only its start: one line can hold a whole file, and an error for every record.
            words = "" if start is None else self.text[start : min(end or MAX_BYTES, start + 200)]
            if found := texts.suspect(words):
                return f" (line {line} has {found})"
        return ""


def read(path: Path) -> Source:
    try:
        data = files.read(path, MAX_BYTES)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file; create it, or name yours with --tasks") from None
    except OSError as error:
        raise ConfigError(f"{path}: {cause(error)}") from None
    unicode = texts.sniff(data)
    marked = unicode != "utf-8" or data.startswith(b"\xef\xbb\xbf")
    lines = []
    for encoding in (unicode,) if marked else (unicode, *texts.LEGACY):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            lines.append(data[: error.start].decode(encoding, "replace").count("\n") + 1)
        else:
            body = text.lstrip("\ufeff")
            return Source(path, body, encoding, text[: len(text) - len(body)])
    raise ConfigError(f"{path.name}:{lines[0]}: not valid {unicode.upper()}; save it as UTF-8")


def is_current(source: Source) -> bool:
    """Whether the file still holds what was read."""
    try:
        return files.read(source.path, MAX_BYTES) == source.encode()
    except OSError:
        return False
