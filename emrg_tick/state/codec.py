"""Dataclasses to JSON values and back, led by their annotations and checking every type."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any, TypeVar, cast, get_args, get_origin

import orjson

from emrg_tick import instants
from emrg_tick.words import decoded

T = TypeVar("T")
Convert = Callable[[Any], Any]

# What reading damaged JSON raises.
DAMAGE = (ValueError, TypeError)


def loads(kind: type[T], data: bytes) -> T:
    return cast(T, converters(cast(Any, kind))[0](orjson.loads(data)))


def dumps(kind: type[T], value: T) -> bytes:
    return orjson.dumps(converters(cast(Any, kind))[1](value), option=orjson.OPT_APPEND_NEWLINE)


@cache
def members(kind: Any) -> dict[str, tuple[Convert, Convert]]:
    return {field.name: converters(cast(Any, field.type)) for field in fields(kind)}


@cache
def converters(kind: Any) -> tuple[Convert, Convert]:
    """The decoder and the encoder for one annotation."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind == instants.Instant:
        return instants.parse, instants.iso
    if NoneType in arguments:
        decode, encode = converters(arguments[0])
        return (
            lambda raw: None if raw is None else decode(raw),
            lambda value: None if value is None else encode(value),
        )
    if origin is tuple:
        decode, encode = converters(arguments[0])
        return (
            lambda raw: tuple(map(decode, _checked(list, raw))),
            lambda value: list(map(encode, value)),
        )
    if origin is dict:
        decode, encode = converters(arguments[1])
        return (
            lambda raw: {key: decode(item) for key, item in _checked(dict, raw).items()},
            lambda value: {key: encode(item) for key, item in value.items()},
        )
    if is_dataclass(kind):
        return _record_converters(kind)
    if issubclass(kind, Enum):
        return kind, str
    return lambda raw: _checked(kind, raw), _storable


def _record_converters(kind: Any) -> tuple[Convert, Convert]:
    parts = members(kind)

    def decode(raw: Any) -> Any:
        known = _checked(dict, raw).items()
        return kind(**{name: parts[name][0](item) for name, item in known if name in parts})

    return decode, lambda value: {name: parts[name][1](getattr(value, name)) for name in parts}


def _checked(kind: Any, raw: Any) -> Any:
    if type(raw) is not kind or (kind is int and raw < 0):
        raise TypeError(f"expected {kind.__name__}, found {type(raw).__name__}")
    return raw


def _storable(value: Any) -> Any:
    """A path that the locale could not read holds surrogates, which JSON cannot."""
    return decoded(value) if isinstance(value, str) and not value.isascii() else value
