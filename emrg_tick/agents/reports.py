"""Finding agents' reports in a command's stdout, and adding them up.

A report is one whole line, or JSON that is indented over whole lines. It begins at the margin and
stands outside any Markdown fence. All other JSON is text that an answer quotes.
"""

import codecs
import copy
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from emrg_tick.agents import FORMATS
from emrg_tick.agents.base import AgentReport
from emrg_tick.model.run import Usage

# Of a longer line, only this much of its start is kept, and a little of its end.
MAX_LINE = 8 * 2**20
_KEPT_END = 2**16
_MOST_DENIED = 10
_MOST_SESSIONS = 1000
_SESSION_ID = r"(?a)\w[\w.:-]{0,199}"
_TOO_LONG = f"it is longer than the limit of {MAX_LINE // 2**20} MB"
# With --verbose, Claude Code prints one list of objects.
_START = re.compile(rb'(\[\s*)?\{\s*"')
# A fence can open within a list or a quotation. Backticks that come again on the line are no fence.
_FENCE = re.compile(rb"[\s>*+\-0-9.)]{0,40}(`{3,}(?!`)(?=[^`]*$)|~{3,})")


def extend(text: bytearray, more: bytes) -> None:
    """A text that passes MAX_LINE loses its middle, and stays longer than MAX_LINE."""
    text += more
    if len(text) > MAX_LINE + 2 * _KEPT_END:
        del text[MAX_LINE:-_KEPT_END]


class _Fence(NamedTuple):
    marks: bytes
    column: int

    def is_closed_by(self, line: bytes) -> bool:
        marks = line.lstrip(b" \t>")
        # Marks that are indented by four more columns are a part of the code.
        is_near = len(line) - len(marks) < self.column + 4
        return is_near and marks.startswith(self.marks) and not marks.strip(self.marks[:1])


class Reports:
    """It is given stdout a line at a time, and keeps a bounded amount of it."""

    def __init__(self) -> None:
        self._tally = _Tally()
        # The lines so far of JSON that is indented over many.
        self._block = bytearray()
        self._fence: _Fence | None = None
        # JSON within a fence is counted, and taken back when the fence closes. So stray marks,
        # such as a banner of tildes, do not hide the real report that follows them.
        self._before_the_fence: _Tally | None = None

    @property
    def sessions(self) -> dict[str, Usage]:
        """What each session has spent in all, as its last report says."""
        return self._tally.sessions

    def read_line(self, line: bytes) -> None:
        line = line.removeprefix(codecs.BOM_UTF8)
        self._follow_fences(line)
        if self._block and line[:1].isspace():
            extend(self._block, line)
            return
        if self._block and line in (b"}", b"]"):
            line = b"".join((self._block, line))
        self._block = bytearray(line if line in (b"{", b"[") else b"")
        if _START.match(line) and line.endswith((b"}", b"]")):
            if self._fence and not self._before_the_fence:
                self._before_the_fence = self._tally.copy()
            self._tally.read(line)

    def outcome(self, recorded: Mapping[str, Usage]) -> AgentReport | None:
        """The last report, with what all of them spent and were denied. `recorded` is what
        earlier runs have counted for each session."""
        return self._tally.outcome(recorded)

    def _follow_fences(self, line: bytes) -> None:
        if not self._fence:
            if opening := _FENCE.match(line):
                self._fence = _Fence(opening[1], opening.start(1))
        elif self._fence.is_closed_by(line):
            self._tally = self._before_the_fence or self._tally
            self._fence = self._before_the_fence = None


class _Tally:
    """What the reports so far add up to."""

    def __init__(self) -> None:
        self._formats = [make() for make in FORMATS]
        self._usage, self._denied = Usage(), dict[str, None]()
        self._last: AgentReport | None = None
        self._has_missed_one = False
        self.sessions: dict[str, Usage] = {}

    def copy(self) -> "_Tally":
        twin = copy.copy(self)
        twin._formats = [copy.copy(format) for format in self._formats]
        twin._denied, twin.sessions = dict(self._denied), dict(self.sessions)
        return twin

    def read(self, text: bytes) -> None:
        if len(text) > MAX_LINE:
            self._has_missed_one |= any(format.recognises(text) for format in self._formats)
        else:
            for event in _events(text):
                self._read_event(event)

    def outcome(self, recorded: Mapping[str, Usage]) -> AgentReport | None:
        usage, last = self._usage, self._last
        for session, total in self.sessions.items():
            usage = usage.plus(total.since(recorded.get(session, Usage())))
        if self._has_missed_one:
            last = AgentReport("", _TOO_LONG, is_too_long=True)
        return last and last._replace(usage=usage, denied=tuple(self._denied))

    def _read_event(self, event: dict[str, Any]) -> None:
        for report in filter(None, [format.read(event) for format in self._formats]):
            session = report.session if re.fullmatch(_SESSION_ID, report.session) else ""
            is_printed_again = session and report == self._last
            self._last = report._replace(session=session)
            if not is_printed_again:
                self._count(self._last)

    def _count(self, report: AgentReport) -> None:
        self._usage = self._usage.plus(report.usage)
        has_room = report.session in self.sessions or len(self.sessions) < _MOST_SESSIONS
        # A total of nothing must not replace the session's real one.
        if report.session and has_room and any(report.session_usage.amounts):
            self.sessions[report.session] = report.session_usage
        else:
            self._usage = self._usage.plus(report.session_usage)
        for tool in report.denied[: _MOST_DENIED - len(self._denied)]:
            self._denied[tool[:1000]] = None


def _events(text: bytes) -> list[dict[str, Any]]:
    try:
        # orjson would refuse a whole report for half of an emoji in its answer.
        value = json.loads(text.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return []
    events = value if isinstance(value, list) else [value]
    return [event for event in events if isinstance(event, dict)]
