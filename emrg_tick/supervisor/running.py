"""One run: starting its command or its agent, waiting for it, and judging what it has left."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from emrg_tick.agents.base import AgentReport
from emrg_tick.agents.reports import Reports
from emrg_tick.model.instants import iso_seconds
from emrg_tick.model.outbox import OutboxEntry, Payload
from emrg_tick.model.problems import Failure
from emrg_tick.model.run import Batch, Result, Run, handles_of, not_launched
from emrg_tick.model.words import shorten, some_of
from emrg_tick.runners import answers
from emrg_tick.runners.command import environment, results
from emrg_tick.state import payloads, records, sessions
from emrg_tick.supervisor import judging
from emrg_tick.supervisor.watching import Commands, RunningCommand
from emrg_tick.system import files
from emrg_tick.system.faults import failing_as


class Stopwatch:
    def __init__(self) -> None:
        self._began = time.monotonic(), time.time()

    def seconds(self) -> float:
        """The monotonic clock leaves out a suspend, and the other may have been set back."""
        return max(time.monotonic() - self._began[0], time.time() - self._began[1])


class Ended(NamedTuple):
    result: Result
    # The whole of its answer, without its `confirm` line and with its secrets masked.
    text: str = ""
    report: AgentReport | None = None


class Running:
    """`on_start` is given the id of the run's process."""

    def __init__(
        self, commands: Commands, run: Run, notes: list[str], on_start: Callable[[int], None]
    ) -> None:
        self.commands, self.task, self.run, self.notes = commands, commands.task, run, notes
        self.reports, self._on_start, self._watch = Reports(), on_start, Stopwatch()
        commands.log(f"--- {iso_seconds(run.started)} started\n".encode())

    def plainly(self) -> Result:
        """For a command that is given no content."""
        try:
            ended = self.judge(self.start_command({}))
        except Failure as failure:
            ended = Ended(not_launched(self.run, str(failure)))
        result = self.finish(ended.result)
        if not self.task.on_success or not result.is_success:
            return result
        return result._replace(outgoing=(self.for_on_success(result, ended.text),))

    def start_command(self, variables: dict[str, str]) -> RunningCommand:
        """Raises Failure."""
        assert self.task.run
        variables = variables | {environment.TRIGGER_VARIABLE: self.run.id} | self._write_items()
        with ExitStack() as opened:
            stdin = subprocess.DEVNULL
            if self.task.stdin:
                stdin = environment.open_stdin(self.task.stdin)
                opened.callback(os.close, stdin)
            return self.commands.start(self.task.run, variables, stdin, self.reports.read_line)

    def _write_items(self) -> dict[str, str]:
        """Returns the variables that name the files, if the task asks for them. Raises Failure."""
        if not self.task.items:
            return {}
        items, reports = map(self.commands.file, (results.ITEMS, results.RESULTS))
        with failing_as(f"cannot write {items}"):
            given = results.items_file(self.task, self.run, self.notes)
            self.commands.write(results.ITEMS, records.dumps(given))
            os.close(files.open_regular(reports, os.O_WRONLY | os.O_CREAT | os.O_TRUNC))
        return {results.ITEMS_VARIABLE: items, results.RESULTS_VARIABLE: reports}

    def judge(self, child: RunningCommand) -> Ended:
        """It first waits for the child."""
        task, run, commands = self.task, self.run, self.commands
        self._on_start(child.process.pid)
        bad_end = commands.wait(child, task.timeout, (environment.TRIGGER_VARIABLE, run.id))
        ended = round(run.started + self._watch.seconds(), 3)
        printed, secrets = child.read_to_the_end(), commands.secrets
        # An `agent` resumes no session, and reports on its items in its answer.
        counted, reported = {}, results.Reported()
        if task.run:
            counted = sessions.exchange(commands.directory, self.reports.sessions)
        if task.run and task.items:
            reported = results.read(commands.file(results.RESULTS), run, secrets)
        report = self.reports.outcome(counted)
        evidence = judging.Evidence(ended, bad_end, printed, report, reported, task.has_content)
        result = judging.judge(run, evidence, task.confirm, secrets)

        answer = report.answer if report else child.stdout.tail.decode("utf-8", "replace")
        result = result._replace(answer=answers.end_of(answer, answers.MAX_KEPT, secrets))
        text = answers.without_confirm(answer, task.confirm)
        return Ended(result, answers.end_of(text, answers.MAX_DELIVERED, secrets), report)

    def finish(self, result: Result) -> Result:
        self.commands.log_end(result.reason, result.ended - self.run.started)
        with suppress(OSError):
            files.remove(self.commands.file(results.ITEMS))
        return result

    def for_on_success(self, result: Result, text: str) -> OutboxEntry:
        done = self.run._replace(items=_done(self.run, result))
        items = results.items_file(self.task, done, self.notes) if self.task.items else None
        handles = handles_of(done.items)
        return self.keep(Payload(text, items), result, some_of(handles, most=2))

    def keep(self, payload: Payload, result: Result, about: str) -> OutboxEntry:
        """Write the payload of an entry that settling the run puts in the outbox."""
        id, data = payloads.entry_id(self.run.id, payload.to), records.dumps(payload)
        self.commands.write_patiently(payloads.ending_of(id), data)
        return OutboxEntry(id, payload.to, self.run.id, result.ended, len(data), shorten(about))


def _done(run: Run, result: Result) -> Batch:
    """For a run that has succeeded."""

    def is_done(name: str, id: str) -> bool:
        return name not in result.per_item or result.per_item[name][id].is_done

    return {name: tuple(id for id in ids if is_done(name, id)) for name, ids in run.items.items()}
