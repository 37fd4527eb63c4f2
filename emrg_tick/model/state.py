"""Everything that is remembered about a task."""

from typing import Any

from emrg_tick.model.inbox import Inbox, Item
from emrg_tick.model.instants import Instant
from emrg_tick.model.outbox import OutboxEntry
from emrg_tick.model.run import MANUAL, Kind, Progress, Result, Run, Trigger
from emrg_tick.model.value import Amount, Count, Stored

_EMPTY_INBOX = Inbox()
Times = dict[str, tuple[Instant, ...]]


class Slots(Stored):
    """Where a task stands among the times of its `cron`."""

    expressions: tuple[str, ...]
    # The slots up to this one have been served or dropped, or came before the expressions did.
    since: Instant
    # The first after that, and the zone that it was worked out for. It is kept so that a tick
    # with no slot due need not load the library.
    next: Instant | None = None
    zone: str = ""
    # The last one that was dropped for being too late.
    last_missed: Instant | None = None


class Cost(Stored, order=True):
    # The end of its run.
    at: Instant
    usd: Amount
    # Whether the run reported no cost.
    is_estimate: bool = False


class Hold(Stored):
    """The wait after the agent's service has refused a run, which is then owed."""

    # LIMITED or OUTAGE.
    kind: Kind
    # How long the present wait lasts.
    seconds: Amount
    # What the refused runs were for, how many they were, and when the first one ended.
    causes: tuple[str, ...]
    refusals: Count
    since: Instant
    # When the present wait began. One that does not say is over.
    began: Instant = 0.0
    # What the last of the runs was told, as in its result.
    reason: str = ""
    reset: Instant | None = None
    login: str = ""

    @property
    def until(self) -> Instant:
        return round(self.began + self.seconds, 2)


class FailedRun(Stored):
    started: Instant
    kind: Kind
    reason: str
    # Whether the next try may well mend it, so that nobody has to be alerted.
    may_pass: bool = False


class Streak(Stored):
    """The runs that have failed since the task last worked."""

    failures: Count = 0
    # The last one that the user has to be told of.
    last: FailedRun | None = None
    # The retries since a run last began by its cadence, a slot or a hand.
    retries: Count = 0
    # Whether the last run, and any that it was a retry of, had nothing to do but its items.
    is_for_items: bool = False
    # How many in a row have pointed to a fault of the task's, and not of an item's.
    strikes: Count = 0

    @property
    def backs_off(self) -> bool:
        return self.strikes >= STRIKES_TO_BACK_OFF


STRIKES_TO_BACK_OFF = 2


class SelfWakes(Stored):
    """The runs in a row that were each woken only by what the run before had written."""

    number: Count = 0
    # A few of the items of the last one.
    handles: tuple[str, ...] = ()


class State(Stored):
    trigger: Trigger | None = None
    # By the name of the condition.
    inboxes: dict[str, Inbox] = {}
    # The last run to start. Once it has ended, its items and its answer are no longer kept here.
    latest: Progress | None = None
    # If that run has turns: those in progress, and the worst result so far.
    turns: tuple[Run, ...] = ()
    worst_turn: Result | None = None
    # By party, when its turns of the last hour started; and when its replies of the last day were
    # made, if its source limits those.
    turn_times: Times = {}
    reply_times: Times = {}
    # Whether the user has asked for that run to be ended.
    is_stopping: bool = False
    # Whether the last run to end succeeded or did some item, and what was amiss in it.
    has_just_worked: bool = False
    flaws: dict[str, str] = {}
    # How many more runs fail if they report on none of their items, and a digest of the last
    # command to report on any.
    reports_expected: Count = 0
    reporting_command: str = ""
    streak: Streak = Streak()
    # It stays until a run ends in any other way.
    hold: Hold | None = None
    # Oldest first.
    outbox: tuple[OutboxEntry, ...] = ()
    # When the wakes of the last 24 hours started.
    wakes: tuple[Instant, ...] = ()
    self_wakes: SelfWakes = SelfWakes()
    slots: Slots | None = None
    # For a task with `collect`: when its digest last started, or was skipped.
    last_digest: Instant | None = None
    # Those of the last 24 hours, and a few older ones to estimate by.
    costs: tuple[Cost, ...] = ()
    # Whether the last run to end reported none, and whether any has printed an agent's report.
    is_cost_unknown: bool = False
    has_reported: bool = False
    # When its last run would have been if it had never been woken. None if that is `last_run`.
    cadence_anchor: Instant | None = None
    # What the stamps were before a clock that was set back made them count as now.
    set_back: dict[str, Instant] = {}
    # When its files were last found damaged beyond repair, so that it started afresh.
    lost_at: Instant | None = None
    # JSON that only the task's runner reads.
    runner_memory: dict[str, Any] | None = None
    counts: dict[str, Count] = {}

    @property
    def run(self) -> Run | None:
        return self.latest.run if self.latest else None

    @property
    def result(self) -> Result | None:
        return self.latest.result if self.latest else None

    @property
    def open_run(self) -> Run | None:
        return None if self.result else self.run

    @property
    def last_run(self) -> Instant | None:
        return self.latest.run.started if self.latest else None

    @property
    def last_end(self) -> Instant:
        """When the last run ended, or else when it started. 0 if there has been none."""
        return self.result.ended if self.result else self.last_run or 0

    @property
    def held_until(self) -> Instant | None:
        """When the hold ends or ended. None if there is none, or while a run tries again."""
        return self.hold.until if self.hold and self.result else None

    @property
    def cadence_start(self) -> Instant | None:
        """What the cadence counts from: the last run's start, or that of the tick behind it."""
        return self.run.started - self.run.lead if self.run else None

    @property
    def requests(self) -> dict[str, Instant]:
        return self.trigger.requests if self.trigger else {}

    @property
    def is_triggered_by_a_person(self) -> bool:
        return self.trigger is not None and MANUAL in self.requests and not self.trigger.sent_by

    def inbox(self, name: str) -> Inbox:
        return self.inboxes.get(name, _EMPTY_INBOX)

    def taken(self, name: str) -> frozenset[str]:
        """The ids of an inbox that the runs in progress hold."""
        runs = (self.open_run, *self.turns) if self.open_run else ()
        return frozenset(id for run in runs for id in run.items.get(name, ()))

    def waiting(self, name: str) -> dict[str, Item]:
        """Those that call for a run, and have none yet."""
        calling, taken = self.inbox(name).calling, self.taken(name)
        return {id: item for id, item in calling.items() if id not in taken} if taken else calling

    def with_inbox(self, name: str, inbox: Inbox) -> "State":
        return self._replace(inboxes=self.inboxes | {name: inbox})

    def with_items(self, name: str, items: dict[str, Item]) -> "State":
        return self.with_inbox(name, self.inbox(name).with_items(items)) if items else self

    def with_count(self, what: str) -> "State":
        return self._replace(counts=self.counts | {what: self.counts.get(what, 0) + 1})
