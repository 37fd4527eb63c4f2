"""The runner for tasks without `run`: the EMRG daemon's manual trigger."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from emrg_tick.decide import stamps
from emrg_tick.decide.settle import apply_runs
from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import Diagnosis, Failure, Problem, Severity, diagnose, task_problem
from emrg_tick.model.run import Progress, Run
from emrg_tick.model.runner import Busy, RunnerStatus, Started, StartResult, Unavailable
from emrg_tick.model.settings import Settings
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, decoded
from emrg_tick.runners.base import Runner
from emrg_tick.runners.emrgd import folder, following, judging, sharing, traces
from emrg_tick.runners.emrgd.client import Away, Client
from emrg_tick.runners.emrgd.snapshot import DaemonSnapshot, due_time, remembered
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
from emrg_tick.tasks.projects import has_newer_daemon

_IF_UNKNOWN = (
    "run `emrg-tick check`, see that its `type` is built in or has a prompt in task-templates/, "
    f"and run {folder.RESTART}"
)


class EmrgdRunner(Runner):
    _client: Client

    def __init__(self, settings: Settings, directory: StateDir) -> None:
        self._settings, self._directory = settings, directory
        # Once away, it stays so for this tick: a silent daemon is waited for only once.
        self._away: Away | None = None
        self._rows: dict[str, dict[str, Any]] = {}
        # By task, the adopted messages as of the last look, and the `seen` last read or written.
        self._adopted: dict[str, tuple[str, ...]] = {}
        self._known: dict[str, tuple[str, ...]] = {}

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
        snapshot, checks = remembered(state), {}
        if file := sharing.file_of(task, self._directory, self._settings.home):
            shared, _ = sharing.read(self._directory, file)
            checks = sharing.checks(task, shared, corrected, now)
            snapshot = sharing.with_adopted(snapshot, shared, state)
            self._known[task.name] = shared.seen or ()
        if refusal := self._refusal(task):
            has_met_no_daemon = not snapshot.daemon and not refusal.problem
            return RunnerStatus(
                unavailable=refusal.reason + (_if_no_daemon([task]) if has_met_no_daemon else ""),
                problem=refusal.problem,
                is_unsure=state.open_run is not None or snapshot.slowed,
                memory=records.to_plain(snapshot),
                checks=checks,
            )
        if corrected is not state:
            # The time of the daemon's timer was worked out by another clock.
            snapshot = snapshot._replace(timer=None)
        runs, busy, snapshot = self._follow(task, _remembering(state, snapshot), now)
        self._adopted[task.name] = snapshot.adopted
        after, _ = apply_runs(task, corrected, runs, now)
        return RunnerStatus(
            runs,
            busy,
            problem=_if_unjudged(task, snapshot),
            memory=records.to_plain(snapshot),
            cadence=due_time(task, after, snapshot, now),
            checks=checks,
        )

    def _follow(self, task: Task, state: State, now: Instant) -> following.Followed:
        """The adopted messages go with the latest run, if that is a new one."""
        row, left = self._rows[task.name], traces.read(self._settings.home, task.name)
        judge = partial(_judge, task, state, traces.history_path(row))
        found = following.follow(row, self._client.identity, left, judge, self._advise, state, now)
        if not found.runs or found.runs[-1].run == state.run:
            return found
        *earlier, last = found.runs
        last = last._replace(run=_with_messages(last.run, found.snapshot.adopted))
        return found._replace(runs=(*earlier, last), snapshot=found.snapshot._replace(adopted=()))

    def _advise(self, is_recorded: bool) -> str:
        """Only the daemon's log has the cause of a run with no answer, such as a refused key."""
        home = self._settings.home
        return f"; see {folder.log(home)}" + ("" if is_recorded else _if_never_compacted(home))

    def publish(self, task: Task, state: State, now: Instant) -> None:
        if not (file := sharing.file_of(task, self._directory, self._settings.home)):
            return
        shared, plain = sharing.read(self._directory, file)
        ours = sharing.updated(shared, task, state, not self._refusal(task), now)
        # What the daemon has added since the last look stays, and the next look adopts it.
        known = {*self._known.get(task.name, shared.seen or ()), *(ours.seen or ())}
        self._known[task.name] = ours.seen or ()
        if added := [id for id in shared.seen or () if id not in known]:
            ours = ours._replace(seen=(*(ours.seen or ()), *added))
        if ours != shared:
            sharing.write(self._directory, file, ours, plain)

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
            return Started(Progress(_with_messages(run, self._adopted.get(task.name, ()))))
        return _refused(task, f"emrgd refused its trigger: {answer}")

    def log(self, task: str) -> bytes:
        """The last answer. The daemon keeps the rest."""
        with self.session():
            row = self._rows.get(task, {})
        home, state = self._settings.home, TaskStore(self._directory, task).state
        path, log = traces.history_path(row) or remembered(state).history, folder.log(home)
        span = following.last_span(row, traces.read(home, task), state, time.time())
        own = judging.own_steps(traces.last_steps(path), span) if span else None
        if own is None:
            text = f"The history of its runs cannot be read, or it has had none. See {log}."
        elif own and own[-1].kind is traces.StepKind.ANSWER:
            text = f"--- {own[-1].time[:19]} answered\n{own[-1].answer}"
        elif row.get("running"):
            text = f"Its run is still running. See {log}."
        else:
            text = f"Its last run left no answer. See {log}."
        return decoded(text).encode()

    def diagnose(self, tasks: Sequence[Task]) -> Iterator[Diagnosis]:
        from emrg_tick.runners.emrgd.diagnosis import try_compaction, try_prompt, try_record

        yield diagnose("emrgd", lambda: self._try_daemon(tasks))
        home = self._settings.home
        yield diagnose("compaction", partial(try_compaction, home))
        for task in tasks:
            row = self._rows.get(task.name)
            is_newer = following.is_newer(row) if row else has_newer_daemon(home)
            yield diagnose(f"prompt {task.name}", partial(try_prompt, home, task, is_newer))
            if row and following.serves(row):
                yield diagnose(f"task {task.name}", partial(try_record, home, task, row, is_newer))

    def _try_daemon(self, tasks: Sequence[Task]) -> str:
        with self.session():
            if away := self._away:
                advice = f"{_if_no_daemon(tasks)}, and check --daemon-url and --home"
                raise Failure(str(away) if away.severity else f"{away}{advice}")
        if unknown := ", ".join(task.name for task in tasks if self._refusal(task)):
            raise Failure(f"it does not know {unknown}; {_IF_UNKNOWN}")
        return f"it accepts the token and knows {count(len(tasks), 'task')}"

    def _refusal(self, task: Task) -> Unavailable | None:
        if self._away:
            return _unavailable(self._away)
        if following.serves(self._rows.get(task.name, {})):
            return None
        return _refused(task, f"emrgd does not know it; {_IF_UNKNOWN}")


def _judge(task: Task, state: State, history: str, span: judging.Span) -> judging.Judgement | None:
    found = judging.judge(traces.last_steps(history), span, task.confirm)
    # A daemon that has come to write somewhere else must not fail run after run.
    was_so_before = remembered(state).is_unjudged or remembered(state).was_traceless
    return None if found and found.is_traceless and was_so_before else found


def _remembering(state: State, snapshot: DaemonSnapshot) -> State:
    return state._replace(runner_memory=records.to_plain(snapshot))


def _with_messages(run: Run, ids: tuple[str, ...]) -> Run:
    ids = tuple(dict.fromkeys((*run.items.get(sharing.FEISHU, ()), *ids)))
    return run._replace(items=run.items | {sharing.FEISHU: ids}) if ids else run


def _if_never_compacted(home: Path) -> str:
    from emrg_tick.runners.emrgd import compaction

    with suppress(Failure):
        if (text := compaction.read(home)) is not None and not compaction.is_on(text):
            return (
                "; compaction is off, so the session may have outgrown the model: "
                f"{compaction.advice(home)}"
            )
    return ""


def _if_unjudged(task: Task, snapshot: DaemonSnapshot) -> Problem | None:
    if not task.confirm or not snapshot.is_unjudged:
        return None
    history = snapshot.history or "its history, as emrgd knows no folder for its agent"
    text = (
        f"its last run counts as done with no test of confirm, for want of an answer in {history}"
    )
    return task_problem(task.name, "confirm", f"{text}; run `emrg-tick doctor`")


def _if_no_daemon(tasks: Sequence[Task]) -> str:
    """A record with no `type` was not written for EMRG, so its `run` was probably forgotten."""
    if any(task.type for task in tasks):
        return f"; start it with {folder.RESTART}"
    return "; to start a command instead, give the task `run`"


def _unavailable(away: Away) -> Unavailable:
    problem = None if away.severity is None else Problem("emrgd", str(away), away.severity)
    return Unavailable(str(away), problem)


def _refused(task: Task, why: str) -> Unavailable:
    return Unavailable(why, task_problem(task.name, "emrgd", why, Severity.FAILURE))
