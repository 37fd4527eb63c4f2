"""One record of the task file, turned into a Task or into everything that is wrong with it."""

import os
from datetime import tzinfo
from typing import Any

from emrg_tick.model.instants import NEVER
from emrg_tick.model.task import Task
from emrg_tick.tasks import stray_keys, values
from emrg_tick.tasks.fields import FIELDS
from emrg_tick.tasks.reader import RecordReader


def read_task(reader: RecordReader, zone: tzinfo | None) -> Task | None:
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
    if reader.has_run:
        found.setdefault("cwd", os.path.dirname(reader.document.path))
    if found.get("cron") or (found.get("items") and found.get("when")):
        found.setdefault("interval", NEVER)
    if not found.get("agent"):
        found["agent"] = found.get("name")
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
        if field.needs_run and not reader.has_run:
            why = f"{key} works only with run, {values.DAEMON_READS}"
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
            where = record.fields["when"].fields[name]
            reader.refuse(where, f"when.{name} is {when.seconds}, but {why}; write at most {reach}")
