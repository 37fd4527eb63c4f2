"""When a condition is checked, and what its reading does to a task's state."""

from dataclasses import replace

from emrg_tick.decide import inboxes, queue
from emrg_tick.decide.situation import Draft, Situation
from emrg_tick.model.event import EventKind
from emrg_tick.model.inbox import Finding, Inbox, LastCheck, Verdict
from emrg_tick.model.instants import SLACK, Instant, reached
from emrg_tick.model.problems import one_off_problem
from emrg_tick.model.reading import Items, Level, Reading
from emrg_tick.model.run import CADENCE, MANUAL
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration


def next_check(task: Task, state: State, name: str, now: Instant) -> Instant:
    """Each condition has its own clock, which nothing else moves."""
    checked = state.inbox(name).checked
    return now if checked is None else checked + task.when[name].seconds


def is_due(task: Task, state: State, name: str, now: Instant) -> bool:
    return reached(next_check(task, state, name, now), now)


def needs_reading_again(task: Task, state: State, name: str, now: Instant) -> bool:
    """Whether a waiting trigger that a quick condition caused may be handed over now."""
    when = task.when[name]
    is_waiting = name in state.causes and not when.traits.slow
    return is_waiting and reached((state.last_run or 0) + when.seconds, now)


def apply_checks(draft: Draft, situation: Situation) -> Draft:
    """Take in the checks that the runner has made, then this tick's own readings."""
    task, state = situation.task, draft.state
    gone = [name for name in state.causes if name not in (CADENCE, MANUAL, *task.when)]
    draft = queue.withdraw(draft, situation, gone, "the condition is no longer in when")
    for name in task.when:
        if theirs := situation.runner.checks.get(name):
            draft = _keep_check(draft, situation, name, theirs)
        if reading := situation.inputs.readings.get(name, {}).get(task.name):
            draft = _apply_reading(draft, situation, name, reading)
    return draft


def _apply_reading(draft: Draft, situation: Situation, name: str, reading: Reading) -> Draft:
    task, state = situation.task, draft.state
    asked = min(situation.inputs.began, situation.now)
    # A poll made for this task counts, even if a newer daemon has just moved the clock.
    last = state.inbox(name).last_check
    is_new_poll = task.when[name].traits.slow and not (last and last.at == asked)
    if is_new_poll or is_due(task, state, name, asked):
        draft, finding = _check(draft, situation, name, reading, asked)
    elif needs_reading_again(task, state, name, situation.now):
        draft, finding = _read_again(draft, situation, name, reading)
    else:
        return draft
    has_lapsed = finding.verdict is Verdict.ABSENT and not draft.state.inbox(name).waiting
    if has_lapsed and name in draft.state.causes:
        draft = queue.withdraw(draft, situation, [name], finding.reason)
    return draft.with_finding(name, finding)


def _judge(inbox: Inbox, reading: Reading, noun: str, now: Instant) -> tuple[Inbox, Finding]:
    if isinstance(reading, Items):
        return inboxes.receive(inbox, reading, noun, now)
    if isinstance(reading, Level):
        return inbox, Finding(Verdict.HOLDS if reading.holds else Verdict.ABSENT, reading.reason)
    return inbox, Finding(Verdict.UNKNOWN, reading.reason)


def _check(
    draft: Draft, situation: Situation, name: str, reading: Reading, asked: Instant
) -> tuple[Draft, Finding]:
    """The clock moves to `asked`, so that a slow answer does not delay the next check."""
    before, now = draft.state.inbox(name), situation.now
    inbox, finding = _judge(before, reading, situation.task.when[name].traits.noun, now)
    check = _as_check(before, reading, finding, asked)
    inbox = replace(inbox, checked=max(asked, inbox.checked or 0), since=check.since)
    state = draft.state.with_inbox(name, inbox).with_count(f"check.{name}.{finding.verdict}")
    if finding.verdict is Verdict.HOLDS and not situation.runner.busy:
        state = queue.add(state, name, now)
    draft = draft.with_state(state)
    if finding.verdict is Verdict.UNKNOWN:
        draft = draft.with_events(situation.event(EventKind.UNKNOWN, finding.reason, [name]))
    is_warm_up = isinstance(reading, Items) and before.seen is None
    return _keep_check(draft, situation, name, check, can_have_gap=not is_warm_up), finding


def _as_check(inbox: Inbox, reading: Reading, finding: Finding, asked: Instant) -> LastCheck:
    check = LastCheck(finding.verdict, finding.reason, asked, since=inbox.since)
    before = inbox.last_check or check
    if finding.verdict is Verdict.UNKNOWN:
        # What the last good check knew is carried along.
        return replace(
            check,
            last_good=before.last_good,
            unknown_since=before.unknown_since or asked,
            digest=before.digest,
            wakes=before.wakes,
            calls=before.calls,
        )
    if isinstance(reading, Items):
        since = reading.since or inbox.since
        return replace(check, last_good=asked, since=since, calls=reading.calls)
    digest = reading.digest if isinstance(reading, Level) else ""
    wakes = before.wakes if digest and digest == before.digest else 0
    return replace(check, last_good=asked, digest=digest, wakes=wakes)


def _keep_check(
    draft: Draft, situation: Situation, name: str, check: LastCheck, can_have_gap: bool = True
) -> Draft:
    """Make it the last check, and note if items fell out of reach since the last good one."""
    inbox, reach = draft.state.inbox(name), situation.task.when[name].traits.reach
    last_good = inbox.last_check and inbox.last_check.last_good
    if reach and last_good and can_have_gap and check.verdict is not Verdict.UNKNOWN:
        gap = round(check.at - last_good)
        if gap > reach + SLACK:
            check = replace(check, gap=gap)
            text = describe_gap(situation, name, check)
            draft = draft.with_events(situation.event(EventKind.PROBLEM, text, [name]))
    return draft.with_state(draft.state.with_inbox(name, replace(inbox, last_check=check)))


def _read_again(
    draft: Draft, situation: Situation, name: str, reading: Reading
) -> tuple[Draft, Finding]:
    """Just before a late hand-over. It is no check, so it moves no clock and is not kept."""
    task = situation.task
    _, finding = _judge(
        draft.state.inbox(name), reading, task.when[name].traits.noun, situation.now
    )
    if finding.verdict is Verdict.UNKNOWN:
        text = f"{name} is unknown, so its trigger stands: {finding.reason}"
        draft = draft.with_problems(one_off_problem(task.name, f"again:{name}", text))
    return draft, finding


def describe_gap(situation: Situation, name: str, check: LastCheck) -> str:
    traits = situation.task.when[name].traits
    reach = traits.reach or 0
    return (
        f"{name} had no good poll for {duration(check.gap)}, and a poll reaches back "
        f"{reach // 3600} hours; look for {traits.noun}s from before "
        f"{situation.clock(check.at - reach)} yourself"
    )
