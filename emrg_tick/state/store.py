"""A task's state on disk: the file that newer daemons share, and the tick's own ledger."""

import os
import re
import sys
from dataclasses import replace
from typing import Any

import orjson

from emrg_tick.model.problems import Failure, Problem, one_off_problem
from emrg_tick.model.state import State
from emrg_tick.model.words import cause
from emrg_tick.state import codec, layout
from emrg_tick.state.directory import StateDir

_LEDGER_END = ".ledger.json"


def own_file(task: str, ending: str) -> str:
    """No task's name starts with `_`. Names ignore case, as some file systems do."""
    return f"_{task.lower()}{ending}"


def shared_file(task: str) -> str:
    if sys.platform == "win32" and re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", task):
        return own_file(task, ".state.json")
    return f"{task}.json"


def known_tasks(directory: StateDir) -> set[str]:
    """The lower-case names that have a ledger."""
    ledgers = (name for name in directory.names() if name.endswith(_LEDGER_END))
    return {name[1 : -len(_LEDGER_END)] for name in ledgers}


class TaskStore:
    """A task's state as it is on disk now. To save it, read it within `directory.writing()`."""

    def __init__(self, directory: StateDir, task: str) -> None:
        self._directory = directory
        self._task = task
        self._keys = {
            own_file(task, _LEDGER_END): layout.LEDGER_KEYS,
            shared_file(task): layout.SHARED_KEYS,
        }
        # Each file's JSON as it was read, so that keys which are not ours are kept.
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
        self.state = layout.from_keys(values)

    def _read(self, file: str) -> dict[str, Any]:
        data = self._directory.read(file)
        if data is None and self._raw:
            # A ledger without its shared file: the name may only have changed its case.
            twins = [name for name in self._directory.names() if name.lower() == file.lower()]
            self._old_name = twins[0] if twins else None
            data = self._directory.read(twins[0]) if twins else None
        if data is None:
            return {}
        raw = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
        version = raw.get("version", layout.VERSION) if isinstance(raw, dict) else None
        if type(version) is not int:
            raise TypeError("not a state object")
        if version > layout.VERSION:
            raise Failure(
                f"{self._directory.file(file)} has format version {version}, and this release "
                f"knows {layout.VERSION}; upgrade emrg-tick"
            )
        keys = self._keys[file]
        values = {key: keys[key].decode(item) for key, item in raw.items() if key in keys}
        self._raw[file] = raw
        return values

    def tidy(self) -> list[Problem]:
        """Follow a change of case, and set damaged files aside where they overwrite nothing."""
        if self._old_name:
            self._directory.rename(self._old_name, shared_file(self._task))
        problems = []
        for file, why in self.damaged.items():
            aside = f"_{file.lstrip('_')}.damaged-{os.urandom(4).hex()}"
            self._directory.rename(file, aside)
            text = f"{file} is damaged ({why}); it is set aside as {aside}, and starts afresh"
            problems.append(one_off_problem(self._task, f"damaged:{file}", text))
        self.damaged = {}
        return problems

    def save(self, state: State, force_write: bool = False) -> State:
        """Write the files that changed. Returns the state as saved: a new trigger gains its id."""
        if state is self.state and not force_write:
            return state
        if state.trigger and not state.trigger.id:
            state = replace(state, trigger=replace(state.trigger, id=os.urandom(12).hex()))
        old, new = layout.by_key(self.state), layout.by_key(state)
        # A crash can come between the two files, so whichever lets the next tick redo the step
        # goes last. A run is noticed again until the ledger has it; a check is made again until
        # the shared file has it.
        ledger, shared = self._keys
        for file in (ledger, shared) if state.run == self.state.run else (shared, ledger):
            keys = self._keys[file]
            changes = {key: keys[key].encode(new[key]) for key in keys if new[key] != old[key]}
            if changes or force_write:
                raw = {"version": layout.VERSION} | self._raw.get(file, {}) | changes
                form = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
                self._directory.write(file, orjson.dumps(raw, option=form))
                self._raw[file] = raw
        self.state = state
        return state
