"""What to do with stamps that lie ahead, because the clock was set back."""

from dataclasses import is_dataclass, replace
from typing import Any, cast

from emrg_tick.instants import SLACK, Instant
from emrg_tick.state.model import State


def pull_back(state: State, now: Instant) -> tuple[State, Instant | None]:
    """The state with no stamp after `now`; and the latest stamp, if any had to move."""
    run = state.run
    latest = max(
        state.last_run or 0,
        (run.ended or run.started) if run else 0,
        *state.checked.values(),
        *state.causes.values(),
        *(answer.at for answer in state.answers.values()),
    )
    if latest <= now + SLACK:
        return state, None
    # The daemon's timer is the one instant that is meant to lie ahead.
    return replace(cast(State, _clamped(state, now)), watch=state.watch), latest


def _clamped(value: Any, now: Instant) -> Any:
    """In a state, the instants are the floats."""
    if isinstance(value, float):
        return min(value, now)
    if isinstance(value, tuple):
        return tuple(_clamped(item, now) for item in value)
    if isinstance(value, dict):
        return {key: _clamped(item, now) for key, item in value.items()}
    if is_dataclass(value):
        return replace(cast(Any, value), **_clamped(vars(value), now))
    return value
