"""One tick's record: what it has decided and started, what went wrong, and its final report."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from emrg_tick.decide import holds
from emrg_tick.decide.budgets import Overrun
from emrg_tick.decide.situation import TickInputs
from emrg_tick.engine.world import World
from emrg_tick.model.decision import Action, Decision
from emrg_tick.model.event import Event, EventKind
from emrg_tick.model.instants import NEVER, SLACK, Instant
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.problems import Failure, Problem, Severity, task_problem
from emrg_tick.model.reading import Reading
from emrg_tick.model.run import Run
from emrg_tick.model.runner import Started, StartResult
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value
from emrg_tick.model.words import duration
from emrg_tick.runners.command.receipt import LOCK
from emrg_tick.state import alert_log, answers, history, payloads
from emrg_tick.state.directory import Unwritable
from emrg_tick.state.store import TaskStore, own_file
from emrg_tick.system.faults import unexpected
from emrg_tick.system.locks import Contended
from emrg_tick.tasks import load
from emrg_tick.tasks.document import Document
from emrg_tick.tasks.load import Record

_STUCK_AFTER = 900


class Journal:
    def __init__(self, world: World) -> None:
        self.world = world
        # The task file as this tick read it. Nothing starts once that has changed.
        self.task_file: Document | None = None
        # Every valid task in it.
        self.tasks: Sequence[Task] = ()
        self.inputs = TickInputs(world.clock(), zone=world.zone)
        self._decisions: dict[str, Decision] = {}
        # How each hand-over of this tick went.
        self.starts: dict[str, StartResult] = {}
        # The tasks that have the turn to start, and first wait for a poll of their own.
        self.awaiting_poll: dict[str, Task] = {}
        # Whether a task with no valid record has a run that is not known to have ended.
        self.has_unlisted_run = False
        self.problems: list[Problem] = []
        # Why any task was left undecided.
        self.stopped: str | None = None
        self._events: list[Event] = []

    @property
    def decisions(self) -> Mapping[str, Decision]:
        return self._decisions

    def record(self, decision: Decision) -> Decision:
        """The one place where a tick's decisions change. A task that is decided again keeps what
        this tick found before, and a run that it has started stays its outcome."""
        if earlier := self._decisions.get(decision.name):
            one_offs = [
                one for one in earlier.problems if one.one_off and one not in decision.problems
            ]
            outcome = earlier if earlier.hand_over and not decision.hand_over else decision
            decision = outcome._replace(
                state=decision.state if decision.task else outcome.state,
                findings=earlier.findings | decision.findings,
                problems=(*one_offs, *decision.problems),
            )
        self._decisions[decision.name] = decision
        return decision

    @property
    def started(self) -> dict[str, Run]:
        starts = self.starts.items()
        return {name: one.progress.run for name, one in starts if isinstance(one, Started)}

    @property
    def starts_taken(self) -> int:
        """How much of `--max-starts` is used up."""
        return len(self.started) + len(self.awaiting_poll)

    def keep_readings(self, condition: str, readings: Mapping[str, Reading]) -> None:
        self.inputs = self.inputs._replace(readings=self.inputs.readings | {condition: readings})

    @contextmanager
    def guarding_directory(self) -> Iterator[None]:
        """Trouble with the directory as a whole ends the work within, and is remembered."""
        try:
            yield
        except Contended:
            self.stopped = self.stopped or "another tick is at work"
            self._report_stuck_tick()
        except Failure as failure:
            self.stopped = str(failure)
            self.report_failure("state", failure)

    def report_failure(self, topic: str, failure: Failure) -> None:
        topic = "unwritable" if isinstance(failure, Unwritable) else topic
        self.problems.append(Problem(topic, str(failure), failure.severity))

    def report_if_unwritable(self) -> None:
        """That stays a problem even while there is nothing to write."""
        directory = self.world.directory
        try:
            if not directory.looks_writable() or alert_log.is_kept_elsewhere(directory):
                directory.try_writing()
        except Failure as failure:
            self.report_failure("state", failure)

    def _report_stuck_tick(self) -> None:
        last, now = self.world.directory.last_tick(), self.world.clock()
        if last and now - last > _STUCK_AFTER:
            text = (
                f"no tick has finished for {duration(now - last)}, and another emrg-tick keeps "
                "its lock; if that one is stopped or stuck, continue or end it"
            )
            self.problems.append(Problem("stuck", text))

    @contextmanager
    def guarding_task(self, name: str) -> Iterator[None]:
        """One task's trouble stops that task alone."""
        try:
            yield
        except Contended:
            raise
        except Unwritable as failure:
            self.report_failure("state", failure)
            self.record(Decision(name, Action.INVALID, str(failure)))
        except Exception as error:
            why = str(error) if isinstance(error, Failure) else unexpected(error)
            self.problems.append(task_problem(name, "state", why, Severity.FAILURE))
            self.record(Decision(name, Action.INVALID, why))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the state lock. What happened within it then goes into the history."""
        with self.world.directory.writing():
            yield
            events, self._events = self._events, []
            try:
                history.append(self.world.directory, events)
            except Failure as failure:
                self.report_failure("history", failure)

    def note(self, *events: Event) -> None:
        self._events += events

    def load(self, name: str) -> TaskStore:
        """Only within `writing`, as is `save`."""
        store = self.world.store(name)
        directory, now, outbox = self.world.directory, self.world.clock(), tuple[OutboxEntry, ...]()
        if store.is_blank and directory.stamp_of(own_file(name, LOCK)):
            # It has run before, so it has lost its state, and may have left answers behind.
            outbox = payloads.recovered(directory, name, now)
        for problem in store.tidy(now, outbox):
            self.problems.append(problem)
            self.note(Event(self.world.clock(), name, EventKind.PROBLEM, problem.text))
        return store

    def save(self, decision: Decision, store: TaskStore, force_write: bool = False) -> Decision:
        """Returns the decision as it was saved, for `record`."""
        saved = self.save_state(store, decision.state, decision.events, force_write)
        if task := decision.task:
            self.world.runner(task.runner).publish(task, saved, self.world.clock())
        return decision._replace(state=saved, events=())

    def save_state(
        self, store: TaskStore, state: State, events: Sequence[Event], force_write: bool = False
    ) -> State:
        # The answers go first, since the runner is not asked again once the state has a run's end.
        try:
            answers.keep(self.world.directory, events)
        except Failure as failure:
            self.report_failure("answers", failure)
        saved = store.save(state, force_write)
        # Only now, or the history would tell of a step that the next tick takes again.
        self.note(*events)
        return saved


class Report(Value):
    now: Instant
    decisions: list[Decision]
    problems: list[Problem]
    # False if it left work to another tick, or broke off.
    complete: bool
    # How far the budget for all tasks is passed, if it is.
    overrun: Overrun | None = None
    has_unlisted_run: bool = False

    @property
    def status(self) -> int:
        return int(max((problem.severity for problem in self.problems), default=0))

    @property
    def quiet_until(self) -> Instant:
        """Until then a tick has nothing to do, unless a file changes or a run ends."""
        return min((decision.quiet_until for decision in self.decisions), default=NEVER) - SLACK

    @property
    def has_open_run(self) -> bool:
        listed = (one.state.open_run or one.is_running for one in self.decisions)
        return self.has_unlisted_run or any(listed)


def gather(records: Sequence[Record], journal: Journal) -> Report:
    problems = load.errors(records)
    decisions = [_decision_for(record, journal) for record in records]
    problems += [problem for decision in decisions for problem in decision.problems]
    problems += holds.problems(decisions, journal.inputs.began, journal.inputs.zone)
    distinct = {problem.key: problem for problem in problems + journal.problems}
    inputs, is_complete = journal.inputs, not journal.stopped
    return Report(
        inputs.began,
        decisions,
        list(distinct.values()),
        is_complete,
        inputs.overrun,
        journal.has_unlisted_run,
    )


def _decision_for(record: Record, journal: Journal) -> Decision:
    if not record.task:
        reason = "; ".join(error.text for error in record.errors)
        return Decision(record.name, Action.INVALID, reason, quiet_until=NEVER)
    if decision := journal.decisions.get(record.name):
        return decision
    return Decision(record.name, Action.WAIT, journal.stopped or "", task=record.task)
