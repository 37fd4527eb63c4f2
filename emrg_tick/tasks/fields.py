"""The one table of a task's fields. It serves the validator, the editor and the schema."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from emrg_tick.tasks import calendars, readers, shapes, values, when_field, windows
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader
from emrg_tick.tasks.shapes import Shape

ReadField = Callable[[RecordReader, str, Node], Any]
EMRG_FIELDS = ("type", "sandbox", "description", "extra_prompt", "last_run")
AGENT_KEYS = ("agent", "project")


class Field(NamedTuple):
    about: str
    read: ReadField
    # That of `when` depends on the conditions, and is added with them.
    shape: Shape
    needs_run: bool = False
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


def _most_items(node: Node) -> float:
    with suppress(values.Invalid):
        return math.inf if values.boolean(node) else 0
    try:
        return values.whole(node)
    except values.Invalid as advice:
        raise values.Invalid(f"{advice}; or write true for no limit, or false") from None


def _or_none(read_value: Callable[[Node], float]) -> ReadField:
    """For a limit that has a default."""

    def read(node: Node) -> float:
        try:
            return math.inf if str(node.value).strip().lower() == "none" else read_value(node)
        except values.Invalid as advice:
            raise values.Invalid(f"{advice}; or write none for no limit") from None

    return _value(read)


def _group(node: Node) -> str:
    """Two spellings that differ only in case are surely meant as one group."""
    return values.text(node).strip().casefold()


def _path(about: str) -> Field:
    return Field(about, readers.read_path, shapes.TEXT, needs_run=True)


FIELDS = {
    "name": Field(
        "Letters, digits and hyphens.", _value(values.name), shapes.NAME, may_be_null=False
    ),
    "enabled": Field(
        "False turns the task off.", _value(values.boolean), shapes.FLAG, may_be_null=False
    ),
    "interval": Field(
        "From one run's start to the next; or never.",
        readers.read_interval,
        shapes.length(word="never"),
        may_be_null=False,
    ),
    "schedule": Field(
        "Windows with intervals of their own.", windows.read_schedule, shapes.SCHEDULE
    ),
    "timezone": Field("An IANA name.", _value(values.zone), shapes.TEXT),
    "when": Field("What wakes the task early.", when_field.read_when, {}),
    "max_wakes_per_day": Field(
        "A cap on wakes in any 24 hours; or none.",
        _or_none(values.whole),
        shapes.whole(1) | {"pattern": "^([0-9]+|none)$"},
    ),
    "config": Field(
        "EMRG's settings. Its agent says whose rants are read.",
        _agent,
        {"type": "object"},
        attribute="agent",
    ),
    "confirm": Field("The last line of a good run's answer.", readers.read_confirm, shapes.TEXT),
    "hours": Field(
        "Outside these nothing wakes it, and a command starts only by hand.",
        windows.read_hours,
        shapes.HOURS,
    ),
    "calendar": Field(
        "Which days are workdays, such as CN or US-CA.", calendars.read_calendar, shapes.CALENDAR
    ),
    "run": Field(
        "An argv, or a line for the shell. Without it the task is emrgd's.",
        readers.read_run,
        shapes.COMMAND,
        may_be_null=False,
    ),
    "cwd": _path("Where the command starts."),
    "timeout": Field(
        "How long a run may take.",
        partial(RecordReader.read_length, least=1),
        shapes.length(least=1),
        needs_run=True,
    ),
    "stdin": _path("A file that is the command's input."),
    "env": Field(
        "Plain variables for the command.", readers.read_env, shapes.VARIABLES, needs_run=True
    ),
    "env_file": _path("A dotenv file of secrets for the command."),
    "on_success": Field(
        "A command that gets a good run's answer on stdin.",
        readers.read_run,
        shapes.COMMAND,
        needs_run=True,
    ),
    "items": Field(
        "Gives a run its items in EMRG_TICK_ITEMS: all of them, or at most so many.",
        _value(_most_items),
        shapes.FLAG_OR_NUMBER,
        needs_run=True,
    ),
    "cron": Field(
        "Times to run at, as five fields or a list of such.",
        readers.read_cron,
        shapes.one_or_many({"type": "string"}),
        needs_run=True,
    ),
    "late": Field(
        "A slot of cron that is older than this is dropped.",
        RecordReader.read_length,
        shapes.length(),
        needs_run=True,
    ),
    "retry": Field(
        "How often a failed run is tried again.",
        _value(partial(values.whole, least=0)),
        shapes.whole(0),
        needs_run=True,
    ),
    "group": Field(
        "Tasks of one group never run together.", _value(_group), shapes.TEXT, needs_run=True
    ),
    "max_cost_per_day": Field(
        "US dollars in any 24 hours; or none.",
        _or_none(values.dollars),
        shapes.DOLLARS | {"pattern": "[0-9]|^none$"},
        needs_run=True,
    ),
}
