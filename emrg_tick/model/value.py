"""The bases of all values. A small result that its callers unpack is a named tuple instead."""

from typing import Annotated, Any, Self, dataclass_transform

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Value(msgspec.Struct, frozen=True):
    """Such a class takes far less time to define than a named tuple, and a tick defines dozens."""

    def _replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)

    def _asdict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


class Stored(Value, omit_defaults=True):
    """One that is kept in the state directory. An attribute's name is its key on disk, so it must
    stay. A new one needs a default."""


def dig(plain: Any, *keys: str) -> Any:
    """What lies under these keys in another program's JSON. None if any is missing."""
    for key in keys:
        plain = plain.get(key) if isinstance(plain, dict) else None
    return plain
