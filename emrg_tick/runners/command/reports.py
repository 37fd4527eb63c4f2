"""Finding agents' reports in a command's stdout, wherever they stand, and adding them up."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from emrg_tick.model.run import Usage
from emrg_tick.runners.command.agents import FORMATS
from emrg_tick.runners.command.agents.base import AgentReport
from emrg_tick.runners.command.output import MAX_LINE

_MOST_DENIED = 10
_MOST_SESSIONS = 1000
_SESSION_ID = r"(?a)\w[\w.:-]{0,199}"
_START = re.compile(r'(\[ *)?\{\s*"')
_DECODER = json.JSONDecoder()


class Reports:
    """It is given stdout a line at a time, and keeps a bounded amount of it."""

    def __init__(self) -> None:
        self._formats = [make() for make in FORMATS]
        # The lines so far of JSON that is indented over many.
        self._block = bytearray()
        self._usage, self._denied = Usage(), dict[str, None]()
        self._last: AgentReport | None = None
        # What each session has spent in all, as its last report says.
        self.sessions: dict[str, Usage] = {}

    def read_line(self, line: bytes) -> None:
        if line in (b"{", b"["):
            self._block = bytearray(line)
        elif self._block and line[:1].isspace() and len(self._block) < MAX_LINE:
            self._block += line
        else:
            whole = self._block + line if line.startswith((b"}", b"]")) else line
            self._block = bytearray()
            for event in _events(whole.decode("utf-8", "replace")) if b'"' in whole else ():
                self._read_event(event)

    def outcome(self, recorded: Mapping[str, Usage]) -> AgentReport | None:
        """The last report, with what all of them spent and were denied. `recorded` is what
        earlier runs have counted for each session."""
        usage = self._usage
        for session, total in self.sessions.items():
            usage = usage.plus(total.since(recorded.get(session, Usage())))
        return self._last and self._last._replace(usage=usage, denied=tuple(self._denied))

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
        if report.session and has_room and any(report.session_usage):
            self.sessions[report.session] = report.session_usage
        else:
            self._usage = self._usage.plus(report.session_usage)
        for tool in report.denied[: _MOST_DENIED - len(self._denied)]:
            self._denied[tool[:1000]] = None


def _events(line: str) -> Iterator[dict[str, Any]]:
    """Other text may stand before and after them. With --verbose, Claude Code prints one list.

    orjson would refuse a whole report for half of an emoji in its answer.
    """
    at = 0
    with suppress(ValueError, RecursionError):
        while start := _START.search(line, at):
            value, at = _DECODER.raw_decode(line, start.start())
            events = value if isinstance(value, list) else [value]
            yield from (event for event in events if isinstance(event, dict))
