"""The setting in EMRG's config.toml without which a task's session outgrows its model.

All runs of a task share one session, and the model is sent the whole of it. The file holds the
user's API key, so no message quotes it.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.runners.emrgd import folder
from emrg_tick.system import files

KEY = "auto_compact_threshold"
# The share of the model's context window at which the daemon replaces a session by a summary.
_SHARE = 0.7
SETTING = f"{KEY} = {_SHARE}"
_MOST_TRIES = 50


def advice(home: Path) -> str:
    restart = f", and run {folder.RESTART}" if folder.needs_restart(home) else ""
    return f"set `{SETTING}` under [llm] in {folder.config(home)}{restart}"


def read(home: Path) -> str | None:
    """The text of config.toml, if there is one. Raises Failure unless the daemon could load it."""
    path = folder.config(home)
    try:
        text = files.read(path, 2**20).decode()
        llm = _llm(text)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Failure(f"cannot read {path}: {cause(error)}") from None
    except (ValueError, RecursionError) as error:
        line = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        where = f"{path}:{line[1]}" if line else path
        raise Failure(f"{where}: not valid TOML in UTF-8, so emrgd cannot start; mend it") from None
    if not isinstance(llm, dict):
        raise Failure(f"{path}: llm is not a section, so emrgd cannot start; write it as [llm]")
    return text


def is_on(text: str) -> bool:
    """At 1 or more, the model refuses the session before the daemon compacts it."""
    share = _llm(text).get(KEY)
    return isinstance(share, float) and 0 < share < 1


def turned_on(text: str) -> str | None:
    """The text with that one setting changed or added. None if no simple edit does that."""
    wanted = tomllib.loads(text)
    wanted.setdefault("llm", {})[KEY] = _SHARE
    for _, edited in zip(range(_MOST_TRIES), _edits(text), strict=False):
        with suppress(ValueError):
            if tomllib.loads(edited) == wanted:
                return edited
    return None


def _edits(text: str) -> Iterator[str]:
    """Each place where the setting may belong. Some of them are within a comment or a string."""
    newline = "\r\n" if "\r\n" in text else "\n"
    for value in re.finditer(rf"""{KEY}["']?[ \t]*=[ \t]*([^\s,#}}]+)""", text):
        yield f"{text[: value.start(1)]}{_SHARE}{text[value.end(1) :]}"
    for header in re.finditer(r"""\[[ \t"']*llm[ \t"']*\][^\r\n]*""", text):
        yield f"{text[: header.end()]}{newline}{SETTING}{text[header.end() :]}"
    for brace in re.finditer(r"llm[ \t]*=[ \t]*\{", text):
        yield f"{text[: brace.end()]} {SETTING},{text[brace.end() :]}"
    yield f"{text}{newline}[llm]{newline}{SETTING}{newline}"
    yield f"llm.{SETTING}{newline}{text}"


def _llm(text: str) -> Any:
    return tomllib.loads(text).get("llm", {})
