"""Whether a run that the daemon recorded did its job. Pure.

The daemon records a run that was stopped or cut off just as it does a finished one. Only the
session's history tells them apart. A person can chat in that session too, before, during and after
a run, and nothing but its time marks a line as the run's.
"""

from collections.abc import Iterable
from datetime import datetime
from itertools import dropwhile
from typing import NamedTuple

from emrg_tick.model import instants
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.value import Value
from emrg_tick.runners import answers
from emrg_tick.runners.emrgd.traces import Step, StepKind

_UNFINISHED = "its run was stopped or cut off before it gave an answer"
_INTERRUPTED = (
    "someone wrote in its session before it gave an answer, and without `confirm` that answer "
    "does not show whether the run finished"
)
_TRACELESS = "its run left nothing in the session's history"


class Span(Value):
    """What is known of a run's times."""

    started: Instant
    # When the daemon recorded it, which is known only for the last recorded run.
    ended: Instant | None = None
    next_start: Instant = NEVER


class Judgement(NamedTuple):
    failure: str | None
    # None if it gave none.
    answer: str | None = None
    is_traceless: bool = False


def judge(steps: Iterable[Step], span: Span, confirm: str | None) -> Judgement | None:
    """None if the history cannot tell. The steps come newest first."""
    own = own_steps(steps, span)
    if own == []:
        return Judgement(_TRACELESS, is_traceless=True)
    if own is None or own[-1].kind is StepKind.UNREADABLE:
        return None
    if own[-1].kind is not StepKind.ANSWER:
        return Judgement(_UNFINISHED)
    answer = answers.end_of(own[-1].answer, answers.MAX_KEPT)
    if confirm and not answers.confirms(own[-1].answer, confirm):
        last_line = answers.quoted(answers.last_line(own[-1].answer)) or "it is empty"
        return Judgement(f"{answers.unconfirmed(confirm)}: {last_line}", answer)
    if not confirm and any(step.kind is StepKind.REQUEST for step in own[1:]):
        return Judgement(_INTERRUPTED, answer)
    return Judgement(None, answer)


def own_steps(steps: Iterable[Step], span: Span) -> list[Step] | None:
    """A run's steps in order, from its prompt to its first answer. None if they are out of reach.

    What a person writes while the run works is among them, since the daemon adds that to the run.
    """
    timed, reaches_the_start = _since(steps, span.started)
    latest_prompt = min((span.ended or NEVER) + SLACK, span.next_start)
    if reaches_the_start:
        # A chat that was under way as the run started goes on until the prompt is taken in.
        timed = list(dropwhile(lambda one: one[1].kind is not StepKind.REQUEST, timed))
    else:
        timed = list(dropwhile(lambda one: one[1].kind is StepKind.UNREADABLE, timed))
    if not timed or timed[0][0] >= latest_prompt:
        return [] if reaches_the_start else None
    own: list[Step] = []
    for at, step in timed:
        if own and step.kind is StepKind.REQUEST and at >= (span.ended or span.started):
            break
        own.append(step)
        if step.kind is StepKind.ANSWER:
            break
    return own


def _since(steps: Iterable[Step], started: Instant) -> tuple[list[tuple[Instant, Step]], bool]:
    """The steps from a time on, in order and with their instants; and whether one came before."""
    timed: list[tuple[Instant, Step]] = []
    at = NEVER
    for step in steps:
        try:
            first, second = readings(step.time)
        except ValueError:
            timed.append((at, Step(StepKind.UNREADABLE)))
            continue
        # No line was written later than the line after it.
        at = second if first < started and second <= at else first
        if at < started:
            return timed[::-1], True
        timed.append((at, step))
    return timed[::-1], False


def readings(local_time: str) -> tuple[Instant, Instant]:
    """In the hour that clocks repeat, a time can mean either of two instants. Raises ValueError."""
    first = instants.parse(local_time)
    try:
        return first, max(first, datetime.fromisoformat(local_time).replace(fold=1).timestamp())
    except (OverflowError, OSError, ValueError):
        return first, first
