"""The one table of a task's fields. It serves the validator, the near-miss check and the editor."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from emrg_tick.tasks import calendars, clock_fields, command_fields, values, when_field, windows
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader
from emrg_tick.tasks.values import Kind

ReadField = Callable[[RecordReader, str, Node], Any]
AGENT_KEYS = ("agent", "project")


class Scope(Enum):
    ANY_TASK = auto()
    # Refused without `run`.
    NEEDS_RUN = auto()
    # Its key was free for a user's own notes in release 0.1, so it must bring no new error. It is
    # left alone without `run`, and so is a value of another kind.
    ONCE_FREE = auto()


class Field(NamedTuple):
    read: ReadField
    takes: tuple[Kind, ...]
    scope: Scope = Scope.ANY_TASK
    # False where a null could as well mean on as off, or a command that was left out.
    may_be_null: bool = True
    # The attribute of a Task that it sets, if that has another name.
    attribute: str | None = None


def _value(read_value: Callable[[Node], Any]) -> ReadField:
    return lambda reader, key, node: reader.read(key, node, read_value)


def _agent(reader: RecordReader, key: str, config: Node) -> str | None:
    """The rest of `config` is EMRG's."""
    if not isinstance(config.value, dict):
        reader.refuse_value(key, config, "write a mapping such as {agent: inbox}")
        return None
    for name in AGENT_KEYS:
        node = config.value.get(name)
        if node and node.value and not node.null:
            reader.need_known_encoding(f"config.{name}", node)
            return reader.read(f"config.{name}", node, values.text)
    return None


def _group(node: Node) -> str:
    """Two spellings that differ only in case are surely meant as one group."""
    return values.text(node).strip().casefold()


FIELDS = {
    "name": Field(_value(values.name), (Kind.TEXT,), may_be_null=False),
    "enabled": Field(_value(values.boolean), (Kind.BOOLEAN,), may_be_null=False),
    "interval": Field(clock_fields.read_interval, (Kind.NUMBER,), may_be_null=False),
    "schedule": Field(windows.read_schedule, (Kind.LIST,)),
    "timezone": Field(_value(values.zone), (Kind.TEXT,)),
    "when": Field(when_field.read_when, (Kind.MAPPING,)),
    "max_wakes_per_day": Field(_value(values.whole), (Kind.NUMBER,)),
    "config": Field(_agent, (Kind.MAPPING,), attribute="agent"),
    "run": Field(command_fields.read_run, (Kind.LIST,), may_be_null=False),
    "cwd": Field(command_fields.read_path, (Kind.TEXT,), Scope.NEEDS_RUN),
    "timeout": Field(partial(RecordReader.read_length, least=1), (Kind.NUMBER,), Scope.NEEDS_RUN),
    "stdin": Field(command_fields.read_path, (Kind.TEXT,), Scope.ONCE_FREE),
    "env": Field(command_fields.read_env, (Kind.MAPPING,), Scope.ONCE_FREE),
    "env_file": Field(command_fields.read_path, (Kind.TEXT,), Scope.ONCE_FREE),
    "confirm": Field(command_fields.read_confirm, (Kind.TEXT,), Scope.ONCE_FREE),
    "items": Field(_value(values.boolean), (Kind.BOOLEAN,), Scope.ONCE_FREE),
    "cron": Field(clock_fields.read_cron, (Kind.TEXT, Kind.LIST), Scope.ONCE_FREE),
    "late": Field(RecordReader.read_length, (Kind.NUMBER, Kind.TEXT), Scope.ONCE_FREE),
    "hours": Field(windows.read_hours, (Kind.LIST,), Scope.ONCE_FREE),
    "calendar": Field(calendars.read_calendar, (Kind.TEXT, Kind.MAPPING), Scope.ONCE_FREE),
    "retry": Field(_value(partial(values.whole, least=0)), (Kind.NUMBER,), Scope.ONCE_FREE),
    "group": Field(_value(_group), (Kind.TEXT,), Scope.ONCE_FREE),
    "max_cost_per_day": Field(_value(values.dollars), (Kind.NUMBER,), Scope.ONCE_FREE),
}
