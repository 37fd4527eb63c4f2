"""One process that forks a child for each request, so that Python starts only once. For Linux."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn


def for_each_line(work: Callable[[bytes], None]) -> None:
    """Each line of stdin goes to a child in a session of its own. The child's first line of output
    is passed on, or an empty one if it has none. The children outlive this process."""
    # The children share this process's memory for as long as nothing writes to it.
    gc.freeze()
    for line in sys.stdin.buffer:
        read_end, write_end = os.pipe()
        if _is_the_new_child():
            os.close(read_end)
            _be_the_child(work, line, write_end)
        os.close(write_end)
        with open(read_end, "rb") as replies:
            os.write(sys.stdout.fileno(), replies.readline() or b"\n")


def _is_the_new_child() -> bool:
    """Fork. The child gets a session of its own."""
    if sys.platform == "linux" and os.fork() == 0:
        os.setsid()
        return True
    return False


def _be_the_child(work: Callable[[bytes], None], line: bytes, output: int) -> NoReturn:
    try:
        for descriptor, number in ((os.open(os.devnull, os.O_RDONLY), 0), (output, 1)):
            os.dup2(descriptor, number)
            os.close(descriptor)
        work(line)
    finally:
        # It must never return into its parent's loop.
        os._exit(0)


def take_name(name: str) -> None:
    """A fork has its parent's argv, so this is what tells it apart in the list of processes."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(name)
