"""Loading a library without the part that only tells its version."""

import sys
from types import ModuleType


def leave_blank(module: str) -> None:
    """Call before the library is imported. Such a module loads importlib.metadata, which takes a
    seventh of a working tick. Every name in it becomes an empty text."""
    blank = ModuleType(module)
    vars(blank)["__getattr__"] = lambda name: ""
    sys.modules.setdefault(module, blank)
