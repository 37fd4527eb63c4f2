"""Calling a condition in a child process, so that it ends in time whatever its source does."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from emrg_tick.conditions.base import TIMED_OUT, Condition, Request
from emrg_tick.model.problems import Doubt, Failure
from emrg_tick.model.reading import Reading, Unknown
from emrg_tick.model.words import cause, shorten
from emrg_tick.system import children

_OUT_OF_MEMORY = "it ran out of memory; the answer is too large or too deeply nested"
T = TypeVar("T")


class Check(Generic[T]):
    """One call of a condition's `read` or `diagnose`, which ends within the request's seconds.

    It begins at once, in a child process. `mark` is given to the programs that it starts.
    """

    def __init__(
        self, condition: Condition, method: Callable[[Request], T], request: Request, mark: str = ""
    ) -> None:
        self.request, mark = request, mark or os.urandom(8).hex()
        self.child: children.Child[_Outcome[T]] | None = None
        environment = request.settings.environment | {children.MARK_VARIABLE: mark}
        request = request._replace(settings=request.settings._replace(environment=environment))
        if not condition.can_hang:
            self._outcome = _attempt(method, request)
            return
        # The condition is told to stop a little sooner, so that it can still say what it has.
        sooner = request._replace(seconds=request.seconds - min(request.seconds / 10, 2))
        try:
            for library in condition.libraries if children.can_fork() else ():
                import_module(library)
            work = partial(_attempt, method, sooner)
            self.child = children.Child(work, request.seconds, mark, condition.most_memory)
        except (OSError, ImportError, MemoryError) as error:
            self._outcome = Failure(f"its check could not start: {cause(error)}"), None

    def result(self) -> T:
        """Waits for it, and brings the request's memory up to date. Raises Failure or Doubt."""
        result, memory = _result_of(self.child) if self.child else self._outcome
        if memory is not None:
            self.request = self.request._replace(memory=memory)
        if isinstance(result, Failure):
            raise result
        return result

    def close(self) -> None:
        """End it, if it is still at work."""
        if self.child:
            self.child.stop()


# What a method returned or raised, and the source's memory after it.
_Outcome = tuple[T | Failure, dict[str, Any] | None]


Read = Check[Mapping[str, Reading]]


def _attempt(method: Callable[[Request], T], request: Request) -> _Outcome[T]:
    return _returned_or_raised(partial(method, request)), request.memory


def _returned_or_raised(work: Callable[[], T]) -> T | Failure:
    """Any error becomes a plain Failure or Doubt, which can be sent to another process."""
    try:
        return work()
    except Failure as failure:
        return (Doubt if isinstance(failure, Doubt) else Failure)(str(failure))
    except MemoryError:
        # The words are made below, once the error has let go of all that the work held.
        pass
    except Exception as error:
        return Failure(f"it broke: {shorten(cause(error))}")
    return Failure(_OUT_OF_MEMORY)


def _result_of(child: children.Child[T]) -> T:
    """Raises Failure if the child gives none."""
    try:
        return child.result()
    except TimeoutError:
        raise Failure(TIMED_OUT) from None
    except ChildProcessError as error:
        raise Failure(f"the process of its check died: {error}") from None


def apart(work: Callable[[], T], seconds: float, most_memory: int | None = None) -> T:
    """Do it in a child process, for input that may never end or not fit. Raises Failure."""
    child = children.Child(partial(_returned_or_raised, work), seconds, most_memory=most_memory)
    if isinstance(result := _result_of(child), Failure):
        raise result
    return result


def finished(checks: Collection[Check[T]], seconds: float) -> list[Check[T]]:
    """Those whose result is there. If none is, it waits so long for the first."""
    running = [check.child for check in checks if check.child]
    ended = children.wait(running, seconds if len(running) == len(checks) else 0)
    return [check for check in checks if not check.child or check.child in ended]


def begin_read(condition: Condition, request: Request, mark: str = "") -> Read:
    return Check(condition, condition.read, request, mark)


def readings_of(read: Read) -> Mapping[str, Reading]:
    """Waits for them. Whatever goes wrong in a read, the answer is `unknown`."""
    try:
        return read.result()
    except Failure as failure:
        return {task.name: Unknown(str(failure)) for task in read.request.tasks}
