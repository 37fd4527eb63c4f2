"""The process that lives as long as one run, or one wake with all of its turns, and then sends the
answer. With no run, it sends what is due in the task's outbox.

It reads its job on stdin, and writes a handshake to stdout once the work has begun, or could not.
"""

import os
import pickle
import shutil
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from emrg_tick.decide import bookings
from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import ON_SUCCESS, SEND_TIME, Destination
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import Kind, Progress, Result, Run
from emrg_tick.model.state import State
from emrg_tick.model.words import cause
from emrg_tick.runners.command import environment, results
from emrg_tick.runners.command.launcher import Handshake, Job
from emrg_tick.runners.command.receipt import LOCK, RECEIPT, WORK, Receipt, lock_inode, read_receipt
from emrg_tick.state import payloads, records
from emrg_tick.state.store import VERSION, TaskStore
from emrg_tick.supervisor.running import Running, Stopwatch
from emrg_tick.supervisor.watching import Commands
from emrg_tick.system import files, locks, trees

if TYPE_CHECKING:
    from emrg_tick.supervisor.sender import Sender

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# A tick that is only looking holds a lock for an instant, and a person can wait for another sender.
_PATIENCE, _PATIENCE_BY_HAND = 1, 20
# Seconds after which a wake starts no further turn.
_LONGEST_WAKE = 900


class Supervisor:
    def __init__(self, job: Job) -> None:
        self.job, self.task, self.commands = job, job.task, Commands(job)
        self.directory = self.commands.directory
        self.watch, self.task_file = Stopwatch(), files.stamp_of(job.settings.tasks)
        self.lock: int | None = None
        self.has_told_the_tick = False

    def clock(self) -> Instant:
        """Under `--now` it stands still."""
        passed = self.watch.seconds() if self.job.settings.now is None else 0
        return round(self.job.now + passed, 3)

    def supervise(self) -> None:
        environment.export(environment.of_the_tick(self.job.settings))
        # A shell's `&` makes a tick ignore SIGINT, and the command would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in _STOP_SIGNALS:
            signal.signal(number, self.commands.on_signal)
        try:
            if self.job.run:
                self.take_the_run(self.job.run)
            else:
                self.work_the_outbox()
        except locks.Contended:
            self.tell_the_tick(Handshake(busy=True))
        except (OSError, Failure) as error:
            why = f"cannot record the run in {self.directory.path}: {cause(error)}"
            self.tell_the_tick(Handshake(error=why))
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        self.commands.drain()

    def take_the_run(self, run: Run) -> None:
        with locks.lock(self.commands.file(LOCK), _PATIENCE):
            state = TaskStore(self.directory, self.task.name).state
            if not self.is_wanted(run, state):
                raise locks.Contended
            self.lock = lock_inode(self.directory, self.task.name)
            # The last run's results must not count for this one, even if it is lost at once.
            files.remove(self.commands.file(results.RESULTS))
            self.commands.write(RECEIPT, self.receipt(Progress(run)))
            result = self.converse(run, state) if run.has_turns else self.attend(run, state)
            self.commands.write_patiently(RECEIPT, self.receipt(Progress(run, result)))
            if not result.launched:
                self.tell_the_tick(Handshake(failure=result.reason))
            # The task stays busy meanwhile, since on_success may use what the run has left.
            for entry in result.outgoing:
                self.settle_and_send(Progress(run, result), entry.id)

    def is_wanted(self, run: Run, state: State) -> bool:
        """A killed tick's supervisor can arrive after the next tick's has done the job."""
        receipt = read_receipt(self.directory, self.task.name)
        is_done = receipt is not None and receipt.progress.run.id == run.id
        return state.trigger is not None and state.trigger.id == run.id and not is_done

    def attend(self, run: Run, state: State) -> Result:
        def on_start(pid: int) -> None:
            self.tell_the_tick(Handshake())
            with suppress(OSError):
                self.commands.write(RECEIPT, self.receipt(Progress(run), pid))

        running = Running(self.commands, run, bookings.notes_for(run, state), on_start)
        if not self.task.has_content:
            return running.plainly()
        from emrg_tick.supervisor import answering

        self.begin_with_content()
        return answering.answer(running, state, {}).result

    def converse(self, run: Run, state: State) -> Result:
        """Its turns are settled one by one, so the result of the wake itself says nothing."""
        from emrg_tick.supervisor.conversing import Wake

        def may_go_on() -> bool:
            # The rest is left to a new wake, which gives way to the task's group.
            return self.is_undisturbed() and self.watch.seconds() < _LONGEST_WAKE

        self.begin_with_content()
        wake = Wake(self.commands, self.sender(), run, may_go_on)
        wake.serve(state.is_triggered_by_a_person)
        return Result(Kind.SUCCEEDED, round(run.started + self.watch.seconds(), 3))

    def begin_with_content(self) -> None:
        """The tick does not wait while that is fetched. A killed run may have left its own."""
        self.tell_the_tick(Handshake())
        shutil.rmtree(self.commands.file(WORK), ignore_errors=True)

    def is_undisturbed(self) -> bool:
        is_edited = files.stamp_of(self.job.settings.tasks) != self.task_file
        return not is_edited and not self.commands.stop_signal

    def settle_and_send(self, progress: Progress, id: str) -> None:
        """Whatever cannot be done now, the next tick does from the receipt."""
        from emrg_tick.decide import outbox, settle

        sender = self.sender()
        with suppress(Failure, locks.Contended):
            sender.change(lambda old: settle.apply_runs(self.task, old, [progress], self.clock()))
            with self.directory.lock(payloads.sender_lock(self.task.name), SEND_TIME):
                entry = outbox.find(TaskStore(self.directory, self.task.name).state, id)
                may_send = not self.commands.stop_signal and not sender.is_paused()
                # A tick's sender may have got there first.
                if entry and not entry.attempts and may_send:
                    sender.send(entry)

    def work_the_outbox(self) -> None:
        job, sender = self.job, self.sender()
        patience = _PATIENCE_BY_HAND if job.by_hand else _PATIENCE
        with self.directory.lock(payloads.sender_lock(self.task.name), patience):
            self.tell_the_tick(Handshake())
            if job.by_hand:
                sender.send(job.by_hand, is_by_hand=True)
            else:
                sender.send_due(self.is_undisturbed)

    def sender(self) -> "Sender":
        """A task with nothing to send loads none of this."""
        from emrg_tick.supervisor.on_success import OnSuccess
        from emrg_tick.supervisor.sender import Sender

        destinations: dict[str, Destination] = {}
        for name in self.task.destinations:
            if name == ON_SUCCESS:
                destinations[name] = OnSuccess(self.commands)
            else:
                from emrg_tick.supervisor.sources import Replying

                destinations[name] = Replying(self.commands, name, self.clock)
        return Sender(self.task.name, self.directory, destinations, self.clock)

    def receipt(self, progress: Progress, pid: int | None = None) -> bytes:
        birth = trees.birth(pid) if pid else None
        return records.dumps(Receipt(VERSION, progress, pid, birth, self.lock))

    def tell_the_tick(self, handshake: Handshake) -> None:
        """It reads only the first. If it is dead by now, the receipt tells the next one."""
        if not self.has_told_the_tick:
            self.has_told_the_tick = True
            with suppress(OSError):
                os.write(sys.stdout.fileno(), handshake.as_line())


if __name__ == "__main__":
    Supervisor(pickle.load(sys.stdin.buffer)).supervise()
