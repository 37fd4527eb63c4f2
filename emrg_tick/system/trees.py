"""Finding processes again, and ending one together with everything that it started."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

# On macOS, asking about a process that is just exiting can raise SystemError.
_UNREADABLE = (psutil.Error, OSError, SystemError)
_TO_PASS_OUTPUT_ON = 1


def birth(pid: int) -> str | None:
    """Text that tells a process from any later one with its id. None if there is no such one."""
    with suppress(*_UNREADABLE):
        if sys.platform != "linux":
            return str(psutil.Process(pid).create_time())
        # On Linux psutil's time of creation moves whenever the clock is set.
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        after_the_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return f"{boot} {int(after_the_name[19])}"
    return None


def labels_of_busy_parents(word: str) -> Iterator[str]:
    """The last argument of each process with this word in its argv and a child."""
    for process in psutil.process_iter():
        with suppress(*_UNREADABLE):
            if word in (argv := process.cmdline()) and process.children():
                yield argv[-1]


def end_tree(
    pid: int | None,
    marker: tuple[str, str],
    grace: float,
    prefers_sigint: Callable[[Sequence[str]], bool] | None = None,
) -> bool:
    """End a process and all that it started: politely, then by force. True once none is left.

    Children that have lost their parent are known by the variable that they inherited.
    `prefers_sigint` is given each argv, and picks the programs that are interrupted first.
    """
    tree = _members(pid, marker)
    told = _interrupt(tree, prefers_sigint, grace) if prefers_sigint else set()
    for force in (False, True, True):
        tree |= _members(pid, marker)
        if told and not force:
            _signal(tree - told, None, force)
        else:
            _signal(tree, pid, force)
        tree = _survivors(tree, grace)
        if force and not tree:
            return True
    return False


def wait_until_gone(marker: tuple[str, str], seconds: float) -> None:
    _survivors(_members(None, marker), seconds)


def _interrupt(
    tree: set[psutil.Process], is_chosen: Callable[[Sequence[str]], bool], grace: float
) -> set[psutil.Process]:
    """Interrupt the chosen processes, and wait for them. Returns those that got SIGTERM meanwhile.

    Those are the parents, which must not take an interrupted program's exit status 0 for a
    success and go on. The others stay for now, since one may be passing its output on.
    """
    chosen, parents = set(), set()
    for process in tree if sys.platform != "win32" else ():
        with suppress(*_UNREADABLE):
            if (argv := process.cmdline()) and is_chosen(argv):
                parents |= tree.intersection(process.parents())
                chosen.add(process)
    for process in chosen:
        with suppress(*_UNREADABLE):
            process.send_signal(signal.SIGINT)
    _signal(parents - chosen, None, force=False)
    if chosen and not _survivors(chosen, grace):
        _survivors(tree, _TO_PASS_OUTPUT_ON)
    return parents - chosen


def _survivors(tree: set[psutil.Process], seconds: float) -> set[psutil.Process]:
    deadline = time.monotonic() + seconds
    while (tree := set(filter(_is_alive, tree))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return tree


def _members(pid: int | None, marker: tuple[str, str]) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(*_UNREADABLE):
            if process.pid == pid or process.environ().get(marker[0]) == marker[1]:
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid()}


def _signal(tree: set[psutil.Process], group: int | None, force: bool) -> None:
    """Each process is told once, since a second signal would cut its cleaning up short."""
    if group and sys.platform != "win32":
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL if force else signal.SIGTERM)
    for process in tree:
        with suppress(*_UNREADABLE):
            if force:
                process.kill()
            elif sys.platform == "win32" or os.getpgid(process.pid) != group:
                process.terminate()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(*_UNREADABLE):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
