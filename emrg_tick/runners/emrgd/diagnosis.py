"""What `doctor` finds that would make a task's run the wrong one."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from emrg_tick.model.problems import Doubt, Failure
from emrg_tick.model.task import Task
from emrg_tick.model.words import bare_words, duration
from emrg_tick.runners.emrgd import compaction, folder, traces
from emrg_tick.system import files


def try_prompt(home: Path, task: Task, is_newer: bool) -> str:
    """Raises Failure or Doubt."""
    if not task.type:
        raise Failure("it has no `type`, which is what tells emrgd its prompt")
    path = folder.prompt(home, task.type)
    if task.type in (folder.NEWER_TYPES if is_newer else folder.OLDER_TYPES):
        if task.confirm:
            raise Failure(
                f'emrgd\'s own prompt for "{task.type}" does not ask for "{task.confirm}", so '
                "every run would fail; remove `confirm`, or give it a type and prompt of your own"
            )
        return f'emrgd has its own prompt for "{task.type}"'
    try:
        text = files.read(path, 2**24).decode("utf-8", "replace")
    except OSError:
        outcome = "never starts it" if is_newer else "runs its self-evolution prompt instead"
        cure = f"write that file and run {folder.RESTART}, or begin with `emrg-tick init emrg`"
        raise Failure(f"there is no prompt at {path}, so emrgd {outcome}; {cure}") from None
    if task.confirm and bare_words(task.confirm) not in bare_words(text):
        raise Failure(f'{path} never asks for "{task.confirm}", so every run would fail; add that')
    if not is_newer and _is_newer_than_the_daemon(path, home):
        raise Doubt(f"{path} was written after emrgd started; if it is new, run {folder.RESTART}")
    return f"its prompt is {path}"


def try_compaction(home: Path) -> str:
    """Raises Failure or Doubt."""
    path, text = folder.config(home), compaction.read(home)
    if text is None:
        raise Doubt(f"there is no {path}, so it is unknown whether emrgd compacts its sessions")
    if not compaction.is_on(text):
        raise Failure(
            "emrgd never compacts a task's session, so the session grows until the model refuses "
            f"every run; {compaction.advice(home)}"
        )
    if folder.needs_restart(home) and _is_newer_than_the_daemon(path, home):
        raise Doubt(f"{path} was changed after emrgd started; run {folder.RESTART}")
    return "emrgd compacts a task's session before it outgrows the model"


def _is_newer_than_the_daemon(path: Path, home: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_mtime > (home / folder.TOKEN_FILE).stat().st_mtime
    return False


def try_record(home: Path, task: Task, row: dict[str, Any], is_newer: bool) -> str:
    """Whether the daemon holds the task as the file has it. Raises Failure or Doubt."""
    agent_folder = traces.agent_folder(row)
    if agent_folder is not None and not os.path.isabs(agent_folder):
        key = "agent" if is_newer else "project"
        raise Failure(
            f'emrgd knows no folder for the agent "{task.emrg_agent}"; name it in config.{key}, '
            f"list its name and path in {folder.register(home)}, and run {folder.RESTART}"
        )
    interval = row.get("interval")
    if type(interval) is int and 0 < interval < 2**40 and interval != task.interval:
        text = f"emrgd runs it every {duration(interval)}, not every {duration(task.interval)}"
        if is_newer:
            raise Doubt(f"{text}; it reads the file again at the task's next wake")
        raise Failure(f"{text}; it reads the file only as it starts, so run {folder.RESTART}")
    return "emrgd has its interval" + (f", and runs it in {agent_folder}" if agent_folder else "")
