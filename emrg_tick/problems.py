"""What can go wrong, and the exit status that it earns."""

import os
from dataclasses import dataclass, replace
from enum import IntEnum


class Level(IntEnum):
    """The value is the exit status."""

    WARNING = 0
    FAILURE = 1
    CONFIG = 2


@dataclass(frozen=True)
class Problem:
    # The key stays the same while the problem stands, even if its text changes.
    key: str
    text: str
    level: Level = Level.WARNING
    # Something that happened once. It never "clears".
    once: bool = False


def about(task: str, topic: str, text: str, level: Level = Level.WARNING) -> Problem:
    return Problem(f"{task}:{topic}", f'task "{task}": {text}', level)


def happened(task: str, topic: str, text: str) -> Problem:
    return replace(about(task, topic, text), once=True)


class Failure(Exception):
    """Work that could not be done. The message is ready for the user."""

    level = Level.FAILURE


class ConfigError(Failure):
    """Bad configuration or usage."""

    level = Level.CONFIG


def unexpected(error: Exception) -> str:
    """Words for a fault of our own. With EMRG_TICK_DEBUG set, it is raised instead."""
    if os.environ.get("EMRG_TICK_DEBUG"):
        raise error
    return f"unexpected {type(error).__name__}: {error} (EMRG_TICK_DEBUG=1 shows where)"
