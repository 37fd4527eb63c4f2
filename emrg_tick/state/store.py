"""A task's state on disk, in format 2.

The ledger is the task's one file, and renaming it into place commits a step. The items are many and
change seldom, so they are in a file that the ledger names. Each file has a copy, for when it is
damaged or deleted.
"""

import os
import zlib
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from emrg_tick.model.inbox import Inbox, Item
from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.problems import Failure, Problem, one_off_problem
from emrg_tick.model.state import State
from emrg_tick.model.value import Stored
from emrg_tick.model.words import cause
from emrg_tick.state import migration, records
from emrg_tick.state.directory import StateDir

T = TypeVar("T")
VERSION = 2
_LEDGER = ".ledger.json"
_COPY = ".copy"
# New items go into the file that the ledger does not name.
_ITEMS = (".items-a.json", ".items-b.json")
_DELETED = "it has been deleted"


class _ItemsFile(Stored):
    ending: str
    checksum: int


class _Ledger(Stored):
    version: int
    # Its inboxes have no items.
    state: State
    items: _ItemsFile | None = None


class _Alike(Stored):
    """Items in a row that have the same record. Each id comes with its stamp, if it has one."""

    each: Item
    ids: dict[str, int] | tuple[str, ...]


class _Contents(NamedTuple):
    """The part of an inbox that is kept apart."""

    items: dict[str, Item]
    stamps: dict[str, int]


def own_file(task: str, ending: str) -> str:
    """No task's name starts with `_`. Names ignore case, as some file systems do."""
    return f"_{task.lower()}{ending}"


def files_of(task: str) -> list[str]:
    return [own_file(task, ending) + copy for ending in (_LEDGER, *_ITEMS) for copy in ("", _COPY)]


def known_tasks(directory: StateDir) -> set[str]:
    """The lower-case names that have a ledger."""
    names = (name.removesuffix(_COPY) for name in directory.names())
    return {name[1 : -len(_LEDGER)] for name in names if name.endswith(_LEDGER)}


class TaskStore:
    """A task's state as it is on disk now. To save it, read it within `directory.writing()`."""

    def __init__(self, directory: StateDir, task: str) -> None:
        self._directory, self._task = directory, task
        # By file, what is wrong with it; and whether its copy could not make up for that.
        self.damaged: dict[str, str] = {}
        self._is_lost = False
        # What the ledger on disk names, if that is whole.
        self._items: _ItemsFile | None = None
        # The files of an earlier format, if the state was read from those.
        self._outdated: list[str] | None = None
        self.state = self._read()

    def _read(self) -> State:
        if not (ledger := self._read_either(_LEDGER, self._decode_ledger)):
            return State()
        if not ledger.items:
            return ledger.state
        if (contents := self._read_items(ledger.items)) is not None:
            return _with_contents(ledger.state, contents)
        if self._read_either(_LEDGER, self._decode_ledger) == ledger:
            return ledger.state._replace(inboxes={})
        # A reader takes no lock, and a writer has just moved on.
        self.damaged, self._is_lost = {}, False
        return self._read()

    def _read_either(self, ending: str, decode: Callable[[bytes], T]) -> T | None:
        """From the file, or else from its copy."""
        file = own_file(self._task, ending)
        for name in (file, file + _COPY):
            if (data := self._directory.read(name)) is None:
                continue
            try:
                value = decode(data)
            except records.DAMAGE as error:
                self.damaged[name] = cause(error)
                continue
            if name != file:
                self.damaged.setdefault(file, _DELETED)
            return value
        if ending != _LEDGER:
            self.damaged.setdefault(file, _DELETED)
        self._is_lost = bool(self.damaged)
        return None

    def _decode_ledger(self, data: bytes) -> _Ledger:
        plain = records.loads(data, dict[str, Any])
        if (version := plain.get("version")) == migration.VERSION:
            state, self._outdated = migration.read_state(self._directory, self._task, plain)
            return _Ledger(VERSION, state)
        if type(version) is int and version > VERSION:
            raise Failure(
                f"{self._directory.file(own_file(self._task, _LEDGER))} has format version "
                f"{version}, and this release knows {VERSION}; upgrade emrg-tick"
            )
        return records.from_plain(plain, _Ledger)

    def _read_items(self, file: _ItemsFile) -> dict[str, _Contents] | None:
        """A tick reads a state several times, and decodes its items only once."""

        def decode(data: bytes) -> dict[str, _Contents]:
            if zlib.crc32(data) != file.checksum:
                raise ValueError("it is not what was written")
            groups = records.loads(data, dict[str, tuple[_Alike, ...]])
            return {name: _ungrouped(own) for name, own in groups.items()}

        contents: dict[str, _Contents] | None
        known, contents = self._directory.decoded.get(self._task.lower(), (None, None))
        if known != file:
            contents = self._read_either(file.ending, decode)
        if contents is not None and not self.damaged:
            self._remember(file, contents)
        # After damage the next items go into the other file, so that this one's copy stays whole.
        self._items = file if self._items else file._replace(checksum=-1)
        return contents

    def _remember(self, file: _ItemsFile, contents: dict[str, _Contents]) -> None:
        self._items, self._directory.decoded[self._task.lower()] = file, (file, contents)

    @property
    def is_blank(self) -> bool:
        """Whether it has no ledger that can be read."""
        return self.state == State()

    def tidy(self, now: Instant, recovered: tuple[OutboxEntry, ...] = ()) -> list[Problem]:
        """Bring the files to this format. Set those aside that are damaged, and write them anew.
        `recovered` is the outbox for a state that is blank."""
        outcome = "its last good copy is used"
        if self._is_lost:
            outcome = "it has no good copy, so it cannot be told what waited, and it starts afresh"
        problems = []
        for file, why in self.damaged.items():
            text = f"{file} is missing, and {outcome}"
            if why != _DELETED:
                aside = f"{file}.damaged-{os.urandom(4).hex()}"
                self._directory.write(aside, self._directory.read(file) or b"")
                text = f"{file} is damaged ({why}), and is set aside as {aside}; {outcome}"
            problems.append(one_off_problem(self._task, f"damaged:{file}", text))
        if self.damaged or recovered or self._outdated is not None:
            state = self.state._replace(lost_at=now) if self._is_lost else self.state
            self.save(state._replace(outbox=state.outbox + recovered), force_write=True)
        return problems

    def save(self, state: State, force_write: bool = False) -> State:
        """Returns the state as it was saved: a new trigger gains its id."""
        if state is self.state and not force_write:
            return state
        state, before = with_trigger_id(state), self._items
        is_new = bool(self.damaged) or self._outdated is not None
        if is_new or _contents(state) != _contents(self.state):
            self._save_items(_contents(state))
        if is_new or force_write or self._items != before or _bare(state) != _bare(self.state):
            ledger = _Ledger(VERSION, _bare(state), self._items)
            self._write(_LEDGER, records.dumps(ledger, is_indented=True))
        unused = self._outdated or []
        if before and before != self._items:
            unused += [own_file(self._task, before.ending) + copy for copy in ("", _COPY)]
        for file in unused:
            self._directory.remove(file)
        self.state, self.damaged, self._is_lost, self._outdated = state, {}, False, None
        return state

    def _save_items(self, contents: dict[str, _Contents]) -> None:
        if not contents:
            self._items = None
            return
        groups = {name: _grouped(own) for name, own in contents.items()}
        data = records.dumps(groups, dict[str, tuple[_Alike, ...]], is_indented=True)
        file = self._items
        if not file or file.checksum != zlib.crc32(data):
            ending = _ITEMS[1] if file and file.ending == _ITEMS[0] else _ITEMS[0]
            self._write(ending, data)
            file = _ItemsFile(ending, zlib.crc32(data))
        self._remember(file, contents)

    def _write(self, ending: str, data: bytes) -> None:
        for copy in ("", _COPY):
            self._directory.write(own_file(self._task, ending) + copy, data)


def with_trigger_id(state: State) -> State:
    if state.trigger and not state.trigger.id:
        return state._replace(trigger=state.trigger._replace(id=os.urandom(12).hex()))
    return state


def _contents(state: State) -> dict[str, _Contents]:
    inboxes = state.inboxes.items()
    return {name: _Contents(inbox.items, inbox.stamps) for name, inbox in inboxes if inbox.items}


def _bare(state: State) -> State:
    return _with_contents(state, dict.fromkeys(state.inboxes, _Contents({}, {})))


def _with_contents(state: State, contents: dict[str, _Contents]) -> State:
    def filled(name: str, inbox: Inbox) -> Inbox:
        return inbox._replace(**contents[name]._asdict()) if name in contents else inbox

    return state._replace(inboxes={name: filled(name, one) for name, one in state.inboxes.items()})


def _grouped(contents: _Contents) -> tuple[_Alike, ...]:
    items, stamps = contents
    return tuple(
        _Alike(item, {id: stamps.get(id, 0) for id in ids} if stamps else tuple(ids))
        for item, ids in groupby(items, key=items.__getitem__)
    )


def _ungrouped(groups: tuple[_Alike, ...]) -> _Contents:
    contents = _Contents({}, {})
    for group in groups:
        contents.items.update(dict.fromkeys(group.ids, group.each))
        contents.stamps.update(group.ids if isinstance(group.ids, dict) else ())
    return contents
