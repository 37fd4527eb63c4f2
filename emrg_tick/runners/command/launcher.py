"""The tick's end of starting a supervisor."""

import json
import select
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from emrg_tick.runners.command.job import Job, Reply, as_line
from emrg_tick.system import processes

if TYPE_CHECKING:
    from subprocess import Popen

MODULE = "emrg_tick.supervisor"
_START_SECONDS = 30
# No thread waits for these: it would take 72 MB of address space, and keep checks from forking.
_supervisors: list["Popen[bytes]"] = []


def launch(job: Job, tag: str, env: Mapping[str, str]) -> Reply | None:
    """Start a supervisor, and wait for its reply. None if it gives none. Raises OSError if it
    cannot be started. `tag` is what it is known by in the list of processes."""
    from subprocess import DEVNULL, PIPE

    argv = [sys.executable, "-P", "-X", "utf8", "-m", MODULE, tag]
    process = processes.spawn(argv, env, detach=True, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    _supervisors[:] = [*(one for one in _supervisors if one.poll() is None), process]

    def exchange() -> bytes:
        assert process.stdin and process.stdout
        with process.stdout:
            with process.stdin:
                process.stdin.write(as_line(job))
            if (
                sys.platform != "win32"
                and not select.select([process.stdout], [], [], _START_SECONDS)[0]
            ):
                raise TimeoutError
            return process.stdout.readline()

    with suppress(OSError, ValueError):
        # Windows cannot wait for a pipe, so there a thread does.
        line = processes.within(_START_SECONDS, exchange) if sys.platform == "win32" else exchange()
        return Reply(**json.loads(line))
    return None
