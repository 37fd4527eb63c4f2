"""The one table of a task's fields. It serves the validator, the editor and the schema."""

import math
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from emrg_tick.tasks import calendars, readers, shapes, values, when_field, windows
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader
from emrg_tick.tasks.shapes import Shape
from emrg_tick.tasks.values import Kind

ReadField = Callable[[RecordReader, str, Node], Any]
EMRG_FIELDS = ("type", "sandbox", "description", "extra_prompt", "last_run")
AGENT_KEYS = ("agent", "project")


class Scope(Enum):
    ANY_TASK = auto()
    # Refused without `run`.
    NEEDS_RUN = auto()
    # Its key was free for a user's own notes in release 0.1, so it must bring no new error. It is
    # left alone without `run`, and so is a value of another kind.
    ONCE_FREE = auto()
    # The same, but it works without `run` too.
    ONCE_FREE_FOR_ANY_TASK = auto()

    @property
    def was_free(self) -> bool:
        return self in (Scope.ONCE_FREE, Scope.ONCE_FREE_FOR_ANY_TASK)

    @property
    def needs_run(self) -> bool:
        return self in (Scope.NEEDS_RUN, Scope.ONCE_FREE)


class Field(NamedTuple):
    about: str
    read: ReadField
    # That of `when` depends on the conditions, and is added with them.
    shape: Shape
    takes: tuple[Kind, ...]
    scope: Scope = Scope.ANY_TASK
    # False where a null could as well mean on as off, or a command that was left out.
    may_be_null: bool = True
    # The attribute of a Task that it sets, if that has another name.
    attribute: str | None = None
    # What shows that a value of another kind is meant for it all the same, as a pattern. Such a
    # value is read, or refused with what to write.
    meant: str = ""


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


def _most_items(node: Node) -> float:
    with suppress(values.Invalid):
        return math.inf if values.boolean(node) else 0
    try:
        return values.whole(node)
    except values.Invalid as advice:
        raise values.Invalid(f"{advice}; or write true for no limit, or false") from None


def _group(node: Node) -> str:
    """Two spellings that differ only in case are surely meant as one group."""
    return values.text(node).strip().casefold()


def _path(about: str, scope: Scope) -> Field:
    return Field(
        about, readers.read_path, shapes.TEXT, (Kind.TEXT,), scope, meant=r"\w[./]\w|[./]env"
    )


FIELDS = {
    "name": Field(
        "Letters, digits and hyphens.",
        _value(values.name),
        shapes.NAME,
        (Kind.TEXT,),
        may_be_null=False,
    ),
    "enabled": Field(
        "False turns the task off.",
        _value(values.boolean),
        shapes.FLAG,
        (Kind.BOOLEAN,),
        may_be_null=False,
    ),
    "interval": Field(
        "From one run's start to the next; or never.",
        readers.read_interval,
        shapes.length(word="never"),
        (Kind.NUMBER,),
        may_be_null=False,
    ),
    "schedule": Field(
        "Windows with intervals of their own.", windows.read_schedule, shapes.SCHEDULE, (Kind.LIST,)
    ),
    "timezone": Field("An IANA name.", _value(values.zone), shapes.TEXT, (Kind.TEXT,)),
    "when": Field("What wakes the task early.", when_field.read_when, {}, (Kind.MAPPING,)),
    "max_wakes_per_day": Field(
        "A cap on wakes in any 24 hours.", _value(values.whole), shapes.whole(1), (Kind.NUMBER,)
    ),
    "config": Field(
        "EMRG's settings. Its agent says whose rants are read.",
        _agent,
        {"type": "object"},
        (Kind.MAPPING,),
        attribute="agent",
    ),
    "run": Field(
        "An argv, or a line for the shell. Without it the task is emrgd's.",
        readers.read_run,
        shapes.COMMAND,
        (Kind.LIST,),
        may_be_null=False,
    ),
    "cwd": _path("Where the command starts.", Scope.NEEDS_RUN),
    "timeout": Field(
        "How long a run may take.",
        partial(RecordReader.read_length, least=1),
        shapes.length(least=1),
        (Kind.NUMBER,),
        Scope.NEEDS_RUN,
    ),
    "stdin": _path("A file that is the command's input.", Scope.ONCE_FREE),
    "env": Field(
        "Plain variables for the command.",
        readers.read_env,
        shapes.VARIABLES,
        (Kind.MAPPING,),
        Scope.ONCE_FREE,
        meant=r"\w=",
    ),
    "env_file": _path("A dotenv file of secrets for the command.", Scope.ONCE_FREE),
    "confirm": Field(
        "The last line of a good run's answer.",
        readers.read_confirm,
        shapes.TEXT,
        (Kind.TEXT, Kind.NUMBER),
        Scope.ONCE_FREE_FOR_ANY_TASK,
    ),
    "on_success": Field(
        "A command that gets a good run's answer on stdin.",
        readers.read_run,
        shapes.COMMAND,
        (Kind.LIST, Kind.TEXT),
        Scope.ONCE_FREE,
    ),
    "items": Field(
        "Gives a run its items in EMRG_TICK_ITEMS: all of them, or at most so many.",
        _value(_most_items),
        shapes.FLAG_OR_NUMBER,
        (Kind.BOOLEAN, Kind.NUMBER),
        Scope.ONCE_FREE,
        meant=r"(?i)^ *(true|false|yes|no|on|off|[-+]?[0-9]+) *$",
    ),
    "cron": Field(
        "Times to run at, as five fields or a list of such.",
        readers.read_cron,
        shapes.one_or_many({"type": "string"}),
        (Kind.TEXT, Kind.LIST),
        Scope.ONCE_FREE,
    ),
    "late": Field(
        "A slot of cron that is older than this is dropped.",
        RecordReader.read_length,
        shapes.length(),
        (Kind.NUMBER, Kind.TEXT),
        Scope.ONCE_FREE,
    ),
    "hours": Field(
        "Outside these nothing wakes it, and a command starts only by hand.",
        windows.read_hours,
        shapes.HOURS,
        (Kind.LIST,),
        Scope.ONCE_FREE_FOR_ANY_TASK,
        meant=r"(?i)\b(days|from|workdays|mon(day)?)\b|\d:\d\d|\d *(am)? *(-|to) *\d",
    ),
    "calendar": Field(
        "Which days are workdays, such as CN or US-CA.",
        calendars.read_calendar,
        shapes.CALENDAR,
        (Kind.TEXT, Kind.MAPPING),
        Scope.ONCE_FREE_FOR_ANY_TASK,
        meant=r"\b[A-Z]{2}\b|^(?i:no)$",
    ),
    "retry": Field(
        "How often a failed run is tried again.",
        _value(partial(values.whole, least=0)),
        shapes.whole(0),
        (Kind.NUMBER,),
        Scope.ONCE_FREE,
        meant=r"^ *\d",
    ),
    "group": Field(
        "Tasks of one group never run together.",
        _value(_group),
        shapes.TEXT,
        (Kind.TEXT, Kind.NUMBER),
        Scope.ONCE_FREE,
    ),
    "max_cost_per_day": Field(
        "US dollars in any 24 hours.",
        _value(values.dollars),
        shapes.DOLLARS,
        (Kind.NUMBER,),
        Scope.ONCE_FREE,
        meant=r"\d",
    ),
}
