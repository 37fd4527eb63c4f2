"""The process that lives as long as one run of a command: it logs it, times it out, judges it,
and hands a good run's answer to `on_success`.

It reads its job on stdin, and replies on stdout once the command has started, or could not.
"""

import errno
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Lock

from emrg_tick.agents.reports import Reports
from emrg_tick.decide import bookings
from emrg_tick.model.instants import DAY, iso_seconds
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import DELIVERY_TIME, Progress, Result, Run, not_launched
from emrg_tick.model.state import State
from emrg_tick.model.words import cause, decoded, duration
from emrg_tick.runners import answers
from emrg_tick.runners.command import env_file, environment, results
from emrg_tick.runners.command.launcher import Job, Reply, as_line
from emrg_tick.runners.command.receipt import (
    LOCK,
    LOG,
    RECEIPT,
    Receipt,
    lock_inode,
    read_receipt,
)
from emrg_tick.state import records, sessions
from emrg_tick.state.directory import LOG_BYTES, StateDir
from emrg_tick.state.store import VERSION, TaskStore, own_file
from emrg_tick.supervisor import judging
from emrg_tick.supervisor.output import Output
from emrg_tick.supervisor.watching import Child, Watch
from emrg_tick.system import files, locks, processes, trees

# How often, a second apart, a result that cannot be written is tried again.
_MOST_TRIES = 7 * DAY
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Supervisor:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.directory = StateDir(Path(job.state_dir))
        self.run = records.from_plain(job.record, Run)
        self.watch = Watch(self.directory, job.task, self.run.id)
        self.lock: int | None = None
        self.secrets: list[str] = []
        self.notes: list[str] = []
        self.env: dict[str, str] = {}
        self.logging = Lock()
        self.reports = Reports()
        self.children: list[Child] = []

    def file(self, ending: str) -> str:
        return self.directory.file(own_file(self.job.task, ending))

    def supervise(self) -> None:
        environment.export(self.job.tick_env)
        # A shell's `&` makes a tick ignore SIGINT, and the command would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in _STOP_SIGNALS:
            signal.signal(number, self.watch.on_signal)
        try:
            # A tick that is only looking holds this lock for an instant.
            with locks.lock(self.file(LOCK), wait=1):
                state = TaskStore(self.directory, self.job.task).state
                if not self.is_wanted(state):
                    raise locks.Contended
                self.notes = bookings.notes_for(self.run, state)
                self.lock = lock_inode(self.directory, self.job.task)
                # The last run's results must not count for this one, even if it is lost at once.
                files.remove(self.file(results.RESULTS))
                self.write(Progress(self.run))
                self.attend()
        except locks.Contended:
            _send(Reply(busy=True))
        except (OSError, Failure) as error:
            _send(Reply(error=f"cannot record the run in {self.directory.path}: {cause(error)}"))
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        # The run is over, and the task is free. What it left in the background may still print.
        for child in self.children:
            child.drain()

    def is_wanted(self, state: State) -> bool:
        """A killed tick's supervisor can arrive after the next tick's has done the job."""
        trigger = state.trigger
        receipt = read_receipt(self.directory, self.job.task)
        done = receipt is not None and receipt.progress.run.id == self.run.id
        return trigger is not None and trigger.id == self.run.id and not done

    def attend(self) -> None:
        began, began_by_the_clock = time.monotonic(), time.time()
        self.log(f"--- {iso_seconds(self.run.started)} started\n".encode())
        try:
            child = self.start_command()
        except Failure as failure:
            self.log_end(str(failure), seconds=0)
            self.save(not_launched(self.run, str(failure)))
            _send(Reply(failure=str(failure)))
            return
        _send(Reply())
        bad_end = self.wait(child, Progress(self.run), self.job.timeout)
        # The monotonic clock leaves out a suspend, and the other may have been set back.
        seconds = max(time.monotonic() - began, time.time() - began_by_the_clock)
        result, answer = self.judge(child, bad_end, round(self.run.started + seconds, 3))
        self.log_end(result.reason, seconds)
        progress = Progress(self.run, result)
        if self.job.on_success and result.is_success and not self.watch.is_being_stopped():
            # The success is saved first, so that the run is not repeated whatever happens next.
            self.save(delivering := progress._replace(is_delivering=True))
            why = self.deliver(delivering, self.job.on_success, answer)
            progress = progress._replace(undelivered=why)
        self.save(progress)

    def start_command(self) -> Child:
        """Raises Failure."""
        job = self.job
        variables = env_file.read(job.env_file) if job.env_file else {}
        self.secrets = env_file.secrets_among(variables)
        if not os.path.isdir(job.cwd):
            raise Failure(f"cannot start in {job.cwd}: there is no such folder")
        with ExitStack() as opened:
            stdin = subprocess.DEVNULL
            if job.stdin:
                stdin = environment.open_stdin(job.stdin)
                opened.callback(os.close, stdin)
            self.env = environment.for_command(job, variables, self.write_items())
            return self.start(job.run, stdin, Output(self.log, self.reports.read_line))

    def start(self, command: processes.Command, stdin: int, stdout: Output) -> Child:
        """Raises Failure."""
        child = Child(command, self.env, self.job.cwd, stdin, (stdout, Output(self.log)))
        self.children.append(child)
        return child

    def write_items(self) -> dict[str, str]:
        """Returns the variables that name the files, if the task asks for them. Raises Failure."""
        if self.job.items_of is None:
            return {}
        items, reports = self.file(results.ITEMS), self.file(results.RESULTS)
        given = results.items_file(self.run, self.job.items_of, self.notes)
        try:
            files.replace(items, records.dumps(given), self.file(".run.tmp"))
            os.close(files.open_regular(reports, os.O_WRONLY | os.O_CREAT))
        except OSError as error:
            raise Failure(f"cannot write {items}: {cause(error)}") from None
        return {results.ITEMS_VARIABLE: items, results.RESULTS_VARIABLE: reports}

    def wait(self, child: Child, progress: Progress, timeout: int) -> judging.BadEnd | None:
        with suppress(OSError):
            self.write(progress, child.process.pid)
        return self.watch.wait(child.process, timeout)

    def judge(
        self, child: Child, bad_end: judging.BadEnd | None, ended: float
    ) -> tuple[Result, str]:
        """The result, and the whole of its answer."""
        printed, secrets = child.read_to_the_end(), self.secrets
        report = self.reports.outcome(sessions.exchange(self.directory, self.reports.sessions))
        reported = results.Reported()
        if self.job.items_of is not None:
            reported = results.read(self.file(results.RESULTS), self.run, secrets)
        evidence = judging.Evidence(ended, bad_end, printed, report, reported)
        result = judging.judge(self.run, evidence, self.job.confirm, secrets)
        answer = report.answer if report else child.stdout.tail.decode("utf-8", "replace")
        return result._replace(answer=answers.end_of(answer, answers.MAX_KEPT, secrets)), answer

    def deliver(self, progress: Progress, command: processes.Command, answer: str) -> str:
        """Why it failed, if it did."""
        began, secrets = time.monotonic(), self.secrets
        answer = answers.without_confirm(answer, self.job.confirm)
        answer = answers.end_of(answer, answers.MAX_DELIVERED, secrets)
        self.log(b"--- on_success started\n")
        try:
            # Unlike a pipe, a file cannot hold the supervisor up if the command does not read it.
            with tempfile.TemporaryFile(dir=self.directory.path) as stdin:
                stdin.write(f"{answer}\n".encode() if answer else b"")
                stdin.seek(0)
                child = self.start(command, stdin.fileno(), Output(self.log))
        except (Failure, OSError) as error:
            why = cause(error)
        else:
            bad_end = self.wait(child, progress, DELIVERY_TIME)
            why, printed = bad_end.reason if bad_end else "", child.read_to_the_end()
            if why and (said := answers.last_line(printed.later_stderr or printed.stdout)):
                why += f": {answers.quoted(said, secrets)}"
        self.log_end(why, time.monotonic() - began)
        return why

    def log_end(self, failure: str, seconds: float) -> None:
        self.log(decoded(f"--- {failure or 'exit status 0'} ({duration(seconds)})\n").encode())

    def save(self, progress: Progress) -> None:
        if not progress.is_delivering:
            with suppress(OSError):
                files.remove(self.file(results.ITEMS))
        # Leaving with the result unwritten would have the run repeated, so it waits for room.
        for _ in range(_MOST_TRIES):
            try:
                return self.write(progress)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                time.sleep(1)
        return None

    def write(self, progress: Progress, pid: int | None = None) -> None:
        birth = trees.birth(pid) if pid else None
        data = records.dumps(Receipt(VERSION, progress, pid, birth, self.lock))
        files.replace(self.file(RECEIPT), data, self.file(".run.tmp"))
        files.sync_folder(self.directory.path)

    def log(self, data: bytes) -> None:
        # A log that cannot be written must not stop the command.
        with self.logging, suppress(OSError):
            if data:
                files.append(self.file(LOG), data, LOG_BYTES)


def _send(reply: Reply) -> None:
    # The tick may be dead by now. The receipt tells the next one.
    with suppress(OSError):
        os.write(sys.stdout.fileno(), as_line(reply))


if __name__ == "__main__":
    Supervisor(Job(**json.loads(sys.stdin.buffer.readline()))).supervise()
