"""A state directory, and each task's state, that never touch the disk."""

from pathlib import Path

from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Problem
from emrg_tick.model.state import State
from emrg_tick.state.directory import Overlay, StateDir
from emrg_tick.state.store import TaskStore, with_trigger_id


class MemoryDir(Overlay):
    """Unlike a dry run's, it begins empty and lets runs start."""

    dry = False

    def __init__(self) -> None:
        self.path = Path("memory")
        self._files = {}
        self._appended = {}
        self.decoded = {}

    def names(self) -> list[str]:
        return [name for name, data in self._files.items() if data is not None]

    def read(self, name: str) -> bytes | None:
        return self._files.get(name)

    def remove(self, name: str) -> None:
        self._files.pop(name, None)

    def lines_from(self, name: str, offset: int) -> list[bytes]:
        return []

    def stamp_of(self, name: str) -> None:
        """Its logs have no files, only the lines that were appended."""

    def is_locked(self, name: str) -> bool:
        return False

    def last_tick(self) -> None:
        """Ticks with nothing to do are skipped, and must not look like gaps."""


class MemoryStore(TaskStore):
    """It keeps the value itself. Going through JSON would be most of a simulation's time."""

    def __init__(self) -> None:
        self.state, self.damaged = State(), {}

    def tidy(self, now: Instant, recovered: object = ()) -> list[Problem]:
        return []

    def save(self, state: State, force_write: bool = False) -> State:
        self.state = with_trigger_id(state)
        return self.state


class MemoryStores(dict[str, MemoryStore]):
    def read(self, directory: StateDir, task: str) -> MemoryStore:
        return self.get(task) or self.setdefault(task, MemoryStore())
