"""The rant condition: holds while the task's agent has a rant that is not completed.

rants.jsonl is read as a stream, into a count for each agent.
"""

import codecs
import json
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from emrg_tick.conditions.base import Condition, Request
from emrg_tick.model.event import MOST_IDS
from emrg_tick.model.problems import Doubt, Failure
from emrg_tick.model.reading import Level, Reading, Traits
from emrg_tick.model.words import cause, count, lookalike
from emrg_tick.system import files, text
from emrg_tick.tasks.projects import repository

# Looking for misspellings is slow, so only the first names get that.
_MOST_COMPARED = 20
FILE = "rants.jsonl"
MAX_BYTES = 256 * 2**20
_MAX_LINE = 16 * 2**20
_TOO_LONG = b"(too long)"
_MOST_OTHERS = 1000


class Tally:
    """All that is kept of the file, however long it is."""

    def __init__(self, agents: Collection[str]) -> None:
        self.open = dict.fromkeys(agents, 0)
        self.completed = dict.fromkeys(agents, 0)
        # The lines of each agent's first open rants.
        self.first_lines: dict[str, list[int]] = {agent: [] for agent in agents}
        self.digests = dict.fromkeys(agents, 0)
        self.rows = 0
        self.bad = 0
        self.first_bad = ""
        # The agents of other open rants, each with its first line.
        self.others: dict[str, int] = {}
        # How many of those name no agent at all.
        self.nameless = 0
        # The first line of an open rant whose agent's name is in an unknown encoding.
        self.misread = 0

    @property
    def skipped(self) -> str:
        return f"{count(self.bad, 'bad line')} skipped ({self.first_bad})"


class Rant(Condition):
    traits = Traits("rant", slow=False, known_to_daemons=True, is_level=True)
    link = "rants"

    def read(self, request: Request) -> Mapping[str, Reading]:
        home, agents = request.settings.home, {task.emrg_agent for task in request.tasks}
        tally = scan(home / FILE, agents)
        if tally is None:
            none = Level(False, f"no rants yet in {home}", has_source=False)
            return {task.name: none for task in request.tasks}
        repositories = _repositories(tally, request)
        if unread := set(repositories.values()) - agents:
            tally = scan(home / FILE, agents | unread) or Tally(agents | unread)
        near = _near_misses(tally, agents, {task.emrg_agent for task in request.all_tasks})
        return {
            task.name: _level(
                tally, task.emrg_agent, repositories.get(task.name), near.get(task.emrg_agent)
            )
            for task in request.tasks
        }

    def diagnose(self, request: Request) -> str:
        path = request.settings.home / FILE
        try:
            tally = scan(path, ())
        except Failure as failure:
            raise Failure(f"{failure}; mend or remove the file") from None
        if tally is None:
            if request.settings.tasks.parent == path.parent:
                return f"no rant has been filed yet in {path}"
            raise Doubt(f"there is no {path} yet; if rants are elsewhere, give --home")
        if tally.bad:
            raise Doubt(f"{path}: {tally.skipped}")
        return f"{count(tally.rows, 'row')} in {path}"


def _repositories(tally: Tally, request: Request) -> dict[str, str]:
    """By task, the `owner/repo` that it also answers to. Git is asked only if a rant names one."""
    if not any("/" in name for name in (*tally.others, *tally.open)):
        return {}
    tasks = {task.name: task for task in (*request.all_tasks, *request.tasks)}
    found = {name: repository(task, request.settings) for name, task in tasks.items()}
    return {task: name for task, name in found.items() if name}


def _level(tally: Tally, agent: str, repository: str | None, near_miss: str | None) -> Level:
    names = [agent]
    if repository and repository != agent and tally.open[repository]:
        names.append(repository)
    number = sum(tally.open[name] for name in names)
    reason = f"{count(number, 'open rant') if number else 'no open rant'} for {' or '.join(names)}"
    warning = flaw = ""
    if tally.nameless and not number:
        reason += (
            f"; line {tally.others['']} is an open rant with no agent or project, which "
            f'wakes no task; to have this one take it, write "{agent}" there'
        )
    if tally.bad:
        reason += f"; {tally.skipped}"
        flaw = f"{FILE} has {tally.skipped}; mend that, as it may be a rant"
    if near_miss is not None:
        warning = (
            f'line {tally.others[near_miss]} of {FILE} is an open rant for "{near_miss}", which no '
            f'task reads; if it is meant for this one, write "{agent}"'
        )
    elif tally.misread and not agent.isascii():
        warning = f"line {tally.misread} of {FILE} names an agent in an unknown encoding; use UTF-8"
    digest = "".join(f"{tally.digests[name]:08x}" for name in names) if number else ""
    completed = tally.completed[agent]
    left_out = {
        "completed": completed,
        "with no agent or project": tally.nameless,
        "for another agent": tally.rows - completed - number - tally.nameless,
    }
    first_lines = sorted(line for name in names for line in tally.first_lines[name])[:MOST_IDS]
    lines = tuple(f"line {line}" for line in first_lines)
    level = Level(bool(number), reason, digest, warning=warning, flaw=flaw)
    return level._replace(number=number, lines=lines, left_out=left_out)


def _near_misses(tally: Tally, agents: set[str], all_agents: set[str]) -> dict[str, str]:
    """For each agent, a name close to its own that has an open rant and is no task's agent."""
    found: dict[str, str] = {}
    by_bare_name = {_bare_name(agent): agent for agent in sorted(agents)}
    for number, name in enumerate(name for name in tally.others if name not in all_agents):
        bare_names = [_bare_name(name)]
        if number < _MOST_COMPARED:
            from difflib import get_close_matches

            bare_names += get_close_matches(_bare_name(name), by_bare_name, n=1, cutoff=0.8)
        if agent := next(filter(None, map(by_bare_name.get, bare_names)), None):
            found.setdefault(agent, name)
    return found


def _bare_name(agent: str) -> str:
    """Without its owner, case, width and punctuation: `Acme/In-box` gives `inbox`."""
    agent = unicodedata.normalize("NFKC", agent)
    return re.sub(r"[\W_]", "", agent.rstrip("/").rpartition("/")[2]).casefold()


def scan(path: Path, agents: Collection[str]) -> Tally | None:
    """None if there is no file. Raises Failure if it cannot tell."""
    try:
        tally = _tally(path, agents)
    except FileNotFoundError:
        for link in (path, *path.parents):
            if link.is_symlink() and not link.exists():
                raise Failure(f"{link} is a link whose target has gone") from None
        return None
    except OSError as error:
        raise Failure(f"cannot read {path}: {cause(error)}") from None
    if tally.bad and not tally.rows:
        raise Failure(f"{path} has no readable row: {tally.skipped}")
    return tally


def _tally(path: Path, agents: Collection[str]) -> Tally:
    tally = Tally(agents)
    digests, completed = tally.digests, tally.completed
    for number, line in enumerate(chain.from_iterable(_lines(path)), 1):
        try:
            rows: Sequence[Any] = (orjson.loads(line),)
        except ValueError:
            if not _cleaned(line.decode("utf-8", "replace")):
                continue
            rows = _repaired(line, number, tally)
        for row in rows:
            agent, status = _agent_and_status(row)
            if agent is None:
                tally.bad += 1
                tally.first_bad = tally.first_bad or f"line {number} {_why_bad(line)}"
                continue
            tally.rows += 1
            if status != "completed":
                _count_open(tally, agent, number)
            elif agent in completed:
                completed[agent] += 1
            if agent in digests:
                digests[agent] = zlib.crc32(line.rstrip(), digests[agent])
    return tally


def _count_open(tally: Tally, agent: str, line_number: int) -> None:
    tally.nameless += not agent
    if agent in tally.open:
        tally.open[agent] += 1
        if tally.open[agent] <= MOST_IDS:
            tally.first_lines[agent].append(line_number)
    elif len(tally.others) < _MOST_OTHERS or not agent:
        tally.others.setdefault(agent[:200], line_number)


def _agent_and_status(row: Any) -> tuple[str | None, object]:
    """The agent is None if it is no rant."""
    if type(row) is dict:
        agent, status = row.get("agent") or row.get("project") or "", row.get("status")
    elif type(row) is list and len(row) > 2:
        agent, status = "" if row[1] is None else row[1], row[2]
    else:
        return None, None
    return (agent if type(agent) is str else None), status


def _lines(path: Path) -> Iterator[list[bytes]]:
    """The file's lines, a block at a time, with UTF-16 and UTF-32 turned into UTF-8."""
    with open(files.open_regular(path, limit=MAX_BYTES), "rb") as file:
        # The first characters tell the width. Each line may have a code page of its own.
        # Without a NUL they are one byte wide, and the library need not be loaded to say so.
        start = file.peek()
        head = text.decode(start[:8]) if b"\0" in start else None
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
                rest = bytearray(_TOO_LONG)
        yield bytes(rest).splitlines()


def _cleaned(line: str) -> str:
    return line.replace("\xa0", " ").strip().lstrip("\ufeff").rstrip(",")


def _repaired(line: bytes, number: int, tally: Tally) -> list[Any]:
    """The rows of a line in a Windows code page, with stray characters, or with rows glued on.

    Of several readings, one that names a task's agent is taken. What is past repair is None.
    """
    best: list[Any] = [None]
    for reading in text.readings(line):
        rows = list(_rows(_cleaned(reading.text)))
        rants = list(map(_agent_and_status, rows))
        if any(agent in tally.open for agent, _ in rants) and None not in rows:
            return rows
        if len(rows) - rows.count(None) > len(best) - best.count(None):
            best = rows
        if reading.encoding == "utf_8":
            return best
    rants = list(map(_agent_and_status, best))
    if any(agent and not agent.isascii() and status != "completed" for agent, status in rants):
        tally.misread = tally.misread or number
    return best


def _rows(line: str) -> Iterator[Any]:
    """`>>` glues a row to the last, if that had no line end."""
    decoder, at = json.JSONDecoder(strict=False), 0
    try:
        while at < len(line):
            row, end = decoder.raw_decode(line, at)
            yield row
            at = next((n for n in range(end, len(line)) if line[n] not in " ,\t\ufeff"), len(line))
    except (ValueError, RecursionError):
        yield None


def _why_bad(line: bytes) -> str:
    if line.startswith(_TOO_LONG):
        return f"is longer than {_MAX_LINE >> 20} MB, which is the limit"
    found = lookalike(_cleaned(line.decode("utf-8", "replace")))
    return f"has {found}" if found else "is not a rant in JSON"
