"""Trying every link for real, in the environment that the installed entry gives."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from emrg_tick import idle, schedulers
from emrg_tick.conditions.base import Request
from emrg_tick.conditions.checks import Check
from emrg_tick.engine import ping
from emrg_tick.engine.alerts import run_notifier
from emrg_tick.engine.checking import by_source
from emrg_tick.engine.settings import resolve
from emrg_tick.engine.world import World, real_world
from emrg_tick.model.pause import EVERY_TASK
from emrg_tick.model.problems import Diagnosis, Doubt, Failure, Health, diagnose
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.words import clock, count, duration
from emrg_tick.runners import RUNNERS
from emrg_tick.schedulers.entry import LAUNCH, options_of, warnings_about
from emrg_tick.state import alert_log, pauses
from emrg_tick.state.records import DAMAGE
from emrg_tick.state.store import TaskStore
from emrg_tick.system import processes
from emrg_tick.system.programs import check_command
from emrg_tick.tasks import lint, load

# What cron gives a job, which is the least that any POSIX scheduler does.
_BARE = {"PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
_KEPT = ("HOME", "LOGNAME", "USER")


def examine(settings: Settings, notify: bool) -> list[Diagnosis]:
    """Triggers nothing, and leaves nothing behind."""
    found = next(iter(schedulers.entries_for(settings)), None)
    if not found or not found.argv:
        missing = f"no usable entry for {settings.tasks}; run `emrg-tick install`"
        return [Diagnosis("scheduler", Health.BROKEN, missing), *_examine_links(settings, notify)]
    environment = _scheduler_environment(settings.environment)
    installed = resolve(options_of(found.argv), environment)
    installed = installed._replace(now=settings.now, dry_run=settings.dry_run)
    if notify and settings.on_problem:
        # So that a notifier can be tried before it is installed.
        installed = installed._replace(on_problem=settings.on_problem)
    return [
        diagnose("scheduler", lambda: _try_scheduler(found.scheduler, found.id)),
        diagnose("entry", lambda: _try_entry(found.argv, environment)),
        *_examine_links(installed, notify),
    ]


def _scheduler_environment(shell: Mapping[str, str]) -> dict[str, str]:
    if sys.platform == "win32":
        return {name: value for name, value in shell.items() if not name.startswith("EMRG_TICK_")}
    return _BARE | {name: shell[name] for name in _KEPT if name in shell}


def _try_scheduler(name: str, id: str) -> str:
    schedulers.SCHEDULERS[name].check(id)
    return f"{name} runs {id} every minute; what follows is tried in its environment"


def _try_entry(argv: Sequence[str], environment: Mapping[str, str]) -> str:
    if why := processes.failure_of([*argv[: 1 + len(LAUNCH)], "--version"], 30, environment):
        raise Failure(f"{argv[0]} cannot run emrg-tick ({why}); run `emrg-tick install`")
    if doubts := list(warnings_about(argv, os.environ)):
        raise Doubt("; ".join(doubts))
    return f"{argv[0]} starts"


def _examine_links(settings: Settings, notify: bool) -> Iterator[Diagnosis]:
    """Only the links that the enabled tasks need. Conditions and runners each try their own."""
    world, tasks = real_world(settings, read_only=True), []
    with suppress(Failure):
        tasks = [task for task in load.valid(world.records()) if task.enabled]
    yield diagnose("last tick", lambda: _try_last_tick(world))
    yield diagnose("task file", lambda: _try_task_file(world))
    yield diagnose("state", lambda: _try_state(world, tasks))
    order, sharing = list(world.conditions), by_source(tasks)
    for source in sorted(sharing, key=lambda source: order.index(source.condition)):
        condition, having = world.conditions[source.condition], sharing[source]
        options = having[0].when[source.condition].options
        request = Request(having, settings, world.clock(), settings.check_timeout, options=options)
        link = f"{condition.link} {having[0].name}" if options else condition.link
        yield diagnose(link, Check(condition, condition.diagnose, request).result)
    for kind in RUNNERS:
        if own := [task for task in tasks if task.runner == kind]:
            yield from world.runner(kind).diagnose(own)
    if notify:
        yield diagnose("notifier", partial(_send_test_alert, settings))
    elif notifier := settings.on_problem:
        folder = str(settings.tasks.parent)
        yield diagnose("notifier", lambda: check_command(notifier, folder, settings.environment))
    if settings.ping_url and not settings.dry_run:
        yield diagnose("ping", partial(_try_ping, world, settings.ping_url))


def _send_test_alert(settings: Settings) -> str:
    if not settings.on_problem:
        raise Failure("there is none to test; install with --on-problem COMMAND")
    if settings.dry_run:
        raise Doubt("a dry run sends no test alert")
    line = "test: `doctor --notify` sent this, and problems will reach you in the same way"
    if why := run_notifier(settings, [line]):
        raise Failure(f"--on-problem failed: {why}")
    return "it took a test alert; see that it has reached you"


def _try_ping(world: World, url: str) -> str:
    """It says what the last ping said, so that it neither raises nor clears an alarm."""
    failing = False
    with suppress(Failure, *DAMAGE):
        failing = alert_log.read(world.directory).pinged_failure
    if why := ping.send(url, failing):
        raise Failure(why)
    return f"{urlsplit(url).hostname} took a ping"


def _try_task_file(world: World) -> str:
    records = world.records()
    if errors := [error.text for error in load.errors(records)]:
        raise Failure("; ".join(errors))
    if warning := lint.open_to_all(world.settings.tasks, records):
        raise Doubt(warning)
    return f"{count(len(records), 'task')} in {world.settings.tasks}"


def _try_last_tick(world: World) -> str:
    now = world.clock()
    if (last := world.directory.last_tick()) is None:
        raise Failure("no tick has finished yet; the first comes within a minute of `install`")
    words = f"{clock(last, now)}, {duration(now - last)} ago"
    if idle.have_stopped(last, now):
        raise Failure(f"{words}: ticks have stopped; mend the scheduler, task file or state")
    return words


def _try_state(world: World, tasks: list[Task]) -> str:
    directory, path = world.directory, world.directory.path
    directory.try_writing()
    damaged = [file for task in tasks for file in TaskStore(directory, task.name).damaged]
    if damaged:
        raise Doubt(f"the next tick will set aside what is damaged: {', '.join(damaged)}")
    if paused := pauses.read(directory, world.clock()):
        names = "every task" if EVERY_TASK in paused else ", ".join(paused)
        raise Doubt(f"paused: {names}; `emrg-tick resume` ends that")
    return f"{path} can be written"
