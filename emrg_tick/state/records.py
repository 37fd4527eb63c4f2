"""Values to JSON and back. msgspec checks every type, and instants are written as ISO 8601."""

from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
import orjson
from msgspec import inspect

from emrg_tick.model import instants
from emrg_tick.model.words import decoded

T = TypeVar("T")
# What reading damaged JSON raises.
DAMAGE = (ValueError, TypeError, RecursionError)
_shape: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def dumps(value: Any, kind: Any = None, is_indented: bool = False) -> bytes:
    """`kind` is the value's type, which has to be given for a mapping."""
    form = orjson.OPT_APPEND_NEWLINE | (orjson.OPT_INDENT_2 if is_indented else 0)
    return orjson.dumps(to_plain(value, kind), option=form)


def loads(data: bytes, kind: type[T]) -> T:
    # orjson would call a lack of memory a fault of the JSON, and a good file would be set aside.
    return from_plain(msgspec.json.decode(data.removeprefix(BOM_UTF8)), kind)


def to_plain(value: Any, kind: Any = None) -> Any:
    # A path that the locale could not read holds surrogates, which JSON cannot.
    return _mapped(msgspec.to_builtins(value), _shape(kind or type(value)), instants.iso, decoded)


def from_plain(plain: Any, kind: type[T]) -> T:
    """A missing key takes its default, and an unknown one is passed over."""
    return msgspec.convert(_mapped(plain, _shape(kind), instants.parse, str), kind)


def _mapped(
    plain: Any, shape: inspect.Type, instant: Callable[[Any], Any], text: Callable[[str], str]
) -> Any:
    """With a function applied to each instant, and another to each text."""
    match shape, plain:
        case inspect.Metadata(extra={"is_instant": True}), _:
            return instant(plain)
        case inspect.StrType(), str():
            return text(plain)
        case inspect.UnionType(types=(first, *_)), _ if plain is not None:
            return _mapped(plain, first, instant, text)
        case inspect.VarTupleType(item_type=each), list() | tuple():
            return [_mapped(one, each, instant, text) for one in plain]
        case inspect.DictType(value_type=each), dict():
            return {key: _mapped(one, each, instant, text) for key, one in plain.items()}
        case inspect.StructType(fields=fields), dict():
            present = ((one.encode_name, one.type) for one in fields if one.encode_name in plain)
            return {key: _mapped(plain[key], own, instant, text) for key, own in present}
    return plain
