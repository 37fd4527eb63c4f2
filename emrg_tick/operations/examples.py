"""The examples that `init` offers, and their files."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from emrg_tick.model.problems import ConfigError
from emrg_tick.model.words import decoded


class Example(NamedTuple):
    about: str
    # What it needs before it can run.
    needs: str = ""
    # Where it puts the files that examples share, which lie outside its folder. Each comes from
    # that same path among the examples, or else from their top folder.
    shared: tuple[str, ...] = ()
    # Whether its command must start in the home, beside rants.jsonl.
    works_in_the_home: bool = False


_KEY = "Put ANTHROPIC_API_KEY=... in ~/.agent.env"
_LARK = "log lark-cli in; `emrg-tick doctor` says how"
_INBOX = ("feishu_prompt.md", "work/lark.py")
_ROUNDS = tuple(
    f"{source}/{file}"
    for source in ("mail", "github", "telegram")
    for file in ("round.py", "prompt.md")
)
EXAMPLES = {
    "demo": Example("a stand-in agent that needs no account", works_in_the_home=True),
    "emrg": Example(
        "EMRG's agent answers Feishu", f"You also need to {_LARK}.", ("feishu_prompt.md", "lark.py")
    ),
    "claude": Example("Claude Code answers Feishu", f"{_KEY}, and {_LARK}.", _INBOX),
    "codex": Example("Codex answers Feishu", f"Run `codex login`, and {_LARK}.", _INBOX),
    "rants": Example(
        "Claude Code keeps notes as rants tell it to", f"{_KEY}.", works_in_the_home=True
    ),
    "files": Example("it indexes new scans", f"{_KEY}."),
    "mail": Example("it sums up new mail", f"{_KEY}, and your account in tasks.yml."),
    "github": Example("it drafts reviews", f"{_KEY}, and run `gh auth login`."),
    "telegram": Example("it answers for a bot", f"{_KEY}, and your bot in tasks.yml."),
    "feed": Example("it sums up new releases", f"{_KEY}."),
    "crontab": Example(
        "ten ordinary jobs",
        "Keep the tasks that you want, and give them your own commands.",
        _INBOX + _ROUNDS,
    ),
}
EMRG = "emrg"
TASKS = Path("tasks.yml")
_PACKAGE = Path(__file__).parent.parent
# In an installed package, and in a checkout.
_ROOTS = (_PACKAGE / "examples", _PACKAGE.parent / "examples")
# `make demo` runs this, and no task does.
_NOT_COPIED = ("demo.py", "__pycache__")


def files_of(name: str) -> dict[Path, bytes]:
    """Each by its path within the example's folder. Raises ConfigError."""
    if name not in EXAMPLES:
        raise ConfigError(f'there is no example "{name}"; write one of {", ".join(EXAMPLES)}')
    root = next(root for root in _ROOTS if (root / name).is_dir())
    own = {path.relative_to(root / name): path for path in sorted((root / name).rglob("*"))}
    sources = own | {
        file: root / (file if (root / file).exists() else file.name)
        for file in map(Path, EXAMPLES[name].shared)
    }
    contents = {
        relative: path.read_bytes()
        for relative, path in sources.items()
        if path.is_file() and not any(part in _NOT_COPIED for part in relative.parts)
    }
    # This Python is sure to exist, and to be found by a scheduler.
    python = json.dumps(decoded(sys.executable), ensure_ascii=False).encode()
    return contents | {TASKS: contents[TASKS].replace(b"[python3,", b"[%s," % python)}
