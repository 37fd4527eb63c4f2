"""A source is a condition with one set of options. Tasks that have the same share each read."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from emrg_tick.model.task import Task


class SourceKey(NamedTuple):
    condition: str
    options_key: str

    @classmethod
    def of(cls, task: Task, condition: str) -> "SourceKey":
        return cls(condition, task.when[condition].options_key)

    @property
    def name(self) -> str:
        """What its lock, its note and its memory are called in the state directory."""
        return f"{self.condition}.{self.options_key}" if self.options_key else self.condition


def by_source(tasks: Iterable[Task]) -> dict[SourceKey, list[Task]]:
    sharing = defaultdict(list)
    for task in tasks:
        for condition in task.when:
            sharing[SourceKey.of(task, condition)].append(task)
    return sharing
