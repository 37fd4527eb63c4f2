"""Whether a task gives strangers' text to an agent that could be talked out of a secret.

It goes by the words of the command and of the files that the command names, so it can miss.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from emrg_tick.model.task import Task
from emrg_tick.system import files

_NO_ATTACHMENTS = "CLAUDE_CODE_DISABLE_ATTACHMENTS"
_CLAUDE = r"(?<![\w.-])claude(?![\w./-])"
_NONE_OF_THE_USERS_SETTINGS = r"--restricted|--setting-sources"
# A permission of Claude Code's or a rule of Codex's for a program whose options can do harm.
_LOOSE_COMMAND = r'(?:Bash\(|pattern *= *\[")(gh|lark-cli)\b'
_HARM = {"gh": "print any variable", "lark-cli": "send a file or speak as you"}


def weak_points(task: Task, env: Mapping[str, str]) -> Iterator[str]:
    """Each is a clause with its cure. `env` is all that the command would get."""
    if all(when.traits.is_level for when in task.when.values()):
        return
    text = "\n".join(_texts(task))
    if re.search(_CLAUDE, text):
        is_off = env.get(_NO_ATTACHMENTS, "").lower() in ("1", "true")
        if not is_off and not re.search(f"--bare|{_NO_ATTACHMENTS}", text):
            yield (
                "an @path in its prompt makes Claude Code attach that file, so add "
                f"`{_NO_ATTACHMENTS}: 1` to env"
            )
        if not re.search(_NONE_OF_THE_USERS_SETTINGS, text):
            yield "your own settings can give it tools, so add `--restricted --strict-mcp-config`"
    for program in sorted(set(re.findall(_LOOSE_COMMAND, text))):
        yield f"it may run {program}, which can {_HARM[program]}, so copy today's example"


def _texts(task: Task) -> Iterator[str]:
    line = task.run if isinstance(task.run, str) else " ".join(task.run or ())
    yield line
    words = re.findall(r"""[^\s"';|&<>()=]+""", line) if isinstance(task.run, str) else task.run
    named = [Path(task.cwd, word) for word in words or () if not word.endswith((".md", ".txt"))]
    for path in (*named, *Path(task.cwd).glob(".codex/rules/*.rules")):
        with suppress(OSError):
            yield files.read(path, 2**20).decode("utf-8", "replace")
