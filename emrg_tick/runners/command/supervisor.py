"""The process that lives as long as one run of a command: it logs it, times it out and judges it.

It reads its job on stdin, and replies on stdout once the command has started, or could not.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock

import psutil

from emrg_tick.model.instants import iso_seconds
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import Run
from emrg_tick.model.words import cause, decoded, duration
from emrg_tick.runners.command import environment, result
from emrg_tick.runners.command.agents import AgentReport
from emrg_tick.runners.command.job import Job, Reply, as_line
from emrg_tick.runners.command.output import Output
from emrg_tick.runners.command.receipt import (
    LOCK,
    LOG,
    RECEIPT,
    RECEIPT_CODEC,
    Receipt,
    read_receipt,
)
from emrg_tick.state.directory import LOG_BYTES, StateDir
from emrg_tick.state.store import TaskStore, own_file
from emrg_tick.system import files, locks, processes, threads

# Seconds that a timed-out command gets to end by itself.
_GRACE = 5
# Two pipes keep no order between them. Within so many seconds, stderr counts as the later.
_SAME_MOMENT = 0.1


class Supervisor:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.directory = StateDir(Path(job.state_dir))
        self.run = Run(job.trigger_id, job.started)
        self.secrets: dict[str, str] = {}
        self.logging = Lock()
        self.agent = result.AgentReader()
        self.stdout, self.stderr = Output(self.log, self.agent.read_line), Output(self.log)
        # Those that a command has had.
        self.outputs: list[Output] = []

    def file(self, ending: str) -> str:
        return self.directory.file(own_file(self.job.task, ending))

    def supervise(self) -> None:
        try:
            # A tick that is only looking holds this lock for an instant.
            with locks.lock(self.file(LOCK), wait=1):
                if not self.is_wanted():
                    raise locks.Contended
                self.write(Receipt(self.run))
                self.attend()
        except locks.Contended:
            _send(Reply(busy=True))
        except (OSError, Failure) as error:
            _send(Reply(error=f"cannot record the run in {self.directory.path}: {cause(error)}"))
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
        began = time.monotonic()
        self.log(f"--- {iso_seconds(self.run.started)} started\n".encode())
        try:
            process = self.start_command()
        except Failure as failure:
            self.finish(replace(self.run, failure=str(failure)), seconds=0)
            _send(Reply(failure=str(failure)))
            return
        _send(Reply())
        with suppress(OSError, psutil.Error):
            self.write(Receipt(self.run, process.pid, psutil.Process(process.pid).create_time()))
        bad_end = self.wait(process)
        seconds = time.monotonic() - began
        self.finish(self.judge(bad_end), seconds)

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
            try:
                return processes.spawn(
                    job.run,
                    environment.for_command(job, self.secrets),
                    cwd=job.cwd,
                    stdin=stdin,
                    stdout=self.stdout.write_end,
                    stderr=self.stderr.write_end,
                )
            except (OSError, ValueError) as error:
                program = job.run if isinstance(job.run, str) else job.run[0]
                raise Failure(f"cannot start {program}: {cause(error)}") from None

    def wait(self, process: subprocess.Popen[bytes]) -> str | None:
        """Why the process failed, if it did."""
        try:
            # Not Popen's own time-out, which polls. Threads cannot wait for longer than this.
            status = threads.within(min(self.job.timeout, 4_000_000), process.wait)
        except TimeoutError:
            processes.end_tree(process.pid, (environment.TRIGGER_VARIABLE, self.run.id), _GRACE)
            return f"timed out after {duration(self.job.timeout)}"
        if status < 0:
            return f"killed by signal {-status}"
        return f"exit status {status}" if status else None

    def judge(self, bad_end: str | None) -> Run:
        self.outputs = [self.stdout, self.stderr]
        for output in self.outputs:
            output.end_run()
        answer = self.stdout.last_line.decode("utf-8", "replace")
        report = self.agent.report or AgentReport(answer)
        last_output = report.answer
        if self.stderr.last_line and self.stderr.last_time > self.stdout.last_time - _SAME_MOMENT:
            last_output = self.stderr.last_line.decode("utf-8", "replace")
        last_output, secrets = result.last_line(last_output), self.secrets.values()
        return result.judge(self.run, bad_end, report, last_output, self.job.confirm, secrets)

    def finish(self, run: Run, seconds: float) -> None:
        self.log(decoded(f"--- {run.failure or 'exit status 0'} ({duration(seconds)})\n").encode())
        self.write(Receipt(replace(run, ended=round(run.started + seconds, 3))))

    def write(self, receipt: Receipt) -> None:
        files.replace(self.file(RECEIPT), RECEIPT_CODEC.dumps(receipt), self.file(".run.tmp"))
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
