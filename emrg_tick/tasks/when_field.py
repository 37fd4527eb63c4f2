"""Reading `when` and `collect`: each condition has its seconds, or `every` and its options."""

import os
import re
from typing import Any

from emrg_tick.model.reading import Form, Option, Options, Traits, digest
from emrg_tick.model.task import When
from emrg_tick.model.words import is_url
from emrg_tick.tasks import values
from emrg_tick.tasks.document import Node
from emrg_tick.tasks.values import Invalid, RecordReader

_MOST_VALUES = 1000


def read_when(reader: RecordReader, key: str, node: Node) -> dict[str, When]:
    if not node.fields:
        reader.refuse_value(
            key, node, f"write conditions ({_known(reader)}) and seconds: rant: 600"
        )
    found = {}
    for name, value in node.fields.items():
        if not (traits := reader.conditions.get(name)):
            known = _known(reader)
            reader.refuse(node.key(name), f"{key}.{name} is not a condition; known: {known}")
        elif not reader.has_command and not traits.known_to_daemons:
            why = f"it works only with run, {values.DAEMON_READS}"
            reader.refuse(node.key(name), f"{key}.{name} is refused: {why}")
        elif when := _condition(reader, f"{key}.{name}", value, traits):
            found[name] = when._replace(is_collected=key == "collect")
    return found


def _known(reader: RecordReader) -> str:
    conditions = reader.conditions.items()
    usable = (name for name, traits in conditions if reader.has_command or traits.known_to_daemons)
    return ", ".join(sorted(usable))


def _condition(reader: RecordReader, path: str, node: Node, traits: Traits) -> When | None:
    is_mapping = isinstance(node.value, dict)
    if is_mapping and not reader.has_command:
        reader.refuse_value(path, node, f"write whole seconds, {values.DAEMON_READS}")
        return None
    required = [option for option in traits.options if option.is_required]
    if not is_mapping and required:
        # The value is not quoted, since it may be a URL with a token in it.
        example = ", ".join(f"{option.name}: {option.example}" for option in required)
        reader.refuse(node, f"{path} needs options; write {{{example}}}")
        return None
    if not is_mapping:
        seconds = reader.read_length(path, node)
        return When(seconds, traits) if seconds else None
    every = node.fields.get("every")
    seconds = reader.read_length(f"{path}.every", every) if every else traits.every
    options = _options(reader, path, node, traits)
    filters = [option.name for option in traits.options if option.filters_the_answer]
    for_the_read = {name: value for name, value in options.items() if name not in filters}
    options_key = digest(ascii(for_the_read)) if for_the_read else ""
    settle = node.fields.get("settle")
    quiet = reader.read_length(f"{path}.settle", settle, least=1) if settle else 0
    return When(seconds or 0, traits, options, options_key, _places(options, traits), quiet or 0)


def _places(options: Options, traits: Traits) -> tuple[str, ...]:
    """Each value of a list is a place of its own. Otherwise the options name one together."""
    given = [option for option in traits.options if option.name in options]
    identifying = [option for option in given if option.identifies_source]
    if listed := next((option for option in identifying if option.is_many), None):
        plain = os.path.normpath if listed.form is Form.PATH else str
        return tuple(sorted({digest(plain(str(value))) for value in options[listed.name]}))
    together = {option.name: options[option.name] for option in identifying}
    return (digest(ascii(together)),) if together else ()


def _options(reader: RecordReader, path: str, node: Node, traits: Traits) -> dict[str, Any]:
    names = ["every", *(option.name for option in traits.options)]
    names += [] if traits.is_level else ["settle"]
    for name in node.fields.keys() - names:
        advice = f"write one of {', '.join(names)}"
        if f"{name}_file" in names:
            advice = f"keep the secret in a file, and name that in {name}_file"
        reader.refuse(
            node.key(name), f'"{path}.{name.partition(":")[0]}" is not an option; {advice}'
        )
    options: dict[str, Any] = {}
    for option in traits.options:
        value, where = node.fields.get(option.name), f"{path}.{option.name}"
        other = node.fields.get(option.or_else) if option.or_else else None
        if other and not other.null:
            if value and not value.null:
                reader.refuse(
                    value, f"{path} has both {option.name} and {option.or_else}; keep one"
                )
        elif not value or value.null:
            if option.is_required:
                advice = option.advice or f"write {option.name}: {option.example}"
                reader.refuse(node, f"{where} is missing; {advice}")
            elif option.default:
                options[option.name] = option.default
        elif not option.is_many or not isinstance(value.value, list):
            one = _value(reader, where, value, option)
            options[option.name] = (one,) if option.is_many else one
        elif 0 < len(value.items) <= _MOST_VALUES:
            some = (_value(reader, where, item, option) for item in value.items)
            options[option.name] = tuple(dict.fromkeys(some))
            if (word := option.wildcard) and {word} < set(options[option.name]):
                advice = f"remove {word} from the list, or write {option.name}: {word}"
                reader.refuse(value, f"{where} has {word} beside other values; {advice}")
        else:
            reader.refuse_value(where, value, f"write from 1 to {_MOST_VALUES:,} values")
    return options


def _value(reader: RecordReader, path: str, node: Node, option: Option) -> Any:
    if option.form is Form.PATH:
        return reader.read_path(path, node)
    if option.form is Form.PORT:
        return reader.read(path, node, _port)
    if option.form is Form.FLAG:
        return reader.read(path, node, values.boolean)
    if option.form is Form.COMMAND:
        return reader.read_command(path, node)
    reader.require_known_encoding(path, node)
    written = node.value.strip() if isinstance(node.value, str) else ""
    if option.form is Form.URL and not (is_url(written, "http") and written.isprintable()):
        reader.refuse(node, f"{path} is not a valid URL; write one such as {option.example}")
    elif not written.isprintable() or not re.fullmatch(option.pattern or ".+", written):
        reader.refuse_value(path, node, option.advice or f"write, for example, {option.example}")
    return written


def _port(node: Node) -> int:
    if (port := values.whole(node)) > 65535:
        raise Invalid("the most is 65535")
    return port
