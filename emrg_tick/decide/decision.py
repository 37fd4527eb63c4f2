"""Task + state + what the runner and the conditions say + now -> a decision with its reason."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from emrg_tick import cadence
from emrg_tick.conditions import CONDITIONS
from emrg_tick.conditions.base import Finding, Judge
from emrg_tick.decide import checks, queue, runs, stamps, timing
from emrg_tick.decide.runs import Sight
from emrg_tick.instants import Instant, iso_seconds, reached
from emrg_tick.problems import Problem, about, happened
from emrg_tick.state.history import Event
from emrg_tick.state.model import CADENCE, MANUAL, MESSAGES, State, Verdict
from emrg_tick.state.pauses import Pause
from emrg_tick.tasks.record import Task
from emrg_tick.words import clock, count, duration

_BLOCKED_TOO_LONG = 15 * 60


class Action(StrEnum):
    RUN = "run"
    WAIT = "wait"
    BUSY = "busy"
    PAUSED = "paused"
    DISABLED = "disabled"
    INVALID = "invalid"


@dataclass(frozen=True)
class Moment:
    """What a tick brings to each of its decisions."""

    # When it began: checks are due, and are stamped, as of then.
    began: Instant
    # The conditions whose sources have been read.
    judges: Mapping[str, Judge] = field(default_factory=dict)
    manual: bool = False


@dataclass(frozen=True)
class Decision:
    name: str
    action: Action
    reason: str
    state: State = field(default_factory=State)
    task: Task | None = None
    causes: tuple[str, ...] = ()
    # If the trigger was delivered: the state as it was just before.
    before: State | None = None
    next_run: Instant | None = None
    # Until then, a tick has nothing to do for this task unless a file changes.
    quiet_until: Instant = 0
    findings: dict[str, Finding] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def delivered(self) -> bool:
        return self.before is not None


def decide(
    task: Task, state: State, sight: Sight, pause: Pause | None, moment: Moment, now: Instant
) -> Decision:
    return _Deciding(task, state, sight, moment, now).decide(pause)


def standing_problems(task: Task, state: State, now: Instant) -> list[Problem]:
    problems = checks.problems(task, state, now)
    if state.failed:
        streak = f" ({count(state.failures, 'failure')} in a row)" if state.failures > 1 else ""
        advice = f"; see `emrg-tick logs {task.name}`" if task.run else ""
        text = f"its run of {clock(state.failed.started, now)} failed: {state.failed.failure}"
        problems.append(about(task.name, "run", text + streak + advice))
    if state.denied:
        text = f"its agent was denied {', '.join(state.denied)}; allow what it needs, and no more"
        problems.append(about(task.name, "denied", text))
    return problems


class _Deciding:
    """The working notes of one call of `decide`."""

    def __init__(
        self, task: Task, state: State, sight: Sight, moment: Moment, now: Instant
    ) -> None:
        self.task, self.state, self.sight, self.moment = task, state, sight, moment
        self.now = now
        self.findings: dict[str, Finding] = {}
        self.events: list[Event] = []
        self.problems: list[Problem] = []

    def decide(self, pause: Pause | None) -> Decision:
        self.state, ahead = stamps.pull_back(self.state, self.now)
        if ahead:
            text = f"a stamp lay in the future ({iso_seconds(ahead)}); it is pulled back to now"
            self.problems.append(happened(self.task.name, "clock", text))
        # Noticing a run marks messages read, which a pause must not.
        if not (pause and self.state.unread):
            self.state, self.events = runs.absorb(self.task.name, self.state, self.sight, self.now)
        if not self.task.enabled:
            self.withdraw(list(self.state.causes), "the task is disabled")
            return self.answer(Action.DISABLED, "enabled is false", None, float("inf"))
        if pause:
            until = pause.until or float("inf")
            return self.answer(Action.PAUSED, pause.describe(self.now), None, until)
        last_poll = self.state.answers.get(MESSAGES)
        self.check()
        if (poll := self.state.answers.get(MESSAGES)) and poll.gap and poll is not last_poll:
            self.note("problem", checks.describe_gap(poll, self.now), (MESSAGES,))
        if self.moment.manual:
            self.state = queue.add(self.state, MANUAL, self.now)
        self.problems += standing_problems(self.task, self.state, self.now)
        if self.sight.problem:
            self.problems.append(self.sight.problem)
        return self.busy() if self.sight.busy else self.idle()

    def check(self) -> None:
        task, began = self.task, min(self.moment.began, self.now)
        gone = [name for name in self.state.causes if name not in (CADENCE, MANUAL, *task.when)]
        self.withdraw(gone, "the condition is no longer in when")
        self.state = checks.adopt(self.state)
        for name in task.when:
            if not (judge := self.moment.judges.get(name)):
                continue
            # A poll made for this task counts, even if a newer daemon has just moved the clock.
            last = self.state.answers.get(name)
            polled = CONDITIONS[name].slow and not (last and last.at == began)
            due = polled or checks.is_due(task, self.state, name, began)
            if not due and not checks.needs_reading_again(task, self.state, name, self.now):
                continue
            finding = self.findings[name] = judge(task, self.state)
            if due:
                self.state = checks.record(self.state, name, finding, began, self.now)
                if finding.verdict is Verdict.UNKNOWN:
                    self.note("unknown", finding.reason, (name,))
                if finding.verdict is Verdict.HOLDS and not self.sight.busy:
                    self.state = queue.add(self.state, name, self.now)
            elif finding.verdict is Verdict.UNKNOWN:
                text = f"{name} is unknown, so its trigger stands: {finding.reason}"
                self.problems.append(happened(task.name, f"again:{name}", text))
            if name in self.state.causes and checks.has_lapsed(self.state, name, finding):
                self.withdraw([name], finding.reason)

    def busy(self) -> Decision:
        run = self.state.open_run
        reason = f"running since {clock(run.started, self.now)}" if run else "it is running"
        if self.state.trigger:
            reason += "; its trigger waits for the run to end"
        elif any(finding.verdict is Verdict.HOLDS for finding in self.findings.values()):
            reason += "; what holds is checked again afterwards"
        next_run = cadence.next_due(self.task, self.state.last_run, self.now)
        return self.answer(Action.BUSY, reason, next_run, self.now)

    def idle(self) -> Decision:
        task, now, watch = self.task, self.now, self.sight.watch
        due, why, next_run = (
            timing.daemon_turn(task, self.state, watch, now)
            if watch
            else timing.own_turn(task, self.state, now)
        )
        self.state = (
            queue.add(self.state, CADENCE, now) if due else queue.drop(self.state, [CADENCE])
        )
        next_checks = (checks.next_check(task, self.state, name, now) for name in task.when)
        quiet_until = min(next_run, (watch and watch.timer) or next_run, *next_checks)
        if not self.state.trigger:
            return self.answer(Action.WAIT, why, next_run, quiet_until)

        causes = self.state.causes
        reasons = "; ".join(why if cause == CADENCE else self.reason(cause) for cause in causes)
        wakes = [self.earliest_wake(name) for name in causes if name in task.when]
        if due or MANUAL in causes or reached(min(wakes)[0], now):
            return self.run(reasons)
        at, put_off = min(wakes)
        if not self.state.trigger.put_off:
            self.note("deferred", put_off, tuple(causes))
        self.mark_trigger(put_off=True, blocked=None)
        reason = f"{reasons}; the wake is {put_off}"
        return self.answer(Action.WAIT, reason, min(at, next_run), min(at, quiet_until))

    def earliest_wake(self, name: str) -> tuple[Instant, str]:
        at, why = timing.earliest_wake(self.task, self.state, name, self.now)
        if reached(at, self.now) and not CONDITIONS[name].slow and name not in self.findings:
            return self.now + 60, f"due at the next tick, which reads {name} again first"
        return at, why

    def run(self, reason: str) -> Decision:
        assert self.state.trigger
        blocked = (self.state.trigger.blocked or self.now) if self.sight.away else None
        self.mark_trigger(put_off=self.state.trigger.put_off, blocked=blocked)
        if blocked:
            reason += f"; its trigger waits, because {self.sight.away}"
            if reached(blocked + _BLOCKED_TOO_LONG, self.now):
                text = f"its trigger has waited {duration(self.now - blocked)}: {self.sight.away}"
                self.problems.append(about(self.task.name, "waiting", text))
        return self.answer(Action.RUN, reason, self.now, self.now)

    def reason(self, cause: str) -> str:
        if cause == MANUAL:
            return "triggered by hand"
        last = self.findings.get(cause) or self.state.answers.get(cause)
        if last and last.verdict is Verdict.HOLDS:
            return last.reason
        if self.state.failures and self.state.unread:
            return f"a failed run gave {count(len(self.state.unread), 'message')} back"
        return f"{cause} held at {clock(self.state.causes[cause], self.now)}"

    def mark_trigger(self, put_off: bool, blocked: Instant | None) -> None:
        assert self.state.trigger
        trigger = replace(self.state.trigger, put_off=put_off, blocked=blocked)
        self.state = replace(self.state, trigger=trigger)

    def withdraw(self, causes: list[str], why: str) -> None:
        if causes:
            self.state = queue.drop(self.state, causes)
            self.note("withdrawn", why, tuple(causes))

    def note(self, kind: str, detail: str, causes: tuple[str, ...]) -> None:
        self.events.append(Event(self.now, self.task.name, kind, detail, causes))

    def answer(
        self, action: Action, reason: str, next_run: Instant | None, quiet_until: Instant
    ) -> Decision:
        return Decision(
            self.task.name,
            action,
            reason,
            self.state,
            self.task,
            causes=tuple(self.state.causes),
            next_run=next_run,
            # A run can end, or lose its supervisor, with no file changing.
            quiet_until=self.now if self.state.open_run else quiet_until,
            findings=self.findings,
            events=tuple(self.events),
            problems=tuple(self.problems),
        )
