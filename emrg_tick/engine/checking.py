"""Which sources the tasks need read, and reading the quick ones.

A source is a condition with one set of options. Tasks that have the same share each read.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing

from emrg_tick.conditions.base import TIMED_OUT, Request
from emrg_tick.conditions.checks import begin_read, finished, readings_of
from emrg_tick.decide import check_times, stamps
from emrg_tick.engine.journal import Journal
from emrg_tick.model.content import IdsInUse
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Reading, Unknown
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value
from emrg_tick.state import pauses, source_memory
from emrg_tick.state.store import known_tasks

# A task's own runs wait for a quick source, so it gets less than the whole check time-out.
_MOST_SECONDS = 20
# How long the tasks that do not have the condition wait for it.
_PATIENCE = 1.0


class SourceKey(Value):
    condition: str
    options_key: str

    @classmethod
    def of(cls, task: Task, condition: str) -> "SourceKey":
        return cls(condition, task.when[condition].options_key)

    @property
    def name(self) -> str:
        return source_memory.name_of(self.condition, self.options_key)


def by_source(tasks: Iterable[Task]) -> dict[SourceKey, list[Task]]:
    sharing = defaultdict(list)
    for task in tasks:
        for condition in task.when:
            sharing[SourceKey.of(task, condition)].append(task)
    return sharing


def read_quick_sources(
    journal: Journal, tasks: Sequence[Task], serve_early: Callable[[list[Task]], None] | None = None
) -> None:
    """Earlier readings of this tick are dropped, so that no start rests on a stale one.

    If a read turns out to be slow, `serve_early` is given the tasks that need no quick source.
    """
    world = journal.world
    quick = {name: None for task in tasks for name, one in task.when.items() if not one.traits.slow}
    for name in quick:
        having = [task for task in tasks if name in task.when]
        readings: Mapping[str, Reading] = {}
        if Unknown(TIMED_OUT) in journal.inputs.readings.get(name, {}).values():
            # It is not waited for twice in one tick.
            readings = {task.name: Unknown(TIMED_OUT) for task in having}
        elif any(asking(journal, name, having)):
            seconds = min(world.settings.check_timeout, _MOST_SECONDS)
            request = Request(having, world.settings, journal.inputs.began, seconds, journal.tasks)
            with closing(begin_read(world.conditions[name], request)) as read:
                if serve_early and not finished([read], _PATIENCE):
                    serve_early([task for task in tasks if quick.keys().isdisjoint(task.when)])
                readings = readings_of(read)
        journal.keep_readings(name, readings)


def kept_ids(journal: Journal, name: str) -> dict[str, IdsInUse] | None:
    """By epoch, what all tasks have made of a condition's items. None if that cannot be told."""
    world, found = journal.world, dict[str, IdsInUse]()
    others = {task.name.lower() for task in journal.tasks if name not in task.when}
    for task in known_tasks(world.directory) - others:
        try:
            inbox = world.store(task).state.inbox(name)
        except Failure:
            return None
        answered = {id for id, item in inbox.items.items() if item.is_closed and item.conversation}
        kept = found.get(inbox.epoch, IdsInUse())
        found[inbox.epoch] = IdsInUse(kept.open.union(inbox.open_items), kept.answered | answered)
    return found


def active(journal: Journal, tasks: Iterable[Task]) -> Iterator[Task]:
    """Those that are checked."""
    paused = pauses.read(journal.world.directory, journal.world.clock())
    enabled = (task for task in tasks if task.enabled)
    return (one for one in enabled if one.is_checked_while_paused or not pause_of(paused, one.name))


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
