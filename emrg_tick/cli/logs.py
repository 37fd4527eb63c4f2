"""`logs`."""

import codecs
import sys
import time
from collections.abc import Iterator
from typing import Annotated

import typer

from emrg_tick.cli import output
from emrg_tick.cli.arguments import Lines, TaskName
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import unlisted_task
from emrg_tick.model.words import plain
from emrg_tick.runners.base import Runner
from emrg_tick.tasks import values

_PAUSE = 0.2


def logs(
    settings: Settings,
    task: TaskName,
    lines: Lines = 100,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on showing new output, until Ctrl-C.")
    ] = False,
) -> int:
    """Show the output of a task's command, or the last answer of emrgd's agent.

    Example: emrg-tick logs inbox -n 20 -f
    """
    if follow and settings.json:
        raise ConfigError("--follow never ends, and --json prints one object; give one of them")
    runner, data = _runner_of(settings, task, follow)
    log = runner.follow_log(task)
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    if follow:
        if not data:
            output.complain(f"{task} has not run yet; its output will show here")
        *whole, partial = decode(next(log)).split("\n")
        _write("".join(f"{line}\n" for line in whole[-(lines or 0) :]) + partial)
        _follow(map(decode, log))
        return 0
    shown = decode(data, True).replace("\r\n", "\n").removesuffix("\n").split("\n")
    shown = shown[-(lines or 0) :] if data else []
    text = "\n".join(shown) if data else f"{task} has not run yet."
    output.result(settings, {"name": task, "lines": shown}, text)
    return 0


def _runner_of(settings: Settings, name: str, follow: bool) -> tuple[Runner, bytes]:
    """With the log so far. A task that has been removed still has one."""
    world = real_world(settings, read_only=True)
    name, record = world.find_even_if_removed(name)
    task = record.task if record and record.task else unlisted_task(name)
    if follow and task.is_a_daemons:
        raise ConfigError(f'task "{name}" is emrgd\'s, which has only its last answer to show')
    runner = world.runner(task.runner)
    return runner, runner.log(task.name) if values.NAME.fullmatch(name) else b""


def _follow(additions: Iterator[str]) -> None:
    for text in additions:
        _write(text)
        time.sleep(_PAUSE)


def _write(text: str) -> None:
    if text and sys.stdout:
        print(plain(text.replace("\r\n", "\n"), keep="\n\t"), end="", flush=True)
