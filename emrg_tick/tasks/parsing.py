"""The whole task file: its valid tasks, and a problem for every error in the others."""

from collections.abc import Mapping
from datetime import date, tzinfo

from emrg_tick.model.problems import Problem, Severity
from emrg_tick.model.reading import Traits
from emrg_tick.model.words import shorten
from emrg_tick.tasks import nodes
from emrg_tick.tasks.document import Document
from emrg_tick.tasks.load import Record
from emrg_tick.tasks.reader import Note, RecordReader
from emrg_tick.tasks.validate import read_task


def parse(
    text: Document, conditions: Mapping[str, Traits], zone: tzinfo | None = None, year: int = 0
) -> list[Record]:
    """Raises ConfigError if the file as a whole cannot be read."""
    records: list[Record] = []
    first_lines: dict[str, int] = {}
    for node, repeated in nodes.records(text):
        reader = RecordReader(text, node, conditions, year or date.today().year)
        task = read_task(reader, zone)
        name = shorten(_name_of(node) or f"record {len(records) + 1}", 60)
        for key in repeated:
            reader.refuse(key, f'"{key.data()}" is given twice; keep one')
        if (line := first_lines.get(name.lower())) is not None:
            reader.refuse(node, f"the task on line {line} has this name; choose another")
        first_lines.setdefault(name.lower(), node.line)
        errors = tuple(_as_problem(text, name, note) for note in sorted(reader.errors))
        records.append(Record(name, node.line, None if errors else task, errors))
    return records


def _as_problem(document: Document, name: str, note: Note) -> Problem:
    text = f'{document.where(note.line)}: task "{name}": {note.text}{document.hint(note.line)}'
    return Problem(note.text, text, Severity.CONFIG, name)


def _name_of(record: nodes.Node) -> str | None:
    name = record.fields.get("name")
    return name.value if name and isinstance(name.value, str) else None
