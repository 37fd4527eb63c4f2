"""The process that lives as long as one run of a command: it logs it, times it out and judges it.

It reads its job on stdin, and replies on stdout once the command has started, or could not.
"""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock

from emrg_tick.model.instants import DAY, iso_seconds
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import GRACE, TIMED_OUT, Run
from emrg_tick.model.words import cause, decoded, duration
from emrg_tick.runners.command import environment, result
from emrg_tick.runners.command.agents import claude_code
from emrg_tick.runners.command.job import FORKS, Job, Reply, as_line
from emrg_tick.runners.command.output import Output
from emrg_tick.runners.command.receipt import (
    LOCK,
    LOG,
    RECEIPT,
    RECEIPT_CODEC,
    Receipt,
    give_sign_of_life,
    lock_inode,
    read_receipt,
)
from emrg_tick.runners.command.reports import Reports
from emrg_tick.state import sessions
from emrg_tick.state.codec import OBJECT
from emrg_tick.state.directory import LOG_BYTES, StateDir
from emrg_tick.state.layout import RUN
from emrg_tick.state.store import TaskStore, own_file
from emrg_tick.system import files, forks, locks, processes, programs, threads, trees

# Two pipes keep no order between them. Within so many seconds, stderr counts as the later.
_SAME_MOMENT = 0.1
# Seconds between two signs of life.
_PULSE = 5
# How often, a second apart, a result that cannot be written is tried again.
_MOST_TRIES = 7 * DAY
_ITEMS = ".items.json"
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Supervisor:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.directory = StateDir(Path(job.state_dir))
        self.run = RUN.decode(job.record)
        # What ends the wait: the signal that told it to stop, or None once the command has exited.
        self.endings: SimpleQueue[int | None] = SimpleQueue()
        self.lock: int | None = None
        self.secrets: dict[str, str] = {}
        self.logging = Lock()
        self.reports = Reports()
        self.stdout, self.stderr = Output(self.log, self.reports.read_line), Output(self.log)
        # Those that a command has had.
        self.outputs: list[Output] = []

    def file(self, ending: str) -> str:
        return self.directory.file(own_file(self.job.task, ending))

    def supervise(self) -> None:
        # A shell's `&` makes a tick ignore SIGINT, and the command would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda number, _: self.endings.put(number))
        try:
            # A tick that is only looking holds this lock for an instant.
            with locks.lock(self.file(LOCK), wait=1):
                if not self.is_wanted():
                    raise locks.Contended
                self.lock = lock_inode(self.directory, self.job.task)
                self.write(Receipt(self.run))
                self.attend()
        except locks.Contended:
            _send(Reply(busy=True))
        except (OSError, Failure) as error:
            _send(Reply(error=f"cannot record the run in {self.directory.path}: {cause(error)}"))
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        # The run is over, and the task is free. What it left in the background may still print.
        for output in self.outputs:
            output.drain()

    def is_wanted(self) -> bool:
        """A killed tick's supervisor can arrive after the next tick's has done the job."""
        trigger = TaskStore(self.directory, self.job.task).state.trigger
        receipt = read_receipt(self.directory, self.job.task)
        done = receipt is not None and receipt.run.id == self.run.id
        return trigger is not None and trigger.id == self.run.id and not done

    def attend(self) -> None:
        began, began_by_the_clock = time.monotonic(), time.time()
        self.log(f"--- {iso_seconds(self.run.started)} started\n".encode())
        try:
            process = self.start_command()
        except Failure as failure:
            ended = self.run._replace(ended=self.run.started)
            self.finish(ended._replace(failure=str(failure), launched=False))
            _send(Reply(failure=str(failure)))
            return
        _send(Reply())
        with suppress(OSError):
            self.write(Receipt(self.run, process.pid, trees.birth(process.pid)))
        bad_end = self.wait(process)
        # The monotonic clock leaves out a suspend, and the other may have been set back.
        seconds = max(time.monotonic() - began, time.time() - began_by_the_clock)
        ended = self.run._replace(ended=round(self.run.started + seconds, 3))
        self.finish(self.judge(ended, bad_end))

    def start_command(self) -> subprocess.Popen[bytes]:
        """Raises Failure."""
        job = self.job
        if job.env_file:
            self.secrets = environment.read_env_file(job.env_file)
        if not os.path.isdir(job.cwd):
            raise Failure(f"cannot start in {job.cwd}: there is no such folder")
        with ExitStack() as opened:
            stdin = subprocess.DEVNULL
            if job.stdin:
                stdin = environment.open_stdin(job.stdin)
                opened.callback(os.close, stdin)
            env = environment.for_command(job, self.secrets, self.write_items())
            try:
                return processes.spawn(
                    job.run,
                    env,
                    cwd=job.cwd,
                    stdin=stdin,
                    stdout=self.stdout.write_end,
                    stderr=self.stderr.write_end,
                )
            except (OSError, ValueError) as error:
                program = job.run if isinstance(job.run, str) else job.run[0]
                why = programs.script_fault(program, job.cwd, env) or cause(error)
                raise Failure(f"cannot start {program}: {why}") from None

    def write_items(self) -> str | None:
        """Returns the file's path, if the task asks for one. Raises Failure."""
        if self.job.items_of is None:
            return None
        path, taken = self.file(_ITEMS), self.run.items
        handles = {
            name: list(dict.fromkeys(map(handle_of, taken.get(name, ()))))
            for name in self.job.items_of
        }
        try:
            files.replace(path, OBJECT.dumps(handles), self.file(".run.tmp"))
        except OSError as error:
            raise Failure(f"cannot write {path}: {cause(error)}") from None
        return path

    def wait(self, process: subprocess.Popen[bytes]) -> str | None:
        """Why the process failed, if it did."""

        def await_exit() -> None:
            process.wait()
            self.endings.put(None)

        threads.background(await_exit)
        marker = environment.TRIGGER_VARIABLE, self.run.id
        if why := self.reason_to_stop():
            trees.end_tree(process.pid, marker, GRACE, claude_code.is_its_process)
            return why
        status = process.returncode
        if status and self.is_being_stopped():
            # The shell has gone, and the agent that it started may still report its cost.
            trees.wait_until_gone(marker, GRACE)
        if status < 0:
            return f"killed by signal {-status}"
        return f"{result.EXITED} {status}" if status else None

    def is_being_stopped(self) -> bool:
        with suppress(Failure):
            run = TaskStore(self.directory, self.job.task).state.run
            return run is not None and run.is_stopped
        return False

    def reason_to_stop(self) -> str | None:
        """Returns None once the command has exited by itself."""
        deadline = time.monotonic() + self.job.timeout
        while (left := deadline - time.monotonic()) > 0:
            try:
                # At a shutdown the command is told too, and may be the quicker of the two.
                told = self.endings.get(timeout=min(left, _PULSE))
                told = told or (None if self.endings.empty() else self.endings.get())
            except Empty:
                give_sign_of_life(self.directory, self.job.task)
                continue
            return f"it was stopped by {signal.Signals(told).name}" if told else None
        # A command may have ended in good time while this process was stopped.
        with suppress(Empty):
            if self.endings.get(timeout=_SAME_MOMENT) is None:
                return None
        return f"{TIMED_OUT} {duration(self.job.timeout)}"

    def judge(self, run: Run, bad_end: str | None) -> Run:
        self.outputs = [self.stdout, self.stderr]
        for output in self.outputs:
            output.end_run()
        stdout, stderr = (one.last_line.decode("utf-8", "replace") for one in self.outputs)
        is_stderr_later = self.stderr.last_time > self.stdout.last_time - _SAME_MOMENT
        printed = result.LastLines(stdout, stderr if is_stderr_later else "")
        recorded = sessions.exchange(self.directory, self.reports.sessions)
        report, secrets = self.reports.outcome(recorded), self.secrets.values()
        return result.judge(run, bad_end, report, printed, self.job.confirm, secrets)

    def finish(self, run: Run) -> None:
        seconds = (run.ended or 0) - run.started
        self.log(decoded(f"--- {run.failure or 'exit status 0'} ({duration(seconds)})\n").encode())
        with suppress(OSError):
            files.remove(self.file(_ITEMS))
        receipt = Receipt(run)
        # Leaving with the result unwritten would have the round repeated, so it waits for room.
        for _ in range(_MOST_TRIES):
            try:
                return self.write(receipt)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                time.sleep(1)
        return None

    def write(self, receipt: Receipt) -> None:
        data = RECEIPT_CODEC.dumps(receipt._replace(lock=self.lock))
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


def _supervise_as_a_fork(job: Job) -> None:
    forks.take_name(job.tag)
    Supervisor(job).supervise()


def _read_job(line: bytes) -> Job:
    return Job(**json.loads(line))


if __name__ == "__main__":
    if FORKS:
        forks.for_each_line(lambda line: _supervise_as_a_fork(_read_job(line)))
    else:
        Supervisor(_read_job(sys.stdin.buffer.readline())).supervise()
