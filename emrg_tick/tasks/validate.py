"""One record of the task file, turned into a Task or into everything that is wrong with it."""

import os
from datetime import tzinfo
from typing import Any

from emrg_tick.model.instants import NEVER
from emrg_tick.model.task import Task
from emrg_tick.model.words import parse_dollars
from emrg_tick.tasks import stray_keys, values
from emrg_tick.tasks.fields import FIELDS, Field, Scope
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader
from emrg_tick.tasks.values import Kind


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
    if reader.has_run:
        found["cwd"] = os.path.dirname(reader.source.path)
    for key, node in record.value.items():
        if (field := FIELDS.get(key)) and _applies(reader, key, field, node):
            found[field.attribute or key] = field.read(reader, key, node)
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
    elif not reader.has_run:
        why = f"it works only with run, {values.DAEMON_READS}"
        reader.remark(reader.record.key(key), f"{key} is ignored: {why}")
    elif (kind := _kind_meant(node, field)) not in field.takes:
        advice = (
            f'write {" or ".join(field.takes)}, or name it "x-{key}" if it is a note of your own'
        )
        reader.warn(node, f"{key} is {kind}, so it is ignored; {advice}")
    else:
        return True
    return False


def _kind_meant(node: Node, field: Field) -> Kind:
    """A number in quotes means what it says, and NO is Norway."""
    if Kind.NUMBER in field.takes and parse_dollars(str(node.value)) is not None:
        return Kind.NUMBER
    return Kind.TEXT if node.value == "NO" else values.kind(node)
