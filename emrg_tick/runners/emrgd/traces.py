"""What the daemon's rounds leave in its folder of logs, which its socket does not tell."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.model.words import shorten
from emrg_tick.system import files

_TAIL = 2**16


class Traces(NamedTuple):
    # When the last recorded round ended, and whether it used no tool and reported no work.
    recorded_at: Instant | None = None
    was_empty: bool = False
    # What a newer daemon last said of a round that it did not record, and when.
    status: str = ""
    status_at: Instant | None = None


def read(home: Path, task: str) -> Traces:
    folder = home / "logs" / "task-runs"
    recorded_at, log = _tail(folder / f"{task}.jsonl")
    status_at, heartbeat = _tail(folder / f"{task}.heartbeat.json")
    last = _object(log.rstrip().rpartition(b"\n")[2])
    was_empty = last.get("work") == "" and last.get("tool_count") == 0
    status = shorten(str(_object(heartbeat).get("status") or ""), 60)
    return Traces(recorded_at, was_empty, status, status_at)


def _tail(path: Path) -> tuple[Instant | None, bytes]:
    with suppress(OSError), open(files.open_regular(path), "rb") as file:
        found = os.fstat(file.fileno())
        file.seek(max(0, found.st_size - _TAIL))
        return round(found.st_mtime, 3), file.read(_TAIL)
    return None, b""


def _object(data: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(data), dict):
            return found
    return {}
