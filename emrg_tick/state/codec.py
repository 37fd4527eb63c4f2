"""Values to JSON and back, by codecs that are put together from small ones and check every type.

cattrs or pydantic would do this, but importing either takes four or more times as long as a bare
interpreter's start, on every working tick.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

import orjson

from emrg_tick.model import instants
from emrg_tick.model.words import decoded

T = TypeVar("T")

# What reading damaged JSON raises.
DAMAGE = (ValueError, TypeError)


class Codec(NamedTuple, Generic[T]):
    decode: Callable[[Any], T]
    encode: Callable[[T], Any]

    def loads(self, data: bytes) -> T:
        return self.decode(orjson.loads(data))

    def dumps(self, value: T) -> bytes:
        return orjson.dumps(self.encode(value), option=orjson.OPT_APPEND_NEWLINE)


def _checked(kind: type[T], raw: Any) -> T:
    if type(raw) is not kind:
        raise TypeError(f"expected {kind.__name__}, found {type(raw).__name__}")
    return raw


def _count(raw: Any) -> int:
    if _checked(int, raw) < 0:
        raise ValueError(f"expected a count, found {raw}")
    return int(raw)


def _amount(raw: Any) -> float:
    """Other programs write a whole amount without its decimal point."""
    amount = float(raw) if type(raw) is int else _checked(float, raw)
    if not 0 <= amount < math.inf:
        raise ValueError(f"expected an amount, found {raw}")
    return amount


def _storable(text: str) -> str:
    """A path that the locale could not read holds surrogates, which JSON cannot."""
    return text if text.isascii() else decoded(text)


TEXT = Codec(partial(_checked, str), _storable)
FLAG = Codec(partial(_checked, bool), bool)
COUNT = Codec(_count, int)
AMOUNT = Codec(_amount, float)
# All the items of one check have one instant.
INSTANT = Codec(instants.parse, lru_cache(maxsize=1)(instants.iso))
OBJECT: Codec[dict[str, Any]] = Codec(partial(_checked, dict), dict)


def choice(kind: Callable[[Any], T]) -> Codec[T]:
    """For a StrEnum."""
    return Codec(kind, str)


def optional(codec: Codec[T]) -> Codec[T | None]:
    return Codec(
        lambda raw: None if raw is None else codec.decode(raw),
        lambda value: None if value is None else codec.encode(value),
    )


def not_empty(codec: Codec[T]) -> Codec[T]:
    def decode(raw: Any) -> T:
        if not (value := codec.decode(raw)):
            raise ValueError("expected something, found nothing")
        return value

    return Codec(decode, codec.encode)


def list_of(codec: Codec[T]) -> Codec[tuple[T, ...]]:
    return Codec(
        lambda raw: tuple(map(codec.decode, _checked(list, raw))),
        lambda values: list(map(codec.encode, values)),
    )


def map_of(codec: Codec[T]) -> Codec[dict[str, T]]:
    return Codec(
        lambda raw: {key: codec.decode(item) for key, item in _checked(dict, raw).items()},
        lambda values: {key: codec.encode(item) for key, item in values.items()},
    )


TEXTS = list_of(TEXT)


def record(
    kind: type[T], keys: dict[str, tuple[str, Codec[Any]]], is_sparse: bool = False
) -> Codec[T]:
    """For a named tuple. Each stored key is given with its attribute, so that renaming an attribute
    cannot change what is on disk. A missing key takes the default, and an unknown one is passed
    over. A sparse record leaves out the keys whose values are empty."""

    def decode(raw: Any) -> T:
        known = ((keys[key], item) for key, item in _checked(dict, raw).items() if key in keys)
        return kind(**{attribute: codec.decode(item) for (attribute, codec), item in known})

    def encode(value: T) -> dict[str, Any]:
        raw = {key: codec.encode(getattr(value, name)) for key, (name, codec) in keys.items()}
        return {key: item for key, item in raw.items() if item} if is_sparse else raw

    return Codec(decode, encode)
