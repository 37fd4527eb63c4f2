"""What the daemon's runs leave on disk, which its socket does not tell.

Only the end of each file is read, since all of them grow without a limit.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any

from emrg_tick.model.instants import Instant
from emrg_tick.model.value import Value
from emrg_tick.model.words import shorten
from emrg_tick.system import files

_LOG_TAIL = 2**16
_HISTORY_TAIL = 4 * 2**20
_MOST_STEPS = 2000
_MOST_DAYS = 31


class Traces(Value):
    # When the last recorded run ended, and whether it used no tool and reported no work.
    recorded_at: Instant | None = None
    was_empty: bool = False
    # What a newer daemon last said of a run that it did not record, and when.
    status: str = ""
    status_at: Instant | None = None


class StepKind(Enum):
    # The prompt of a run, or what a person wrote in its session. The two look the same.
    REQUEST = auto()
    # A call of a tool, or its result.
    WORK = auto()
    # A message of the agent's with no tool call, which is what ends a finished run.
    ANSWER = auto()
    UNREADABLE = auto()


class Step(Value):
    """A line of a session's history."""

    kind: StepKind
    # In the daemon's local time, as it wrote that.
    time: str = ""
    answer: str = ""


def read(home: Path, task: str) -> Traces:
    folder = home / "logs" / "task-runs"
    recorded_at, log = _tail(folder / f"{task}.jsonl", _LOG_TAIL)
    status_at, heartbeat = _tail(folder / f"{task}.heartbeat.json", _LOG_TAIL)
    last = _object(log.rstrip().rpartition(b"\n")[2])
    was_empty = last.get("work") == "" and last.get("tool_count") == 0
    status = shorten(str(_object(heartbeat).get("status") or ""), 60)
    return Traces(recorded_at, was_empty, status, status_at)


def agent_folder(row: dict[str, Any]) -> str | None:
    """For an agent that the daemon does not know, this is a bare name."""
    return next((str(row[key] or "") for key in ("agent_path", "project_path") if key in row), None)


def history_path(row: dict[str, Any]) -> str:
    """The file that all runs of the task share. Empty if the row does not lead to it."""
    folder, session = agent_folder(row) or "", row.get("session_id")
    if not os.path.isabs(folder) or not isinstance(session, str):
        return ""
    return os.path.join(folder, ".emrg", "sessions", session, "history.jsonl")


def last_steps(path: str) -> Iterator[Step]:
    """The newest first.

    The daemon rewrites the history when it compacts or clears a session. It also writes each line
    to a file for the day, which it never rewrites, so those are read if there are any.
    """
    if not path:
        return
    days: list[Path] = []
    with suppress(OSError, ValueError):
        days = sorted(Path(path).parent.glob(f"history_{'[0-9]' * 6}.jsonl"), reverse=True)
    for file in days[:_MOST_DAYS] or [Path(path)]:
        data = _tail(file, _HISTORY_TAIL)[1]
        lines = data.rstrip().rsplit(b"\n", _MOST_STEPS) if data else []
        yield from filter(None, map(_step, reversed(lines)))
        if len(data) == _HISTORY_TAIL or len(lines) > _MOST_STEPS:
            return


def _step(line: bytes) -> Step | None:
    """None for a line that is the daemon's own note."""
    match _object(line):
        case {"type": "message", "role": "user", "timestamp": str(time)}:
            return Step(StepKind.REQUEST, time)
        case {"type": "message", "role": "assistant", "timestamp": str(time)} as message:
            if message.get("tool_calls"):
                return Step(StepKind.WORK, time)
            if isinstance(content := message.get("content") or "", str):
                return Step(StepKind.ANSWER, time, content)
        case {"type": "tool_call" | "tool_result", "timestamp": str(time)}:
            return Step(StepKind.WORK, time)
        case {"type": "summary" | "context"} | {"type": "message", "role": "system"}:
            return None
    return Step(StepKind.UNREADABLE)


def _tail(path: Path, most: int) -> tuple[Instant | None, bytes]:
    with suppress(OSError, ValueError), open(files.open_regular(path), "rb") as file:
        found = os.fstat(file.fileno())
        file.seek(max(0, found.st_size - most))
        return round(found.st_mtime, 3), file.read(most)
    return None, b""


def _object(data: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(data), dict):
            return found
    return {}
