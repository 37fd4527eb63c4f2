"""A wake that serves conversations: a turn for each, and its reply as soon as that has ended."""

import os
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from emrg_tick.decide import budgets, settle, turns
from emrg_tick.decide.outbox import Change
from emrg_tick.decide.situation import Situation, TickInputs
from emrg_tick.model.instants import Instant
from emrg_tick.model.pause import pause_of
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import Progress, Run
from emrg_tick.model.state import State
from emrg_tick.runners.command import environment
from emrg_tick.state import memories, pauses, payloads
from emrg_tick.state.store import TaskStore, known_tasks
from emrg_tick.supervisor.answering import Answered, answer
from emrg_tick.supervisor.running import Running
from emrg_tick.supervisor.sender import Sender
from emrg_tick.supervisor.watching import Commands
from emrg_tick.system.locks import Contended

# Seconds between two looks for a conversation that has come while others have their turns.
_LOOK_EVERY = 2
_MOST_THREADS = 8


class Wake:
    """`may_go_on` says whether more turns may start."""

    def __init__(
        self, commands: Commands, sender: Sender, run: Run, may_go_on: Callable[[], bool]
    ) -> None:
        self._commands, self._task, self._directory = commands, commands.task, commands.directory
        self._sender, self._run, self._may_go_on = sender, run, may_go_on
        self._served: set[str] = set()

    def serve(self, is_by_a_person: bool) -> None:
        """Returns once no turn goes on, and none can start. Raises Failure or Contended."""
        task, sender = self._task, self._sender
        sender.change(
            lambda old: settle.apply_runs(task, old, [Progress(self._run)], sender.clock())
        )
        in_progress: dict[Future[Answered], Run] = {}
        with ThreadPoolExecutor(1) as sending, ThreadPoolExecutor(_MOST_THREADS) as working:
            while True:
                while begun := self._begin_next(is_by_a_person):
                    in_progress[working.submit(self._take_turn, *begun)] = begun[0]
                if not in_progress:
                    return
                for ended in wait(in_progress, _LOOK_EVERY, FIRST_COMPLETED).done:
                    self._end(in_progress.pop(ended), ended.result())
                    sending.submit(self._send)

    def _begin_next(self, is_by_a_person: bool) -> tuple[Run, State] | None:
        id = os.urandom(12).hex()

        def begin(state: State) -> Change:
            now = self._sender.clock()
            pause = pause_of(pauses.read(self._directory, now), self._task.name)
            situation = Situation(self._task, now, self._inputs(now), pause=pause)
            return turns.begin_next(situation, state, id, self._served, is_by_a_person)

        # The turns in progress are seen to their end, even if no other can be recorded.
        with suppress(Failure, Contended):
            state = self._sender.change(begin) if self._may_go_on() else State()
            for turn in (one for one in state.turns if one.id == id):
                self._served.update(*turn.items.values())
                return turn, state
        return None

    def _inputs(self, now: Instant) -> TickInputs:
        if not (budget := self._commands.settings.max_cost_per_day):
            return TickInputs(now)
        stores = (TaskStore(self._directory, name) for name in known_tasks(self._directory))
        costs = [cost for store in stores for cost in store.state.costs]
        return TickInputs(now, overrun=budgets.overrun_of_all(costs, budget, now))

    def _take_turn(self, turn: Run, state: State) -> Answered:
        running = Running(self._commands, turn, [], on_start=lambda pid: None)
        return answer(running, state, {environment.WAKE_VARIABLE: self._run.id})

    def _end(self, turn: Run, answered: Answered) -> None:
        """Its messages are done, and its reply is in the outbox, in one write."""
        task, directory, sender = self._task, self._directory, self._sender

        def end(state: State) -> Change:
            return settle.end_turn(task, state, turn, answered.result, sender.clock())

        state = sender.change_patiently(end)
        if state.is_stopping or not answered.lines:
            return
        drafts = [entry.id for entry in state.outbox if entry.is_draft or entry.is_held]
        with suppress(Failure, Contended), directory.writing():
            file = memories.file_of(task.name, turn.conversation)
            lines = (
                *(memories.read(directory, file) or ()),
                *memories.without_replies(answered.lines, drafts),
            )
            memories.write(directory, file, lines[-task.memory :] if task.memory else ())

    def _send(self) -> None:
        """If another sender is at work, that one finds the reply."""
        lock = payloads.sender_lock(self._task.name)
        with suppress(Failure, Contended), self._directory.lock(lock, wait=2):
            self._sender.send_due(lambda: not self._commands.stop_signal)
