"""Reading the fields that say how a task's command is run."""

import os
import re
import sys

from emrg_tick.tasks import values
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader


def read_run(reader: RecordReader, key: str, node: Node) -> str | tuple[str, ...]:
    reader.need_known_encoding(key, node)
    run = reader.read(key, node, values.command) or ""
    if isinstance(run, str):
        return _for_system(run)
    return tuple(map(_for_system, (os.path.expanduser(run[0]), *run[1:])))


def read_path(reader: RecordReader, key: str, node: Node) -> str:
    reader.need_known_encoding(key, node)
    written = _for_system(reader.read(key, node, values.text) or "")
    return os.path.join(os.path.dirname(reader.source.path), os.path.expanduser(written))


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
