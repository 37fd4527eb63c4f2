"""The process that lives as long as one run of a command: it logs it, times it out, judges it,
and sends its answer. With no run, it sends what is due in the task's outbox.

It reads its job on stdin, and replies on stdout once the work has begun, or could not.
"""

import errno
import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from emrg_tick.agents.reports import Reports
from emrg_tick.decide import bookings
from emrg_tick.model.instants import DAY, Instant, iso_seconds
from emrg_tick.model.outbox import ON_SUCCESS, Content, OutboxEntry
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import Progress, Result, Run, handles_of, not_launched
from emrg_tick.model.state import State
from emrg_tick.model.words import cause, shorten, some_of
from emrg_tick.runners import answers
from emrg_tick.runners.command import environment, results
from emrg_tick.runners.command.launcher import Job, Reply
from emrg_tick.runners.command.receipt import LOCK, RECEIPT, Receipt, lock_inode, read_receipt
from emrg_tick.state import contents, records, sessions
from emrg_tick.state.store import VERSION, TaskStore
from emrg_tick.supervisor import judging
from emrg_tick.supervisor.watching import Child, Commands
from emrg_tick.system import files, locks, trees

if TYPE_CHECKING:
    from emrg_tick.supervisor.sender import Sender

# How often, a second apart, a result that cannot be written is tried again.
_MOST_TRIES = 7 * DAY
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# A tick that is only looking holds a lock for an instant, and a person can wait for another sender.
_PATIENCE, _PATIENCE_BY_HAND = 1, 20


class Supervisor:
    def __init__(self, job: Job) -> None:
        self.job, self.task, self.commands = job, job.task, Commands(job)
        self.directory = self.commands.directory
        self.began, self.began_by_the_clock = time.monotonic(), time.time()
        self.lock: int | None = None

    def seconds(self) -> float:
        """The monotonic clock leaves out a suspend, and the other may have been set back."""
        return max(time.monotonic() - self.began, time.time() - self.began_by_the_clock)

    def clock(self) -> Instant:
        return round(self.job.now + (self.seconds() if self.job.has_a_moving_clock else 0), 3)

    def supervise(self) -> None:
        environment.export(self.job.tick_env)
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
            _reply(Reply(busy=True))
        except (OSError, Failure) as error:
            _reply(Reply(error=f"cannot record the run in {self.directory.path}: {cause(error)}"))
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
            self.write(RECEIPT, self.receipt(Progress(run)))
            notes = bookings.notes_for(run, state)
            given = results.items_file(self.task, run, notes) if self.task.items else None
            result = self.attend(run, given)
            with suppress(OSError):
                files.remove(self.commands.file(results.ITEMS))
            self.write_patiently(RECEIPT, self.receipt(Progress(run, result)))
            if not result.launched:
                _reply(Reply(failure=result.reason))
            # The task stays busy meanwhile, since on_success may use what the run has left.
            for entry in result.outgoing:
                self.settle_and_send(Progress(run, result), entry.id)

    def is_wanted(self, run: Run, state: State) -> bool:
        """A killed tick's supervisor can arrive after the next tick's has done the job."""
        receipt = read_receipt(self.directory, self.task.name)
        is_done = receipt is not None and receipt.progress.run.id == run.id
        return state.trigger is not None and state.trigger.id == run.id and not is_done

    def attend(self, run: Run, given: dict[str, list[str]] | None) -> Result:
        """`given` is the file of items, if the task asks for one."""
        task, commands, reports = self.task, self.commands, Reports()
        commands.log(f"--- {iso_seconds(run.started)} started\n".encode())
        try:
            child = self.start_command(run, given, reports)
        except Failure as failure:
            commands.log_end(str(failure), seconds=0)
            return not_launched(run, str(failure))
        _reply(Reply())
        with suppress(OSError):
            self.write(RECEIPT, self.receipt(Progress(run), child.process.pid))
        bad_end = commands.wait(child, task.timeout, (environment.TRIGGER_VARIABLE, run.id))
        seconds, printed, secrets = self.seconds(), child.read_to_the_end(), commands.secrets

        report = reports.outcome(sessions.exchange(self.directory, reports.sessions))
        reported = results.Reported()
        if task.items:
            reported = results.read(commands.file(results.RESULTS), run, secrets)
        ended = round(run.started + seconds, 3)
        evidence = judging.Evidence(ended, bad_end, printed, report, reported)
        result = judging.judge(run, evidence, task.confirm, secrets)
        commands.log_end(result.reason, seconds)

        answer = report.answer if report else child.stdout.tail.decode("utf-8", "replace")
        result = result._replace(answer=answers.end_of(answer, answers.MAX_KEPT, secrets))
        if not task.on_success or not result.is_success:
            return result
        text = answers.without_confirm(answer, task.confirm)
        content = Content(answers.end_of(text, answers.MAX_DELIVERED, secrets), given)
        return result._replace(outgoing=(self.keep(run, content, ended),))

    def start_command(
        self, run: Run, given: dict[str, list[str]] | None, reports: Reports
    ) -> Child:
        """Raises Failure."""
        assert self.task.run
        variables = {environment.TRIGGER_VARIABLE: run.id} | self.write_items(given)
        with ExitStack() as opened:
            stdin = subprocess.DEVNULL
            if self.task.stdin:
                stdin = environment.open_stdin(self.task.stdin)
                opened.callback(os.close, stdin)
            return self.commands.start(self.task.run, variables, stdin, reports.read_line)

    def write_items(self, given: dict[str, list[str]] | None) -> dict[str, str]:
        """Returns the variables that name the files. Raises Failure."""
        if given is None:
            return {}
        items, reports = map(self.commands.file, (results.ITEMS, results.RESULTS))
        try:
            self.write(results.ITEMS, records.dumps(given))
            os.close(files.open_regular(reports, os.O_WRONLY | os.O_CREAT))
        except OSError as error:
            raise Failure(f"cannot write {items}: {cause(error)}") from None
        return {results.ITEMS_VARIABLE: items, results.RESULTS_VARIABLE: reports}

    def keep(self, run: Run, content: Content, ended: Instant) -> OutboxEntry:
        """Write the content of the entry that settling the run puts in the outbox."""
        id, data, handles = contents.entry_id(run.id), records.dumps(content), handles_of(run.items)
        self.write_patiently(contents.ending_of(id), data)
        about = shorten(some_of(handles, len(handles), most=2))
        return OutboxEntry(id, ON_SUCCESS, run.id, ended, len(data), about)

    def settle_and_send(self, progress: Progress, id: str) -> None:
        """Whatever cannot be done now, the next tick does from the receipt."""
        from emrg_tick.decide import outbox, settle

        sender = self.sender()
        with suppress(Failure, locks.Contended):
            sender.change(lambda old: settle.apply_runs(self.task, old, [progress], self.clock()))
            with self.directory.lock(contents.sender_lock(self.task.name), _PATIENCE):
                entry = outbox.find(TaskStore(self.directory, self.task.name).state, id)
                may_send = not self.commands.stop_signal and not sender.is_paused()
                # A tick's sender may have got there first.
                if entry and not entry.attempts and may_send:
                    sender.send(entry)

    def work_the_outbox(self) -> None:
        job, sender = self.job, self.sender()
        task_file = files.stamp_of(job.options["tasks"])

        def may_go_on() -> bool:
            is_edited = files.stamp_of(job.options["tasks"]) != task_file
            return not is_edited and not self.commands.stop_signal

        patience = _PATIENCE_BY_HAND if job.by_hand else _PATIENCE
        with self.directory.lock(contents.sender_lock(self.task.name), patience):
            _reply(Reply())
            if job.by_hand:
                sender.send(job.by_hand, is_by_hand=True)
            else:
                sender.send_due(may_go_on)

    def sender(self) -> "Sender":
        """A task with nothing to send loads none of this."""
        from emrg_tick.supervisor.on_success import OnSuccess
        from emrg_tick.supervisor.sender import Sender

        destinations = {ON_SUCCESS: OnSuccess(self.commands)}
        return Sender(self.task.name, self.directory, destinations, self.clock)

    def receipt(self, progress: Progress, pid: int | None = None) -> bytes:
        birth = trees.birth(pid) if pid else None
        return records.dumps(Receipt(VERSION, progress, pid, birth, self.lock))

    def write_patiently(self, ending: str, data: bytes) -> None:
        """Leaving with the result unwritten would have the run repeated, so it waits for room."""
        for _ in range(_MOST_TRIES):
            try:
                return self.write(ending, data)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                time.sleep(1)
        return self.write(ending, data)

    def write(self, ending: str, data: bytes) -> None:
        files.replace(self.commands.file(ending), data, self.commands.file(".run.tmp"))
        files.sync_folder(self.directory.path)


def _reply(reply: Reply) -> None:
    # The tick may be dead by now. The receipt tells the next one.
    with suppress(OSError):
        os.write(sys.stdout.fileno(), reply.as_line())


if __name__ == "__main__":
    Supervisor(pickle.load(sys.stdin.buffer)).supervise()
