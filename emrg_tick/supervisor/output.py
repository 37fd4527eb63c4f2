"""Following one of a command's two outputs, in bounded memory."""

import os
import time
from collections.abc import Callable
from threading import Event

from emrg_tick.agents.reports import extend
from emrg_tick.runners.answers import MAX_DELIVERED
from emrg_tick.system import processes

# More than is used, so that a secret which the cut goes through is not.
_MAX_TAIL = 2 * MAX_DELIVERED


class Output:
    """A pipe whose bytes all go to the log. Each line of the run goes to `read_line` too."""

    def __init__(
        self, log: Callable[[bytes], None], read_line: Callable[[bytes], None] = lambda line: None
    ) -> None:
        self._log, self._read_line = log, read_line
        self._read_end, self.write_end = os.pipe()
        self._line = bytearray()
        # The end of all that the run printed.
        self.tail = bytearray()
        # The last line that was not blank, and when it came by the monotonic clock.
        self.last_line = b""
        self.last_time = 0.0
        self._end_mark = os.urandom(16).hex().encode()
        self._ending, self._ended = Event(), Event()
        self._copier = processes.background(self._copy)

    def end_run(self) -> None:
        """Call once the command has exited. Returns when all that it printed has been read.

        A child that it left behind can hold the pipe open for good, so the end of the pipe is
        no sign. A mark is sent through it instead, behind whatever the command wrote.
        """
        self._ending.set()
        os.write(self.write_end, self._end_mark)
        os.close(self.write_end)
        self._ended.wait()

    def drain(self) -> None:
        """Wait until nothing holds the pipe. Closing it sooner would kill what prints to it."""
        self._copier.join()

    def is_open(self) -> bool:
        return self._copier.is_alive()

    def _copy(self) -> None:
        try:
            after_the_run = self._follow_run()
        finally:
            self._ended.set()
        self._log(after_the_run)
        while chunk := self._read():
            self._log(chunk)
        os.close(self._read_end)

    def _follow_run(self) -> bytes:
        """Read up to the end mark, and return what came behind it."""
        chunk = self._read()
        while not self._ending.is_set():
            self._take(chunk)
            chunk = self._read()
        while self._end_mark not in chunk:
            # Only the last bytes can be the start of the mark.
            self._take(chunk[: -len(self._end_mark)])
            chunk = chunk[-len(self._end_mark) :] + self._read()
        last, _, after_the_run = chunk.partition(self._end_mark)
        self._take(last)
        if self._line:
            self._take(b"\n")
        return after_the_run

    def _read(self) -> bytes:
        return os.read(self._read_end, 2**16)

    def _take(self, chunk: bytes) -> None:
        self._log(chunk)
        self.tail += chunk
        del self.tail[:-_MAX_TAIL]
        first, *others = chunk.split(b"\n")
        extend(self._line, first)
        if not others:
            return
        lines = [bytes(self._line), *others[:-1]]
        self._line = bytearray(others[-1])
        for line in filter(None, map(bytes.rstrip, lines)):
            self.last_line, self.last_time = line, time.monotonic()
            self._read_line(line)
