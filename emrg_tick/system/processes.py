"""Starting other programs and threads, and waiting for them within limits."""

import os
import re
import select
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, TypeVar

from emrg_tick.model.reading import MAX_ANSWER_BYTES
from emrg_tick.model.value import Value
from emrg_tick.model.words import cause

# A string is for the platform's shell; anything else is an argv.
Command = str | Sequence[str]
_Output = tuple[bytearray, bytearray]
# Seconds. Something that a program left in the background may keep a pipe open for good.
_TO_DRAIN = 0.5
_CMD_VARIABLES = {"CD", "CMDCMDLINE", "DATE", "ERRORLEVEL", "RANDOM", "TIME"}
T = TypeVar("T")


class Done(Value):
    status: int
    out: bytes
    err: bytes

    @property
    def complaint(self) -> str:
        """The status, and the last thing that it said on stderr."""
        lines = self.err.decode("utf-8", "replace").strip().splitlines()
        return f"exit status {self.status}" + (f": {lines[-1].strip()[:300]}" if lines else "")


def spawn(
    command: Command, env: Mapping[str, str], detach: bool = False, **options: Any
) -> subprocess.Popen[bytes]:
    """Start a program in a process group of its own, with no window. Raises OSError."""
    shell = isinstance(command, str)
    if sys.platform != "win32":
        return subprocess.Popen(command, shell=shell, env=env, start_new_session=True, **options)
    if not shell:
        command = windows_command(command, options.get("cwd") or "", env.get("PATH"))
    flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    if detach:
        # Leave the scheduler's job object, if it allows that, so as not to die with it.
        with suppress(PermissionError):
            away = flags | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(command, shell=shell, env=env, creationflags=away, **options)
    return subprocess.Popen(command, shell=shell, env=env, creationflags=flags, **options)


def find_program(name: str, cwd: str = "", path: str | None = None) -> str | None:
    """Where a command's first word leads. On Windows, `x` finds `x.cmd`."""
    if not os.path.dirname(name):
        return shutil.which(name, path=path)
    endings = os.environ.get("PATHEXT", "").split(";") if sys.platform == "win32" else []
    tried = (shutil.which(os.path.join(cwd, name) + ending) for ending in (*endings, ""))
    return next(filter(None, tried), None)


def windows_command(argv: Sequence[str], cwd: str, path: str | None = None) -> Command:
    """cmd.exe reads a batch file's arguments as commands, unless they are quoted its way."""
    argv = [find_program(argv[0], cwd, path) or argv[0], *argv[1:]]
    if not argv[0].lower().endswith((".cmd", ".bat")):
        return argv
    escaped = (re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) for word in argv)
    line = " ".join(f'"{word}"' for word in escaped)
    if unsafe := "a line break" if re.search(r"[\r\n]", line) else windows_variable(line):
        raise OSError(f"{argv[0]} is a batch file, which cannot be given {unsafe} as text")
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /v:off /s /c "{line}"'


def windows_variable(line: str) -> str | None:
    """The first %NAME% that Windows would expand. Within quotes there is no escape for it."""
    known = {name.upper() for name in os.environ} | _CMD_VARIABLES
    names = re.findall(r"%(?=([^%:]+)(?::[^%]*)?%)", line)
    return next((f"%{name}%" for name in names if name.upper() in known), None)


def call(
    command: Command,
    timeout: float,
    env: Mapping[str, str],
    stdin: bytes = b"",
    cwd: os.PathLike[str] | None = None,
) -> Done:
    """Run a program to its end. Raises OSError, also if it passes the time or output limit."""
    marker = ("EMRG_TICK_CALL", os.urandom(8).hex())
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = spawn(command, {**env, marker[0]: marker[1]}, detach=False, cwd=cwd, **pipes)
    exchange = _exchange_in_threads if sys.platform == "win32" else _exchange
    try:
        out, err = exchange(process, stdin, timeout)
        if len(out) + len(err) > MAX_ANSWER_BYTES:
            raise OSError(f"it printed more than {MAX_ANSWER_BYTES >> 20} MB, which is the limit")
    except BaseException:
        from emrg_tick.system.trees import end_tree

        end_tree(process.pid, marker, grace=0.5)
        process.poll()
        raise
    return Done(process.returncode, bytes(out), bytes(err))


def _exchange(process: subprocess.Popen[bytes], stdin: bytes, timeout: float) -> _Output:
    """Feed a program, and read until it ends or has printed too much. Raises TimeoutError.

    It uses no thread, since each would keep 72 MB of address space, which counts under `ulimit -v`.
    """
    assert process.stdin and process.stdout and process.stderr
    out, err, deadline = bytearray(), bytearray(), time.monotonic() + timeout
    reading, has_ended = {process.stdout: out, process.stderr: err}, False
    with process.stdin as feed, process.stdout, process.stderr:
        while len(out) + len(err) <= MAX_ANSWER_BYTES:
            if not stdin:
                feed.close()
            if not has_ended and process.poll() is not None:
                has_ended, deadline = True, time.monotonic() + _TO_DRAIN
            is_late = time.monotonic() >= deadline
            if has_ended and (is_late or not reading):
                break
            if is_late:
                raise TimeoutError("timed out")
            pause = 0.05 if reading else 0.002
            readable, writable, _ = select.select(list(reading), [feed] if stdin else [], [], pause)
            for pipe in readable:
                if chunk := os.read(pipe.fileno(), 2**16):
                    reading[pipe] += chunk
                else:
                    del reading[pipe]
            if writable:
                try:
                    # A pipe that is ready takes so many bytes without blocking.
                    stdin = stdin[os.write(feed.fileno(), stdin[:512]) :]
                except OSError:
                    stdin = b""
    return out, err


def _exchange_in_threads(process: subprocess.Popen[bytes], stdin: bytes, timeout: float) -> _Output:
    """The same for Windows, which cannot wait for several pipes at once."""
    over = threading.Event()
    out, err = bytearray(), bytearray()

    def collect(pipe: IO[bytes] | None, into: bytearray) -> None:
        assert pipe
        with pipe:
            while len(out) + len(err) <= MAX_ANSWER_BYTES:
                if not (chunk := os.read(pipe.fileno(), 2**16)):
                    return
                into += chunk
            over.set()

    def feed() -> None:
        assert process.stdin
        with suppress(OSError), process.stdin:
            process.stdin.write(stdin)

    def wait() -> None:
        process.wait()
        over.set()

    readers = [background(collect, process.stdout, out), background(collect, process.stderr, err)]
    background(feed)
    background(wait)
    if not over.wait(timeout):
        raise TimeoutError("timed out")
    for reader in readers:
        reader.join(_TO_DRAIN)
    return out, err


def failure_of(
    command: Command,
    timeout: float,
    env: Mapping[str, str],
    stdin: bytes = b"",
    cwd: os.PathLike[str] | None = None,
) -> str | None:
    """Run a program whose output does not matter, and say why it failed, if it did."""
    try:
        done = call(command, timeout, env, stdin, cwd)
    except OSError as error:
        return cause(error)
    return done.complaint if done.status else None


def background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    """A thread that does not keep the process alive."""
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def within(seconds: float, work: Callable[[], T]) -> T:
    """What `work` returns or raises. Raises TimeoutError, and abandons it, if it takes longer."""
    from concurrent.futures import Future

    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread, deadline = background(attempt), time.monotonic() + seconds
    # In short waits, since a signal that lands on another thread does not end one.
    while thread.is_alive() and (left := deadline - time.monotonic()) > 0:
        thread.join(min(left, 0.5))
    if not outcome.done():
        raise TimeoutError("timed out")
    return outcome.result()
