"""Sending the entries of one task's outbox, one at a time. Hold the sender's lock meanwhile."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from emrg_tick.decide import outbox
from emrg_tick.model.event import EventKind
from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.outbox import Destination, Fate, OutboxEntry, Outcome
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import Failure
from emrg_tick.model.state import State
from emrg_tick.state import answers, history, pauses, payloads
from emrg_tick.state.directory import StateDir, Unwritable
from emrg_tick.state.store import TaskStore
from emrg_tick.system.locks import Contended

# A wait of up to so many seconds that a destination asks for is sat out, so many times.
_SHORT_WAIT = 30
_MOST_SHORT_WAITS = 3
# How often, a second apart, an outcome that cannot be saved is tried again.
_MOST_TRIES = 7 * DAY


class Sender(NamedTuple):
    """Its methods raise Failure or Contended if the state cannot be changed."""

    task: str
    directory: StateDir
    destinations: Mapping[str, Destination]
    clock: Callable[[], Instant]
    read_store: Callable[[StateDir, str], TaskStore] = TaskStore

    def send_due(self, may_go_on: Callable[[], bool] = lambda: True) -> None:
        """Each entry that is due, or becomes so meanwhile, gets one turn."""
        tried = set[str]()
        while may_go_on() and not self.is_paused():
            due = outbox.due(self._store().state, self.destinations, self.clock())
            if not (entry := next((one for one in due if one.id not in tried), None)):
                return
            tried.add(entry.id)
            self.send(entry)

    def is_paused(self) -> bool:
        return pause_of(pauses.read(self.directory, self.clock()), self.task) is not None

    def send(self, entry: OutboxEntry, is_by_hand: bool = False) -> None:
        """Nothing is sent if the entry has changed since the caller saw it."""
        short_waits = 0
        while self._begin(entry, is_by_hand):
            outcome, is_by_hand = self._attempt(entry), False
            if not (after := outbox.find(self._finish(entry, outcome), entry.id)):
                return
            if outcome.fate is not Fate.PART_SENT:
                is_short = outcome.wait is not None and outcome.wait <= _SHORT_WAIT
                if not is_short or short_waits == _MOST_SHORT_WAITS:
                    return
                short_waits += 1
                time.sleep(outcome.wait or 0)
            entry = after

    def _begin(self, entry: OutboxEntry, is_by_hand: bool) -> bool:
        with self.directory.writing():
            store, now = self._store(), self.clock()
            if entry not in store.state.outbox:
                return False
            asked = [outbox.event(self.task, entry, EventKind.AGAIN, "by hand", now)]
            self._save(store, (outbox.before_attempt(store.state, entry, now), asked * is_by_hand))
            return True

    def _attempt(self, entry: OutboxEntry) -> Outcome:
        try:
            payload = payloads.read(self.directory, self.task, entry)
        except Failure as failure:
            return Outcome(Fate.TRY_AGAIN, str(failure))
        return self.destinations[entry.to].send(entry, payload)

    def _finish(self, entry: OutboxEntry, outcome: Outcome) -> State:
        longest_wait = self.destinations[entry.to].longest_wait

        def finish(state: State) -> outbox.Change:
            now = self.clock()
            return outbox.after_attempt(self.task, state, entry.id, outcome, longest_wait, now)

        return self.change_patiently(finish)

    def change_patiently(self, step: Callable[[State], outbox.Change]) -> State:
        """For what has happened already, and would be unknown if it were not saved."""
        for _ in range(_MOST_TRIES):
            with suppress(Unwritable, Contended):
                return self.change(step)
            time.sleep(1)
        return self.change(step)

    def change(self, step: Callable[[State], outbox.Change]) -> State:
        """One step, saved in one write."""
        with self.directory.writing():
            store = self._store()
            self._save(store, step(store.state))
            payloads.remove_unnamed(self.directory, self.task, store.state)
            return store.state

    def _store(self) -> TaskStore:
        store = self.read_store(self.directory, self.task)
        if store.damaged or store.is_blank:
            raise Failure("the state is damaged or gone, which the next tick mends and reports")
        return store

    def _save(self, store: TaskStore, change: outbox.Change) -> None:
        """A log that cannot be written holds up no delivery, and the next tick reports it."""
        state, events = change
        with suppress(Failure):
            answers.keep(self.directory, events)
        store.save(state)
        with suppress(Failure):
            history.append(self.directory, events)
