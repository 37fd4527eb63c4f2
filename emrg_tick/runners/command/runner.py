"""The runner for tasks with `run`: a detached supervisor for each run."""

import os
import shutil
import sys
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from emrg_tick.model.instants import NEVER, Instant, reached
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.problems import Diagnosis, Failure, Health, Severity, diagnose, task_problem
from emrg_tick.model.run import Progress, Run, lost, not_launched
from emrg_tick.model.runner import Busy, RunnerStatus, Started, StartResult, Unavailable
from emrg_tick.model.settings import Settings
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import cause, duration
from emrg_tick.runners.base import Runner
from emrg_tick.runners.command import env_file, environment, launcher, results
from emrg_tick.runners.command.launcher import Handshake, Job
from emrg_tick.runners.command.receipt import (
    LOCK,
    LOG,
    WORK,
    Receipt,
    last_sign_of_life,
    lock_inode,
    read_receipt,
)
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import own_file
from emrg_tick.system import files, locks

# How long past its time-out a run may be, and then how long its supervisor may give no sign.
_STUCK_AFTER = 120
_SILENT = "it gave no reply"


class CommandRunner(Runner):
    def __init__(self, settings: Settings, directory: StateDir) -> None:
        self._settings, self._directory = settings, directory

    def look(self, task: Task, state: State, now: Instant) -> RunnerStatus:
        if state.result and not state.trigger and not state.outbox:
            # A supervisor starts only for a saved trigger, and stays only to send its answer.
            return RunnerStatus()
        # The lock first: once it is free, the receipt is final.
        is_supervised = self._holds_lock(task)
        receipt = read_receipt(self._directory, task.name)
        news = receipt.progress if receipt and _is_news(receipt.progress.run, state) else None
        if news and news.result and not state.run and not state.trigger:
            # The state has been lost. The run's answer has been sent, or has been recovered.
            news = news._replace(result=news.result._replace(outgoing=()))
        if is_supervised:
            # A receipt with an end is the last run's, or this one's as it closes.
            pid = receipt.pid if receipt and not receipt.progress.result else None
            return self._while_supervised(task, state, news, now)._replace(pid=pid)
        # Listing the processes is slow, and a task that is only being checked has none.
        is_only_checked = state.inboxes and not (state.trigger or state.run or receipt)
        if not is_only_checked and self._has_stray_supervisor(task, receipt):
            return RunnerStatus(busy=True)
        if state.open_run and (not news or news.run.id != state.open_run.id):
            news = state.latest
        if not news or news.result:
            return RunnerStatus((news,) if news else ())
        if state.run and state.run.id == news.run.id and not state.open_run:
            # Its loss has been dealt with.
            return RunnerStatus()
        return RunnerStatus((self._as_lost(task, news, now),), abandoned=news.run)

    def _as_lost(self, task: Task, progress: Progress, now: Instant) -> Progress:
        """What the run had reported on its items still counts."""
        if progress.run.has_turns:
            return Progress(progress.run, lost(now))
        path, secrets = self._directory.file(own_file(task.name, results.RESULTS)), []
        with suppress(Failure):
            secrets = env_file.secrets_among(env_file.read(task.env_file))
        per_item, flaws = (
            results.read(path, progress.run, secrets) if os.path.exists(path) else ({}, {})
        )
        return Progress(progress.run, lost(now)._replace(per_item=per_item, flaws=flaws))

    def _while_supervised(
        self, task: Task, state: State, news: Progress | None, now: Instant
    ) -> RunnerStatus:
        """A sleep makes a run overdue too, but then its supervisor still gives signs of life."""
        status = RunnerStatus((news,) if news else (), busy=True)
        if not state.open_run:
            return status
        deadline = state.open_run.started + task.timeout
        if now < deadline + _STUCK_AFTER:
            return status
        sign, memory = last_sign_of_life(self._directory, task.name), state.runner_memory or {}
        if memory.get("sign") != sign or not isinstance(memory.get("since"), int | float):
            return status._replace(memory={"sign": sign, "since": now})
        if not reached(memory["since"] + _STUCK_AFTER, now):
            return status
        overdue = duration(now - deadline)
        text = (
            f"its run is {overdue} past its time-out, "
            "and its supervisor is stopped or stuck; continue or end that process"
        )
        return status._replace(problem=task_problem(task.name, "overdue", text))

    def start(self, task: Task, run: Run) -> StartResult:
        if self._has_stray_supervisor(task, read_receipt(self._directory, task.name)):
            return Busy()
        said = self._launch(Job(task, self._settings, run.started, run), self._tag(task))
        if not said or said.error:
            why = f"its supervisor did not start: {said.error if said else _SILENT}"
            problem = task_problem(task.name, "supervisor", why, Severity.FAILURE)
            return Unavailable(why, problem, may_have_started=not said)
        if said.busy:
            return Busy()
        return Started(Progress(run, not_launched(run, said.failure) if said.failure else None))

    def send(self, task: Task, now: Instant, by_hand: OutboxEntry | None = None) -> bool:
        said = self._launch(Job(task, self._settings, now, by_hand=by_hand), "sender")
        if not said or said.error:
            raise Failure(f"its sender did not start: {said.error if said else _SILENT}")
        return not said.busy

    def _launch(self, job: Job, tag: str) -> Handshake | None:
        """None if it gives no handshake."""
        # Not with the runs' variables: PYTHONPATH, for one, could keep it from starting.
        env = environment.outside_any_run(self._settings.inherited)
        try:
            # If the first has died after it began the work, the second says that it is busy.
            return launcher.launch(job, tag, env) or launcher.launch(job, tag, env)
        except TimeoutError:
            return None
        except OSError as error:
            return Handshake(error=cause(error))

    def stop_sending(self, entry: OutboxEntry, grace: float) -> None:
        from emrg_tick.system import trees

        trees.end_tree(None, (environment.OUTBOX_VARIABLE, entry.id), grace)

    def stop(self, task: Task, run: Run, grace: float) -> bool:
        from emrg_tick.agents import claude_code
        from emrg_tick.system import trees

        receipt, pid = read_receipt(self._directory, task.name), None
        if receipt and receipt.pid and receipt.birth and receipt.progress.run.id == run.id:
            pid = receipt.pid if receipt.birth == trees.birth(receipt.pid) else None
        variable = environment.WAKE_VARIABLE if run.has_turns else environment.TRIGGER_VARIABLE
        has_ended = trees.end_tree(pid, (variable, run.id), grace, claude_code.is_its_process)
        if not self._holds_lock(task):
            shutil.rmtree(self._directory.file(own_file(task.name, WORK)), ignore_errors=True)
        return has_ended

    def wait_for(self, task: Task, run: Run, seconds: float = NEVER) -> bool:
        deadline = time.monotonic() + seconds
        while self._holds_lock(task) and time.monotonic() < deadline:
            receipt = read_receipt(self._directory, task.name)
            if receipt and receipt.progress.run.id != run.id:
                # Another tick has recorded its end, and started the next run.
                break
            time.sleep(0.1)
        return True

    def log(self, task: str) -> bytes:
        return next(self.follow_log(task))

    def follow_log(self, task: str) -> Iterator[bytes]:
        return self._directory.follow_log(own_file(task, LOG))

    def diagnose(self, tasks: Sequence[Task]) -> Iterable[Diagnosis]:
        for task in tasks:
            for field, command in (("run", task.run), ("on_success", task.on_success)):
                if command:
                    attempt = partial(self._try_command, task, command)
                    yield diagnose(f"{field} {task.name}", attempt)
            if task.agent:
                from emrg_tick.runners.command.agent_check import try_agent

                yield diagnose(f"agent {task.name}", partial(try_agent, task, self._settings))
            if task.env_file and (lines := list(env_file.doubtful_lines(task.env_file))):
                yield Diagnosis(f"env_file {task.name}", Health.WARNING, "; ".join(lines))

    def _try_command(self, task: Task, command: str | Sequence[str]) -> str:
        from emrg_tick.system.programs import check_command

        env = self._settings.environment | env_file.read(task.env_file) | task.env
        if task.stdin:
            os.close(environment.open_stdin(task.stdin))
        return check_command(command, task.cwd, env)

    def _holds_lock(self, task: Task) -> bool:
        """Whether a supervisor does. Raises Failure if that cannot be told."""
        path = self._directory.file(own_file(task.name, LOCK))
        try:
            return locks.is_held(path)
        except OSError as error:
            cure = files.ownership_cure(Path(path), self._directory.path, error)
            raise Failure(f"cannot tell if it is running: {path}: {cause(error)}{cure}") from None

    def _has_stray_supervisor(self, task: Task, receipt: Receipt | None) -> bool:
        """If the directory was deleted or restored during a run, its lock is on a file that has
        gone, and only the list of processes knows of it."""
        is_same_file = (
            receipt and receipt.lock and receipt.lock == lock_inode(self._directory, task.name)
        )
        return sys.platform != "win32" and not is_same_file and self._tag(task) in self._live_tags

    @cached_property
    def _live_tags(self) -> set[str]:
        from emrg_tick.system import trees

        return set(trees.labels_of_busy_parents(launcher.MODULE))

    def _tag(self, task: Task) -> str:
        """What says whose a supervisor is, in the list of processes."""
        whose = os.path.join(os.path.realpath(self._directory.path), task.name.lower())
        return f"emrg-{zlib.crc32(os.fsencode(whose)):08x}"


def _is_news(run: Run, state: State) -> bool:
    """A receipt counts for its own run alone, so one from before the last run is passed over."""
    known = state.run
    if not known or run.id == known.id or (state.trigger and run.id == state.trigger.id):
        return True
    return run.started > known.started
