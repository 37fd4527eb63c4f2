"""A task's failed runs: when the whole task backs off, and when the user is alerted.

Every failure is a problem. Its alert is left to the next try only if it is the first sign of
trouble, and that try comes soon.
"""

from emrg_tick.decide import attempts, batches, timetable
from emrg_tick.decide.attempts import Ending
from emrg_tick.decide.situation import Situation, SoFar
from emrg_tick.model.inbox import Item
from emrg_tick.model.instants import NEVER
from emrg_tick.model.problems import Problem, Step, task_problem
from emrg_tick.model.run import RETRY, Kind, Run
from emrg_tick.model.state import STRIKES_TO_BACK_OFF, FailedRun, State, Streak
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, some_of

# A try comes soon if it is within so many seconds.
_SOON = 2 * 3600


def streak_after(streak: Streak, run: Run, ending: Ending) -> Streak:
    result = ending.result
    if result.is_success or ending.is_refused():
        return Streak() if result.is_success else streak
    if ending.has_worked():
        failures, strikes = 1, 0
    elif ending.is_a_turn:
        failures, strikes = streak.failures + 1, 0
    elif not ending.items or streak.backs_off:
        failures, strikes = streak.failures + 1, STRIKES_TO_BACK_OFF
    else:
        failures = streak.failures + 1
        strikes = streak.strikes + 1 if ending.has_tried_new_items() else 0
    after = streak._replace(failures=failures, strikes=strikes)
    # Nobody needs to be alerted to a run that they stopped.
    if result.kind is Kind.STOPPED:
        return after
    failed = FailedRun(run.started, result.kind, result.reason, _may_pass(after, ending))
    return after._replace(last=failed)


def _may_pass(streak: Streak, ending: Ending) -> bool:
    """Whether its alert can be left to the next try."""
    task, result = ending.task, ending.result
    if task.is_a_daemons or not result.launched:
        return False
    leaves_items = len(ending.done) < len(ending.items)
    # What a digest has failed on waits for the next digest, which is not soon.
    are_tried_soon = leaves_items and not task.collects
    if are_tried_soon and ending.has_skipped_them_all():
        # Before its silence is trusted again, the user has to know.
        return ending.expects_reports
    has_a_retry = streak.failures == 1 and streak.retries < task.retry
    if has_a_retry and (leaves_items or not streak.is_for_items):
        return True
    # A killed supervisor costs no item, since each is either done or tried again at once.
    is_harmless = are_tried_soon or (result.kind is Kind.LOST and bool(ending.items))
    return is_harmless and not streak.backs_off and not _is_a_second_sign(streak.last, ending)


def _is_a_second_sign(last: FailedRun | None, ending: Ending) -> bool:
    """An item that is reported as failed is a problem of its own, if it keeps failing."""
    if not last or ending.has_failed_item_by_item():
        return False
    # A run that was lost and one that has failed do not confirm each other.
    return not last.may_pass or (last.kind is Kind.LOST) == (ending.result.kind is Kind.LOST)


def problems(situation: Situation, state: State) -> list[Problem]:
    if not (last := state.streak.last):
        return []
    problem = describe(situation, last, state.streak.failures)
    is_quiet = last.may_pass and not _is_next_try_far_off(situation, state)
    return [problem._replace(alerts_from=NEVER) if is_quiet else problem]


def describe(situation: Situation, run: FailedRun, failures: int) -> Problem:
    task = situation.task
    text = f"its run of {situation.clock(run.started)} failed: {run.reason}"
    if failures > 1:
        text += f" ({count(failures, 'failure')} in a row)"
    problem = task_problem(task.name, "run", text)
    see = Step("see", f"emrg-tick {'answers' if task.agent else 'logs'} {task.name}")
    return problem if task.is_a_daemons else problem.advising(see)


def _is_next_try_far_off(situation: Situation, state: State) -> bool:
    """A hold is a problem of its own."""
    if state.open_run or state.hold:
        return False
    calls, timed = timetable.called_for(situation, state), timetable.due_times(situation, state)
    if not calls and RETRY not in timed:
        return False
    return timetable.next_run(situation, state, calls, timed).at > situation.now + _SOON


def after_failed_items_went(
    so_far: SoFar, situation: Situation, name: str, gone: dict[str, Item]
) -> SoFar:
    """Their source no longer lists them, so the try that an alert was left to will not come."""
    task, last = situation.task, so_far.state.streak.last
    noun = task.when[name].traits.noun
    untold = {
        id: item
        for id, item in gone.items()
        if item.attempts.was_last_reported and not attempts.is_worn_out(item)
    }
    if untold:
        which = some_of([item.named(id) for id, item in untold.items()], most=3)
        reason = next(iter(untold.values())).attempts.reason
        text = f"the {noun} {which} failed, and has gone before its next try: {reason}"
        so_far = so_far.with_news(situation, name, "gone", text)
    elif last and last.may_pass:
        text = (
            f"its run of {situation.clock(last.started)} failed, and a {noun} that it left undone "
            f"has gone since: {last.reason}"
        )
        so_far = so_far.with_news(situation, name, "gone", text)
    return so_far.with_state(without_back_off(task, so_far.state)) if task.items else so_far


def without_back_off(task: Task, state: State) -> State:
    """For when a failed item has gone. Unless another still waits, its failures go with it."""
    if any(one.item.attempts.failures for one in batches.waiting(task, state)):
        return state
    return state._replace(streak=Streak())
