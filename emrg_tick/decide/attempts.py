"""What a run's result means for each item.

An item is done if the run says so, or if the run reports nothing and succeeds. One that is reported
as failed is tried twice more. Where runs report nothing, `batches` halves a batch until its bad
item fails alone.
"""

from collections.abc import Callable

from emrg_tick.decide import batches, cadence
from emrg_tick.decide.batches import InboxItem
from emrg_tick.model.inbox import DONE, Attempts, Item, Status
from emrg_tick.model.instants import DAY, NEVER, Instant
from emrg_tick.model.run import Batch, ItemResult, Kind, Result, Run
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.value import Value

FAILURES_ALONE = 3
# The seconds that an item waits after each failure that was reported. The next sets it aside.
_WAITS = (600, 3600)
# Someone is waiting for a reply, so a conversation is tried again sooner.
_WAITS_OF_A_CONVERSATION = (120, 3600)


class Ending(Value):
    """A run that has ended, with what the fate of each of its items depends on."""

    task: Task
    result: Result
    # Its items, as they were before it.
    items: list[InboxItem]
    # Whether the run before it worked.
    follows_a_success: bool
    is_a_turn: bool
    # Whether the next run too will have done nothing, if it reports nothing.
    expects_reports: bool

    @classmethod
    def of(cls, task: Task, state: State, run: Run, result: Result) -> "Ending":
        def record(name: str, id: str) -> Item:
            # The inbox may have started afresh, or the runner may have found the item by itself.
            return state.inbox(name).pending.get(id) or Item(Status.WAITING, run.started)

        items = [
            InboxItem(name, id, record(name, id)) for name in run.items for id in run.items[name]
        ]
        is_a_turn, expects_reports = bool(run.conversation), bool(state.reports_expected)
        return cls(task, result, items, state.has_just_worked, is_a_turn, expects_reports)

    def report_on(self, one: InboxItem) -> ItemResult | None:
        return self.result.per_item.get(one.condition, {}).get(one.id)

    def is_done(self, one: InboxItem) -> bool:
        """A message is done only together with its reply."""
        if self.is_a_turn and not self.result.is_success:
            return False
        if one.condition not in self.result.per_item:
            return self.result.is_success
        return (report := self.report_on(one)) is not None and report.is_done

    @property
    def done(self) -> list[InboxItem]:
        return list(filter(self.is_done, self.items))

    def has_worked(self) -> bool:
        """Whether it shows that the task works, so that a failure can be an item's fault."""
        return self.result.is_success or any(map(self.is_done, self.items))

    def is_refused(self) -> bool:
        """False for an outage that its items keep drawing, while other runs succeed."""
        attempts = [one.item.attempts for one in self.items]
        draw_it = all(one.outages and one.has_seen_success for one in attempts)
        may_be_blamed = self.task.items and attempts and not self.result.login
        is_their_fault = self.result.kind is Kind.OUTAGE and may_be_blamed and draw_it
        return self.result.is_refusal and not is_their_fault

    def has_failed_item_by_item(self) -> bool:
        return self.result.kind is Kind.FAILED and all(map(self.report_on, self.items))

    def has_skipped_them_all(self) -> bool:
        has_no_report = all(not one or one.is_left_out for one in map(self.report_on, self.items))
        return self.result.kind is Kind.FAILED and bool(self.result.per_item) and has_no_report

    def has_tried_new_items(self) -> bool:
        """A run that is given no list cannot leave out those that have failed before."""
        are_new = (not one.item.attempts.failures for one in self.items)
        return all(are_new) if self.task.items else any(are_new)


def is_worn_out(item: Item) -> bool:
    """Whether it has had all of its tries. It may still get another, if the task was at fault."""
    has_no_try_left = item.attempts.reported > len(_WAITS) or item.attempts.alone >= FAILURES_ALONE
    return has_no_try_left or item.status is Status.SET_ASIDE


def after_the_run(state: State, ending: Ending) -> tuple[State, list[InboxItem]]:
    """Its items are done, wait again or are set aside. Also returns them as they now are."""
    result, is_refused = ending.result, ending.is_refused()
    # A failure is surely the item's if the task was working at that very time.
    is_sure = ending.follows_a_success or ending.has_worked()

    def after(one: InboxItem) -> Item:
        if ending.is_done(one):
            return done(ending.task, one.condition, one.item)
        item = one.item._replace(is_given_back=True, not_before=None)
        if is_refused:
            return _after_an_outage(item) if result.kind is Kind.OUTAGE else item
        report = ending.report_on(one)
        if ending.is_a_turn:
            return _after_a_turn(item, result, report, is_sure)
        if report:
            item = _with_attempts(item, was_left_out=True) if report.is_left_out else item
            return _after_a_report(item, report.reason, result.ended, is_sure, _WAITS)
        is_cut_short = one.condition in result.per_item or result.kind is Kind.STOPPED
        if is_cut_short or not result.launched:
            return item
        return _after_a_shared_failure(item, ending, is_sure)

    items = [one._replace(item=after(one)) for one in ending.items]
    for name in dict.fromkeys(one.condition for one in items):
        state = state.with_items(name, {id: item for own, id, item in items if own == name})
    if is_refused and result.kind is Kind.OUTAGE:
        # It is a real outage, so the successes before it say nothing about what drew the last one.
        state = _each_given_back(state, _without_evidence)
    return state, items


def done(task: Task, name: str, item: Item) -> Item:
    is_answered = (when := task.when.get(name)) and when.is_confirmed and when.converses
    return DONE._replace(conversation=item.conversation if is_answered else "", seen=item.seen)


def after_no_fetch(item: Item, reason: str, run: Run, now: Instant) -> Item:
    """Its source could be reached, so the fault is surely its own."""
    waits = _WAITS_OF_A_CONVERSATION if run.conversation else _WAITS
    return _after_a_report(item._replace(is_given_back=True), reason, now, True, waits)


def _with_attempts(item: Item, **changes: object) -> Item:
    return item._replace(attempts=item.attempts._replace(**changes))


def _after_an_outage(item: Item) -> Item:
    return _with_attempts(item, outages=item.attempts.outages + 1)


def _without_evidence(name: str, item: Item) -> Item:
    return _with_attempts(item, has_seen_success=False) if item.attempts.outages else item


def _after_a_turn(item: Item, result: Result, report: ItemResult | None, is_sure: bool) -> Item:
    """A conversation is never halved, so each of its messages has failed."""
    waits = _WAITS_OF_A_CONVERSATION
    if not result.launched or result.kind is Kind.STOPPED:
        return item._replace(not_before=result.ended + waits[0])
    reason = report.reason if report and not report.is_done else result.reason
    return _after_a_report(item, reason, result.ended, is_sure, waits)


def _after_a_report(
    item: Item, reason: str, ended: Instant, is_sure: bool, waits: tuple[int, ...]
) -> Item:
    failures, reported = item.attempts.failures + 1, item.attempts.reported + 1
    item = _with_attempts(item, failures=failures, reported=reported, reason=reason, batch=0)
    if reported > len(waits):
        return _set_aside(item, is_sure)
    return item._replace(not_before=ended + waits[reported - 1])


def _after_a_shared_failure(item: Item, ending: Ending, is_sure: bool) -> Item:
    before, size = item.attempts, len(ending.items)
    is_alone = size == 1 and bool(ending.task.items)
    failures, alone = before.failures + 1, before.alone + is_alone
    item = _with_attempts(
        item, failures=failures, alone=alone, batch=size, reason=ending.result.reason
    )
    if is_alone and alone >= FAILURES_ALONE and before.has_seen_success:
        # A supervisor is seldom killed because of an item, so that alone does not decide it.
        is_by_chance = ending.result.kind is Kind.LOST and alone == FAILURES_ALONE
        return _set_aside(item, is_sure and not is_by_chance)
    return item


def _set_aside(item: Item, is_sure: bool) -> Item:
    return _with_attempts(item, is_owed_a_try=not is_sure)._replace(status=Status.SET_ASIDE)


def after_a_success(state: State, ending: Ending) -> tuple[State, Batch]:
    """Items that failed may have had no fault of their own. Also returns those that were set aside,
    and now get one more try."""
    # A run with no item may not have called its agent, so it shows nothing about an outage.
    has_done_an_item = bool(ending.done)
    owed = [
        InboxItem(name, id, item)
        for name, inbox in state.inboxes.items()
        for id, item in inbox.having(Status.SET_ASIDE).items()
        if item.attempts.is_owed_a_try
    ]

    def after(name: str, item: Item) -> Item:
        if item.attempts.is_owed_a_try:
            item = _with_attempts(item, is_owed_a_try=False)._replace(status=Status.WAITING)
        if not item.attempts.was_last_reported:
            item = item._replace(not_before=None)
        if item.attempts == Attempts() or (item.attempts.outages and not has_done_an_item):
            return item
        return _with_attempts(item, has_seen_success=True)

    return _each_given_back(state, after), batches.as_batch(owed)


def after_a_failure(state: State, ending: Ending) -> State:
    """The items of a run that did nothing wait before their next try. So do all suspects, since
    they are one search, and each would otherwise fail as often as all of them should."""
    task, ended = ending.task, ending.result.ended

    def after(name: str, item: Item) -> Item:
        has_to_wait = item.attempts.is_suspect or not item.not_before
        if name not in task.wakers or item.status is not Status.WAITING or not has_to_wait:
            return item
        has_failed_once = item.attempts.failures == 1 and not item.attempts.reported
        failures = min(1, state.streak.failures) if has_failed_once else state.streak.failures
        return item._replace(not_before=ended + back_off(task, name, failures, ended))

    return _each_given_back(state, after)


def back_off(task: Task, name: str, failures: int, now: Instant) -> float:
    """Each failure in a row doubles the floor, up to the interval in force, or else a day."""
    interval, _ = cadence.in_force(task, now)
    doubled = task.wakers[name].seconds << min(failures, 32)
    return min(doubled, DAY if interval == NEVER else interval)


def _each_given_back(state: State, change: Callable[[str, Item], Item]) -> State:
    for name, inbox in state.inboxes.items():
        given_back = (one for one in inbox.open_items.items() if one[1].is_given_back)
        state = state.with_items(name, {id: change(name, item) for id, item in given_back})
    return state
