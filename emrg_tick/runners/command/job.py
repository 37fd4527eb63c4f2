"""What the tick tells a supervisor, and the supervisor's one reply. Each is a line of JSON.

They go through pipes, so that nothing of them shows in the supervisor's argv. The
standard library's JSON carries them, because orjson refuses a path that the locale could not read.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple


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
