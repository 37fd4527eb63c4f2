"""Reading the quick sources, and finding out which tasks need a source read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from emrg_tick.conditions.base import Request, read_safely
from emrg_tick.decide import check_times, stamps
from emrg_tick.engine.journal import Journal
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Reading
from emrg_tick.model.task import Task
from emrg_tick.state import pauses


def read_quick_sources(journal: Journal, tasks: Sequence[Task]) -> None:
    """Earlier readings of this tick are dropped, so that no start rests on a stale one."""
    world = journal.world
    quick = {name: None for task in tasks for name, one in task.when.items() if not one.traits.slow}
    for name in quick:
        having = [task for task in tasks if name in task.when]
        readings: Mapping[str, Reading] = {}
        if any(asking(journal, name, having)):
            seconds = world.settings.check_timeout
            request = Request(having, world.settings, journal.inputs.began, seconds, journal.tasks)
            readings = read_safely(world.conditions[name], request)
        journal.keep_readings(name, readings)


def active(journal: Journal, tasks: Iterable[Task]) -> Iterator[Task]:
    """Those that are neither disabled nor paused."""
    paused = pauses.read(journal.world.directory, journal.world.clock())
    return (task for task in tasks if task.enabled and not pause_of(paused, task.name))


def asking(journal: Journal, name: str, tasks: Iterable[Task]) -> Iterator[Task]:
    """The tasks that need this condition's source read, by their state on disk."""
    now = journal.world.clock()
    for task in active(journal, tasks):
        try:
            state, _ = stamps.correct(journal.world.store(task.name).state, now)
        except Failure:
            # That is reported when the task is planned.
            continue
        again = check_times.needs_reading_again(task, state, name, now)
        if again or check_times.is_due(task, state, name, journal.inputs.began):
            yield task
