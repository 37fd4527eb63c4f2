"""The runner for tasks with `run`: a detached supervisor for each run."""

import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from emrg_tick import threads
from emrg_tick.decide.runs import Sight
from emrg_tick.instants import Instant
from emrg_tick.problems import Level, about
from emrg_tick.runners.base import Runner
from emrg_tick.runners.command import environment
from emrg_tick.runners.command.job import Job, Reply, as_line
from emrg_tick.runners.command.receipt import LOCK, Receipt, read_receipt
from emrg_tick.settings import Settings
from emrg_tick.state import files
from emrg_tick.state.folder import Folder
from emrg_tick.state.model import Run, State
from emrg_tick.state.store import own_file
from emrg_tick.tasks.record import Task
from emrg_tick.words import cause

_SUPERVISOR = ("-P", "-X", "utf8", "-m", "emrg_tick.runners.command.supervisor")
_START_SECONDS = 30


class CommandRunner(Runner):
    def __init__(self, settings: Settings, folder: Folder) -> None:
        self._settings, self._folder = settings, folder
        self._refusals: dict[str, Sight] = {}

    def look(self, task: Task, state: State, now: Instant) -> Sight:
        if task.name in self._refusals:
            return self._refusals[task.name]
        if state.run and not state.open_run and not state.trigger:
            # A supervisor only ever starts for a saved trigger.
            return Sight()
        # The lock first: once it is free, the receipt is final.
        supervised = self._is_supervised(task)
        receipt = read_receipt(self._folder, task.name)
        runs = [receipt.run] if receipt else []
        if supervised:
            # A receipt with an end is the last run's, or this one's as it closes.
            return Sight(tuple(runs), busy=True)
        if state.open_run and (not receipt or receipt.run.id != state.open_run.id):
            receipt = Receipt(state.open_run)
        if receipt and receipt.run.ended is None:
            known = state.run and state.run.id == receipt.run.id and not state.open_run
            if not known and not self._folder.dry and not _end_orphans(receipt):
                text = "its run lost its supervisor and cannot be ended; end it by hand"
                return Sight(busy=True, problem=about(task.name, "orphan", text))
            runs = [replace(receipt.run, ended=now, failure="it lost its supervisor")]
        return Sight(tuple(runs))

    def start(self, task: Task, trigger_id: str, now: Instant) -> Run | None:
        try:
            reply = _launch(self._job(task, trigger_id, now), self._environment)
        except OSError as error:
            reply = Reply(error=cause(error))
        if reply.error:
            why = f"its supervisor did not start: {reply.error}"
            problem = about(task.name, "supervisor", why, Level.FAILURE)
            self._refusals[task.name] = Sight(away=why, problem=problem)
            return None
        if reply.busy:
            self._refusals[task.name] = Sight(busy=True)
            return None
        return Run(trigger_id, now, now if reply.failure else None, reply.failure)

    def wait_for(self, task: Task, run: Run) -> None:
        while self._is_supervised(task):
            receipt = read_receipt(self._folder, task.name)
            if receipt and receipt.run.id != run.id:
                # Another tick has recorded its end, and started the next run.
                return
            time.sleep(0.1)

    def _job(self, task: Task, trigger_id: str, now: Instant) -> Job:
        assert task.run
        settings = self._settings
        return Job(
            task=task.name,
            trigger_id=trigger_id,
            started=now,
            state_dir=str(self._folder.path),
            options={
                "home": str(settings.home),
                "tasks": str(settings.tasks),
                "state-dir": str(settings.state_dir),
                "daemon-url": settings.daemon_url,
            },
            run=task.run,
            cwd=task.cwd,
            timeout=task.timeout,
            env=task.env,
            env_file=task.env_file,
            stdin=task.stdin,
            confirm=task.confirm,
        )

    @cached_property
    def _environment(self) -> dict[str, str]:
        """A run gets the installed entry's variables, whoever starts it."""
        env, installed = environment.outside_any_run(os.environ), self._settings.entry_env()
        if "PATH" in installed and "PATH" in env:
            # What works in the shell that starts it by hand must be found too.
            folders = os.pathsep.join((installed["PATH"], env["PATH"])).split(os.pathsep)
            installed["PATH"] = os.pathsep.join(dict.fromkeys(folders))
        return env | installed | self._settings.env

    def _is_supervised(self, task: Task) -> bool:
        try:
            with files.lock(self._folder.file(own_file(task.name, LOCK)), wait=0, create=False):
                return False
        except files.Contended:
            return True
        except OSError:
            # With no lock file there is no supervisor. Any other fault stops the next one.
            return False


def _launch(job: Job, env: dict[str, str]) -> Reply:
    """Start a supervisor, and wait for its one line about the command."""
    from subprocess import DEVNULL, PIPE

    from emrg_tick import processes

    argv = [sys.executable, *_SUPERVISOR]
    process = processes.spawn(argv, env, detach=True, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    threads.background(process.wait)
    assert process.stdin and process.stdout
    with process.stdin:
        process.stdin.write(as_line(job))
    line = threads.within(_START_SECONDS, process.stdout.readline)
    process.stdout.close()
    with suppress(ValueError):
        return Reply(**json.loads(line))
    return Reply(error="it exited without a word")


def _end_orphans(receipt: Receipt) -> bool:
    """With its supervisor gone, nothing would log the command or ever time it out."""
    import psutil

    from emrg_tick import processes

    pid = None
    with suppress(psutil.Error):
        if receipt.pid and abs(psutil.Process(receipt.pid).create_time() - receipt.born) < 1:
            pid = receipt.pid
    return processes.end_tree(pid, (environment.TRIGGER_VARIABLE, receipt.run.id), grace=1)
