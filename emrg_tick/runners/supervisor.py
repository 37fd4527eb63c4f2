"""The process that lives as long as one run of a command, logs it and times it out.

It reads its job as a line of JSON on stdin, and answers with one line once the command has
started, or could not.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import psutil

from emrg_tick import processes, threads
from emrg_tick.instants import iso_seconds
from emrg_tick.problems import Failure
from emrg_tick.runners.command_files import (
    LOCK,
    LOG,
    RECEIPT,
    TASK_VARIABLE,
    TRIGGER_VARIABLE,
    Receipt,
    read_receipt,
)
from emrg_tick.state import codec, files
from emrg_tick.state.folder import LOG_BYTES, Folder
from emrg_tick.state.model import Run
from emrg_tick.state.store import Stored, own_file
from emrg_tick.words import cause, decoded, duration

# Seconds that a timed-out command gets to end by itself.
_GRACE = 5


class Supervisor:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.name: str = job["name"]
        self.folder = Folder(Path(job["folder"]))
        self.run = Run(job["id"], job["now"])

    def file(self, ending: str) -> str:
        return self.folder.file(own_file(self.name, ending))

    def supervise(self) -> None:
        try:
            # A tick that is only looking holds this lock for an instant.
            with files.lock(self.file(LOCK), wait=1):
                if not self.is_wanted():
                    raise files.Contended
                self.write(Receipt(self.run))
                self.attend()
        except files.Contended:
            _tell(busy="yes")
        except (OSError, Failure) as error:
            _tell(error=f"cannot record the run in {self.folder.path}: {cause(error)}")

    def is_wanted(self) -> bool:
        """A killed tick's supervisor can arrive after the next tick's has done the job."""
        trigger = Stored(self.folder, self.name).state.trigger
        receipt = read_receipt(self.folder, self.name)
        done = receipt is not None and receipt.run.id == self.run.id
        return trigger is not None and trigger.id == self.run.id and not done

    def attend(self) -> None:
        began = time.monotonic()
        self.log(f"--- {iso_seconds(self.run.started)} started\n".encode())
        try:
            process = processes.spawn(
                self.job["run"],
                {**os.environ, TASK_VARIABLE: self.name, TRIGGER_VARIABLE: self.run.id},
                cwd=self.job["cwd"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            run, cwd = self.job["run"], self.job["cwd"]
            what = (run if isinstance(run, str) else run[0]) if os.path.isdir(cwd) else f"in {cwd}"
            failure: str | None = f"cannot start {what}: {cause(error)}"
            self.finish(0, failure)
            _tell(failure=failure)
            return
        _tell()
        copier = threads.background(self.copy, process.stdout)
        with suppress(OSError, psutil.Error):
            self.write(Receipt(self.run, process.pid, psutil.Process(process.pid).create_time()))
        failure = self.wait(process)
        seconds = time.monotonic() - began
        # Something that it left in the background may keep the pipe open for good.
        copier.join(1)
        self.finish(seconds, failure)

    def wait(self, process: subprocess.Popen[bytes]) -> str | None:
        """Why the run failed, if it did."""
        try:
            # Not Popen's own time-out, which polls. Threads cannot wait for longer than this.
            status = threads.within(min(self.job["timeout"], 4_000_000), process.wait)
        except TimeoutError:
            processes.end_tree(process.pid, (TRIGGER_VARIABLE, self.run.id), _GRACE)
            return f"timed out after {duration(self.job['timeout'])}"
        if status < 0:
            return f"killed by signal {-status}"
        return f"exit status {status}" if status else None

    def finish(self, seconds: float, failure: str | None) -> None:
        self.log(decoded(f"--- {failure or 'exit status 0'} ({duration(seconds)})\n").encode())
        ended = round(self.run.started + seconds, 3)
        self.write(Receipt(replace(self.run, ended=ended, failure=failure)))

    def write(self, receipt: Receipt) -> None:
        files.replace(self.file(RECEIPT), codec.dumps(Receipt, receipt), self.file(".run.tmp"))
        files.sync_folder(self.folder.path)

    def copy(self, pipe: IO[bytes]) -> None:
        last = b"\n"
        while chunk := os.read(pipe.fileno(), 2**16):
            self.log(last := chunk)
        if not last.endswith(b"\n"):
            self.log(b"\n")

    def log(self, data: bytes) -> None:
        # A log that cannot be written must not stop the command.
        with suppress(OSError):
            files.append(self.file(LOG), data, LOG_BYTES)


def _tell(**answer: str | None) -> None:
    # The tick may be dead by now. The receipt tells the next one.
    with suppress(OSError):
        os.write(sys.stdout.fileno(), json.dumps(answer).encode() + b"\n")


if __name__ == "__main__":
    Supervisor(json.loads(sys.stdin.buffer.readline())).supervise()
