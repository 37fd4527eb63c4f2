"""The tick's end of starting a supervisor."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress

from emrg_tick.runners.command.job import Job, Reply, as_line
from emrg_tick.system import threads

MODULE = "emrg_tick.runners.command.supervisor"
_START_SECONDS = 30


def launch(job: Job, tag: str, env: Mapping[str, str]) -> Reply | None:
    """Start a supervisor, and wait for its reply. None if it gives none. Raises OSError if it
    cannot be started. `tag` is what it is known by in the list of processes."""
    from subprocess import DEVNULL, PIPE

    from emrg_tick.system import processes

    argv = [sys.executable, "-P", "-X", "utf8", "-m", MODULE, tag]
    process = processes.spawn(argv, env, detach=True, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    threads.background(process.wait)

    def exchange() -> bytes:
        assert process.stdin and process.stdout
        with process.stdout:
            with process.stdin:
                process.stdin.write(as_line(job))
            return process.stdout.readline()

    with suppress(OSError, ValueError):
        return Reply(**json.loads(threads.within(_START_SECONDS, exchange)))
    return None
