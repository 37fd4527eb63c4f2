"""The task file's bytes as text, and the way back."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from emrg_tick.model.lookalikes import lookalike
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.words import cause
from emrg_tick.system import files
from emrg_tick.system.text import Decoded, decode

MAX_BYTES = 16 * 2**20
# What YAML counts as the end of a line.
LINE_END = "\r\n|[\r\n\x85\u2028\u2029]"


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    # The file as it was read, which knows its encoding.
    saved: Decoded = field(default_factory=lambda: Decoded(""))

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
            if found := lookalike(words):
                return f" (line {line} has {found})"
        return ""


def read(path: Path) -> Source:
    try:
        data = files.read(path, MAX_BYTES)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file; create it, or name yours with --tasks") from None
    except OSError as error:
        raise ConfigError(f"{path}: {cause(error)}") from None
    if saved := decode(data):
        return Source(path, saved.text, saved)
    line = data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
    raise ConfigError(f"{path.name}:{line}: not valid UTF-8; save it as that")


def is_current(source: Source) -> bool:
    """Whether the file still holds what was read."""
    try:
        return read(source.path).text == source.text
    except ConfigError:
        return False
