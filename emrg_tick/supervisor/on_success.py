"""The destination `on_success`: a command of the user's, which gets the answer on stdin."""

import tempfile
import time
from contextlib import suppress

from emrg_tick.model.outbox import SEND_TIME, Fate, OutboxEntry, Outcome, Payload
from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.runners import answers
from emrg_tick.runners.command import results
from emrg_tick.runners.command.environment import OUTBOX_VARIABLE, TRIGGER_VARIABLE
from emrg_tick.state import records
from emrg_tick.supervisor.watching import Commands, RunningCommand
from emrg_tick.system import files

_ITEMS = ".sending.json"
_REFUSES_FOR_GOOD = 65
# What a shell exits with when a signal ends its program. A crash on Windows is above 255.
_WAS_KILLED = range(129, 160)


class OnSuccess:
    longest_wait = 6 * 3600

    def __init__(self, commands: Commands) -> None:
        self._commands = commands

    def send(self, entry: OutboxEntry, payload: Payload) -> Outcome:
        began, commands = time.monotonic(), self._commands
        commands.log(f"--- on_success started for {entry.id}\n".encode())
        try:
            child = self._start(entry, payload)
        except (Failure, OSError) as error:
            outcome = Outcome(Fate.TRY_AGAIN, cause(error))
        else:
            outcome = self._outcome_of(child, entry)
        with suppress(OSError):
            files.remove(commands.file(_ITEMS))
        commands.log_end(outcome.reason, time.monotonic() - began)
        return outcome

    def _start(self, entry: OutboxEntry, payload: Payload) -> RunningCommand:
        commands = self._commands
        variables = {TRIGGER_VARIABLE: entry.run_id, OUTBOX_VARIABLE: entry.id}
        if payload.items is not None:
            path = variables[results.ITEMS_VARIABLE] = commands.file(_ITEMS)
            files.replace(path, records.dumps(payload.items), commands.file(".sending.tmp"))
        # Unlike a pipe, a file cannot hold the sender up if the command does not read it.
        with tempfile.TemporaryFile(dir=commands.directory.path) as stdin:
            stdin.write(f"{payload.text}\n".encode() if payload.text else b"")
            stdin.seek(0)
            assert commands.task.on_success
            return commands.start(commands.task.on_success, variables, stdin.fileno())

    def _outcome_of(self, child: RunningCommand, entry: OutboxEntry) -> Outcome:
        commands, marker = self._commands, (OUTBOX_VARIABLE, entry.id)
        bad_end = commands.wait(child, SEND_TIME, marker)
        printed = child.read_to_the_end()
        if not bad_end:
            return Outcome(Fate.SENT)
        reason = bad_end.reason
        if said := answers.last_line(printed.later_stderr or printed.stdout):
            reason += f": {answers.quoted(said, commands.secrets)}"
        if bad_end.status is None or bad_end.status in _WAS_KILLED or bad_end.status > 255:
            return Outcome(Fate.UNKNOWN, reason)
        is_refused = bad_end.status == _REFUSES_FOR_GOOD
        return Outcome(Fate.REFUSED if is_refused else Fate.TRY_AGAIN, reason)
