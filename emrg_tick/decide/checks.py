"""When a condition is checked, and what its finding does to a task's state."""

from dataclasses import replace

from emrg_tick.conditions import CONDITIONS
from emrg_tick.conditions.base import Finding
from emrg_tick.decide import queue
from emrg_tick.instants import DAY, SLACK, Instant, reached
from emrg_tick.problems import Problem, about, happened
from emrg_tick.state.model import MESSAGES, Answer, State, Verdict
from emrg_tick.tasks.record import Task
from emrg_tick.words import clock, duration

_STUCK_AFTER = 10


def next_check(task: Task, state: State, name: str, now: Instant) -> Instant:
    """Each condition has its own clock, which nothing else moves."""
    return state.checked[name] + task.when[name] if name in state.checked else now


def is_due(task: Task, state: State, name: str, now: Instant) -> bool:
    return reached(next_check(task, state, name, now), now)


def needs_reading_again(task: Task, state: State, name: str, now: Instant) -> bool:
    """Whether a waiting trigger that a quick condition caused may be handed over now."""
    waiting = name in state.causes and not CONDITIONS[name].slow
    return waiting and reached((state.last_run or 0) + task.when[name], now)


def adopt(state: State) -> State:
    """Take a good poll that a newer daemon has made as the last answer."""
    before, at = state.answers.get(MESSAGES), state.checked.get(MESSAGES)
    if not at or (before and (at <= before.at or state.since == before.since)) or not state.since:
        return state
    answer = Answer(Verdict.ABSENT, "emrgd made this poll", at, at, since=state.since)
    return replace(state, answers=state.answers | {MESSAGES: _with_gap(answer, before)})


def _with_gap(answer: Answer, before: Answer | None) -> Answer:
    gap = round(answer.at - before.good) if before and before.good else 0
    return replace(answer, gap=gap) if gap > DAY + SLACK else answer


def record(state: State, name: str, finding: Finding, asked: Instant, now: Instant) -> State:
    """Remember a check. Its clock moves to `asked`, so a slow answer does not delay the next."""
    before = state.answers.get(name)
    answer = Answer(finding.verdict, finding.reason, asked, since=finding.since or state.since)
    if finding.verdict is Verdict.UNKNOWN:
        kept = before or answer
        since = kept.unknown_since or asked
        answer = replace(
            answer,
            good=kept.good,
            unknown_since=since,
            mark=kept.mark,
            wakes=kept.wakes,
            calls=kept.calls,
        )
    else:
        wakes = before.wakes if before and finding.mark and before.mark == finding.mark else 0
        answer = replace(answer, good=asked, mark=finding.mark, wakes=wakes, calls=finding.calls)
        if finding.since and not finding.warm_up:
            answer = _with_gap(answer, before)
    if finding.warm_up:
        state = replace(state, seen=queue.with_seen((), finding.ids))
    elif finding.ids:
        state = queue.note_unread(state, finding.ids, now)
    return replace(
        state,
        since=finding.since or state.since,
        checked=state.checked | {name: max(asked, state.checked.get(name, 0))},
        answers=state.answers | {name: answer},
        counts=state.counted(f"check.{name}.{finding.verdict}"),
    )


def has_lapsed(state: State, name: str, finding: Finding) -> bool:
    """Whether what once caused a trigger is gone."""
    return finding.verdict is Verdict.ABSENT and not (name == MESSAGES and state.unread)


def describe_gap(answer: Answer, now: Instant) -> str:
    return (
        f"{MESSAGES} had no good poll for {duration(answer.gap)}, and a poll reaches back "
        f"24 hours; look for messages from before {clock(answer.at - DAY, now)} yourself"
    )


def problems(task: Task, state: State, now: Instant) -> list[Problem]:
    """What the last answers say is wrong. It stands until the next check."""
    found = []
    for name, answer in state.answers.items():
        if name not in task.when:
            continue
        if answer.unknown_since:
            text = f"{name} is unknown since {clock(answer.unknown_since, now)}: {answer.reason}"
            found.append(about(task.name, name, text))
        if answer.gap:
            found.append(happened(task.name, f"gap:{name}", describe_gap(answer, now)))
        if answer.mark and answer.wakes >= _STUCK_AFTER:
            text = (
                f"{name} has woken it {answer.wakes} times in a row with nothing changed; "
                "complete the stuck rant, or set max_wakes_per_day"
            )
            found.append(about(task.name, f"stuck:{name}", text))
    return found
