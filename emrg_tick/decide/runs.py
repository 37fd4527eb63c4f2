"""What a run's start and end do to a task's state, whoever started it."""

from dataclasses import dataclass, replace

from emrg_tick.decide import queue
from emrg_tick.instants import DAY, SLACK, Instant
from emrg_tick.problems import Problem
from emrg_tick.state.history import Event
from emrg_tick.state.model import CADENCE, MANUAL, MESSAGES, Run, State, Watch
from emrg_tick.words import duration


@dataclass(frozen=True)
class Sight:
    """What a runner can tell of a task."""

    # Runs that have started or ended, oldest first. Telling of one twice does no harm.
    runs: tuple[Run, ...] = ()
    busy: bool = False
    # Why the runner cannot start the task, and the problem if that is one.
    away: str | None = None
    problem: Problem | None = None
    # Given by a runner that keeps a timer of its own.
    watch: Watch | None = None


def absorb(name: str, state: State, sight: Sight, now: Instant) -> tuple[State, list[Event]]:
    events = []
    for run in sight.runs:
        if not state.run or run.id != state.run.id:
            state = _begin(state, run, now)
            assert state.run
            events.append(Event(state.run.started, name, "started", "", state.run.causes))
        if (current := state.open_run) and run.ended is not None:
            ended = min(max(run.ended, current.started), now)
            run = replace(run, started=current.started, causes=current.causes, ids=current.ids)
            seconds = round(max(0.0, (run.ended or 0) - run.started), 3)
            state = _end(state, replace(run, ended=ended))
            kind = "failed" if run.failure else "succeeded"
            detail = _describe_end(run, seconds)
            events.append(Event(ended, name, kind, detail, run.causes, seconds, run.usage))
    if sight.watch:
        if sight.watch != state.watch:
            state = replace(state, watch=sight.watch)
        # A newer daemon's unlocked write can undo ours.
        if state.run and (state.last_run or 0) < state.run.started:
            state = replace(state, last_run=state.run.started)
    return state, events


def _describe_end(run: Run, seconds: float) -> str:
    if run.failure:
        return run.failure
    denied = f"; it was denied {', '.join(run.denied)}" if run.denied else ""
    return f"took {duration(seconds)}{denied}"


def _begin(state: State, run: Run, now: Instant) -> State:
    """A run satisfies what was found before it started, and nothing later."""
    ours = state.trigger is not None and state.trigger.id == run.id
    # Another's start that lies ahead was stamped by another clock, and proves nothing.
    proven = run.started if ours or run.started <= now + SLACK else 0
    ids = tuple(id for id, found in state.unread.items() if found <= proven)
    unread = {id: found for id, found in state.unread.items() if found > proven}
    causes = tuple(cause for cause, found in state.causes.items() if ours or found <= proven)
    waiting = MESSAGES in state.causes
    state = queue.drop(state, (*causes, MESSAGES))
    if waiting and unread:
        state = queue.add(state, MESSAGES, min(unread.values()))

    started = min(run.started, now)
    causes = causes if ours else run.causes
    wake = ours and CADENCE not in causes and MANUAL not in causes
    return replace(
        state,
        last_run=max(started, state.last_run or 0),
        seen=None if state.seen is None else queue.with_seen(state.seen, ids),
        unread=unread,
        run=Run(run.id, started, causes=causes, ids=ids),
        wakes=tuple(at for at in state.wakes if at > now - DAY) + (started,) * wake,
        answers={
            name: replace(answer, wakes=answer.wakes + 1) if wake and name in causes else answer
            for name, answer in state.answers.items()
        },
        counts=state.counted("run." + ("+".join(sorted(causes)) or "unknown")),
    )


def _end(state: State, run: Run) -> State:
    ended = replace(run, ids=())
    state = replace(state, denied=run.denied)
    if not run.failure:
        return replace(state, run=ended, failures=0, failed=None)
    if run.ids:
        # They go back into the queue, not just out of `seen`: by now a search may not reach them.
        state = queue.add(queue.note_unread(state, run.ids, run.started), MESSAGES, run.started)
    given_back = set(run.ids)
    return replace(
        state,
        seen=None if state.seen is None else tuple(id for id in state.seen if id not in given_back),
        run=ended,
        failures=state.failures + 1,
        failed=ended,
        counts=state.counted("failed"),
    )
