"""The one table of a task's fields, how each is read, and the JSON Schema that follows from it."""

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC
from functools import cache, partial
from typing import Any

from emrg_tick.model import cron
from emrg_tick.model.content import ReplyMode
from emrg_tick.model.instants import NEVER
from emrg_tick.model.reading import Traits
from emrg_tick.model.task import Agent
from emrg_tick.model.value import Value
from emrg_tick.tasks import shapes, values, when_field, windows
from emrg_tick.tasks.document import Node
from emrg_tick.tasks.shapes import Shape
from emrg_tick.tasks.values import Invalid, RecordReader

_MOST_EXPRESSIONS = 100
_CRON_EXAMPLE = 'five fields in quotes, such as "0 9 * * 1-5", or one of @hourly to @yearly'
_CRON_RANGES = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day-of-month": "1 to 31 or L, within the month",
    "month": "1 to 12 or JAN to DEC",
    "day-of-week": "0 to 7 or SUN to SAT; a range cannot wrap, so SAT-SUN is 6-7",
}
ReadField = Callable[[RecordReader, str, Node], Any]
EMRG_FIELDS = ("type", "sandbox", "description", "extra_prompt", "last_run")
AGENT_KEYS = ("agent", "project")
AGENTS = ("claude", "codex")


class Field(Value):
    about: str
    read: ReadField
    # Those of `when` and `collect` depend on the conditions, and are added with them.
    shape: Shape
    needs_run: bool = False
    # False where a null could as well mean on as off, or a command that was left out.
    may_be_null: bool = True
    # The attribute of a Task that it sets, if that has another name.
    attribute: str | None = None
    # Whether a task of emrgd's may have this key, which is then left to the daemon.
    may_be_emrgs: bool = False


def _interval(reader: RecordReader, key: str, node: Node) -> float | None:
    if str(node.value).strip().lower() != "never":
        return reader.read_length(key, node)
    if not reader.has_command:
        reader.refuse_value(key, node, f"write whole seconds, {values.DAEMON_READS}")
    return NEVER


def _cron(reader: RecordReader, key: str, node: Node) -> tuple[str, ...]:
    written = node.value if isinstance(node.value, list) else [node]
    if not 0 < len(written) <= _MOST_EXPRESSIONS:
        reader.refuse_value(key, node, f"write from 1 to {_MOST_EXPRESSIONS} expressions")
        return ()
    expressions = (reader.read(key, one, _cron_expression) for one in written)
    return tuple(sorted(set(filter(None, expressions))))


def _cron_expression(node: Node) -> str:
    written = " ".join(node.value.split()) if isinstance(node.value, str) else ""
    expression = cron.NICKNAMES.get(written.lower(), written.upper())
    if len(expression.split()) != 5 or len(expression) > 500:
        raise Invalid(f"write {_CRON_EXAMPLE}")
    if advice := _cron_advice(expression):
        raise Invalid(advice)
    return expression


@cache
def _cron_advice(expression: str) -> str | None:
    from cronsim import CronSimError

    try:
        is_empty = cron.slot_after(expression, 0, UTC) == NEVER
        cron.in_words(expression)
    except (CronSimError, ValueError) as error:
        field = re.sub("^Bad ", "", str(error))
        if field in _CRON_RANGES:
            return f"its {field} is wrong; write {_CRON_RANGES[field]}"
        return f"write {_CRON_EXAMPLE}"
    return "no day ever matches it; change its day or its month" if is_empty else None


def _env(reader: RecordReader, key: str, node: Node) -> dict[str, str]:
    """No error quotes a value, since a secret may have been put here by mistake."""
    reader.require_known_encoding(key, node)
    if not isinstance(node.value, dict):
        reader.refuse(node, "env is not a mapping; write {NAME: value}")
    variables = {}
    for name, value in node.fields.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            start = re.split(r"[=:]", name)[0]
            reader.refuse(node.key(name), f'env has a bad name at "{start}"; write NAME: value')
        elif value.null or not isinstance(value.value, str) or "\0" in value.value:
            reader.refuse(value, f'env.{name} is not text; write a value, or "" for none')
        else:
            variables[name] = values.for_system(value.value)
    return variables


def _value(read_value: Callable[[Node], Any]) -> ReadField:
    return lambda reader, key, node: reader.read(key, node, read_value)


def _acted_on(read_value: Callable[[Node], str]) -> ReadField:
    """For text whose every letter matters."""

    def read(reader: RecordReader, key: str, node: Node) -> str | None:
        reader.require_known_encoding(key, node)
        return reader.read(key, node, read_value)

    return read


def _emrg_agent(reader: RecordReader, key: str, config: Node) -> str | None:
    """The rest of `config` is EMRG's."""
    if not isinstance(config.value, dict):
        reader.refuse_value(key, config, "write a mapping such as {agent: inbox}")
        return None
    for name in AGENT_KEYS:
        node = config.value.get(name)
        if node and node.value and not node.null:
            reader.require_known_encoding(f"config.{name}", node)
            return reader.read(f"config.{name}", node, values.text)
    return None


def _agent(reader: RecordReader, key: str, node: Node) -> Agent | None:
    use = node.fields.get("use") if isinstance(node.value, dict) else node
    for name in node.fields.keys() - {"use", "model", "program"}:
        reader.refuse(node.key(name), f'"agent.{name}" is not a key; write use, model or program')
    if not use or (name := str(use.value).strip().lower()) not in AGENTS:
        advice = f"write {' or '.join(AGENTS)}, or {{use: claude, model: NAME}}"
        when = reader.record.fields.get("when")
        if when and "rant" in when.fields:
            advice += '; or, if it says whose rants are read, put it under "config"'
        reader.refuse_value(key, use or node, f"{advice}; any other agent needs run")
        return None
    model, program = (node.fields.get(option) for option in ("model", "program"))
    agent = Agent(name, name, (model and reader.read("agent.model", model, _model)) or "")
    if program and (written := reader.read("agent.program", program, values.text)):
        is_a_path = bool(os.path.dirname(written))
        return agent._replace(program=reader.read_path(key, program) if is_a_path else written)
    return agent


def _model(node: Node) -> str:
    if not re.fullmatch(r"\w[\w.:/@\[\]-]*", name := values.text(node).strip(), re.ASCII):
        raise Invalid("write a model's name, such as sonnet")
    return name


def _reply(node: Node) -> ReplyMode:
    try:
        return ReplyMode(str(node.value).strip().lower())
    except ValueError:
        raise Invalid("write send, draft or none") from None


def _of_content(about: str, read: ReadField, shape: Shape, may_be_null: bool = True) -> Field:
    return Field(about, read, shape, needs_run=True, may_be_null=may_be_null, may_be_emrgs=True)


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
    return Field(about, RecordReader.read_path, shapes.TEXT, needs_run=True)


FIELDS = {
    "name": Field(
        "Letters, digits and hyphens.", _value(values.name), shapes.NAME, may_be_null=False
    ),
    "enabled": Field(
        "False turns the task off.", _value(values.boolean), shapes.FLAG, may_be_null=False
    ),
    "interval": Field(
        "From one run's start to the next; or never.",
        _interval,
        shapes.length(word="never"),
        may_be_null=False,
    ),
    "schedule": Field(
        "Windows with intervals of their own.", windows.read_schedule, shapes.SCHEDULE
    ),
    "timezone": Field("An IANA name.", _value(values.zone), shapes.TEXT),
    "when": Field("What wakes the task early.", when_field.read_when, {}),
    "collect": Field(
        "Written as when is. Its items wait for the task's cron or interval.",
        when_field.read_when,
        {},
        needs_run=True,
    ),
    "max_wakes_per_day": Field(
        "A cap on wakes in any 24 hours; or none.",
        _or_none(values.whole),
        shapes.whole(1) | {"pattern": "^([0-9]+|none)$"},
    ),
    "config": Field(
        "EMRG's settings. Its agent says whose rants are read.",
        _emrg_agent,
        {"type": "object"},
        attribute="emrg_agent",
    ),
    "confirm": Field(
        "The last line of a good run's answer.", _acted_on(values.closing_line), shapes.TEXT
    ),
    "hours": Field(
        "Outside these nothing wakes it, and a command starts only by hand.",
        windows.read_hours,
        shapes.HOURS,
    ),
    "calendar": Field(
        "Which days are workdays, such as CN or US-CA.", windows.read_calendar, shapes.CALENDAR
    ),
    "run": Field(
        "An argv, or a line for the shell. Without it the task is emrgd's.",
        RecordReader.read_command,
        shapes.COMMAND,
        may_be_null=False,
    ),
    "agent": _of_content(
        "An agent with no tools, which reads the items and answers. It stands in place of run.",
        _agent,
        shapes.agent(AGENTS),
        may_be_null=False,
    ),
    "prompt": _of_content("What the agent is to do.", _acted_on(values.text), shapes.TEXT),
    "prompt_file": _of_content(
        "A file that holds the prompt.", RecordReader.read_path, shapes.TEXT
    ),
    "reply": _of_content(
        "Whether an answer is sent as a reply, is held as a draft, or is no reply.",
        _value(_reply),
        {"enum": [mode.value for mode in ReplyMode]},
    ),
    "memory": _of_content(
        "How many earlier messages a turn is given.",
        _value(partial(values.whole, least=0)),
        shapes.whole(0),
    ),
    "max_turns_per_hour": _of_content(
        "The most turns of one conversation in any hour; or none.",
        _or_none(values.whole),
        shapes.whole(1) | {"pattern": "^([0-9]+|none)$"},
    ),
    "cwd": _path("Where the command starts."),
    "timeout": Field(
        "How long a run may take.",
        partial(RecordReader.read_length, least=1),
        shapes.length(least=1),
        needs_run=True,
    ),
    "stdin": _path("A file that is the command's input."),
    "env": Field("Plain variables for the command.", _env, shapes.VARIABLES, needs_run=True),
    "env_file": _path("A dotenv file of secrets for the command."),
    "on_success": Field(
        "A command that gets a good run's answer on stdin.",
        RecordReader.read_command,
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
        _cron,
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


def schema(conditions: Mapping[str, Traits]) -> Shape:
    fields = {name: {"description": "EMRG's."} for name in EMRG_FIELDS}
    for name, field in FIELDS.items():
        shape = shapes.when(conditions) if name in ("when", "collect") else field.shape
        fields[name] = {"description": field.about} | (
            shapes.or_null(shape) if field.may_be_null else shape
        )
    task = shapes.mapping(fields, "name") | {
        "patternProperties": {"^x-": {"description": "A note of your own."}},
        "if": {
            "anyOf": [{"required": ["run"]}, {"required": ["agent"], "not": {"required": ["type"]}}]
        },
        "else": {"properties": _for_a_daemon(conditions)},
        "dependencies": {
            "late": ["cron"],
            "calendar": {"anyOf": [{"required": ["hours"]}, {"required": ["schedule"]}]},
        },
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "The task file of emrg-tick",
        "type": "array",
        "items": task,
    }


def _for_a_daemon(conditions: Mapping[str, Traits]) -> dict[str, Shape]:
    seconds = shapes.whole(60)
    known = {name: seconds for name, traits in conditions.items() if traits.known_to_daemons}
    needing_run = [
        name for name, field in FIELDS.items() if field.needs_run and not field.may_be_emrgs
    ]
    unused: Shape = {"type": "null", "description": "It works only with run."}
    return {"interval": seconds, "when": shapes.or_null(shapes.mapping(known))} | dict.fromkeys(
        needing_run, unused
    )
