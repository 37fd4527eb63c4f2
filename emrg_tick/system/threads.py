"""Waiting for something that may never come."""

from collections.abc import Callable
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def background(work: Callable[..., object], *arguments: object) -> Thread:
    """A thread that does not keep the process alive."""
    thread = Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def within(seconds: float, work: Callable[[], T]) -> T:
    """What `work` returns or raises. Raises TimeoutError, and abandons it, if it takes longer."""
    results: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    background(attempt).join(seconds)
    if results:
        return results[0]
    raise errors[0] if errors else TimeoutError("timed out")
