"""A task's one trigger: causes merge into it, and it goes when the last one does."""

from collections.abc import Collection
from dataclasses import replace

from emrg_tick.instants import Instant
from emrg_tick.state.model import MAX_IDS, State, Trigger


def add(state: State, cause: str, found: Instant) -> State:
    if cause in state.causes:
        return state
    trigger = state.trigger or Trigger({cause: found})
    return replace(state, trigger=replace(trigger, causes=trigger.causes | {cause: found}))


def drop(state: State, causes: Collection[str]) -> State:
    if not state.trigger or not any(cause in state.causes for cause in causes):
        return state
    left = {cause: found for cause, found in state.causes.items() if cause not in causes}
    return replace(state, trigger=replace(state.trigger, causes=left) if left else None)


def note_unread(state: State, ids: tuple[str, ...], found: Instant) -> State:
    unread = state.unread | {id: found for id in ids if id not in state.unread}
    return replace(state, unread=dict(list(unread.items())[-MAX_IDS:]))


def with_seen(seen: tuple[str, ...], ids: tuple[str, ...]) -> tuple[str, ...]:
    """In first-seen order, trimmed from the oldest."""
    return tuple(dict.fromkeys(seen + ids))[-MAX_IDS:]
