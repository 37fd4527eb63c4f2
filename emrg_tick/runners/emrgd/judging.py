"""Whether a run that the daemon recorded did its job. Pure.

The daemon records a run that was stopped or cut off just as it does a finished one. Only the
session's history tells them apart.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from emrg_tick.model import instants
from emrg_tick.model.instants import Instant
from emrg_tick.runners import answers
from emrg_tick.runners.emrgd.traces import Step

_UNFINISHED = "its run was stopped or cut off before it gave an answer"
NEVER_BEGUN = "its run left nothing in the session's history"


class Judgement(NamedTuple):
    failure: str | None
    answer: str = ""


def judge(
    steps: Iterable[Step], started: Instant, until: Instant, confirm: str | None
) -> Judgement | None:
    """None if the history cannot tell. `until` is when the next run began, if one has."""
    try:
        step = next(step for step in steps if readings(step.time)[0] < until)
    except (StopIteration, ValueError):
        return None
    if readings(step.time)[-1] < started:
        return Judgement(NEVER_BEGUN)
    if step.answer is None:
        return Judgement(_UNFINISHED)
    answer = answers.end_of(step.answer, answers.MAX_KEPT)
    if confirm and not answers.confirms(step.answer, confirm):
        last_line = answers.quoted(answers.last_line(step.answer)) or "it is empty"
        return Judgement(f"{answers.unconfirmed(confirm)}: {last_line}", answer)
    return Judgement(None, answer)


def readings(local_time: str) -> tuple[Instant, Instant]:
    """In the hour that clocks repeat, a time can mean either of two instants. Raises ValueError."""
    first = instants.parse(local_time)
    try:
        return first, max(first, datetime.fromisoformat(local_time).replace(fold=1).timestamp())
    except (OverflowError, OSError, ValueError):
        return first, first
