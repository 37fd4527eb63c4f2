"""The tick's end of starting supervisors."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from emrg_tick.runners.command.job import FORKS, Job, Reply, as_line
from emrg_tick.system import threads

if TYPE_CHECKING:
    from subprocess import Popen

MODULE = "emrg_tick.runners.command.supervisor"
_START_SECONDS = 30


class Launcher:
    def __init__(self) -> None:
        # The process that will take the next job, if one is waiting for it.
        self._process: Popen[bytes] | None = None

    def launch(self, job: Job, env: Mapping[str, str]) -> Reply:
        """Wait for the supervisor's one line about the command. Raises OSError."""
        # It is kept only once it has answered, so that a late reply is never taken for the next.
        process, self._process = self._process or _spawn(job, env), None
        assert process.stdin and process.stdout
        try:
            process.stdin.write(as_line(job))
            process.stdin.flush()
            line = threads.within(_START_SECONDS, process.stdout.readline)
        except OSError:
            with suppress(OSError):
                process.stdin.close()
            raise
        self._process = process
        if not FORKS or not line:
            self.close()
        with suppress(ValueError):
            return Reply(**json.loads(line))
        return Reply(error="it exited without a word")

    def close(self) -> None:
        if process := self._process:
            assert process.stdin and process.stdout
            process.stdin.close()
            process.stdout.close()
        self._process = None


def _spawn(job: Job, env: Mapping[str, str]) -> "Popen[bytes]":
    from subprocess import DEVNULL, PIPE

    from emrg_tick.system import processes

    argv = [sys.executable, "-P", "-X", "utf8", "-m", MODULE, *([] if FORKS else [job.tag])]
    process = processes.spawn(argv, env, detach=True, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    threads.background(process.wait)
    return process
