"""The examples, and writing one: as a first task file, into an existing one, or into EMRG's."""

import json
import os
import stat
import sys
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from emrg_tick.conditions import traits_of
from emrg_tick.engine.world import World
from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.words import decoded
from emrg_tick.options import emrg_folder, own_home
from emrg_tick.runners.emrgd import compaction
from emrg_tick.runners.emrgd import folder as emrg
from emrg_tick.system import files
from emrg_tick.system.faults import failing_as
from emrg_tick.tasks import document, edit, load
from emrg_tick.tasks.document import Document
from emrg_tick.tasks.fields import schema

_SCHEMA = "tasks.schema.json"
_UNTOUCHED = "Nothing was changed"


class Example(NamedTuple):
    about: str
    # What it needs before it can run.
    needs: str = ""
    # Whether its command must start in the home, beside rants.jsonl.
    works_in_the_home: bool = False


_LARK = "log lark-cli in; `emrg-tick doctor` says how"
_LOG_IN = "Log the agent in"
EXAMPLES = {
    "demo": Example("a stand-in agent that needs no account", works_in_the_home=True),
    "feishu": Example("drafts of answers in Feishu", f"{_LOG_IN}, and {_LARK}."),
    "mail": Example("drafts of replies to mail", f"{_LOG_IN}, and put your account in tasks.yml."),
    "github": Example("drafts of reviews", f"{_LOG_IN}, and run `gh auth login`."),
    "files": Example("an index of new scans", f"{_LOG_IN}."),
    "digest": Example("a daily digest of feeds", f"{_LOG_IN}, and put your feeds in tasks.yml."),
    "telegram": Example(
        "a bot that answers",
        f"{_LOG_IN}, and put your bot's token in ~/.telegram-token. Write to the bot, and "
        "`emrg-tick doctor` tells you the id to put in chats.",
    ),
    "emrg": Example("EMRG's agent answers Feishu", f"If you have not yet, {_LARK}."),
    "rants": Example(
        "Claude Code keeps notes as rants tell it to",
        "Put ANTHROPIC_API_KEY=... in ~/.agent.env.",
        works_in_the_home=True,
    ),
    "crontab": Example(
        "ten ordinary jobs", "Keep the tasks that you want, and give them your own commands."
    ),
}
_RENAMED = {"claude": "feishu", "codex": "feishu --agent codex", "feed": "digest"}
EMRG = "emrg"
TASKS = Path("tasks.yml")
_PACKAGE = Path(__file__).parent.parent
# In an installed package, and in a checkout.
_ROOTS = (_PACKAGE / "examples", _PACKAGE.parent / "examples")
_AGENT = b"agent: claude"
# `make demo` runs this, and no task does.
_NOT_COPIED = ("demo.py", "__pycache__")


def files_of(name: str, agent: str | None = None) -> dict[Path, bytes]:
    """Each by its path within the example's folder. Raises ConfigError."""
    if name in _RENAMED:
        cure = f"run `emrg-tick init {_RENAMED[name]}`"
        raise ConfigError(f'the example "{name}" has a new name; {cure}')
    if name not in EXAMPLES:
        raise ConfigError(f'there is no example "{name}"; write one of {", ".join(EXAMPLES)}')
    folder = next(root / name for root in _ROOTS if (root / name).is_dir())
    own = {path.relative_to(folder): path for path in sorted(folder.rglob("*"))}
    contents = {
        relative: path.read_bytes()
        for relative, path in own.items()
        if path.is_file() and not any(part in _NOT_COPIED for part in relative.parts)
    }
    if agent and _AGENT not in contents[TASKS]:
        raise ConfigError(f'the example "{name}" has no agent to choose; leave --agent out')
    if agent:
        contents[TASKS] = contents[TASKS].replace(_AGENT, f"agent: {agent}".encode())
    # This Python is sure to exist, and to be found by a scheduler.
    python = json.dumps(decoded(sys.executable), ensure_ascii=False).encode()
    return contents | {TASKS: contents[TASKS].replace(b"[python3,", b"[%s," % python)}


class Plan(NamedTuple):
    tasks: Path
    # The files to create, unless they exist.
    contents: dict[Path, bytes]
    # The files to change: each as it was read, and as it is to be.
    edits: tuple[tuple[Document, Document], ...] = ()


class Written(NamedTuple):
    tasks: Path
    new: list[Path]
    # Those that were there already, and those that were changed.
    kept: list[Path]
    changed: list[Path]


def write_example(world: World, name: str, add: bool, agent: str | None) -> Written:
    """Replaces none of the user's files. Raises Failure."""
    example = files_of(name, agent)
    if name == EMRG:
        plan = _into_emrgs_file(world, example)
    else:
        tasks = _task_file(world.settings)
        plan = _into_a_file(world, tasks, name, example) if add else _as_a_file(tasks, example)
    new = [path for path in plan.contents if not os.path.lexists(path)]
    if not world.settings.dry_run:
        _carry_out(plan, new)
    kept = [path for path in plan.contents if path not in new]
    return Written(plan.tasks, new, kept, [old.path for old, _ in plan.edits])


def _task_file(settings: Settings) -> Path:
    is_named = "home" in settings.given or "tasks" in settings.given
    tasks = settings.tasks if is_named else Path(own_home(), TASKS)
    if _is_emrgs(tasks.parent):
        raise ConfigError(
            f"{tasks.parent} is EMRG's, whose daemon would trip over a command; give another "
            f"folder with --home, or use `emrg-tick init emrg`. {_UNTOUCHED}"
        )
    return tasks


def _is_emrgs(folder: Path) -> bool:
    is_within = folder.resolve().is_relative_to(Path(emrg_folder()).resolve())
    return is_within or os.path.exists(folder / emrg.TOKEN_FILE)


def _as_a_file(tasks: Path, example: dict[Path, bytes]) -> Plan:
    text = f"# yaml-language-server: $schema={_SCHEMA}\n".encode() + example.pop(TASKS)
    if os.path.lexists(tasks) and not document.still_holds(tasks, text):
        raise ConfigError(
            f"{tasks} exists already; give --add to add the example to it, or another folder "
            f"with --home. {_UNTOUCHED}"
        )
    example[Path(_SCHEMA)] = json.dumps(schema(traits_of()), indent=2).encode() + b"\n"
    # The task file goes last, so that a tick never finds it without its prompt.
    return Plan(
        tasks, {tasks.parent / relative: data for relative, data in example.items()} | {tasks: text}
    )


def _into_a_file(world: World, tasks: Path, name: str, example: dict[Path, bytes]) -> Plan:
    added = Document(tasks, example.pop(TASKS).decode())
    del example[Path("scenario.yml")]
    works_in_the_home = EXAMPLES[name].works_in_the_home
    own_files = [relative.as_posix() for relative in example]
    added = _with_files_in(name, added, own_files, moves_cwd=not works_in_the_home)
    contents = {
        tasks.parent / ("" if relative.name == "rants.jsonl" else name) / relative: data
        for relative, data in example.items()
    }
    old = document.read(tasks, if_missing="leave --add out to create it")
    return Plan(tasks, contents, _with_tasks_added(world, old, added))


def _into_emrgs_file(world: World, example: dict[Path, bytes]) -> Plan:
    home, tasks = world.settings.home, world.settings.tasks
    if str(home) == own_home() or not os.path.lexists(tasks):
        raise ConfigError(
            f"EMRG's task file is not in {emrg_folder() if str(home) == own_home() else home}; "
            f"start its daemon once with {emrg.RESTART}, or name its folder with --home"
        )
    added = Document(tasks, example[TASKS].decode())
    (task,) = load.valid(world.parse(added))
    edits = _with_tasks_added(world, document.read(tasks), added)
    registration, folder = _registration(emrg.register(home), task.emrg_agent)
    contents = {
        emrg.prompt(home, task.type): example[Path("feishu_prompt.md")],
        folder / "lark.py": example[Path("lark.py")],
    }
    edits = _with_compaction_on(home) + registration.edits + edits
    return Plan(tasks, contents | registration.contents, edits)


def _with_compaction_on(home: Path) -> tuple[tuple[Document, Document], ...]:
    """A missing file is not created, since EMRG would then never write its own."""
    path = emrg.config(home)
    try:
        text = compaction.read(home)
    except Failure as failure:
        raise ConfigError(f"{failure}. {_UNTOUCHED}") from None
    if text is None or compaction.is_on(text):
        return ()
    edited = compaction.turned_on(text)
    if edited is None or _is_read_only(path):
        why = "cannot be edited safely" if edited is None else "is read-only"
        raise Failure(
            f"the inbox needs compaction, and {path} {why}; set `{compaction.SETTING}` under "
            f"[llm] yourself, and try again. {_UNTOUCHED}"
        )
    return ((Document(path, text, data=text.encode()), Document(path, edited)),)


def _registration(register: Path, agent: str) -> tuple[Plan, Path]:
    """With the agent's folder. A new one is outside EMRG's, since a newer daemon moves that."""
    folder = Path(os.path.expanduser("~"), f"emrg-{agent}")
    entry = f"- name: {agent}\n  path: {json.dumps(decoded(str(folder)), ensure_ascii=False)}\n"
    if not os.path.lexists(register):
        return Plan(register, {register: entry.encode()}), folder
    old = document.read(register)
    for node, _ in old.records():
        match node.data():
            case {"name": name, "path": str(path)} if name == agent and os.path.isabs(path):
                return Plan(register, {}), Path(path)
            case {"name": name} if name == agent:
                where = old.where(node.line)
                raise ConfigError(f'{where}: the agent "{agent}" has no full path. {_UNTOUCHED}')
    return Plan(register, {}, (_appending_to(old, Document(register, entry)),)), folder


def _with_tasks_added(
    world: World, old: Document, added: Document
) -> tuple[tuple[Document, Document], ...]:
    """No edit at all if the file has these tasks from an earlier `init`."""
    records = world.parse(old)
    if errors := load.errors(records):
        raise ConfigError(f"{errors[0].text}. {_UNTOUCHED}")
    wanted = load.valid(world.parse(added))
    taken = [(task, found) for task in wanted if (found := load.named(records, task.name))]
    for task, found in taken:
        is_ours = found.task and _what_it_runs(found.task) == _what_it_runs(task)
        if not is_ours or len(taken) < len(wanted):
            raise ConfigError(
                f'{old.where(found.line)}: there is a task named "{found.name}" already; rename it '
                f"with `emrg-tick set {found.name} name=NEW`. {_UNTOUCHED}"
            )
    return () if taken else (_appending_to(old, added),)


def _what_it_runs(task: Task) -> object:
    return task.run, task.agent, task.type


def _appending_to(old: Document, added: Document) -> tuple[Document, Document]:
    if _is_read_only(old.path):
        raise Failure(f"{old.path} is read-only. {_UNTOUCHED}")
    return old, edit.append(old, added)


def _is_read_only(path: Path) -> bool:
    return not path.stat().st_mode & stat.S_IWUSR or not os.access(path, os.W_OK)


def _carry_out(plan: Plan, new: list[Path]) -> None:
    """If one step fails, those before it are undone."""
    with ExitStack() as undoing:
        for path in new:
            with failing_as(f"cannot write in {path.parent}"):
                files.make_folder(path.parent)
                descriptor = files.open_regular(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
                with open(descriptor, "wb") as file:
                    undoing.callback(files.remove, path)
                    file.write(plan.contents[path])
        for old, edited in plan.edits:
            edit.save(old, edited)
            saved = Document(old.path, edited.text, old.saved, old.saved.encode(edited.text))
            undoing.callback(edit.save, saved, old)
        undoing.pop_all()


def _with_files_in(
    folder: str, tasks: Document, files: Collection[str], moves_cwd: bool
) -> Document:
    """The same tasks, for when their files lie in a folder beside the task file."""
    for index, (record, _) in enumerate(list(tasks.records())):
        fields = record.data()
        paths = {key: fields[key] for key in ("cwd", "stdin", "prompt_file") if key in fields}
        match fields.get("when", {}).get("files"):
            case {"path": str(path)}:
                paths["when.files.path"] = path
            case {"path": list(several)}:
                paths |= {f"when.files.path.{number}": one for number, one in enumerate(several)}
        if moves_cwd and "run" in fields:
            paths.setdefault("cwd", "")
        for key in () if moves_cwd else ("run", "on_success"):
            words = fields[key] if isinstance(fields.get(key), list) else ()
            paths |= {f"{key}.{n}": word for n, word in enumerate(words) if word in files}
        for key, path in paths.items():
            tasks = edit.change(tasks, index, key.split("."), f"{folder}/{path}".rstrip("/"))
    return tasks
