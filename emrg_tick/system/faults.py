"""Faults of emrg-tick's own, which must not end in a traceback."""

import os


def unexpected(error: Exception) -> str:
    """Words for such a fault. With EMRG_TICK_DEBUG set, it is raised instead."""
    if os.environ.get("EMRG_TICK_DEBUG"):
        raise error
    return f"unexpected {type(error).__name__}: {error} (EMRG_TICK_DEBUG=1 shows where)"
