"""A run that succeeds and reports nothing, though its command has reported before.

Such a run has usually done its items. But a command that reports even when it has no failure to
tell of always reports, so its silence means that it has skipped them all.
"""

from emrg_tick.model.inbox import Attempts
from emrg_tick.model.reading import digest
from emrg_tick.model.run import BOOKED, ItemResult, Kind, Result, Run
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

# How many runs in a row can fail for reporting nothing, before that is taken to be meant. An item
# that is skipped then has as many tries as one that fails.
_REPORTS_EXPECTED = 3
_SKIPPED = ItemResult(False, "its run did not report on it", is_left_out=True)


def judge(task: Task, state: State, run: Run, result: Result) -> tuple[State, Result]:
    """Also returns the result as it counts."""
    if not any(ids for name, ids in run.items.items() if name != BOOKED) or run.conversation:
        return state, result
    command = digest(ascii(task.run))
    if command != state.reporting_command:
        state = state._replace(reports_expected=0)
    if reports := [one for own in result.per_item.values() for one in own.values()]:
        has_no_failure = all(one.is_done or one.is_left_out for one in reports)
        if has_no_failure and result.kind is not Kind.FAILED:
            state = state._replace(reports_expected=_REPORTS_EXPECTED)
        return state._replace(reporting_command=command), result
    if result.is_success and command == state.reporting_command:
        return _after_silence(state, run, result)
    return state, result


def _after_silence(state: State, run: Run, result: Result) -> tuple[State, Result]:
    """It never does an item that the command has left out before. While a report is expected it
    does no other either, which counts only against those that have failed before."""
    per_item, has_others = dict[str, dict[str, ItemResult]](), False
    for name in run.items.keys() - {BOOKED}:
        own, pending = per_item.setdefault(name, {}), state.inbox(name).pending
        for id in run.items[name]:
            before = pending[id].attempts if id in pending else Attempts()
            has_others |= not before.was_left_out
            if before.was_left_out or (state.reports_expected and before.reported):
                own[id] = _SKIPPED
            elif not state.reports_expected:
                own[id] = ItemResult(True)
    if has_others and not state.reports_expected:
        return state, result._replace(per_item=per_item)
    why = "it reported on none of its items, though an earlier run did, so they are not done"
    state = state._replace(reports_expected=state.reports_expected - has_others)
    return state, result._replace(kind=Kind.FAILED, reason=why, per_item=per_item)
