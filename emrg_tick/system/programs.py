"""Why a command cannot start: its folder, its program or that program's interpreter."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress

from emrg_tick.model.problems import Doubt, Failure
from emrg_tick.system.processes import Command, call, find_program

_ON_PATH = "give its full path, or run `emrg-tick install` from a shell where it works"


def check_command(command: Command, cwd: str, env: Mapping[str, str]) -> str:
    """Looks for the program and its interpreter, and returns what it found. Raises Failure."""
    if not os.path.isdir(cwd):
        raise Failure(f"its folder {cwd} does not exist; create it, or change cwd")
    if not isinstance(command, str):
        return _find_startable(command[0], cwd, env, by_shell=False)
    first, *others = _programs_of(command)
    found = _find_startable(first, cwd, env, by_shell=True) if first else None
    if found and not others:
        return found
    # What comes first in the line may change the folder or PATH, so the rest is never certain.
    doubt = "only running this shell line could check all of it"
    for program in filter(None, others):
        try:
            _find_startable(program, cwd, env, by_shell=True)
        except Failure as failure:
            raise Doubt(f"{doubt}, but as things stand {failure}") from None
    raise Doubt(doubt)


def script_fault(
    program: str, cwd: str, env: Mapping[str, str], by_shell: bool = False
) -> str | None:
    """Why a script that exists cannot start. The system's own words for that mislead."""
    found = find_program(program, cwd, env.get("PATH"))
    if not found or sys.platform == "win32":
        return None
    with suppress(OSError), open(found, "rb") as file:
        start = file.read(1000)
        line = start.partition(b"\n")[0]
        if line.startswith(b"#!") and b"\r" in line:
            return f"the #! line of {found} ends in a carriage return; save it with Unix line ends"
        if line.startswith(b"\xef\xbb\xbf#!"):
            return f"{found} has a byte-order mark before its #! line; save it without"
        if start.startswith((b"\xff\xfe", b"\xfe\xff")):
            return f"{found} is saved as UTF-16; save it as UTF-8"
        if b"\0" not in start and not line.startswith(b"#!"):
            # A shell runs such a file as a script of its own, which may be what is meant.
            if re.search(rb"(?m)^\s*(# ?!|!#) ?/" + (rb"(?!\S*sh\b)" if by_shell else b""), start):
                return f"the #! of {found} is not its first two characters; put it there"
            return None if by_shell else f"{found} has no #! line; begin it with `#!/bin/sh`"
        named = re.match(rb"#! *(?:\S*/env +)?([^\s-]\S*)", line)
        if named and not find_program(os.fsdecode(named[1]), path=env.get("PATH")):
            return f"{found} needs {os.fsdecode(named[1])}, which is not found; {_ON_PATH}"
    return None


def _find_startable(program: str, cwd: str, env: Mapping[str, str], by_shell: bool) -> str:
    if not (found := find_program(program, cwd, env.get("PATH"))):
        if by_shell and _shell_knows(program, env):
            return f"the shell knows {program}"
        raise Failure(f"{program} is not found, or is not executable; {_ON_PATH}")
    if fault := script_fault(found, cwd, env, by_shell):
        raise Failure(fault)
    return found


def _programs_of(line: str) -> list[str | None]:
    """The first word of each command of a shell line, or None where that needs expanding."""
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d""", lambda found: " " * len(found[0]), line)
    starts = [0, *(found.end() for found in re.finditer(r"[;&|\n`]+|\$\(", unquoted))]
    return [_first_word(line[start:]) for start in starts if line[start:].strip()]


def _first_word(line: str) -> str | None:
    words = shlex.shlex(line, posix=sys.platform != "win32", punctuation_chars=True)
    words.whitespace_split = True
    with suppress(ValueError):
        word = (words.get_token() or "").strip('"')
        if re.fullmatch(r"[\w ./\\:+-]+", word):
            return word
    return None


def _shell_knows(word: str, env: Mapping[str, str]) -> bool:
    if sys.platform == "win32":
        return word.lower() in ("call", "cd", "echo", "for", "if", "set", "start", "type")
    return "/" not in word and call(f"command -v {shlex.quote(word)}", 10, env).status == 0
