"""Which problems are worth telling of: those that are new, a day old, or have cleared."""

from collections.abc import Collection
from typing import NamedTuple

from emrg_tick.model.instants import DAY, NEVER, Instant, reached
from emrg_tick.model.problems import Problem, SentAlert

# A problem that comes back within this time is flapping, and has cleared only when it has
# stayed away for as long.
_SETTLED_AFTER = 3600


class DueAlerts(NamedTuple):
    problems: list[Problem]
    # The texts of those that have cleared.
    cleared: list[str]
    # What to remember once they have been sent.
    sent: dict[str, SentAlert]


def due_alerts(
    sent: dict[str, SentAlert], problems: Collection[Problem], unseen: Collection[str], now: Instant
) -> DueAlerts:
    """`unseen` are the keys of alerts whose problems were not looked for, and so stand."""
    found = DueAlerts([], [], {})
    sent = _without_those_taken_over(sent, problems)
    unseen = {*unseen, *(problem.key for problem in problems if not is_ripe(problem, now))}
    problems = [problem for problem in problems if is_ripe(problem, now)]
    day_old = {key for key, alert in sent.items() if has_passed(DAY, alert.at, now)}
    chores = {problem.key for problem in problems if problem.is_chore}
    to_repeat = day_old | chores if day_old & chores else day_old
    for problem in problems:
        before = sent.get(problem.key)
        has_returned = before is not None and _was_told_to_have_cleared(before)
        if before is None or has_returned or problem.key in to_repeat:
            found.problems.append(problem)
            is_flapping = before is not None and (has_returned or before.gone_since is not None)
            text = "" if problem.one_off else problem.text
            found.sent[problem.key] = SentAlert(now, text, problem.task, None, is_flapping)
        else:
            found.sent[problem.key] = before._replace(gone_since=None)
    for key, alert in sent.items():
        if key in unseen:
            found.sent.setdefault(key, alert)
        elif key not in found.sent and alert.text:
            _note_absence(found, key, alert, now)
    return found


def is_ripe(problem: Problem, now: Instant) -> bool:
    return reached(problem.alerts_from, now)


def _without_those_taken_over(
    sent: dict[str, SentAlert], problems: Collection[Problem]
) -> dict[str, SentAlert]:
    """They are forgotten with no word, since it would be wrong to say that they have cleared."""
    standing = {problem.key for problem in problems}
    starts = tuple(f"{one.task}:{one.takes_over}" for one in problems if one.takes_over)
    return {key: one for key, one in sent.items() if key in standing or not key.startswith(starts)}


def next_alert(sent: dict[str, SentAlert], now: Instant) -> Instant:
    """When there is next something to tell, if the problems stay as they are."""
    times = (
        alert.gone_since + _SETTLED_AFTER if alert.gone_since else alert.at + DAY
        for alert in sent.values()
    )
    return min((at for at in times if not reached(at, now)), default=NEVER)


def _note_absence(found: DueAlerts, key: str, alert: SentAlert, now: Instant) -> None:
    has_settled = has_passed(_SETTLED_AFTER, alert.gone_since or now, now)
    if has_settled if alert.is_flapping else alert.gone_since is None:
        found.cleared.append(alert.text)
    if not has_settled:
        found.sent[key] = alert._replace(gone_since=alert.gone_since or now)


def _was_told_to_have_cleared(alert: SentAlert) -> bool:
    return alert.gone_since is not None and not alert.is_flapping


def has_passed(seconds: int, since: Instant, now: Instant) -> bool:
    """Also true if the clock has been set back."""
    return reached(since + seconds, now) or since > now + seconds
