"""What to do with stamps that lie ahead, because the clock was set back."""

from collections.abc import Callable
from dataclasses import replace

from emrg_tick.model.inbox import Inbox
from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.run import Run, Trigger
from emrg_tick.model.state import State

Move = Callable[[Instant], Instant]


def pull_back(state: State, now: Instant) -> tuple[State, Instant | None]:
    """The state with no stamp after `now`; and the latest stamp, if any had to move."""
    latest = _latest(state)
    if latest <= now + SLACK:
        return state, None
    return _moved(state, lambda at: min(at, now)), latest


def _latest(state: State) -> Instant:
    """Each of the other stamps is no later than one of these."""
    stamps = [state.last_run or 0, *state.causes.values()]
    if state.run:
        stamps.append(state.run.ended or state.run.started)
    for inbox in state.inboxes.values():
        stamps += [inbox.checked or 0, inbox.last_check.at if inbox.last_check else 0]
    return max(stamps)


def _moved(state: State, move: Move) -> State:
    """A stamp records something that has happened. Amounts and times to come are no stamps."""
    return replace(
        state,
        last_run=state.last_run and move(state.last_run),
        trigger=state.trigger and _moved_trigger(state.trigger, move),
        inboxes={name: _moved_inbox(inbox, move) for name, inbox in state.inboxes.items()},
        run=state.run and _moved_run(state.run, move),
        last_failed=state.last_failed and _moved_run(state.last_failed, move),
        wakes=tuple(map(move, state.wakes)),
    )


def _moved_trigger(trigger: Trigger, move: Move) -> Trigger:
    return replace(
        trigger,
        causes={cause: move(found) for cause, found in trigger.causes.items()},
        blocked_since=trigger.blocked_since and move(trigger.blocked_since),
    )


def _moved_run(run: Run, move: Move) -> Run:
    return replace(run, started=move(run.started), ended=run.ended and move(run.ended))


def _moved_inbox(inbox: Inbox, move: Move) -> Inbox:
    if check := inbox.last_check:
        check = replace(
            check,
            at=move(check.at),
            last_good=check.last_good and move(check.last_good),
            unknown_since=check.unknown_since and move(check.unknown_since),
        )
    return replace(
        inbox,
        checked=inbox.checked and move(inbox.checked),
        last_check=check,
        waiting={id: move(found) for id, found in inbox.waiting.items()},
    )
