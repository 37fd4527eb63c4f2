"""The files condition: its items are files that are new, or have changed."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from emrg_tick.conditions.base import (
    ItemSource,
    Order,
    Request,
    refuse_past_the_limit,
    wants_content,
)
from emrg_tick.model.content import ATTACHMENT_SIZE, About, Fetched
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Traits, digest, item_id
from emrg_tick.model.words import cause, decoded, some_of

# A file that was changed so recently may still be being written.
_SETTLED_AFTER = 10
# In lower case: what downloads, editors, desktops and file servers leave behind.
_LEFT_BEHIND = re.compile(
    r"""^[.] | ^~[$] | ^[#].*[#]$ | ~$ | zone[.]identifier$ | @syno(eastream|resource)$
    | [.](te?mp|part|partial|filepart|(cr|op)?download|downloading|crswap|swp|aria2|ytdl
        |!qb|!ut|xltd|_copying_|part-frag[0-9]+)$
    | ^((eh)?thumbs[.]db|desktop[.]ini|icon\r)$""",
    re.VERBOSE,
)
_SYSTEM_FOLDERS = re.compile(
    r"""[.].* | .*[.]download | @eadir | [#@]recycle | [#]snapshot | @recently-snapshot | __macosx
    | [$]recycle[.]bin | system[ ]volume[ ]information""",
    re.VERBOSE,
)
# Some downloads write under the final name, with one of these beside it until they finish.
_BESIDE_A_DOWNLOAD = (".part", ".aria2")
# Of any kind, so that a pattern over a whole disk is refused in seconds.
_MOST_NAMES = 1_000_000
_A_FILE = ""


class Files(ItemSource):
    traits = Traits(
        "file",
        slow=True,
        warms_up=False,
        lists_waiting=True,
        lists_all=True,
        every=60,
        options=(Option("path", Form.PATH, "scans/*.pdf", is_many=True, is_required=True),),
    )
    link = "files"

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        search, now = _Search(str(request.settings.state_dir)), request.now
        stamps, written, unsettled, first_found, about = {}, {}, [], {}, {}
        needs_handles, has_content = any(one.items for one in request.tasks), wants_content(request)
        for path, found in search.files(request.options["path"], memory):
            if needs_handles and not _is_text(path):
                search.note_misnamed(path)
                continue
            id, unchanged_since = _id(path, found), found.st_mtime
            if now - unchanged_since <= _SETTLED_AFTER:
                # By a share's clock the time may lie ahead, so an earlier check must vouch for it.
                key = digest(id)
                unchanged_since = first_found[key] = min(
                    now, memory.get("recent", {}).get(key, now)
                )
            if now - unchanged_since <= _SETTLED_AFTER:
                unsettled.append(decoded(path))
            else:
                stamps[id], written[id] = abs(found.st_ctime_ns), found.st_mtime
                if has_content:
                    about[id] = About(size=min(max(found.st_size, 500), ATTACHMENT_SIZE))
            refuse_past_the_limit(len(stamps) + len(unsettled), "file")
        memory["recent"] = first_found
        left_out = {
            "changed just now": tuple(unsettled),
            "hidden or unfinished": tuple(search.skipped),
            "a folder, and not a file": tuple(search.folders),
        }
        warning = some_of(search.faults.values(), most=3)
        if warning and not search.has_read_some:
            raise Failure(warning)
        return Items(
            tuple(sorted(stamps)),
            left_out=left_out,
            stamps=stamps,
            written=written,
            warning=warning,
            unread=search.unread(),
            unsettled=len(unsettled),
            about=about,
        )

    def content(self, request: Request, order: Order) -> Fetched:
        from emrg_tick.conditions.files.content import fetch

        return fetch(request, order)


def _is_text(path: str) -> bool:
    """Bytes that are not UTF-8 turn into U+FFFD, and the handle would then name no file."""
    return path.isascii() or decoded(path).count("\ufffd") == path.count("\ufffd")


def _id(path: str, found: os.stat_result) -> str:
    """Two names that are not valid text can look alike, so the bytes go into the version."""
    facts = b"%s %d %d" % (os.fsencode(path), found.st_size, found.st_mtime_ns)
    return item_id(decoded(path), f"{zlib.crc32(facts):08x}")


class _Search:
    """The standard library's glob passes over a folder that it cannot read, as if it were empty."""

    def __init__(self, state_dir: str) -> None:
        self._state_dir, self._names = state_dir, 0
        self.skipped: list[str] = []
        self.folders: list[str] = []
        self.has_read_some = False
        # By path, why it could not be read.
        self.faults: dict[str, str] = {}

    def files(
        self, patterns: Sequence[str], memory: dict[str, Any]
    ) -> Iterator[tuple[str, os.stat_result]]:
        for number, pattern in enumerate(patterns):
            for path in self._matches(pattern, memory, str(number)):
                try:
                    yield path, os.stat(path)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    self._note_fault(path, error)

    def unread(self) -> tuple[str, ...]:
        """How the ids begin that the faults may hide. Past a few, any id may be hidden."""
        if len(self.faults) > 100:
            return ("",)
        return tuple(s for path in self.faults for s in (os.path.join(path, ""), item_id(path, "")))

    def note_misnamed(self, path: str) -> None:
        name = os.fsencode(path).decode("utf-8", "backslashreplace")
        self.faults[name] = f"{name} waits, because its name is not UTF-8; rename it"

    def _note_fault(self, path: str, error: OSError) -> None:
        self.faults[decoded(path)] = f"cannot read {decoded(path)}: {cause(error)}"

    def _matches(self, pattern: str, memory: dict[str, Any], key: str) -> Iterator[str]:
        """`memory` has the folder that it led to the last time, or that it was a file."""
        _refuse_braces(pattern)
        folder, parts = os.path.normpath(pattern), list[str]()
        # A name that exists means itself, even with brackets in it.
        while re.search(r"[*?[]", folder) and not os.path.lexists(folder):
            folder, part = os.path.split(folder)
            parts.insert(0, part)
        if not parts and (os.path.isfile(folder) or _is_a_file_to_come(pattern, memory.get(key))):
            memory[key], self.has_read_some = _A_FILE, True
            return iter([folder])
        if not os.path.lexists(missing := memory.get(key) or folder):
            self.faults[decoded(missing)] = _describe_missing(missing, is_whole_path=not parts)
            return iter([])
        memory[key] = folder if folder == decoded(folder) else None
        return self._walk(folder, parts or ["*"])

    def _walk(self, folder: str, parts: list[str]) -> Iterator[str]:
        part, *rest = parts
        if part == "**":
            yield from self._walk(folder, rest or ["*"])
        for entry in self._entries(folder):
            if part not in ("*", "**") and not fnmatchcase(entry.name.lower(), part.lower()):
                continue
            is_folder, is_file = self._kind_of(entry)
            is_ours = is_folder and not _SYSTEM_FOLDERS.fullmatch(entry.name.lower())
            if part == "**":
                if is_ours and not entry.is_symlink():
                    yield from self._walk(entry.path, parts)
            elif rest and is_ours:
                yield from self._walk(entry.path, rest)
            elif not rest and is_file:
                yield from self._if_finished(entry, part)
            elif not rest and is_ours and part != "*":
                self.folders.append(decoded(entry.path))

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        # The tick's own writing must not wake anything.
        if folder == self._state_dir:
            return
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._count_a_name()
                    yield entry
            self.has_read_some = True
        except OSError as error:
            # One that was moved away just now is no fault.
            if not isinstance(error, FileNotFoundError) or os.path.lexists(folder):
                self._note_fault(folder, error)

    def _count_a_name(self) -> None:
        self._names += 1
        if self._names > _MOST_NAMES:
            raise Failure(f"it would look at over {_MOST_NAMES:,} names, which is the limit")

    def _kind_of(self, entry: os.DirEntry[str]) -> tuple[bool, bool]:
        """Whether it is a folder, and whether it is a file. A link may lead where neither shows."""
        try:
            return entry.is_dir(), entry.is_file()
        except OSError as error:
            self._note_fault(entry.path, error)
            return False, False

    def _if_finished(self, entry: os.DirEntry[str], pattern: str) -> Iterator[str]:
        """A pattern such as `*.partial` asks for what would be passed over."""
        found = _LEFT_BEHIND.search(entry.name.lower())
        is_left_behind = found and (found.start() == 0 or not pattern.lower().endswith(found[0]))
        if is_left_behind or any(
            os.access(entry.path + end, os.F_OK) for end in _BESIDE_A_DOWNLOAD
        ):
            self.skipped.append(decoded(entry.path))
        else:
            yield entry.path


def _refuse_braces(pattern: str) -> None:
    """A shell would expand them. Here they would match nothing, for ever."""
    name = re.search(r"\{[^/\\{]*,[^/\\{,]*\}[^/\\]*", pattern)
    if name and not os.path.lexists(pattern[: name.end()]):
        raise Failure(f"braces are not expanded in {decoded(pattern)}; write a list of paths")


def _describe_missing(path: str, is_whole_path: bool) -> str:
    if not os.path.lexists(parent := os.path.dirname(path)):
        return f"there is no folder {decoded(parent)}; create it"
    other_cure = ", or end the name of a file to come with *" if is_whole_path else ""
    return f"there is no folder {decoded(path)}; create it{other_cure}"


def _is_a_file_to_come(pattern: str, was: str | None) -> bool:
    """A missing folder is a fault, and a missing file is not. At first only the name can tell."""
    path = os.path.normpath(pattern)
    if os.path.lexists(path) or not os.path.isdir(os.path.dirname(path)):
        return False
    return was == _A_FILE if was is not None else bool(os.path.splitext(pattern)[1])
