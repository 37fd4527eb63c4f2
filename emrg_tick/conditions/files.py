"""The files condition: its items are files that are new, or have changed."""

import os
import re
import zlib
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any

from emrg_tick.conditions.base import ItemSource, Request, refuse_past_the_limit
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Form, Items, Option, Traits, item_id
from emrg_tick.model.words import cause, decoded

# A file that was changed so recently may still be being written.
_SETTLED_AFTER = 10
_TEMPORARY_ENDS = (".tmp", ".part", ".crdownload")
_HIDDEN_STARTS = (".", "~$")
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
        search, stamps, unsettled = _Search(str(request.settings.state_dir)), {}, []
        try:
            for number, pattern in enumerate(request.options["path"]):
                for path in search.matches(pattern, memory, str(number)):
                    if not (found := _stat(path)):
                        continue
                    if abs(request.now - found.st_mtime) <= _SETTLED_AFTER:
                        unsettled.append(decoded(path))
                    else:
                        stamps[_id(path, found)] = abs(found.st_ctime_ns)
                    refuse_past_the_limit(len(stamps) + len(unsettled), "file")
        except OSError as error:
            raise Failure(f"cannot read {decoded(str(error.filename))}: {cause(error)}") from None
        left_out = {
            "changed just now": tuple(unsettled),
            "hidden or unfinished": tuple(search.skipped),
            "a folder, and not a file": tuple(search.folders),
        }
        return Items(tuple(sorted(stamps)), left_out=left_out, stamps=stamps)


def _stat(path: str) -> os.stat_result | None:
    """None if it has gone since it was listed."""
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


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

    def matches(self, pattern: str, memory: dict[str, Any], key: str) -> Iterator[str]:
        """`memory` has the folder that it led to the last time, or that it was a file."""
        _refuse_braces(pattern)
        folder, parts = os.path.normpath(pattern), list[str]()
        # A name that exists means itself, even with brackets in it.
        while re.search(r"[*?[]", folder) and not os.path.lexists(folder):
            folder, part = os.path.split(folder)
            parts.insert(0, part)
        if not parts and (os.path.isfile(folder) or _is_a_file_to_come(pattern, memory.get(key))):
            memory[key] = _A_FILE
            return iter([folder])
        if not os.path.lexists(missing := memory.get(key) or folder):
            raise Failure(_describe_missing(missing, is_whole_path=not parts))
        memory[key] = folder if folder == decoded(folder) else None
        return self._walk(folder, parts or ["*"])

    def _walk(self, folder: str, parts: list[str]) -> Iterator[str]:
        part, *rest = parts
        if part == "**":
            yield from self._walk(folder, rest or ["*"])
        for entry in self._entries(folder):
            is_visible_folder = entry.is_dir() and not entry.name.startswith(".")
            if part == "**":
                if is_visible_folder and not entry.is_symlink():
                    yield from self._walk(entry.path, parts)
            elif part != "*" and not fnmatch(entry.name, part):
                continue
            elif rest and is_visible_folder:
                yield from self._walk(entry.path, rest)
            elif not rest and entry.is_file():
                yield from self._if_finished(entry)
            elif not rest and is_visible_folder and part != "*":
                self.folders.append(decoded(entry.path))

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        # The tick's own writing must not wake anything.
        if folder == self._state_dir:
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                self._names += 1
                if self._names > _MOST_NAMES:
                    raise Failure(
                        f"it would look at over {_MOST_NAMES:,} names, which is the limit"
                    )
                yield entry

    def _if_finished(self, entry: os.DirEntry[str]) -> Iterator[str]:
        name = entry.name.lower()
        is_temporary = name.startswith(_HIDDEN_STARTS) or name.endswith(_TEMPORARY_ENDS)
        # Firefox keeps an empty file under the final name while it downloads.
        if is_temporary or os.path.lexists(entry.path + ".part"):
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
