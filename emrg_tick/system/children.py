"""Calling a function in a child process, which can be killed whatever the function is doing.

A thread cannot promise that: one slow regular expression stops every thread of its process.
"""

import gc
import os
import pickle
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import IO, Any, Generic, NoReturn, TypeVar

from emrg_tick.system import processes

T = TypeVar("T")
# The variable by which the programs that a child has started are found, if they lose their parent.
MARK_VARIABLE = "EMRG_TICK_POLL"
_OUT_OF_MEMORY = 12
# The limit on memory that this process had before it lowered that, if it has.
_former_limits: list[tuple[int, int]] = []


class Child(Generic[T]):
    """The function must not raise, and pickle must be able to carry both it and its result.

    `most_memory` is in bytes, and works on Linux. Programs that the child starts inherit it.
    """

    def __init__(
        self, work: Callable[[], T], seconds: float, mark: str = "", most_memory: int | None = None
    ) -> None:
        """Raises OSError."""
        self.deadline, self._mark = time.monotonic() + seconds, mark or os.urandom(8).hex()
        start = _fork if can_fork() else _start_python
        self._pid, self._answer, self._exit_status = start((work, seconds, most_memory))

    def fileno(self) -> int:
        return self._answer.fileno()

    def result(self) -> T:
        """Waits. Raises TimeoutError, or ChildProcessError with the cause of the child's death."""
        try:
            if _answering([self], self.deadline - time.monotonic()):
                with suppress(EOFError, pickle.UnpicklingError):
                    result: T = pickle.load(self._answer)
                    self._answer.close()
                    self._reap()
                    return result
                if time.monotonic() < self.deadline:
                    raise ChildProcessError(_describe_death(self._reap()))
            raise TimeoutError("timed out")
        finally:
            self.stop()

    def stop(self) -> None:
        """End it, with all that it has started, unless it has given its result."""
        if not self._answer.closed:
            from emrg_tick.system.trees import end_tree

            end_tree(self._pid or None, (MARK_VARIABLE, self._mark), grace=0.5)
            self._answer.close()
            self._reap()

    def _reap(self) -> int | None:
        """A child that is stuck in the kernel, as on a dead network drive, is not waited for."""
        until, status = time.monotonic() + 0.5, None
        while self._pid and time.monotonic() < until:
            if (status := self._exit_status()) is None:
                time.sleep(0.001)
            else:
                # The id may now be given to another process.
                self._pid = 0
        return status


def can_fork() -> bool:
    """A fork costs little. But macOS's libraries break in one, and so can other threads' locks."""
    return sys.platform == "linux" and threading.active_count() == 1


def wait(children: Collection[Child[Any]], seconds: float) -> list[Child[Any]]:
    """Those that have answered, died or run out of time. It waits so long for the first."""
    seconds = min([seconds, *(child.deadline - time.monotonic() for child in children)])
    answering = _answering(children, seconds) if children else []
    return [one for one in children if one in answering or one.deadline <= time.monotonic()]


def _answering(children: Collection[Child[Any]], seconds: float) -> list[Child[Any]]:
    if sys.platform != "win32":
        return select.select(list(children), [], [], max(seconds, 0))[0]
    # Windows cannot wait for a pipe to have something in it.
    import _winapi
    import msvcrt

    def has_answered(child: Child[Any]) -> bool:
        try:
            return _winapi.PeekNamedPipe(msvcrt.get_osfhandle(child.fileno()))[0] != 0
        except OSError:
            return True

    until = time.monotonic() + seconds
    while not (found := list(filter(has_answered, children))) and time.monotonic() < until:
        time.sleep(0.01)
    return found


def _describe_death(status: int | None) -> str:
    if status == _OUT_OF_MEMORY:
        return "it ran out of memory"
    if status is None or status >= 0:
        return "it gave no answer" + (f", and its exit status was {status}" if status else "")
    name = signal.strsignal(-status) or ""
    hint = ", perhaps for lack of memory" if name.startswith("Killed") else ""
    return f"signal {-status} ({name}) ended it{hint}"


# The function, its seconds and its memory.
_Job = tuple[Callable[[], object], float, int | None]
# The process id, the pipe of the answer, and a function for the exit status, if there is one yet.
_Started = tuple[int, IO[bytes], Callable[[], int | None]]


def _fork(job: _Job) -> _Started:
    if sys.platform == "win32":
        raise NotImplementedError
    read_end, write_end = os.pipe()
    # Until it has dropped its parent's handlers, a signal would unwind the child into our caller.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if not (pid := os.fork()):
            try:
                # No object of the parent's may be collected: it would close a descriptor of ours.
                gc.freeze()
                gc.enable()
                os.dup2(write_end, 3, inheritable=False)
                # The parent's locks would stay held for as long as a copy of them is open.
                os.closerange(4, 1 + max(map(int, os.listdir("/proc/self/fd"))))
                _serve(job, 3)
            finally:
                os._exit(1)
    except OSError:
        os.close(read_end)
        raise
    finally:
        os.close(write_end)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def exit_status() -> int | None:
        try:
            ended, status = os.waitpid(pid, os.WNOHANG)
        except ChildProcessError:
            # Whoever started us ignores SIGCHLD, so the system keeps no status.
            return 0
        return os.waitstatus_to_exitcode(status) if ended else None

    return pid, open(read_end, "rb"), exit_status


def _start_python(job: _Job) -> _Started:
    request = pickle.dumps(job)
    argv = [sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-m", __name__]
    process = processes.spawn(argv, os.environ, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    assert process.stdin and process.stdout
    # If it has died already, `result` says how.
    with suppress(OSError), process.stdin:
        process.stdin.write(request)
    return process.pid, process.stdout, process.poll


def _serve(job: _Job, answer: int) -> NoReturn:
    """The child's whole life."""
    work, seconds, most_memory = job
    # Whoever reads the parent's output must not have to wait for this process.
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    cancel = _die_after(max(seconds, 0.001))
    if most_memory:
        _limit_memory(most_memory)
    try:
        result = pickle.dumps(work())
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)
    # The parent may be busy for a while. If it has gone, the write fails at once.
    cancel()
    with suppress(OSError), open(answer, "wb") as pipe:
        pipe.write(result)
    os._exit(0)


def _die_after(seconds: float) -> Callable[[], object]:
    """In case the parent is killed. No Python code has to run for it. Returns what cancels it."""
    if sys.platform == "win32":
        import faulthandler

        faulthandler.dump_traceback_later(seconds, exit=True, file=2)
        return faulthandler.cancel_dump_traceback_later
    for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # Under nohup, SIGHUP stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.setitimer(signal.ITIMER_REAL, seconds)
    return lambda: signal.setitimer(signal.ITIMER_REAL, 0)


def _limit_memory(more: int) -> None:
    """It counts from what the process has already. A lower limit of the user's stays."""
    if sys.platform == "linux":
        import resource

        with open("/proc/self/statm") as sizes:
            most = int(sizes.read().split()[0]) * resource.getpagesize() + more
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or most < soft:
            _former_limits.append((soft, hard))
            resource.setrlimit(resource.RLIMIT_AS, (most, hard))


@contextmanager
def without_a_memory_limit() -> Iterator[None]:
    """For starting a program of the user's. Many reserve far more than they use."""
    if sys.platform == "linux" and _former_limits:
        import resource

        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, _former_limits[0])
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, limits)
    else:
        yield


if __name__ == "__main__":
    _serve(pickle.loads(sys.stdin.buffer.read()), os.dup(1))
