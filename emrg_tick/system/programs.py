"""Whether a command could start, found out without running it."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress

from emrg_tick.model.problems import Failure
from emrg_tick.system import processes

_ON_PATH = "give its full path, or run `emrg-tick install` from a shell where it works"


def check(command: processes.Command, cwd: str, env: Mapping[str, str]) -> str:
    """Looks for the program and its interpreter, and returns what it found. Raises Failure."""
    if not os.path.isdir(cwd):
        raise Failure(f"its folder {cwd} does not exist; create it, or change cwd")
    program = _first_word(command) if isinstance(command, str) else command[0]
    if program is None:
        return "a shell line that only running it could check"
    if not (found := processes.find_program(program, cwd, env.get("PATH"))):
        if isinstance(command, str) and _shell_knows(program, env):
            return f"the shell knows {program}"
        raise Failure(f"{program} is not found, or is not executable; {_ON_PATH}")
    interpreter = _interpreter(found)
    if interpreter and not processes.find_program(interpreter, path=env.get("PATH")):
        raise Failure(f"{found} needs {interpreter}, which is not found; {_ON_PATH}")
    return found


def _interpreter(program: str) -> str | None:
    """What a script's first line names."""
    with suppress(OSError), open(program, "rb") as file:
        named = re.match(rb"#! *(?:\S*/env +)?([^\s-]\S*)", file.read(200))
        if named and sys.platform != "win32":
            return os.fsdecode(named[1])
    return None


def _first_word(line: str) -> str | None:
    """The program of a shell line, if it is named without any expansion."""
    with suppress(ValueError, IndexError):
        word = shlex.split(line, posix=sys.platform != "win32")[0].strip('"')
        if re.fullmatch(r"[\w ./\\:+-]+", word):
            return word
    return None


def _shell_knows(word: str, env: Mapping[str, str]) -> bool:
    if sys.platform == "win32":
        return word.lower() in ("call", "cd", "echo", "for", "if", "set", "start", "type")
    return (
        "/" not in word and processes.call(f"command -v {shlex.quote(word)}", 10, env).status == 0
    )
