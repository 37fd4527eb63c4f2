"""The rant condition: holds while the task's agent has a rant that is not completed."""

import json
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import orjson

from emrg_tick import text, threads
from emrg_tick.conditions.base import Finding, Judge, Sources
from emrg_tick.problems import Failure
from emrg_tick.state import files
from emrg_tick.state.model import State, Verdict
from emrg_tick.tasks.record import Task
from emrg_tick.words import cause, count

FILE = "rants.jsonl"
MAX_BYTES = 256 * 2**20
_MAX_LINE = 16 * 2**20
# Cadence runs wait for this read, so a stalled disk gets less than the whole check time-out.
_MAX_SECONDS = 20


@dataclass
class Tally:
    """All that is kept of the file, however long it is."""

    open: Counter[str] = field(default_factory=Counter)
    digests: dict[str, int] = field(default_factory=dict)
    rows: int = 0
    bad: int = 0
    first_bad: str = ""

    @property
    def skipped(self) -> str:
        return f"{count(self.bad, 'bad line')} skipped ({self.first_bad})"


def read(sources: Sources, tasks: Sequence[Task]) -> Judge:
    tally = scan(sources.home / FILE, {task.agent for task in tasks}, sources.seconds)

    def judge(task: Task, state: State) -> Finding:
        if tally is None:
            return Finding(Verdict.ABSENT, f"there is no {sources.home / FILE}")
        note = f"; {tally.skipped}" if tally.bad else ""
        if not (number := tally.open[task.agent]):
            return Finding(Verdict.ABSENT, f"no open rant for {task.agent}{note}")
        reason = f"{count(number, 'open rant')} for {task.agent}{note}"
        return Finding(Verdict.HOLDS, reason, mark=f"{tally.digests[task.agent]:08x}")

    return judge


def scan(path: Path, agents: Collection[str], seconds: float) -> Tally | None:
    """None if there is no file. Raises Failure if it cannot tell."""
    try:
        tally = threads.within(min(seconds, _MAX_SECONDS), lambda: _tally(path, agents))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Failure(f"cannot read {path}: {cause(error)}") from None
    if tally.bad and not tally.rows:
        raise Failure(f"{path} has no readable row: {tally.skipped}")
    return tally


def _tally(path: Path, agents: Collection[str]) -> Tally:
    tally = Tally()
    for number, line in enumerate(_lines(path), 1):
        try:
            row = orjson.loads(line)
        except ValueError:
            if not (line := line.replace("\xa0", " ").strip().lstrip("\ufeff")):
                continue
            row = _repaired(line)
        if type(row) is dict:
            agent, status = row.get("agent") or row.get("project") or "", row.get("status")
        elif type(row) is list and len(row) > 2:
            agent, status = "" if row[1] is None else row[1], row[2]
        else:
            agent = status = None
        if type(agent) is not str:
            tally.bad += 1
            tally.first_bad = tally.first_bad or f"line {number} {_fault(line)}"
            continue
        tally.rows += 1
        if agent in agents:
            tally.open[agent] += status != "completed"
            data = line.rstrip().encode("utf-8", "replace")
            tally.digests[agent] = zlib.crc32(data, tally.digests.get(agent, 0))
    return tally


def _lines(path: Path) -> Iterator[str]:
    with open(files.open_regular(path, limit=MAX_BYTES), "rb") as raw:
        encoding = text.sniff(raw.peek(4))
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        with TextIOWrapper(raw, encoding, errors) as file:
            while line := file.readline(_MAX_LINE):
                if len(line) == _MAX_LINE:
                    while line and not line.endswith("\n"):
                        line = file.readline(_MAX_LINE)
                    line = "too long"
                yield line


def _repaired(line: str) -> Any:
    """A row in a Windows code page, or with a raw tab in it. None if it is past repair."""
    data = line.encode("utf-8", "surrogateescape")
    for encoding in ("utf-8", *text.LEGACY):
        with suppress(ValueError, RecursionError):
            return json.loads(data.decode(encoding), strict=False)
    return None


def _fault(line: str) -> str:
    found = text.suspect(line)
    return f"has {found}" if found else "is not a rant in JSON"
