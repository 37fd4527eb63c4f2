"""The records of a task file: each is a valid task, or has a problem for every error in it."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, tzinfo
from typing import Any

from emrg_tick.model.instants import NEVER
from emrg_tick.model.problems import ConfigError, Problem, Severity
from emrg_tick.model.reading import Traits
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value
from emrg_tick.model.words import nearest_first, shorten
from emrg_tick.tasks import content_fields, stray_keys, values
from emrg_tick.tasks.document import Document, Node
from emrg_tick.tasks.fields import FIELDS
from emrg_tick.tasks.values import Note, RecordReader


class Record(Value):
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


def parse(
    text: Document, conditions: Mapping[str, Traits], zone: tzinfo | None = None, year: int = 0
) -> list[Record]:
    """Raises ConfigError if the file as a whole cannot be read."""
    records: list[Record] = []
    first_lines: dict[str, int] = {}
    for node, repeated in text.records():
        reader = RecordReader(text, node, conditions, year or date.today().year)
        task = _read_task(reader, zone)
        name = shorten(_name_of(node) or f"record {len(records) + 1}", 60)
        for key in repeated:
            reader.refuse(key, f'"{key.data()}" is given twice; keep one')
        if (line := first_lines.get(name.lower())) is not None:
            reader.refuse(node, f"the task on line {line} has this name; choose another")
        first_lines.setdefault(name.lower(), node.line)
        errors = tuple(_as_problem(text, name, note) for note in sorted(reader.errors))
        records.append(Record(name, node.line, None if errors else task, errors))
    return records


def refusing(text: Document, records: list[Record], reasons: Mapping[str, str]) -> list[Record]:
    """With these tasks refused, for what shows only beside the other tasks."""

    def refused(record: Record) -> Record:
        error = _as_problem(text, record.name, Note(record.line, reasons[record.name]))
        return record._replace(task=None, errors=(error,))

    return [refused(one) if one.task and one.name in reasons else one for one in records]


def _as_problem(document: Document, name: str, note: Note) -> Problem:
    text = f'{document.where(note.line)}: task "{name}": {note.text}{document.hint(note.line)}'
    return Problem(note.text, text, Severity.CONFIG, name)


def _name_of(record: Node) -> str | None:
    name = record.fields.get("name")
    return name.value if name and isinstance(name.value, str) else None


def _read_task(reader: RecordReader, zone: tzinfo | None) -> Task | None:
    """None if there are errors. `zone` is for a task that names none."""
    record = reader.record
    if not isinstance(record.value, dict):
        reader.refuse_value("the record", record, 'write fields such as "name: inbox"')
        return None
    stray_keys.check_keys(reader)
    if "name" not in record.value:
        reader.refuse(record, "name is missing")
    found: dict[str, Any] = {"timezone": zone} | _read_fields(reader)
    if (type := record.fields.get("type")) and isinstance(type.value, str) and not type.null:
        found["type"] = type.value
    match record.fields["config"].data() if "config" in record.fields else None:
        case {"owner": str(owner), "repo": str(repo)} if owner and repo:
            found["repository"] = f"{owner}/{repo}"
    if reader.has_command:
        found.setdefault("cwd", os.path.dirname(reader.document.path))
    if not reader.errors:
        found = content_fields.with_defaults(reader, found)
    if found.get("cron") or (found.get("items") and found.get("when")):
        found.setdefault("interval", NEVER)
    if not found.get("emrg_agent"):
        found["emrg_agent"] = found.get("name")
        if "rant" in found.get("when", ()):
            stray_keys.check_agent_keys(reader)
    if not reader.errors:
        _refuse_what_cannot_work(reader, found)
    return None if reader.errors else Task(**found)


def _read_fields(reader: RecordReader) -> dict[str, Any]:
    """By the attribute of a Task."""
    found = {}
    for key, node in reader.record.fields.items():
        if not (field := FIELDS.get(key)) or (node.null and field.may_be_null):
            continue
        if field.may_be_emrgs and not reader.has_command and "type" in reader.record.fields:
            continue
        if field.needs_run and not reader.has_command:
            why = f"{key} works only with run, {values.DAEMON_READS}"
            why = f"{key} works only with agent or run" if field.may_be_emrgs else why
            reader.refuse(reader.record.key(key), f"{why}; remove it")
        else:
            found[field.attribute or key] = field.read(reader, key, node)
    return found


def _refuse_what_cannot_work(reader: RecordReader, found: dict[str, Any]) -> None:
    """Each of these would look like a limit, or like a promise, and be none."""
    record = reader.record
    if "late" in found and "cron" not in found:
        reader.refuse(record.key("late"), "late works only with cron; add that, or remove it")
    windows = (*found.get("hours", ()), *found.get("schedule", ()))
    if "calendar" in found and not any(window.day_kind for window in windows):
        cure = "write `days: workdays` in hours, or remove it"
        reader.refuse(record.key("calendar"), f"calendar works only through days; {cure}")
    for name, when in found.get("when", {}).items():
        if (reach := when.traits.reach) and when.seconds > reach:
            why = f"a check reaches back only {reach} seconds, and would miss {when.traits.noun}s"
            text = f"{when.field}.{name} is {when.seconds}, but {why}; write at most {reach}"
            reader.refuse(record.fields[when.field].fields[name], text)
