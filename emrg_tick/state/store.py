"""A task's state on disk: the file that newer daemons share, and the tick's own ledger."""

import os
import re
import sys
from typing import Any

import orjson

from emrg_tick.model.problems import Failure, Problem, one_off_problem
from emrg_tick.model.state import DAMAGED, State
from emrg_tick.model.words import cause
from emrg_tick.state import codec, layout
from emrg_tick.state.directory import StateDir

_LEDGER_END = ".ledger.json"
# In place of <name>.json, where Windows reserves that name or another program's file has it.
_SPARE_END = ".state.json"
_RESERVED = r"(?i)con|prn|aux|nul|(com|lpt)\d"
ENDINGS = (_LEDGER_END, _SPARE_END)
_DEFAULTS = layout.by_key(State())


def own_file(task: str, ending: str) -> str:
    """No task's name starts with `_`. Names ignore case, as some file systems do."""
    return f"_{task.lower()}{ending}"


def known_tasks(directory: StateDir) -> set[str]:
    """The lower-case names that have a ledger."""
    ledgers = (name for name in directory.names() if name.endswith(_LEDGER_END))
    return {name[1 : -len(_LEDGER_END)] for name in ledgers}


class TaskStore:
    """A task's state as it is on disk now. To save it, read it within `directory.writing()`."""

    def __init__(self, directory: StateDir, task: str) -> None:
        self._directory = directory
        self._task = task
        # Each file's JSON as it was read, so that keys which are not ours are kept.
        self._raw: dict[str, dict[str, Any]] = {}
        # The value on disk for each key of the two files.
        self._values: dict[str, Any] = {}
        self._old_name: str | None = None
        # File name to what is wrong with it.
        self.damaged: dict[str, str] = {}
        self.ledger = own_file(task, _LEDGER_END)
        ledger = directory.read(self.ledger)
        self.shared, shared = self._find_shared(has_ledger=ledger is not None)
        self._keys = {self.ledger: layout.LEDGER_KEYS, self.shared: layout.SHARED_KEYS}
        for file, data in ((self.ledger, ledger), (self.shared, shared)):
            try:
                self._values |= {} if data is None else self._decode(file, data)
            except codec.DAMAGE as error:
                self.damaged[file] = cause(error)
        # After damage the task starts afresh, so the ledger's copies do not stand in.
        unused = layout.COPIES.values() if self.shared in self.damaged else ()
        self.state = layout.from_keys(self._values | dict.fromkeys(unused))

    def _find_shared(self, has_ledger: bool) -> tuple[str, bytes | None]:
        """The name of the file that holds the shared keys, and its content."""
        directory, file = self._directory, f"{self._task}.json"
        spare = own_file(self._task, _SPARE_END)
        kept = directory.read(spare)
        if kept is not None or (sys.platform == "win32" and re.fullmatch(_RESERVED, self._task)):
            return spare, kept
        data = directory.read(file)
        if data is None and has_ledger:
            # The task's name may only have changed its case.
            twins = [name for name in directory.names() if name.lower() == file.lower()]
            self._old_name = twins[0] if twins else None
            data = directory.read(twins[0]) if twins else None
        if data is not None and self._is_anothers(data, has_ledger):
            self._old_name = None
            return spare, None
        return file, data

    def _is_anothers(self, data: bytes, has_ledger: bool) -> bool:
        """A state directory that the user chose may be a project's, with a package.json in it."""
        if self._directory.path.name.startswith("wake-state"):
            return False
        try:
            keys = _loads(data).keys()
        except (*codec.DAMAGE, AttributeError):
            if has_ledger:
                return False
            names = self._directory.names()
            return any(not name.startswith("_") and not name.endswith(".json") for name in names)
        return bool(keys - {"version"}) and not keys & layout.SHARED_KEYS.keys()

    def _decode(self, file: str, data: bytes) -> dict[str, Any]:
        raw = _loads(data)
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
        """Follow a change of case, set damaged files aside where they overwrite nothing, and put
        back what a newer daemon has deleted."""
        if self._old_name:
            self._directory.rename(self._old_name, self.shared)
        problems = []
        for file, why in self.damaged.items():
            aside = f"_{file.lstrip('_')}.damaged-{os.urandom(4).hex()}"
            self._directory.rename(file, aside)
            text = f"{file} is damaged ({why}); it is set aside as {aside}, and starts afresh"
            problems.append(one_off_problem(self._task, f"damaged:{file}", text))
        if problems:
            self.damaged = {}
            self.save(self.state.with_count(DAMAGED))
        elif self._values.get("seen") is None and self._values.get("own_seen") is not None:
            self.save(self.state, force_write=True)
        return problems

    def save(self, state: State, force_write: bool = False) -> State:
        """Write the files that changed. Returns the state as saved: a new trigger gains its id."""
        if state is self.state and not force_write:
            return state
        state = with_trigger_id(state)
        old, new = _DEFAULTS | self._values, layout.by_key(state)
        # A crash can come between the two files, so whichever lets the next tick redo the step
        # goes last. A run is noticed again until the ledger has it; a check is made again until
        # the shared file has it.
        order = (self.ledger, self.shared)
        for file in order if state.run == self.state.run else reversed(order):
            keys = self._keys[file]
            changes = {key: keys[key].encode(new[key]) for key in keys if new[key] != old[key]}
            if changes or force_write:
                raw = {"version": layout.VERSION} | self._raw.get(file, {}) | changes
                form = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
                self._directory.write(file, orjson.dumps(raw, option=form))
                self._raw[file] = raw
        self.state, self._values = state, new
        return state


def with_trigger_id(state: State) -> State:
    if state.trigger and not state.trigger.id:
        return state._replace(trigger=state.trigger._replace(id=os.urandom(12).hex()))
    return state


def _loads(data: bytes) -> Any:
    return orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
