"""What the daemon's runs leave on disk, which its socket does not tell.

Only the end of each file is read, since all of them grow without a limit.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.model.words import shorten
from emrg_tick.system import files

_LOG_TAIL = 2**16
_HISTORY_TAIL = 4 * 2**20
_MOST_STEPS = 2000


class Traces(NamedTuple):
    # When the last recorded run ended, and whether it used no tool and reported no work.
    recorded_at: Instant | None = None
    was_empty: bool = False
    # What a newer daemon last said of a run that it did not record, and when.
    status: str = ""
    status_at: Instant | None = None


class Step(NamedTuple):
    """A line of a session's history: a prompt, a call of a tool, its result, or an answer."""

    # In the daemon's local time, as it wrote that.
    time: str
    # Only for a message of the agent's with no tool call, which is what ends a finished run.
    answer: str | None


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
    """The newest first. They stop at a line that cannot be read, as what it said is unknown."""
    data = _tail(Path(path), _HISTORY_TAIL)[1].rstrip() if path else b""
    for line in reversed(data.rsplit(b"\n", _MOST_STEPS)):
        match _object(line):
            case {"type": "message", "role": "assistant", "timestamp": str(time)} as message:
                content = message.get("content") or ""
                if not isinstance(content, str):
                    return
                yield Step(time, None if message.get("tool_calls") else content)
            case {"type": "message" | "tool_call" | "tool_result", "timestamp": str(time)}:
                yield Step(time, None)
            case {"type": "summary" | "context"}:
                continue
            case _:
                return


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
