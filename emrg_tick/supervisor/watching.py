"""A supervisor's processes: starting one, following its output, and waiting for its end."""

import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import Popen

from emrg_tick.agents import claude_code, last_words
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import GRACE, Kind
from emrg_tick.model.words import cause, duration
from emrg_tick.runners.command import environment
from emrg_tick.runners.command.receipt import give_sign_of_life
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
from emrg_tick.supervisor.judging import BadEnd, LastLines
from emrg_tick.supervisor.output import Output
from emrg_tick.system import processes, trees
from emrg_tick.system.processes import Command, script_fault

# Two pipes keep no order between them. Within so many seconds, stderr counts as the later.
_SAME_MOMENT = 0.1
# Seconds between two signs of life.
_PULSE = 5


class Child:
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

    def drain(self) -> None:
        self.stdout.drain()
        self.stderr.drain()


class Watch:
    """Waits for the processes of one run, one after the other."""

    def __init__(self, directory: StateDir, task: str, run_id: str) -> None:
        self._directory, self._task = directory, task
        self._marker = environment.TRIGGER_VARIABLE, run_id
        # What ends a wait: the signal that told it to stop, or None once the process has exited.
        self._endings: SimpleQueue[int | None] = SimpleQueue()

    def on_signal(self, number: int, frame: object) -> None:
        self._endings.put(number)

    def wait(self, process: Popen[bytes], timeout: int) -> BadEnd | None:
        """None if it exits with 0."""

        def await_exit() -> None:
            process.wait()
            self._endings.put(None)

        processes.background(await_exit)
        if why := self._reason_to_stop(timeout):
            trees.end_tree(process.pid, self._marker, GRACE, claude_code.is_its_process)
            return why
        status = process.returncode
        if status and self.is_being_stopped():
            # The shell has gone, and the agent that it started may still report its cost.
            trees.wait_until_gone(self._marker, GRACE)
        if status < 0:
            return BadEnd(f"killed by signal {-status}")
        return BadEnd(f"exit status {status}", has_exited=True) if status else None

    def is_being_stopped(self) -> bool:
        with suppress(Failure):
            return TaskStore(self._directory, self._task).state.is_stopping
        return False

    def _reason_to_stop(self, timeout: int) -> BadEnd | None:
        """Returns None once the process has exited by itself."""
        deadline, endings = time.monotonic() + timeout, self._endings
        while (left := deadline - time.monotonic()) > 0:
            try:
                # At a shutdown the process is told too, and may be the quicker of the two.
                told = endings.get(timeout=min(left, _PULSE))
                told = told or (None if endings.empty() else endings.get())
            except Empty:
                give_sign_of_life(self._directory, self._task)
                continue
            return BadEnd(f"it was stopped by {signal.Signals(told).name}") if told else None
        # It may have ended in good time while the supervisor was stopped.
        with suppress(Empty):
            if endings.get(timeout=_SAME_MOMENT) is None:
                return None
        return BadEnd(f"timed out after {duration(timeout)}", Kind.TIMED_OUT)
