"""A task's one trigger: causes merge into it, and it goes when the last one does."""

from collections.abc import Collection

from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import Instant
from emrg_tick.model.run import MANUAL, Trigger
from emrg_tick.model.state import State
from emrg_tick.model.task import Task


def causes(task: Task, state: State) -> dict[str, Instant]:
    """What the trigger stands for, each with when it was found, and the oldest first."""
    if not state.trigger:
        return {}
    found = state.requests | waiting_since(task, state)
    return dict(sorted(found.items(), key=lambda cause: cause[1]))


def waiting_since(task: Task, state: State) -> dict[str, Instant]:
    """Items that wait are a cause by themselves, whether or not their source still answers."""
    waiting = ((name, state.waiting(name).values()) for name in task.wakers)
    return {name: min(item.found or 0 for item in items) for name, items in waiting if items}


def in_step(task: Task, state: State, is_running: bool) -> State:
    """With a trigger if there is a cause for one, and with none otherwise. Items that come during
    a run queue nothing until it has ended."""
    is_needed = state.requests or (not is_running and any(map(state.waiting, task.wakers)))
    if bool(is_needed) == bool(state.trigger):
        return state
    return state._replace(trigger=Trigger() if is_needed else None)


def add(state: State, cause: str, found: Instant) -> State:
    if cause in state.requests:
        return state
    trigger = state.trigger or Trigger()
    return state._replace(trigger=trigger._replace(requests=trigger.requests | {cause: found}))


def add_manual(state: State, sent_by: str, found: Instant) -> State:
    """If both a person and a run ask for it, it is the person's."""
    is_a_persons = state.is_triggered_by_a_person
    trigger = add(state, MANUAL, found).trigger
    assert trigger
    return state._replace(trigger=trigger._replace(sent_by="" if is_a_persons else sent_by))


def drop(state: State, gone: Collection[str]) -> State:
    if not state.trigger or state.requests.keys().isdisjoint(gone):
        return state
    left = {cause: found for cause, found in state.requests.items() if cause not in gone}
    return state._replace(trigger=state.trigger._replace(requests=left))


def withdraw(so_far: SoFar, situation: Situation, gone: Collection[str], why: str) -> SoFar:
    """Drop causes that no run has served, and say so in the history."""
    if not gone:
        return so_far
    event = situation.event(EventKind.WITHDRAWN, why, gone)
    return so_far.with_state(drop(so_far.state, gone)).with_events(event)
