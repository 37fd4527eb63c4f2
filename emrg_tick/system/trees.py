"""Finding processes again, and ending one together with everything that it started."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# On macOS, asking about a process that is just exiting can raise SystemError.
_UNREADABLE = (psutil.Error, OSError, SystemError)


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


def was_created_at(pid: int, when: float) -> bool:
    with suppress(*_UNREADABLE):
        return abs(psutil.Process(pid).create_time() - when) < 1
    return False


def labels_of_busy_parents(word: str) -> Iterator[str]:
    """The name and the last argument of each process with this word in its argv and a child."""
    for process in psutil.process_iter():
        with suppress(*_UNREADABLE):
            if word in (argv := process.cmdline()) and process.children():
                yield from (process.name(), argv[-1])


def end_tree(pid: int | None, marker: tuple[str, str], grace: float) -> bool:
    """End a process and all that it started: politely, then by force. True once none is left.

    Children that have lost their parent are known by the variable that they inherited.
    """
    tree: set[psutil.Process] = set()
    for force in (False, True, True):
        tree |= _members(pid, marker)
        _signal(tree, pid, force)
        deadline = time.monotonic() + grace
        while (tree := set(filter(_is_alive, tree))) and time.monotonic() < deadline:
            time.sleep(0.02)
        if force and not tree:
            return True
    return False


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
