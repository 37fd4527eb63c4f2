"""The runner for tasks without `run`: the EMRG daemon's manual trigger."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from emrg_tick.decide.runs import Sight
from emrg_tick.instants import Instant
from emrg_tick.problems import Level, Problem, about
from emrg_tick.runners import emrgd_rounds
from emrg_tick.runners.base import Runner
from emrg_tick.runners.emrgd_client import Away, Client
from emrg_tick.settings import Settings
from emrg_tick.state.folder import Folder
from emrg_tick.state.model import Run, State
from emrg_tick.tasks.record import Task


class EmrgdRunner(Runner):
    _client: Client

    def __init__(self, settings: Settings, folder: Folder) -> None:
        self._settings = settings
        # Once away, it stays so for this tick: a silent daemon is waited for only once.
        self._away: Away | None = None
        self._rows: dict[str, dict[str, Any]] = {}
        self._answers: dict[str, str] = {}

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

    def look(self, task: Task, state: State, now: Instant) -> Sight:
        if away := self._away:
            problem = None if away.level is None else Problem("emrgd", str(away), away.level)
            return Sight(away=str(away), problem=problem)
        row, answer = self._rows.get(task.name), self._answers.get(task.name)
        if answer not in (None, "running"):
            return _refusal(task, f"emrgd refused its trigger: {answer}")
        if row is None or not emrgd_rounds.serves(row):
            return _refusal(task, "emrgd does not know it; run `emrg-tick check`, or restart emrgd")
        if answer and not row.get("running"):
            # The round that was in the way is over already. The next tick will see how it went.
            return Sight(busy=True)
        return emrgd_rounds.follow(row, self._client.identity, self._log_time(task), state, now)

    def start(self, task: Task, trigger_id: str, now: Instant) -> Run | None:
        try:
            if not self._away:
                answer = self._client.trigger(task.name)
                if answer == "triggered":
                    return Run(trigger_id, now)
                self._answers[task.name] = answer
                self._rows[task.name] = self._client.rows().get(task.name, {})
        except Away as away:
            self._away = away
        return None

    def _log_time(self, task: Task) -> Instant | None:
        log = os.path.join(self._settings.home, "logs", "task-runs", f"{task.name}.jsonl")
        try:
            return round(os.stat(log).st_mtime, 3)
        except OSError:
            return None


def _refusal(task: Task, why: str) -> Sight:
    return Sight(away=why, problem=about(task.name, "emrgd", why, Level.FAILURE))
