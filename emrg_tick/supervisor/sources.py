"""A supervisor's use of its task's sources: fetching a run's content, and sending replies."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from emrg_tick.agents.giving import RunInput
from emrg_tick.conditions import CONDITIONS
from emrg_tick.conditions.base import Order, Request
from emrg_tick.decide import digests
from emrg_tick.model.content import Fetched, Line, Message, ReplyTo, Skip, SkipKind
from emrg_tick.model.inbox import DONE
from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import SEND_TIME, Fate, OutboxEntry, Outcome, Payload
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import BOOKED, Run
from emrg_tick.model.state import State
from emrg_tick.state import memories, source_memory
from emrg_tick.supervisor.watching import Commands

# The seconds in which a source must give one run's content.
_FETCH_TIME = 300


def _request(commands: Commands, name: str, now: Instant, seconds: float) -> Request:
    task, when = commands.task, commands.task.when[name]
    settings = commands.settings._replace(environment=dict(os.environ))
    memory = source_memory.read(commands.directory, source_memory.name_of(name, when.options_key))
    return Request([task], settings, now, seconds, options=when.options, memory=memory)


class Replying(NamedTuple):
    """The destination that a source is."""

    commands: Commands
    name: str
    clock: Callable[[], Instant]
    longest_wait: int = 3600

    def send(self, entry: OutboxEntry, payload: Payload) -> Outcome:
        request = _request(self.commands, self.name, self.clock(), SEND_TIME / 2)
        try:
            return CONDITIONS[self.name].send(request, entry, payload)
        except Failure as failure:
            return Outcome(Fate.TRY_AGAIN, str(failure))


def fetch(commands: Commands, run: Run, state: State, folder: Path) -> tuple[RunInput, ReplyTo]:
    """Raises Failure if no source can be reached. If only one cannot, its items go on waiting."""
    messages, skipped = dict[tuple[str, str], Message](), dict[tuple[str, str], Skip]()
    fetched, failures = Fetched({}), dict[str, Failure]()
    seen: dict[str, dict[str, str]] = {}
    for name, ids in ((name, ids) for name, ids in run.items.items() if name != BOOKED):
        request = _request(commands, name, run.started, _FETCH_TIME)
        try:
            fetched = CONDITIONS[name].content(request, _order(commands, run, state, name, folder))
        except Failure as failure:
            failures[name] = failure
            fetched = Fetched(dict.fromkeys(ids, Skip(SkipKind.LATER)))
        seen |= {name: fetched.seen} if fetched.seen else {}
        for id, item in fetched.items.items():
            if isinstance(item, Skip):
                skipped[name, id] = item
            else:
                messages[name, id] = item
    if failures and not messages:
        raise next(iter(failures.values()))
    given = RunInput(messages, fetched.history, skipped, seen)
    # A digest must not read as if a source that could not tell had nothing.
    for name in dict.fromkeys((*failures, *digests.unchecked(commands.task, state))):
        if commands.task.when[name].is_collected and not run.conversation:
            given = given.without(f"whatever is new in {name}, which could not be read in full")
    return _with_memory(commands, run, state, given), fetched.reply_to


def _order(commands: Commands, run: Run, state: State, name: str, folder: Path) -> Order:
    inbox = state.inbox(name)
    items = {id: inbox.items.get(id, DONE) for id in run.items[name]}
    done = (one for one in inbox.items.items() if one[1].seen and one[1].is_closed)
    return Order(
        {id: item.saved for id, item in items.items()},
        inbox.epoch,
        folder,
        history=commands.task.memory if run.conversation else 0,
        seen={handle_of(id): item.seen for id, item in done},
        asked_for=frozenset(id for id, item in items.items() if item.is_asked_for),
    )


def remembers(commands: Commands, run: Run) -> bool:
    """Whether the tick keeps the memory of this run's conversation."""
    has_its_own = any(
        commands.task.when[name].traits.has_history for name in run.items if name != BOOKED
    )
    return bool(run.conversation) and not has_its_own


def _with_memory(commands: Commands, run: Run, state: State, given: RunInput) -> RunInput:
    task = commands.task
    if not remembers(commands, run) or not task.memory:
        return given
    lines: tuple[Line, ...] | None = memories.read(
        commands.directory, memories.file_of(task.name, run.conversation)
    )
    if lines is None:
        return given.without("the history, whose file is damaged")
    held = [entry.id for entry in state.outbox if entry.is_held]
    return given._replace(history=memories.without_replies(lines[-task.memory :], held))
