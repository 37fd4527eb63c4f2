"""A task's state on disk: the file that newer daemons share, and the tick's own ledger."""

import os
import re
import sys
from dataclasses import replace
from typing import Any

import orjson

from emrg_tick.problems import Failure, Problem, happened
from emrg_tick.state import codec
from emrg_tick.state.folder import Folder
from emrg_tick.state.model import State
from emrg_tick.words import cause

VERSION = 1
_SHARED = ("last_run", "checked", "seen", "since")
_LEDGER = tuple(name for name in codec.members(State) if name not in _SHARED)
_LEDGER_END = ".ledger.json"


def own_file(task: str, ending: str) -> str:
    """No task's name starts with `_`. Names ignore case, as some file systems do."""
    return f"_{task.lower()}{ending}"


def shared_file(task: str) -> str:
    if sys.platform == "win32" and re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", task):
        return own_file(task, ".state.json")
    return f"{task}.json"


def known_tasks(folder: Folder) -> set[str]:
    """The lower-case names that have a ledger."""
    return {name[1 : -len(_LEDGER_END)] for name in folder.names() if name.endswith(_LEDGER_END)}


class Stored:
    """A task's state as it is on disk now. To save it, read it within `folder.writing()`."""

    def __init__(self, folder: Folder, task: str) -> None:
        self._folder = folder
        self._task = task
        self._keys = {own_file(task, _LEDGER_END): _LEDGER, shared_file(task): _SHARED}
        self._raw: dict[str, dict[str, Any]] = {}
        self._old_name: str | None = None
        # File name to what is wrong with it.
        self.damaged: dict[str, str] = {}
        values: dict[str, Any] = {}
        for file in self._keys:
            try:
                values |= self._read(file)
            except codec.DAMAGE as error:
                self.damaged[file] = cause(error)
        self.state = State(**values)

    def _read(self, file: str) -> dict[str, Any]:
        data = self._folder.read(file)
        if data is None and self._raw:
            # A ledger without its shared file: the name may only have changed its case.
            twins = [name for name in self._folder.names() if name.lower() == file.lower()]
            self._old_name = twins[0] if twins else None
            data = self._folder.read(twins[0]) if twins else None
        if data is None:
            return {}
        raw = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
        if not isinstance(raw, dict) or type(version := raw.get("version", VERSION)) is not int:
            raise TypeError("not a state object")
        if version > VERSION:
            raise Failure(
                f"{self._folder.file(file)} has format version {version}, and this release "
                f"knows {VERSION}; upgrade emrg-tick"
            )
        members = codec.members(State)
        values = {key: members[key][0](raw[key]) for key in self._keys[file] if key in raw}
        self._raw[file] = raw
        return values

    def tidy(self) -> list[Problem]:
        """Follow a change of case, and set damaged files aside where they overwrite nothing."""
        if self._old_name:
            self._folder.rename(self._old_name, shared_file(self._task))
        problems = []
        for file, why in self.damaged.items():
            aside = f"_{file.lstrip('_')}.damaged-{os.urandom(4).hex()}"
            self._folder.rename(file, aside)
            text = f"{file} is damaged ({why}); it is set aside as {aside}, and starts afresh"
            problems.append(happened(self._task, f"damaged:{file}", text))
        self.damaged = {}
        return problems

    def save(self, state: State, prove: bool = False) -> State:
        """Write what changed, keeping unknown keys. `prove` writes both files regardless."""
        if state is self.state and not prove:
            return state
        if state.trigger and not state.trigger.id:
            state = replace(state, trigger=replace(state.trigger, id=os.urandom(12).hex()))
        # A crash can come between the two files, so whichever lets the next tick redo the step
        # goes last. A run is noticed again until the ledger has it; a check is made again until
        # the shared file has it.
        order = list(self._keys)
        for file in order if state.run == self.state.run else reversed(order):
            changes = {
                key: codec.members(State)[key][1](getattr(state, key))
                for key in self._keys[file]
                if getattr(state, key) != getattr(self.state, key)
            }
            if changes or prove:
                raw = {"version": VERSION} | self._raw.get(file, {}) | changes
                layout = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
                self._folder.write(file, orjson.dumps(raw, option=layout))
                self._raw[file] = raw
        self.state = state
        return state
