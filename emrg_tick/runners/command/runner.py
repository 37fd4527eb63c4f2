"""The runner for tasks with `run`: a detached supervisor for each run."""

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from emrg_tick.model.diagnosis import Diagnosis, diagnose
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Severity, task_problem
from emrg_tick.model.run import Run
from emrg_tick.model.runner import Busy, RunnerStatus, Started, StartResult, Unavailable
from emrg_tick.model.settings import Settings
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import cause
from emrg_tick.runners.base import Runner
from emrg_tick.runners.command import environment
from emrg_tick.runners.command.job import Job, Reply, as_line
from emrg_tick.runners.command.receipt import LOCK, LOG, Receipt, read_receipt
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import own_file
from emrg_tick.system import locks, threads

_SUPERVISOR = ("-P", "-X", "utf8", "-m", "emrg_tick.runners.command.supervisor")
_START_SECONDS = 30


class CommandRunner(Runner):
    def __init__(self, settings: Settings, directory: StateDir) -> None:
        self._settings, self._directory = settings, directory

    def look(self, task: Task, state: State, now: Instant) -> RunnerStatus:
        if state.run and not state.open_run and not state.trigger:
            # A supervisor only ever starts for a saved trigger.
            return RunnerStatus()
        # The lock first: once it is free, the receipt is final.
        supervised = self._is_supervised(task)
        receipt = read_receipt(self._directory, task.name)
        runs = [receipt.run] if receipt else []
        if supervised:
            # A receipt with an end is the last run's, or this one's as it closes.
            return RunnerStatus(tuple(runs), busy=True)
        if state.open_run and (not receipt or receipt.run.id != state.open_run.id):
            receipt = Receipt(state.open_run)
        if not receipt or receipt.run.ended is not None:
            return RunnerStatus(tuple(runs))
        if state.run and state.run.id == receipt.run.id and not state.open_run:
            # Its loss has been dealt with.
            return RunnerStatus()
        lost = replace(receipt.run, ended=now, failure="it lost its supervisor")
        return RunnerStatus((lost,), abandoned=lost)

    def start(self, task: Task, trigger_id: str, now: Instant) -> StartResult:
        try:
            reply = _launch(self._job(task, trigger_id, now), self._environment)
        except OSError as error:
            reply = Reply(error=cause(error))
        if reply.error:
            why = f"its supervisor did not start: {reply.error}"
            return Unavailable(why, task_problem(task.name, "supervisor", why, Severity.FAILURE))
        if reply.busy:
            return Busy()
        return Started(Run(trigger_id, now, now if reply.failure else None, reply.failure))

    def stop(self, task: Task, run: Run) -> bool:
        import psutil

        from emrg_tick.system import processes

        receipt, pid = read_receipt(self._directory, task.name), None
        if receipt and receipt.pid and receipt.run.id == run.id:
            with suppress(psutil.Error):
                if abs(psutil.Process(receipt.pid).create_time() - receipt.born) < 1:
                    pid = receipt.pid
        return processes.end_tree(pid, (environment.TRIGGER_VARIABLE, run.id), grace=1)

    def wait_for(self, task: Task, run: Run) -> bool:
        while self._is_supervised(task):
            receipt = read_receipt(self._directory, task.name)
            if receipt and receipt.run.id != run.id:
                # Another tick has recorded its end, and started the next run.
                break
            time.sleep(0.1)
        return True

    def log(self, task: str) -> bytes | None:
        return self._directory.read_log(own_file(task, LOG))

    def diagnose(self, tasks: Sequence[Task]) -> Iterable[Diagnosis]:
        return [diagnose(f"run {task.name}", partial(self._try_command, task)) for task in tasks]

    def _try_command(self, task: Task) -> str:
        from emrg_tick.system import programs

        assert task.run
        secrets = environment.read_env_file(task.env_file) if task.env_file else {}
        if task.stdin:
            os.close(environment.open_stdin(task.stdin))
        return programs.check(task.run, task.cwd, self._settings.environment | secrets | task.env)

    def _job(self, task: Task, trigger_id: str, now: Instant) -> Job:
        assert task.run
        settings = self._settings
        return Job(
            task=task.name,
            trigger_id=trigger_id,
            started=now,
            state_dir=str(self._directory.path),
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
        env = environment.outside_any_run(self._settings.environment)
        installed = self._settings.entry_env()
        if "PATH" in installed and "PATH" in env:
            # What works in the shell that starts it by hand must be found too.
            folders = os.pathsep.join((installed["PATH"], env["PATH"])).split(os.pathsep)
            installed["PATH"] = os.pathsep.join(dict.fromkeys(folders))
        return env | installed | self._settings.env

    def _is_supervised(self, task: Task) -> bool:
        try:
            with locks.lock(self._directory.file(own_file(task.name, LOCK)), wait=0, create=False):
                return False
        except locks.Contended:
            return True
        except OSError:
            # With no lock file there is no supervisor. Any other fault stops the next one.
            return False


def _launch(job: Job, env: dict[str, str]) -> Reply:
    """Start a supervisor, and wait for its one line about the command."""
    from subprocess import DEVNULL, PIPE

    from emrg_tick.system import processes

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
