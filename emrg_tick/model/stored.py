"""The base of the values that are kept in the state directory."""

from typing import Annotated, Any, Self, dataclass_transform

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Stored(msgspec.Struct, frozen=True, omit_defaults=True):
    """An attribute's name is its key on disk, so it must stay. A new one needs a default."""

    def _replace(self, **changes: Any) -> Self:
        """It has the name that it has in a named tuple, which all other values are."""
        return msgspec.structs.replace(self, **changes)
