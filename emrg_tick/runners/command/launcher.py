"""Starting a supervisor: the job that it is given, and the handshake that it answers with.

They go through pipes, so that nothing of them shows in the supervisor's argv.
"""

import json
import pickle
import select
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.run import Run
from emrg_tick.model.settings import Settings
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value
from emrg_tick.system import processes

if TYPE_CHECKING:
    from subprocess import Popen

MODULE = "emrg_tick.supervisor"
_START_SECONDS = 30
# No thread waits for these: it would take 72 MB of address space, and keep checks from forking.
_supervisors: list["Popen[bytes]"] = []


class Job(Value):
    task: Task
    settings: Settings
    now: Instant
    # The run to make. With none, it sends the entries that are due, or the one that a person chose.
    run: Run | None = None
    by_hand: OutboxEntry | None = None


class Handshake(Value):
    """With nothing set, the work has begun."""

    # Another supervisor has the task, or has already served this trigger.
    busy: bool = False
    # Why the run could not be recorded. Nothing was started.
    error: str | None = None
    # Why the command could not start, which is a failed run.
    failure: str | None = None

    def as_line(self) -> bytes:
        return json.dumps(self._asdict()).encode() + b"\n"


def launch(job: Job, tag: str, env: Mapping[str, str]) -> Handshake | None:
    """Start a supervisor, and wait for its handshake. None if it dies first. `tag` is its name in
    the list of processes. Raises TimeoutError, or another OSError if it cannot start."""
    from subprocess import DEVNULL, PIPE

    argv = [sys.executable, "-P", "-X", "utf8", "-m", MODULE, tag]
    process = processes.spawn(argv, env, detach=True, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    _supervisors[:] = [*(one for one in _supervisors if one.poll() is None), process]

    def exchange() -> bytes:
        assert process.stdin and process.stdout
        with process.stdout:
            with suppress(OSError), process.stdin:
                process.stdin.write(pickle.dumps(job))
            if (
                sys.platform == "win32"
                or select.select([process.stdout], [], [], _START_SECONDS)[0]
            ):
                return process.stdout.readline()
        raise TimeoutError

    # Windows cannot wait for a pipe, so there a thread does.
    line = processes.within(_START_SECONDS, exchange) if sys.platform == "win32" else exchange()
    with suppress(ValueError):
        return Handshake(**json.loads(line))
    return None
