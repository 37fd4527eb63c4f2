"""The runner for tasks without `run`: the EMRG daemon's manual trigger."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from emrg_tick.decide import stamps
from emrg_tick.decide.runs import apply_runs
from emrg_tick.model.diagnosis import Diagnosis, diagnose
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Failure, Problem, Severity, task_problem
from emrg_tick.model.run import Run
from emrg_tick.model.runner import Busy, RunnerStatus, Started, StartResult, Unavailable
from emrg_tick.model.settings import Settings
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import count
from emrg_tick.runners.base import Runner
from emrg_tick.runners.emrgd import rounds, timer
from emrg_tick.runners.emrgd.client import Away, Client
from emrg_tick.runners.emrgd.snapshot import SNAPSHOT
from emrg_tick.state.directory import StateDir


class EmrgdRunner(Runner):
    _client: Client

    def __init__(self, settings: Settings, directory: StateDir) -> None:
        self._settings = settings
        # Once away, it stays so for this tick: a silent daemon is waited for only once.
        self._away: Away | None = None
        self._rows: dict[str, dict[str, Any]] = {}

    @contextmanager
    def session(self) -> Iterator[None]:
        with ExitStack() as closing:
            try:
                if not self._away:
                    self._client = Client(self._settings.daemon_url, self._settings.home, closing)
                    self._rows = self._client.rows()
            except Away as away:
                self._away = away
            yield

    def look(self, task: Task, state: State, now: Instant) -> RunnerStatus:
        corrected, _ = stamps.pull_back(state, now)
        checks = timer.own_checks(corrected)
        if refusal := self._refusal(task):
            return RunnerStatus(unavailable=refusal.reason, problem=refusal.problem, checks=checks)
        row = self._rows[task.name]
        seen = rounds.follow(row, self._client.identity, self._log_time(task), state, now)
        memory = SNAPSHOT.encode(seen.snapshot)
        after, _ = apply_runs(task.name, replace(corrected, runner_memory=memory), seen.runs, now)
        turn = timer.turn(task, after, seen.snapshot, now)
        return RunnerStatus(seen.runs, seen.busy, memory=memory, turn=turn, checks=checks)

    def start(self, task: Task, trigger_id: str, now: Instant) -> StartResult:
        if self._away:
            return _unavailable(self._away)
        try:
            answer = self._client.trigger(task.name)
            if answer == "running":
                self._rows[task.name] = self._client.rows().get(task.name, {})
                return Busy()
        except Away as away:
            self._away = away
            return _unavailable(away)
        if answer == "triggered":
            return Started(Run(trigger_id, now))
        return _refused(task, f"emrgd refused its trigger: {answer}")

    def diagnose(self, tasks: Sequence[Task]) -> Iterable[Diagnosis]:
        return [diagnose("emrgd", lambda: self._try_daemon(tasks))]

    def _try_daemon(self, tasks: Sequence[Task]) -> str:
        with self.session():
            if away := self._away:
                advice = "; start or restart it, and check --daemon-url and --home"
                raise Failure(str(away) if away.severity else f"{away}{advice}")
        if unknown := ", ".join(task.name for task in tasks if self._refusal(task)):
            raise Failure(f"it does not know {unknown}; run `emrg-tick check`, or restart it")
        return f"it accepts the token and knows {count(len(tasks), 'task')}"

    def _refusal(self, task: Task) -> Unavailable | None:
        if self._away:
            return _unavailable(self._away)
        if rounds.serves(self._rows.get(task.name, {})):
            return None
        return _refused(task, "emrgd does not know it; run `emrg-tick check`, or restart emrgd")

    def _log_time(self, task: Task) -> Instant | None:
        log = os.path.join(self._settings.home, "logs", "task-runs", f"{task.name}.jsonl")
        try:
            return round(os.stat(log).st_mtime, 3)
        except OSError:
            return None


def _unavailable(away: Away) -> Unavailable:
    problem = None if away.severity is None else Problem("emrgd", str(away), away.severity)
    return Unavailable(str(away), problem)


def _refused(task: Task, why: str) -> Unavailable:
    return Unavailable(why, task_problem(task.name, "emrgd", why, Severity.FAILURE))
