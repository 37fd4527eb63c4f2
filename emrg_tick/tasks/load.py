"""The whole task file: its valid tasks, and a problem for every error in the others."""

from collections.abc import Iterable, Mapping
from datetime import tzinfo
from typing import NamedTuple

from emrg_tick.model.problems import ConfigError, Problem, Severity
from emrg_tick.model.reading import Traits
from emrg_tick.model.task import Task
from emrg_tick.model.words import shorten
from emrg_tick.tasks import nodes
from emrg_tick.tasks.reader import Note, RecordReader
from emrg_tick.tasks.source import Source
from emrg_tick.tasks.validate import read_task


class Record(NamedTuple):
    name: str
    line: int
    # None if there are errors.
    task: Task | None
    errors: tuple[Problem, ...] = ()
    # What a tick warns of, though the task runs; and what only `check` tells of.
    warnings: tuple[Problem, ...] = ()
    remarks: tuple[Problem, ...] = ()


def parse(
    text: Source, conditions: Mapping[str, Traits], zone: tzinfo | None = None
) -> list[Record]:
    """Raises ConfigError if the file as a whole cannot be read."""
    records: list[Record] = []
    first_lines: dict[str, int] = {}
    for node, repeated in nodes.records(text):
        reader = RecordReader(text, node, conditions)
        task = read_task(reader, zone)
        name = shorten(_name_of(node) or f"record {len(records) + 1}", 60)
        for key in repeated:
            reader.refuse(key, f'"{key.data()}" is given twice; keep one')
        if (line := first_lines.get(name.lower())) is not None:
            reader.refuse(node, f"the task on line {line} has this name; choose another")
        first_lines.setdefault(name.lower(), node.line)
        records.append(
            Record(
                name,
                node.line,
                None if reader.errors else task,
                errors=_as_problems(text, name, reader.errors, Severity.CONFIG),
                warnings=_as_problems(text, name, reader.warnings, Severity.WARNING),
                remarks=_as_problems(text, name, reader.remarks, Severity.WARNING),
            )
        )
    return records


def _as_problems(
    source: Source, name: str, notes: list[Note], severity: Severity
) -> tuple[Problem, ...]:
    if not notes:
        return ()
    return tuple(
        Problem(
            text, f'{source.where(line)}: task "{name}": {text}{source.hint(line)}', severity, name
        )
        for line, text in sorted(notes)
    )


def _name_of(record: nodes.Node) -> str | None:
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


def errors(records: Iterable[Record]) -> list[Problem]:
    return [error for record in records for error in record.errors]
