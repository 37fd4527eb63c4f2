"""Writing a first task file, from one of the examples."""

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from emrg_tick.conditions import traits_of
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import cause, decoded
from emrg_tick.options import emrg_folder, own_home
from emrg_tick.runners.emrgd.client import TOKEN_FILE
from emrg_tick.system import files
from emrg_tick.tasks.schema import schema


class Example(NamedTuple):
    about: str
    # What it needs before it can run.
    needs: str = ""
    # Where it puts the files that examples share, which lie outside its folder.
    shared: tuple[str, ...] = ()


_KEY = "Put ANTHROPIC_API_KEY=... in ~/.agent.env"
_LARK = "log lark-cli in; `emrg-tick doctor` says how"
_INBOX = ("feishu_prompt.md", "work/lark.py")
EXAMPLES = {
    "demo": Example("a stand-in agent that needs no account"),
    "claude": Example("Claude Code answers Feishu", f"{_KEY}, and {_LARK}.", _INBOX),
    "codex": Example("Codex answers Feishu", f"Run `codex login`, and {_LARK}.", _INBOX),
    "rants": Example("Claude Code keeps notes as rants tell it to", f"{_KEY}."),
    "files": Example("it indexes new scans", f"{_KEY}."),
    "mail": Example("it sums up new mail", f"{_KEY}, and your account in tasks.yml."),
    "github": Example("it drafts reviews", f"{_KEY}, and run `gh auth login`."),
    "telegram": Example("it answers for a bot", f"{_KEY}, and your bot in tasks.yml."),
    "feed": Example("it sums up new releases", f"{_KEY}."),
    "crontab": Example(
        "ten ordinary jobs", "Keep the tasks that you want, and give them your own commands."
    ),
}
_SCHEMA = "tasks.schema.json"
_PACKAGE = Path(__file__).parent.parent
# In an installed package, and in a checkout.
_PLACES = (_PACKAGE / "examples", _PACKAGE.parent / "examples")
# `make demo` runs this, and no task does.
_NOT_COPIED = ("demo.py", "__pycache__")


class Written(NamedTuple):
    tasks: Path
    new: list[Path]
    # Those that were there already.
    kept: list[Path]


def write_example(settings: Settings, name: str) -> Written:
    """Overwrites nothing. Raises Failure."""
    if name not in EXAMPLES:
        raise ConfigError(f'there is no example "{name}"; write one of {", ".join(EXAMPLES)}')
    is_named = "home" in settings.given or "tasks" in settings.given
    tasks = settings.tasks if is_named else Path(own_home(), "tasks.yml")
    contents = _contents(name, tasks)
    try:
        _refuse_a_folder_in_use(tasks, contents[tasks])
        new = [path for path in contents if not os.path.lexists(path)]
        # The task file goes last, so that a tick never finds it without its prompt.
        for path in () if settings.dry_run else sorted(new, key=lambda path: path == tasks):
            _create(path, contents[path])
    except OSError as error:
        raise Failure(f"cannot write in {tasks.parent}: {cause(error)}") from None
    return Written(tasks, new, [path for path in contents if path not in new])


def _contents(name: str, tasks: Path) -> dict[Path, bytes]:
    root = next(place for place in _PLACES if (place / name).is_dir())
    own = {path.relative_to(root / name): path for path in sorted((root / name).rglob("*"))}
    sources = own | {Path(file): root / Path(file).name for file in EXAMPLES[name].shared}
    contents = {
        tasks.parent / place: path.read_bytes()
        for place, path in sources.items()
        if path.is_file() and not any(part in _NOT_COPIED for part in place.parts)
    }
    # This Python is sure to exist, and to be found by a scheduler.
    python = json.dumps(decoded(sys.executable), ensure_ascii=False).encode()
    text = contents.pop(tasks.with_name("tasks.yml")).replace(b"[python3,", b"[%s," % python)
    contents[tasks.with_name(_SCHEMA)] = json.dumps(schema(traits_of()), indent=2).encode() + b"\n"
    link = f"# yaml-language-server: $schema={_SCHEMA}\n".encode()
    return {tasks: link + text} | {path: data for path, data in contents.items() if path != tasks}


def _refuse_a_folder_in_use(tasks: Path, text: bytes) -> None:
    folder, elsewhere = tasks.parent, "give another folder with --home. Nothing was written"
    if (
        folder.resolve().is_relative_to(Path(emrg_folder()).resolve())
        or (folder / TOKEN_FILE).exists()
    ):
        raise ConfigError(
            f"{folder} is EMRG's, whose daemon would trip over a command; {elsewhere}"
        )
    if os.path.lexists(tasks) and not (tasks.is_file() and tasks.read_bytes() == text):
        raise ConfigError(f"{tasks} exists already; {elsewhere}")


def _create(path: Path, data: bytes) -> None:
    files.make_folder(path.parent)
    with open(files.open_regular(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as file:
        try:
            file.write(data)
            file.flush()
        except OSError:
            # A part of a file would be kept by the next try.
            files.remove(path)
            raise
