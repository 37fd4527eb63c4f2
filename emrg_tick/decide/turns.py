"""Which conversation a wake serves next. Its supervisor asks before each turn."""

from collections.abc import Collection

from emrg_tick.decide import conversations, gates, run_events
from emrg_tick.decide.conversations import HOUR, Conversation
from emrg_tick.decide.situation import Situation
from emrg_tick.model.event import Event
from emrg_tick.model.instants import DAY
from emrg_tick.model.run import MANUAL, Run, causes_key
from emrg_tick.model.state import State

# How many turns of an `agent` go on at once. Those of a command go one at a time.
_AT_ONCE = 4
_FOR_EVERYONE = (gates.pause, gates.full_outbox)
_UNLESS_BY_HAND = (gates.daily_cap, gates.budget, gates.hours)


def begin_next(
    situation: Situation, state: State, id: str, served: Collection[str], is_by_a_person: bool
) -> tuple[State, list[Event]]:
    """The state has a new last turn, unless none may start now. `served` are the ids that this
    wake's turns have had, which get no second try in it."""
    task, now, wake = situation.task, situation.now, state.open_run
    if not wake or not _has_room(situation, state):
        return state, []
    for one in conversations.waiting(task, state):
        was_waiting = all((item.found or 0) <= wake.started for item in one.items.values())
        is_by_hand = is_by_a_person and was_waiting
        is_new = not one.items.keys() <= set(served)
        if is_new and _may_start(situation, state, one, is_by_hand):
            causes = (one.condition, MANUAL) if is_by_hand else (one.condition,)
            ids = tuple(one.items)[: conversations.how_many_fit([*one.items.values()], task.items)]
            run = Run(id, now, causes, {one.condition: ids}, conversation=one.key)
            return _begin(state, run, one.party), [run_events.of_start(task.name, state, run)]
    return state, []


def _has_room(situation: Situation, state: State) -> bool:
    """While the agent's service is in doubt, one turn tries it for all."""
    worst = state.worst_turn
    could_not_run = worst and not worst.counts_as_attempt and (state.hold or not worst.launched)
    most = _AT_ONCE if situation.task.agent and not state.hold else 1
    return len(state.turns) < most and not state.is_stopping and not could_not_run


def _may_start(situation: Situation, state: State, one: Conversation, is_by_hand: bool) -> bool:
    now = situation.now
    own_gates = _FOR_EVERYONE if is_by_hand else _FOR_EVERYONE + _UNLESS_BY_HAND
    if any(gate(situation, state, one.condition, now) for gate in own_gates):
        return False
    return is_by_hand or conversations.is_ready(situation.task, state, one, now)


def _begin(state: State, run: Run, party: str) -> State:
    now = run.started
    wakes = tuple(at for at in state.wakes if at > now - DAY)
    return state._replace(
        turns=(*state.turns, run),
        turn_times=conversations.with_time(state.turn_times, party, now, HOUR),
        wakes=wakes if MANUAL in run.causes else (*wakes, now),
    ).with_count(f"run.{causes_key(run.causes)}")
