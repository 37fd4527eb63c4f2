"""The whole task file: its valid tasks, and a problem for every error in the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from emrg_tick.problems import ConfigError, Level, Problem
from emrg_tick.tasks import nodes, source
from emrg_tick.tasks.record import Task
from emrg_tick.tasks.source import Source
from emrg_tick.tasks.validate import Validator
from emrg_tick.words import shorten


@dataclass(frozen=True)
class Record:
    name: str
    line: int
    # None if there are problems.
    task: Task | None
    problems: tuple[Problem, ...] = ()
    # What a tick warns of, though the task runs; and what only `check` tells of.
    warnings: tuple[Problem, ...] = ()
    remarks: tuple[Problem, ...] = ()


def load(path: Path) -> list[Record]:
    """Raises ConfigError if the file as a whole cannot be read."""
    return parse(source.read(path))


def parse(text: Source) -> list[Record]:
    records: list[Record] = []
    first_lines: dict[str, int] = {}
    for node, repeated in nodes.records(text):
        validator = Validator(text, node)
        task = validator.task()
        name = shorten(name_of(node) or f"record {len(records) + 1}", 60)
        for key in repeated:
            validator.refuse(key, f'"{key.data()}" is given twice; keep one')
        if (line := first_lines.get(name.lower())) is not None:
            validator.refuse(node, f"the task on line {line} has this name; choose another")
        first_lines.setdefault(name.lower(), node.line)
        errors = _located(text, name, validator.errors, Level.CONFIG)
        warnings = _located(text, name, validator.warnings, Level.WARNING)
        remarks = _located(text, name, validator.remarks, Level.WARNING)
        records.append(Record(name, node.line, None if errors else task, errors, warnings, remarks))
    return records


def _located(
    text: Source, name: str, messages: list[tuple[int, str]], level: Level
) -> tuple[Problem, ...]:
    return tuple(
        Problem(
            f"{name}:{message}",
            f'{text.where(line)}: task "{name}": {message}{text.hint(line)}',
            level,
        )
        for line, message in sorted(messages)
    )


def name_of(record: nodes.Node) -> str | None:
    name = record.fields.get("name")
    return name.value if name and isinstance(name.value, str) else None


def find(records: list[Record], name: str) -> Record:
    """The record that a user means by this name."""
    for record in records:
        if record.name.lower() == name.lower():
            return record
    known = shorten(", ".join(record.name for record in records)) or "none"
    raise ConfigError(f'no task is named "{name}"; the tasks are: {known}')


def valid(records: Iterable[Record]) -> list[Task]:
    return [record.task for record in records if record.task]


def problems(records: Iterable[Record]) -> list[Problem]:
    return [problem for record in records for problem in record.problems]
