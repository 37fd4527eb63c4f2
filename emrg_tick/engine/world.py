"""All that a tick touches. Tests and simulations put their own parts in."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import tzinfo
from functools import cache, partial

from emrg_tick.conditions import CONDITIONS, traits_of
from emrg_tick.conditions.base import Condition
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.model.value import Value
from emrg_tick.runners import new_runner
from emrg_tick.runners.base import Runner
from emrg_tick.state.directory import Overlay, StateDir
from emrg_tick.state.store import TaskStore, known_tasks
from emrg_tick.tasks import document, load
from emrg_tick.tasks.document import Document
from emrg_tick.tasks.load import Record


class World(Value):
    settings: Settings
    directory: StateDir
    conditions: Mapping[str, Condition]
    # It gives the same runner each time that it is asked for a kind.
    runner: Callable[[str], Runner]
    clock: Callable[[], Instant]
    # The zone of windows that name none, and of times in words. None is the machine's.
    zone: tzinfo | None = None
    read_store: Callable[[StateDir, str], TaskStore] = TaskStore

    def store(self, task: str) -> TaskStore:
        return self.read_store(self.directory, task)

    def parse(self, text: Document) -> list[Record]:
        year = time.gmtime(self.clock()).tm_year
        with suppress(MemoryError):
            records = load.parse(text, traits_of(self.conditions), self.zone, year)
            return self._without_rivals(text, records)
        raise ConfigError(
            f"{text.path.name}: there is not enough memory to read it; make it smaller"
        )

    def _without_rivals(self, text: Document, records: list[Record]) -> list[Record]:
        tasks = [task for task in load.valid(records) if task.enabled]
        for name in {name for task in tasks if task.has_content for name in task.when}:
            having = [task for task in tasks if name in task.when]
            records = load.refusing(text, records, self.conditions[name].conflicts(having))
        return records

    def records(self) -> list[Record]:
        """Raises ConfigError if the task file as a whole cannot be read."""
        return self.parse(document.read(self.settings.tasks))

    def records_if_readable(self) -> list[Record] | None:
        """For commands that are needed most while the file is broken. It must exist, though."""
        try:
            return self.records()
        except ConfigError:
            if not os.path.lexists(self.settings.tasks) and not self.directory.names():
                raise
            return None

    def find_even_if_removed(self, task: str) -> tuple[str, Record | None]:
        """Its name as its record has it, and that record. A task that has only state will do."""
        records = self.records_if_readable()
        record = load.named(records or (), task)
        if record or task.lower() not in known_tasks(self.directory):
            task = self.name_of(task, records)
        return task, record

    def name_of(self, task: str, records: list[Record] | None) -> str:
        """The name as its record has it. With no records, any task that has state will do."""
        if records is None and task.lower() in known_tasks(self.directory):
            return task
        return load.find(self.records() if records is None else records, task).name


def real_world(settings: Settings, read_only: bool = False) -> World:
    directory = (Overlay if read_only or settings.dry_run else StateDir)(settings.state_dir)
    runner = cache(partial(new_runner, settings, directory))
    return World(settings, directory, CONDITIONS, runner, partial(read_clock, settings))


def read_clock(settings: Settings) -> Instant:
    """The present, rounded so that it survives being written and read back; or `--now`."""
    return round(time.time(), 3) if settings.now is None else settings.now
