"""The task file as one tick has read it."""

from contextlib import suppress
from functools import cached_property

from emrg_tick.conditions import traits_of
from emrg_tick.engine.world import World
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Options
from emrg_tick.model.task import Task
from emrg_tick.state import parsed
from emrg_tick.system.locks import Contended
from emrg_tick.tasks import load, source
from emrg_tick.tasks.load import Record


class TaskFile:
    def __init__(self, world: World) -> None:
        """Raises Failure, as `records` does."""
        self._world, self._path = world, world.settings.tasks
        read = source.read_bytes if world.directory.dry else source.read_settled
        self._data = read(self._path)

    def records(self) -> list[Record]:
        """Their commands and options may be left out: see `whole` and `options`."""
        world, directory, now = self._world, self._world.directory, self._world.clock()
        if directory.dry or world.settings.verbose:
            return self._parsed_now
        key = parsed.key_for(self._data, self._path, world.zone, traits_of(world.conditions))
        if (known := parsed.read(directory, key, now)) is not None:
            return [Record(task.name, line, task) for line, task in known]
        records = self._parsed_now
        if records and not any(record.errors or record.warnings for record in records):
            tasks = [(record.line, record.task) for record in records if record.task]
            with suppress(Failure, Contended), directory.writing():
                parsed.write(directory, key, tasks, now)
        return records

    def whole(self, task: Task) -> Task | None:
        """The task with its command, or None if the file has changed since it was read."""
        if not source.still_holds(self._path, self._data):
            return None
        return task if task.run is None else self._by_name.get(task.name)

    def options(self, task: Task, condition: str) -> Options:
        if not task.when[condition].options_key:
            return {}
        return self._by_name[task.name].when[condition].options

    @cached_property
    def _parsed_now(self) -> list[Record]:
        return self._world.parse(source.from_bytes(self._path, self._data))

    @cached_property
    def _by_name(self) -> dict[str, Task]:
        return {task.name: task for task in load.valid(self._parsed_now)}
