"""Starting a supervisor: the job that it is given, and its one reply.

They go through pipes, so that nothing of them shows in the supervisor's argv.
"""

import json
import select
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from emrg_tick.system import processes

if TYPE_CHECKING:
    from subprocess import Popen

MODULE = "emrg_tick.supervisor"
_START_SECONDS = 30
# No thread waits for these: it would take 72 MB of address space, and keep checks from forking.
_supervisors: list["Popen[bytes]"] = []


class Job(NamedTuple):
    task: str
    trigger_id: str
    # The run as a receipt has it.
    record: dict[str, Any]
    state_dir: str
    # The options that lead an `emrg-tick` inside the run to the run's own task file and limits.
    options: dict[str, str]
    run: str | Sequence[str]
    cwd: str
    timeout: int
    # The variables of the installed entry and of `--env`, and then the task's own.
    tick_env: dict[str, str]
    env: dict[str, str]
    env_file: str | None
    stdin: str | None
    confirm: str | None
    on_success: str | Sequence[str] | None
    # The conditions whose items the command is to be told of; None if it is told of none.
    items_of: list[str] | None


class Reply(NamedTuple):
    """With nothing set, the command has started."""

    # Another supervisor has the task, or has already served this trigger.
    busy: bool = False
    # Why the run could not be recorded. Nothing was started.
    error: str | None = None
    # Why the command could not start, which is a failed run.
    failure: str | None = None


def as_line(message: Job | Reply) -> bytes:
    return json.dumps(message._asdict()).encode() + b"\n"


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
