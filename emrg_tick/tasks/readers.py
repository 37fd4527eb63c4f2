"""Reading the fields for a task's times and its command."""

import os
import re
import sys
from datetime import UTC
from functools import cache

from emrg_tick.model import cron
from emrg_tick.model.instants import NEVER
from emrg_tick.tasks import values
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader
from emrg_tick.tasks.values import Invalid

_MOST_EXPRESSIONS = 100
_EXAMPLE = 'five fields in quotes, such as "0 9 * * 1-5", or one of @hourly to @yearly'
_RANGES = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day-of-month": "1 to 31 or L, within the month",
    "month": "1 to 12 or JAN to DEC",
    "day-of-week": "0 to 7 or SUN to SAT; a range cannot wrap, so SAT-SUN is 6-7",
}


def read_interval(reader: RecordReader, key: str, node: Node) -> float | None:
    if str(node.value).strip().lower() != "never":
        return reader.read_length(key, node)
    if not reader.has_run:
        reader.refuse_value(key, node, f"write whole seconds, {values.DAEMON_READS}")
    return NEVER


def read_cron(reader: RecordReader, key: str, node: Node) -> tuple[str, ...]:
    written = node.value if isinstance(node.value, list) else [node]
    if not 0 < len(written) <= _MOST_EXPRESSIONS:
        reader.refuse_value(key, node, f"write from 1 to {_MOST_EXPRESSIONS} expressions")
        return ()
    expressions = (reader.read(key, one, _expression) for one in written)
    return tuple(sorted(set(filter(None, expressions))))


def _expression(node: Node) -> str:
    written = " ".join(node.value.split()) if isinstance(node.value, str) else ""
    expression = cron.NICKNAMES.get(written.lower(), written.upper())
    if len(expression.split()) != 5 or len(expression) > 500:
        raise Invalid(f"write {_EXAMPLE}")
    if advice := _fault(expression):
        raise Invalid(advice)
    return expression


@cache
def _fault(expression: str) -> str | None:
    from cronsim import CronSimError

    try:
        is_empty = cron.slot_after(expression, 0, UTC) == NEVER
        cron.in_words(expression)
    except (CronSimError, ValueError) as error:
        field = re.sub("^Bad ", "", str(error))
        return (
            f"its {field} is wrong; write {_RANGES[field]}"
            if field in _RANGES
            else f"write {_EXAMPLE}"
        )
    return "no day ever matches it; change its day or its month" if is_empty else None


def read_run(reader: RecordReader, key: str, node: Node) -> str | tuple[str, ...]:
    reader.need_known_encoding(key, node)
    run = reader.read(key, node, values.command) or ""
    if isinstance(run, str):
        return _for_system(run)
    return tuple(map(_for_system, (os.path.expanduser(run[0]), *run[1:])))


def read_path(reader: RecordReader, key: str, node: Node) -> str:
    reader.need_known_encoding(key, node)
    written = _for_system(reader.read(key, node, values.text) or "")
    return os.path.join(os.path.dirname(reader.document.path), os.path.expanduser(written))


def read_confirm(reader: RecordReader, key: str, node: Node) -> str | None:
    reader.need_known_encoding(key, node)
    return reader.read(key, node, values.closing_line)


def read_env(reader: RecordReader, key: str, node: Node) -> dict[str, str]:
    """No error quotes a value, since a secret may have been put here by mistake."""
    reader.need_known_encoding(key, node)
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
            variables[name] = _for_system(value.value)
    return variables


def _for_system(text: str) -> str:
    """Under an ASCII locale, text reaches the system as its UTF-8 bytes."""
    return os.fsdecode(text.encode()) if sys.getfilesystemencoding() == "ascii" else text
