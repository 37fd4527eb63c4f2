"""Which of the tasks that are ready start now, and in what order."""

from collections.abc import Iterable
from typing import NamedTuple

from emrg_tick.model.decision import Decision
from emrg_tick.model.run import MANUAL


class Admission(NamedTuple):
    admitted: list[Decision]
    # Each with the reason why it waits.
    held: list[tuple[Decision, str]]


def admit(ready: Iterable[Decision], started: int, max_starts: int | None) -> Admission:
    """The longest-waiting go first. `started` is how many runs this tick has started already."""
    admission = Admission([], [])
    for decision in sorted(ready, key=lambda decision: min(decision.state.causes.values())):
        if has_room(decision, started + len(admission.admitted), max_starts):
            admission.admitted.append(decision)
        else:
            admission.held.append((decision, f"--max-starts is {max_starts}"))
    return admission


def has_room(decision: Decision, started: int, max_starts: int | None) -> bool:
    return max_starts is None or started < max_starts or MANUAL in decision.causes
