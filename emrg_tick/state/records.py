"""Values to JSON and back. msgspec checks every type, and instants are written as ISO 8601."""

from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cache, partial
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin

import msgspec
import orjson

from emrg_tick.model import instants
from emrg_tick.model.words import decoded

T = TypeVar("T")
# What reading damaged JSON raises.
DAMAGE = (msgspec.DecodeError, ValueError, TypeError, RecursionError)
_Change = Callable[[Any], Any]


def dumps(value: Any, kind: Any = None, is_indented: bool = False) -> bytes:
    """`kind` is the value's type, which has to be given for a mapping."""
    form = orjson.OPT_APPEND_NEWLINE | (orjson.OPT_INDENT_2 if is_indented else 0)
    return orjson.dumps(to_plain(value, kind), option=form)


def loads(data: bytes, kind: type[T]) -> T:
    # orjson would call a lack of memory a fault of the JSON, and a good file would be set aside.
    return from_plain(msgspec.json.decode(data.removeprefix(BOM_UTF8)), kind)


def loads_or_none(data: bytes | None, kind: type[T]) -> T | None:
    """For a file that can be missing or damaged with no item lost."""
    try:
        return loads(data or b"", kind)
    except DAMAGE:
        return None


def to_plain(value: Any, kind: Any = None) -> Any:
    # A path that the locale could not read holds surrogates, which JSON cannot.
    change = _applying(cast(Any, kind or type(value)), instants.iso, decoded)
    return change(msgspec.to_builtins(value))


def from_plain(plain: Any, kind: type[T]) -> T:
    """A missing key takes its default, and an unknown one is passed over."""
    return msgspec.convert(_applying(cast(Any, kind), instants.parse, _same)(plain), kind)


def _same(plain: Any) -> Any:
    return plain


@cache
def _applying(kind: Any, instant: _Change, text: _Change) -> _Change:
    """A function that changes each instant and each text within the plain form of that type.
    Whatever has another form is left as it is, for msgspec to refuse."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind == instants.Instant:
        return instant
    if kind is str:
        return lambda plain: text(plain) if isinstance(plain, str) else plain
    if origin in (Union, UnionType):
        change = _applying(parts[0], instant, text)
        return lambda plain: None if plain is None else change(plain)
    if origin is tuple:
        change = _applying(parts[0], instant, text)
        return lambda plain: [*map(change, plain)] if isinstance(plain, list | tuple) else plain
    if origin is dict:
        return partial(_change_values, {}, _applying(parts[1], instant, text))
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        keys = zip(kind.__struct_encode_fields__, kind.__struct_fields__, strict=True)
        by_key = {key: _applying(kind.__annotations__[name], instant, text) for key, name in keys}
        return partial(_change_values, by_key, _same)
    return _same


def _change_values(by_key: dict[str, _Change], otherwise: _Change, plain: Any) -> Any:
    if not isinstance(plain, dict):
        return plain
    return {key: by_key.get(key, otherwise)(value) for key, value in plain.items()}
