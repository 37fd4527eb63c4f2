"""Waiting for something that may never come."""

import time
from collections.abc import Callable
from threading import Thread
from typing import Generic, TypeVar

T = TypeVar("T")


def background(work: Callable[..., object], *arguments: object) -> Thread:
    """A thread that does not keep the process alive."""
    thread = Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class Pending(Generic[T]):
    """Work that goes on in the background."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._results: list[T] = []
        self._errors: list[BaseException] = []
        self._thread = background(self._attempt, work)

    def _attempt(self, work: Callable[[], T]) -> None:
        try:
            self._results.append(work())
        except BaseException as error:
            self._errors.append(error)

    def ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        # In short waits, since a signal that lands on another thread does not end one.
        while self._thread.is_alive() and (left := deadline - time.monotonic()) > 0:
            self._thread.join(min(left, 0.5))
        return not self._thread.is_alive()

    def result(self, seconds: float) -> T:
        """What the work returns or raises. Raises TimeoutError if it takes longer."""
        self.ends_within(seconds)
        if self._results:
            return self._results[0]
        raise self._errors[0] if self._errors else TimeoutError("timed out")


def within(seconds: float, work: Callable[[], T]) -> T:
    """What `work` returns or raises. Raises TimeoutError, and abandons it, if it takes longer."""
    return Pending(work).result(seconds)
