"""`set` and `unset`: an edit is made in the text, then proved by reading the result back."""

import json
import os
import re
import shutil
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import yaml

from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.words import cause
from emrg_tick.system import files
from emrg_tick.tasks import load, nodes
from emrg_tick.tasks.document import Document, still_holds
from emrg_tick.tasks.load import Record
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.splice import Splicer

# A dotted path, and the value as it was typed; None removes the field.
Change = tuple[str, str | None]


def edit(
    document: Document, name: str, changes: list[Change], parse: Callable[[Document], list[Record]]
) -> Document:
    """Raises ConfigError if a change cannot be made, or brings a new error."""
    before = parse(document)
    index = before.index(load.find(before, name))
    for path, value in changes:
        if not re.fullmatch(r"\w[\w-]*(\.\w[\w-]*)*", path):
            raise ConfigError(f'"{path}" is not a field; write one such as interval or when.rant')
        document = change(document, index, path.split("."), value)
    known = {problem.key for problem in load.errors(before)}
    if new := [one.text for one in load.errors(parse(document)) if one.key not in known]:
        raise ConfigError("; ".join(new) + ". Nothing was changed")
    return document


def save(old: Document, new: Document) -> None:
    """Replace the file, through any link and with its mode, unless it has changed meanwhile."""
    path = old.path.resolve()
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")

    def last_look() -> None:
        shutil.copymode(path, temporary)
        files.give_to_owner_of(path, temporary)
        if not still_holds(old.path, old.data):
            raise Failure(f"{old.path} changed meanwhile, so it was left alone; try again")

    try:
        files.replace(path, old.saved.encode(new.text), temporary, before=last_look)
    except UnicodeEncodeError:
        raise ConfigError(f"{old.path} cannot hold that text; save it as UTF-8") from None
    except OSError as error:
        raise Failure(f"cannot write {old.path}: {cause(error)}") from None


def change(document: Document, index: int, path: list[str], typed: str | None) -> Document:
    records = [node for node, _ in nodes.records(document)]
    trail = _trail(records[index], path, must_exist=typed is None)
    if typed is None:
        # An empty `when` or `schedule` is an error, so the last entry takes its parent along.
        while len(path) > 1 and len(trail[len(path) - 1].value) == 1:
            path = path[:-1]
    written = None if typed is None else _as_yaml(typed)
    expected = [record.data() for record in records]
    expected[index] = _changed(expected[index], path, written and _parse(document, written).data())

    # Go down as far as the text is this record's own. Below that, a whole value is written.
    depth = 0
    while depth < min(len(path), len(trail)) - 1 and _is_own(
        trail[depth], path[depth], trail[depth + 1]
    ):
        depth += 1
    parent, key, splicer = trail[depth], path[depth], Splicer(document)
    if depth < len(path) - 1:
        inner = trail[depth + 1] if depth + 1 < len(trail) else None
        old = _spelling(inner) if inner and not inner.null else {}
        text = splicer.put(parent, key, _flow(_changed(old, path[depth + 1 :], written)))
    elif written:
        text = splicer.put(parent, key, written)
    else:
        text = splicer.remove(parent, key) if parent.items or key in (parent.keys or {}) else ""

    result = Document(document.path, text, document.saved)
    try:
        if [node.data() for node, _ in nodes.records(result)] == expected:
            return result
    except ConfigError:
        pass
    raise ConfigError(
        f"{document.where(trail[-1].line)}: {'.'.join(path)} cannot be changed on its own, "
        "as happens with what an anchor shares; edit the file by hand"
    )


def _trail(record: Node, path: list[str], must_exist: bool) -> list[Node]:
    """The record, and each node along the path for as far as they exist."""
    trail = [record]
    for depth, key in enumerate(path):
        node, above = trail[-1], ".".join(path[:depth]) or "the record"
        if isinstance(node.value, list):
            if not key.isdecimal() or int(key) >= len(node.value):
                raise ConfigError(f"{above} is a list of {len(node.value)}, counted from 0")
            trail.append(node.value[int(key)])
        elif key in node.fields:
            trail.append(node.fields[key])
        elif must_exist:
            raise ConfigError(f"{'.'.join(path)} is not set")
        elif isinstance(node.value, str) and not node.null:
            raise ConfigError(f"{above} is a single value, and has no {key}")
        else:
            break
    return trail


def _is_own(parent: Node, key: str, child: Node) -> bool:
    merged = not parent.items and key not in (parent.keys or {})
    return not (merged or child.alias or child.null)


def _changed(data: Any, path: list[str], value: Any) -> Any:
    """A copy with the value at the path, or without the path if the value is None."""
    data = deepcopy(data) if isinstance(data, dict | list) else {}
    key: Any = int(path[0]) if isinstance(data, list) else path[0]
    if len(path) > 1:
        data[key] = _changed(
            data[key] if isinstance(data, list) else data.get(key), path[1:], value
        )
    elif value is None:
        del data[key]
    else:
        data[key] = value
    return data


def _as_yaml(typed: str) -> str:
    """Lists, mappings and quoted text are YAML already. Other text is quoted where it must be."""
    is_literal = re.fullmatch(r"-?[0-9]+|true|false|null", typed)
    if is_literal or typed.startswith(("[", "{", '"', "'")):
        return typed
    word = re.fullmatch(r"[A-Za-z/][A-Za-z0-9./_-]*", typed) and yaml.safe_load(typed) == typed
    return typed if word else _quoted(typed)


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped)


def _parse(document: Document, written: str) -> Node:
    try:
        ((record, _),) = nodes.records(Document(document.path, f"- [{written}]"))
        (node,) = record.items
    except (ConfigError, ValueError):
        raise ConfigError(f"{written} is not a valid list, mapping or quoted text") from None
    return node


def on_one_line(node: Node) -> str:
    return _flow(_spelling(node))


def _spelling(node: Node) -> Any:
    """The node's data, with each scalar as YAML that means the same on one line."""
    if isinstance(node.value, dict):
        return {key: _spelling(item) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return [_spelling(item) for item in node.value]
    return _as_yaml(node.value) if node.bare else _quoted(node.value)


def _flow(spelling: Any) -> str:
    if isinstance(spelling, dict):
        entries = (f"{_as_yaml(key)}: {_flow(item)}" for key, item in spelling.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(spelling, list):
        return "[" + ", ".join(map(_flow, spelling)) + "]"
    return str(spelling)
