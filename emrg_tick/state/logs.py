"""What the history and the answers share: one JSON row a line, kept for 35 days.

A log is two files. When the newer one is full it becomes `<name>.1`, and the older one goes.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

import msgspec
import orjson

from emrg_tick.model import instants
from emrg_tick.model.event import Event
from emrg_tick.model.instants import DAY, NEVER, Instant
from emrg_tick.model.problems import Failure, Problem, Severity
from emrg_tick.model.run import Answer
from emrg_tick.model.words import count
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir

Row = TypeVar("Row", Event, Answer)
KEPT_FOR = 35 * DAY
# A file is full at the first size if it covers KEPT_FOR, and at the second in any case.
LEAST_BYTES = 2**20
MOST_BYTES = 32 * 2**20


class Log(Generic[Row]):
    """What it says of its beginning and its damage holds once `rows` has been read to the end."""

    def __init__(self, directory: StateDir, name: str, kind: type[Row]) -> None:
        self._directory, self._name = directory, name
        self._kind: type[Row] = kind
        # The time of its first row.
        self.begins = NEVER
        # The times between which more than a torn line has been lost.
        self.holes: list[tuple[Instant, Instant]] = []
        self._bad_lines = self._bad_bytes = 0
        # The time of the first row after the last bad line.
        self._whole_from = -NEVER
        self._refusal: Failure | None = None

    def append(self, rows: Sequence[Row]) -> None:
        # In batches, so that one tick's rows cannot carry the file far past its bound.
        for start in range(0, len(rows), 100):
            data = b"".join(map(records.dumps, rows[start : start + 100]))
            limit = LEAST_BYTES if self._is_old(_time_of(rows[start])) else MOST_BYTES
            self._directory.append(self._name, data, limit)

    def _is_old(self, now: Instant) -> bool:
        """Whether the newer file covers KEPT_FOR by itself. A small one is not even opened."""
        stamp = self._directory.stamp_of(self._name)
        if not stamp or stamp[1] < LEAST_BYTES:
            return False
        lines = islice(self._directory.lines_from(self._name, 0), 100)
        first = next(filter(None, map(self._decode, lines)), None)
        return first is not None and _time_of(first) < now - KEPT_FOR

    def rows(self, holding: bytes = b"") -> Iterator[Row]:
        """In the order of writing. For speed, whole lines without `holding` may be left out."""
        last, is_in_hole = -NEVER, False
        for line in self._lines():
            is_torn_at_most = line.startswith(b"{") and 0 not in line
            may_skip = holding and self._whole_from < NEVER and self.begins < NEVER
            if may_skip and is_torn_at_most and line.endswith(b"}\n") and holding not in line:
                continue
            if (row := self._decode(line)) is None:
                is_in_hole |= not is_torn_at_most or self._whole_from == NEVER
                self._bad_lines += 1
                self._bad_bytes += len(line)
                self._whole_from = NEVER
                continue
            at = _time_of(row)
            if self.begins == NEVER:
                self.begins = at
            if self._whole_from == NEVER:
                self._whole_from = at
                self.holes += [(last, at)] if is_in_hole else []
            last, is_in_hole = at, False
            yield row
        self.holes += [(last, NEVER)] if is_in_hole else []

    def _lines(self) -> Iterator[bytes]:
        try:
            yield from self._directory.log_lines(self._name)
        except Failure as failure:
            self._refusal = failure

    def _decode(self, line: bytes) -> Row | None:
        """It names the instants itself, since `records.loads` takes several times as long."""
        try:
            plain = orjson.loads(line)
            plain["at"] = instants.parse(plain["at"])
            if plain.get("until") is not None:
                plain["until"] = instants.parse(plain["until"])
            row = msgspec.convert(plain, self._kind)
        except (KeyError, *records.DAMAGE):
            return None
        # A length beyond these would lead to a time that has no date.
        return row if -1e7 < (row.seconds or 0) < 1e11 else None

    @property
    def kept_from(self) -> Instant:
        """Rows before this time may have been dropped to make room."""
        has_filled = self.begins < NEVER and self._directory.stamp_of(self._name + ".1")
        return self.begins if has_filled else -NEVER

    def problems(self, what: str, since: Instant = -NEVER) -> list[Problem]:
        """The damage that can have cost a row since then. `what` is what the rows would tell."""
        stamp = self._directory.stamp_of(self._name)
        is_emptied = stamp is not None and stamp[1] == 0
        is_damaged = self._bad_lines and self._whole_from >= since
        if not (self._refusal or is_emptied or is_damaged):
            return []
        path = self._directory.path / self._name
        amount = f"{count(self._bad_lines, 'line')} ({count(self._bad_bytes, 'byte')})"
        why = f"{amount} of {path} cannot be read" if is_damaged else f"{path} is empty"
        if self._refusal or self.begins == NEVER:
            text = f"could not tell {what}: {self._refusal or why}"
            return [Problem(self._name, text, Severity.FAILURE)]
        return [Problem(self._name, f"can tell only in part {what}: {why}")]


def _time_of(row: Event | Answer) -> Instant:
    return row.at if isinstance(row, Event) else row.started
