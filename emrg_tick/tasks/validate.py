"""One record of the task file, turned into a Task or into everything that is wrong with it."""

import os
import re
from datetime import tzinfo
from typing import Any

from emrg_tick.model.instants import NEVER
from emrg_tick.model.task import Task
from emrg_tick.tasks import stray_keys, values
from emrg_tick.tasks.fields import FIELDS, Field, Scope
from emrg_tick.tasks.nodes import Node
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
    found: dict[str, Any] = {"timezone": zone}
    if (type := record.fields.get("type")) and isinstance(type.value, str) and not type.null:
        found["type"] = type.value
    if reader.has_run:
        found["cwd"] = os.path.dirname(reader.document.path)
    for key, node in record.value.items():
        if (field := FIELDS.get(key)) and _applies(reader, key, field, node):
            found[field.attribute or key] = field.read(reader, key, node)
    if "cron" in reader.ignored and "interval" not in found:
        reader.refuse_value("cron", record.fields["cron"], 'write five fields, such as "0 9 * * *"')
    if found.get("cron"):
        found.setdefault("interval", NEVER)
    elif found.get("late") and "cron" not in found:
        reader.warn(record.key("late"), "late is ignored without cron")
    if not found.get("agent"):
        found["agent"] = found.get("name")
        if "rant" in found.get("when", ()):
            stray_keys.check_agent_keys(reader)
    return None if reader.errors else Task(**found)


def _applies(reader: RecordReader, key: str, field: Field, node: Node) -> bool:
    """Whether a field is to be read. If it is not, and that is worth a word, this says it."""
    if node.null and field.may_be_null:
        return False
    if field.scope is Scope.ANY_TASK or (field.scope is Scope.NEEDS_RUN and reader.has_run):
        return True
    if field.scope is Scope.NEEDS_RUN:
        reader.refuse_value(key, node, "it only works with run, so add that or remove it")
    elif key == "calendar" and not reader.has_run and "hours" not in reader.record.fields:
        reader.remark(reader.record.key(key), "calendar is ignored without hours")
    elif field.scope.needs_run and not reader.has_run:
        why = f"it works only with run, {values.DAEMON_READS}"
        reader.remark(reader.record.key(key), f"{key} is ignored: {why}")
    elif not _is_meant(node, field):
        reader.ignored.append(key)
        advice = (
            f'write {" or ".join(field.takes)}, or name it "x-{key}" if it is a note of your own'
        )
        reader.warn(node, f"{key} is {values.kind(node)}, so it is ignored; {advice}")
    else:
        return True
    return False


def _is_meant(node: Node, field: Field) -> bool:
    """False for what can only be a note of the user's own, such as `env: prod`."""
    if values.kind(node) in field.takes:
        return True
    return bool(field.meant and re.search(field.meant, str(node.data())))
