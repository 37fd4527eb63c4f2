"""A supervisor's commands: starting one, logging its output, and waiting for its end."""

import errno
import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock

from emrg_tick.agents import claude_code, last_words
from emrg_tick.model.instants import DAY
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import GRACE, Kind
from emrg_tick.model.words import cause, decoded, duration
from emrg_tick.runners.command import env_file, environment
from emrg_tick.runners.command.launcher import Job
from emrg_tick.runners.command.receipt import LOG, give_sign_of_life
from emrg_tick.state.directory import LOG_BYTES, StateDir
from emrg_tick.state.store import TaskStore, own_file
from emrg_tick.supervisor.judging import BadEnd, LastLines
from emrg_tick.supervisor.output import Output
from emrg_tick.system import files, processes, trees
from emrg_tick.system.processes import Command
from emrg_tick.system.programs import script_fault

# Two pipes keep no order between them. Within so many seconds, stderr counts as the later.
_SAME_MOMENT = 0.1
# Seconds between two signs of life.
_PULSE = 5
# How often, a second apart, a result that cannot be written is tried again.
_MOST_TRIES = 7 * DAY


class RunningCommand:
    """A process with its two outputs. Making one starts it, or raises Failure."""

    def __init__(
        self,
        command: Command,
        env: Mapping[str, str],
        cwd: str,
        stdin: int,
        outputs: tuple[Output, Output],
    ) -> None:
        self.stdout, self.stderr = outputs
        pipes = {"stdin": stdin, "stdout": self.stdout.write_end, "stderr": self.stderr.write_end}
        try:
            self.process = processes.spawn(command, env, detach=False, cwd=cwd, **pipes)
        except (OSError, ValueError) as error:
            for output in outputs:
                output.end_run()
            program = command if isinstance(command, str) else command[0]
            why = script_fault(program, cwd, env, isinstance(command, str)) or cause(error)
            raise Failure(f"cannot start {program}: {why}") from None

    def read_to_the_end(self) -> LastLines:
        """Call once it has exited."""
        outputs = self.stdout, self.stderr
        for output in outputs:
            output.end_run()
        stdout, stderr = (
            last_words(bytes(one.tail)) or one.last_line.decode("utf-8", "replace")
            for one in outputs
        )
        is_stderr_later = self.stderr.last_time > self.stdout.last_time - _SAME_MOMENT
        return LastLines(stdout, stderr if is_stderr_later else "")


class Commands:
    """Runs a task's commands, with its folder, its variables and its log."""

    def __init__(self, job: Job) -> None:
        self._job, self.task, self.directory = job, job.task, StateDir(job.settings.state_dir)
        self.settings = job.settings
        # Those of the env_file, as the last command was given it.
        self.secrets: list[str] = []
        # The signal that has told this process to stop, if one has.
        self.stop_signal: int | None = None
        # For each wait, what ends it: such a signal, or None once its process has exited.
        self._waits: list[SimpleQueue[int | None]] = []
        self._logging, self._writing = Lock(), Lock()
        self._outputs: list[Output] = []

    def on_signal(self, number: int, frame: object) -> None:
        self.stop_signal = number
        for endings in list(self._waits):
            endings.put(number)

    def file(self, ending: str) -> str:
        return self.directory.file(own_file(self.task.name, ending))

    def write(self, ending: str, data: bytes) -> None:
        with self._writing:
            files.replace(self.file(ending), data, self.file(".run.tmp"))
        files.sync_folder(self.directory.path)

    def write_patiently(self, ending: str, data: bytes) -> None:
        """Leaving with a result unwritten would have the run repeated, so it waits for room."""
        for _ in range(_MOST_TRIES):
            try:
                return self.write(ending, data)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                time.sleep(1)
        return self.write(ending, data)

    def log(self, data: bytes) -> None:
        # A log that cannot be written must not stop the command.
        with self._logging, suppress(OSError):
            if data:
                files.append(self.file(LOG), data, LOG_BYTES)

    def log_end(self, failure: str, seconds: float) -> None:
        self.log(decoded(f"--- {failure or 'exit status 0'} ({duration(seconds)})\n").encode())

    def start(
        self,
        command: Command,
        variables: dict[str, str],
        stdin: int,
        read_line: Callable[[bytes], None] = lambda line: None,
        private_folder: str | None = None,
    ) -> RunningCommand:
        """`read_line` is given each line of its stdout. With a private folder, the command starts
        there, and its stdout is not logged. Raises Failure."""
        cwd = private_folder or self.task.cwd
        if not os.path.isdir(cwd):
            raise Failure(f"cannot start in {cwd}: there is no such folder")
        env = self.environment(variables | {"PWD": os.path.abspath(cwd)})
        stdout = Output((lambda data: None) if private_folder else self.log, read_line)
        outputs = stdout, Output(self.log)
        with self._logging:
            self._outputs = [*(one for one in self._outputs if one.is_open()), *outputs]
        return RunningCommand(command, env, cwd, stdin, outputs)

    def environment(self, variables: dict[str, str]) -> dict[str, str]:
        """Raises Failure."""
        from_file = env_file.read(self.task.env_file)
        self.secrets = env_file.secrets_among(from_file)
        return environment.for_command(self.task, self.settings, from_file, variables)

    def wait(self, child: RunningCommand, timeout: int, marker: tuple[str, str]) -> BadEnd | None:
        """None if it exits with 0. `marker` is the variable by which its processes are known."""
        process, endings = child.process, SimpleQueue[int | None]()
        self._waits.append(endings)
        if self.stop_signal:
            endings.put(self.stop_signal)

        def await_exit() -> None:
            process.wait()
            endings.put(None)

        processes.background(await_exit)
        why = self._reason_to_stop(endings, timeout)
        self._waits.remove(endings)
        if why:
            trees.end_tree(process.pid, marker, GRACE, claude_code.is_its_process)
            return why
        status = process.returncode
        if status and self._is_being_stopped():
            # The shell has gone, and the agent that it started may still report its cost.
            trees.wait_until_gone(marker, GRACE)
        if status < 0:
            return BadEnd(f"killed by signal {-status}")
        return BadEnd(f"exit status {status}", status=status) if status else None

    def drain(self) -> None:
        """Stay while anything that a command has left in the background may still print."""
        for output in self._outputs:
            output.drain()

    def _is_being_stopped(self) -> bool:
        with suppress(Failure):
            return TaskStore(self.directory, self.task.name).state.is_stopping
        return False

    def _reason_to_stop(self, endings: SimpleQueue[int | None], timeout: int) -> BadEnd | None:
        """Returns None once the process has exited by itself."""
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            try:
                # At a shutdown the process is told too, and may be the quicker of the two.
                told = endings.get(timeout=min(left, _PULSE))
                told = told or (None if endings.empty() else endings.get())
            except Empty:
                if self._job.run:
                    give_sign_of_life(self.directory, self.task.name)
                continue
            return BadEnd(f"it was stopped by {signal.Signals(told).name}") if told else None
        # It may have ended in good time while the supervisor was stopped.
        with suppress(Empty):
            if endings.get(timeout=_SAME_MOMENT) is None:
                return None
        return BadEnd(f"timed out after {duration(timeout)}", Kind.TIMED_OUT)
