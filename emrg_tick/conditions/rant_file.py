"""Reading rants.jsonl as a stream, into a count for each agent."""

import codecs
import json
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from emrg_tick.model.lookalikes import lookalike
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause, count
from emrg_tick.system import files, text, threads

FILE = "rants.jsonl"
MAX_BYTES = 256 * 2**20
_MAX_LINE = 16 * 2**20
# Cadence runs wait for this read, so a stalled disk gets less than the whole check time-out.
_MAX_SECONDS = 20


@dataclass
class Tally:
    """All that is kept of the file, however long it is."""

    open: dict[str, int]
    digests: dict[str, int]
    rows: int = 0
    bad: int = 0
    first_bad: str = ""

    @property
    def skipped(self) -> str:
        return f"{count(self.bad, 'bad line')} skipped ({self.first_bad})"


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
    tally = Tally(dict.fromkeys(agents, 0), dict.fromkeys(agents, 0))
    opened, digests = tally.open, tally.digests
    number = blank = 0
    for number, line in enumerate(chain.from_iterable(_lines(path)), 1):
        try:
            row = orjson.loads(line)
        except ValueError:
            if not _cleaned(line.decode("utf-8", "replace")):
                blank += 1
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
        elif agent in digests:
            digests[agent] = zlib.crc32(line.rstrip(), digests[agent])
            if status != "completed":
                opened[agent] += 1
    tally.rows = number - blank - tally.bad
    return tally


def _lines(path: Path) -> Iterator[list[bytes]]:
    """The file's lines, a block at a time, with UTF-16 and UTF-32 turned into UTF-8."""
    with open(files.open_regular(path, limit=MAX_BYTES), "rb") as file:
        # The first characters tell the width. Each line may have a code page of its own.
        head = text.decode(file.peek(8)[:8])
        blocks: Iterator[bytes] = iter(lambda: file.read(2**16), b"")
        if head and head.encoding.startswith(("utf_16", "utf_32")):
            blocks = map(str.encode, codecs.iterdecode(blocks, head.encoding, "replace"))
        # The last line of a block is carried over, as it may go on in the next.
        rest = bytearray()
        for block in blocks:
            rest += block
            if b"\n" in block or b"\r" in block:
                *lines, last = bytes(rest).splitlines(keepends=True)
                rest = bytearray(last)
                yield lines
            elif len(rest) > _MAX_LINE:
                # Its start is dropped, which leaves a bad line.
                rest = bytearray(b"?")
        yield bytes(rest).splitlines()


def _cleaned(line: str) -> str:
    return line.replace("\xa0", " ").strip().lstrip("\ufeff").rstrip(",")


def _repaired(line: bytes) -> Any:
    """A row in a Windows code page, or with stray characters in it. None if it is past repair."""
    for row in text.readings(line):
        with suppress(ValueError, RecursionError):
            return json.loads(_cleaned(row.text), strict=False)
    return None


def _fault(line: bytes) -> str:
    found = lookalike(_cleaned(line.decode("utf-8", "replace")))
    return f"has {found}" if found else "is not a rant in JSON"
