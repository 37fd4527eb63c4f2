"""Putting errors into words, so that none ends in a traceback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause


@contextmanager
def failing_as(words: str) -> Iterator[None]:
    """An OSError becomes a Failure that has these words, and then the cause."""
    try:
        yield
    except OSError as error:
        raise Failure(f"{words}: {cause(error)}") from None


def unexpected(error: Exception) -> str:
    """Words for a fault of emrg-tick's own. With EMRG_TICK_DEBUG set, it is raised instead."""
    if os.environ.get("EMRG_TICK_DEBUG"):
        raise error
    return f"unexpected {type(error).__name__}: {error} (EMRG_TICK_DEBUG=1 shows where)"
