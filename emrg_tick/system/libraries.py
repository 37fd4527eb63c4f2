"""Importing no more than a tick uses. Nearly all of a small tick's time goes to imports."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


class OnDemand(Mapping[str, T]):
    """A table that makes each of its values when that is first asked for."""

    def __init__(self, names: Collection[str], make: Callable[[str], T]) -> None:
        self._names, self._make = names, make
        self._made: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._made:
            if name not in self._names:
                raise KeyError(name)
            self._made[name] = self._make(name)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def leave_blank(*modules: str) -> None:
    """Call before a library is imported, for its slow parts that nothing here uses. Every name in
    such a module becomes an empty text."""
    for module in modules:
        if module not in sys.modules:
            blank = sys.modules[module] = ModuleType(module)
            vars(blank)["__getattr__"] = lambda name: ""
