"""A task's one trigger: causes merge into it, and it goes when the last one does."""

from collections.abc import Collection, Iterable

from emrg_tick.decide.situation import Draft, Situation
from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.run import MANUAL, Trigger
from emrg_tick.model.state import State


def add(state: State, cause: str, found: Instant) -> State:
    if cause in state.causes:
        return state
    trigger = state.trigger or Trigger({cause: found})
    return state._replace(trigger=trigger._replace(causes=trigger.causes | {cause: found}))


def add_for_waiting(state: State, conditions: Iterable[str]) -> State:
    """Items that wait are a cause by themselves, whether or not their source still answers."""
    for name in conditions:
        if (since := state.inbox(name).waits_since) is not None:
            state = add(state, name, since)
    return state


def add_manual(state: State, sent_by: str, found: Instant) -> State:
    """If both a person and a run ask for it, it is the person's."""
    is_a_persons = state.is_triggered_by_a_person
    trigger = add(state, MANUAL, found).trigger
    assert trigger
    return state._replace(trigger=trigger._replace(sent_by="" if is_a_persons else sent_by))


def drop(state: State, causes: Collection[str]) -> State:
    if not state.trigger or not any(cause in state.causes for cause in causes):
        return state
    left = {cause: found for cause, found in state.causes.items() if cause not in causes}
    return state._replace(trigger=state.trigger._replace(causes=left) if left else None)


def withdraw(draft: Draft, situation: Situation, causes: Collection[str], why: str) -> Draft:
    """Drop causes that no run has served, and say so in the history."""
    if not causes:
        return draft
    event = situation.event(EventKind.WITHDRAWN, why, causes)
    return draft.with_state(drop(draft.state, causes)).with_events(event)
