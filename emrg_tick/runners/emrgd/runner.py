"""The runner for tasks without `run`: the EMRG daemon's manual trigger."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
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
from emrg_tick.runners.emrgd import rounds, timer, traces
from emrg_tick.runners.emrgd.client import Away, Client
from emrg_tick.runners.emrgd.snapshot import SNAPSHOT, remembered
from emrg_tick.state.directory import StateDir

_OR_GIVE_RUN = "; to start a command instead, give the task `run`"
_IF_UNKNOWN = (
    "run `emrg-tick check`, see that its `type` is built in or has a prompt in task-templates/, "
    "and restart emrgd"
)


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
        corrected, _ = stamps.correct(state, now)
        checks, before = timer.own_checks(corrected), remembered(state)
        if refusal := self._refusal(task):
            has_met_no_daemon = not before.daemon and not refusal.problem
            return RunnerStatus(
                unavailable=refusal.reason + (_OR_GIVE_RUN if has_met_no_daemon else ""),
                problem=refusal.problem,
                is_unsure=state.open_run is not None or before.slowed,
                checks=checks,
            )
        if corrected is not state:
            # The time of the daemon's timer was worked out by another clock.
            state = state._replace(runner_memory=SNAPSHOT.encode(before._replace(timer=None)))
        left = traces.read(self._settings.home, task.name)
        seen = rounds.follow(self._rows[task.name], self._client.identity, left, state, now)
        memory = SNAPSHOT.encode(seen.snapshot)
        after, _ = apply_runs(task.name, corrected._replace(runner_memory=memory), seen.runs, now)
        turn = timer.turn(task, after, seen.snapshot, now)
        return RunnerStatus(seen.runs, busy=seen.busy, memory=memory, turn=turn, checks=checks)

    def start(self, task: Task, run: Run) -> StartResult:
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
            return Started(run)
        return _refused(task, f"emrgd refused its trigger: {answer}")

    def diagnose(self, tasks: Sequence[Task]) -> Iterable[Diagnosis]:
        return [diagnose("emrgd", lambda: self._try_daemon(tasks))]

    def _try_daemon(self, tasks: Sequence[Task]) -> str:
        with self.session():
            if away := self._away:
                advice = "; start or restart it, and check --daemon-url and --home" + _OR_GIVE_RUN
                raise Failure(str(away) if away.severity else f"{away}{advice}")
        if unknown := ", ".join(task.name for task in tasks if self._refusal(task)):
            raise Failure(f"it does not know {unknown}; {_IF_UNKNOWN}")
        return f"it accepts the token and knows {count(len(tasks), 'task')}"

    def _refusal(self, task: Task) -> Unavailable | None:
        if self._away:
            return _unavailable(self._away)
        if rounds.serves(self._rows.get(task.name, {})):
            return None
        return _refused(task, f"emrgd does not know it; {_IF_UNKNOWN}")


def _unavailable(away: Away) -> Unavailable:
    problem = None if away.severity is None else Problem("emrgd", str(away), away.severity)
    return Unavailable(str(away), problem)


def _refused(task: Task, why: str) -> Unavailable:
    return Unavailable(why, task_problem(task.name, "emrgd", why, Severity.FAILURE))
