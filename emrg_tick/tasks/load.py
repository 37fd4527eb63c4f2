"""The records of a task file."""

from collections.abc import Iterable
from typing import NamedTuple

from emrg_tick.model.problems import ConfigError, Problem
from emrg_tick.model.task import Task
from emrg_tick.model.words import nearest_first


class Record(NamedTuple):
    name: str
    line: int
    # None if there are errors.
    task: Task | None
    errors: tuple[Problem, ...] = ()


def named(records: Iterable[Record], name: str) -> Record | None:
    return next((record for record in records if record.name.lower() == name.lower()), None)


def find(records: list[Record], name: str) -> Record:
    """The record that a user means by this name."""
    if record := named(records, name):
        return record
    known = nearest_first(name, [record.name for record in records]) or "none"
    raise ConfigError(f'no task is named "{name}"; the tasks are: {known}')


def valid(records: Iterable[Record]) -> list[Task]:
    return [record.task for record in records if record.task]


def errors(records: Iterable[Record]) -> list[Problem]:
    return [error for record in records for error in record.errors]


def find_valid(records: list[Record], name: str) -> Task:
    """Raises ConfigError, with the record's first error if it has one."""
    record = find(records, name)
    if not record.task:
        raise ConfigError(record.errors[0].text)
    return record.task
