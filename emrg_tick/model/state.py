"""Everything that is remembered about a task."""

from typing import Any, NamedTuple

from emrg_tick.model.inbox import Inbox
from emrg_tick.model.instants import Instant
from emrg_tick.model.run import MANUAL, Run, Trigger

# The key of `counts` for how often a state file has been set aside.
DAMAGED = "damaged"
_EMPTY_INBOX = Inbox()


class Slots(NamedTuple):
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


class Cost(NamedTuple):
    # The end of its run.
    at: Instant
    usd: float
    # Whether the run reported no cost, and counts as the dearest of the recent ones.
    is_estimate: bool = False


class Hold(NamedTuple):
    """The wait for a usage limit to reset."""

    # How long it lasts after the refused run ended.
    seconds: float
    # None if the agent named no time to come.
    reset: Instant | None
    # What the refused runs were for.
    causes: tuple[str, ...]


class Undelivered(NamedTuple):
    """The good runs in a row whose `on_success` failed."""

    # The start of the first, and why the last one failed.
    since: Instant
    number: int
    reason: str


class SelfWakes(NamedTuple):
    """The runs in a row that were each woken only by what the run before had written."""

    number: int = 0
    # A few of the items of the last one.
    handles: tuple[str, ...] = ()


class State(NamedTuple):
    last_run: Instant | None = None
    trigger: Trigger | None = None
    # By the name of the condition.
    inboxes: dict[str, Inbox] = {}
    run: Run | None = None
    # Failures in a row, and the last of them. They stand until a run succeeds.
    failures: int = 0
    last_failed: Run | None = None
    undelivered: Undelivered | None = None
    # The tools that the last run to end was denied.
    denied: tuple[str, ...] = ()
    # When the wakes of the last 24 hours started.
    wakes: tuple[Instant, ...] = ()
    slots: Slots | None = None
    # The retries since a run last succeeded, or began by its cadence, a slot or a hand.
    retries: int = 0
    # It stays until a run ends in any other way.
    hold: Hold | None = None
    # Those of the last 24 hours, and a few older ones to estimate by. None if no run has ever
    # counted for anything.
    costs: tuple[Cost, ...] | None = None
    # Whether the last run to end reported none.
    is_cost_unknown: bool = False
    # Whether any of its runs has printed an agent's report.
    has_reported: bool = False
    self_wakes: SelfWakes = SelfWakes()
    # When its last run would have been if it had never been woken. None if that is `last_run`.
    unwoken: Instant | None = None
    # What the stamps were before a clock that was set back made them count as now.
    set_back: dict[str, Instant] = {}
    # JSON that only the task's runner reads.
    runner_memory: dict[str, Any] | None = None
    counts: dict[str, int] = {}

    @property
    def open_run(self) -> Run | None:
        return self.run if self.run and self.run.ended is None else None

    @property
    def live_run(self) -> Run | None:
        return self.run if self.run and self.run.is_live else None

    @property
    def held_until(self) -> Instant | None:
        """When the hold ends or ended, if a usage limit refused the last run."""
        if self.hold and self.run and self.run.is_limited and self.run.ended:
            return round(self.run.ended + self.hold.seconds, 2)
        return None

    @property
    def cadence_start(self) -> Instant | None:
        """What the cadence counts from: the last run's start, or that of the tick behind it."""
        if self.run and self.run.started == self.last_run:
            return self.run.started - self.run.lead
        return self.last_run

    @property
    def causes(self) -> dict[str, Instant]:
        return self.trigger.causes if self.trigger else {}

    @property
    def is_triggered_by_a_person(self) -> bool:
        return self.trigger is not None and MANUAL in self.causes and not self.trigger.sent_by

    def inbox(self, condition: str) -> Inbox:
        return self.inboxes.get(condition, _EMPTY_INBOX)

    def with_inbox(self, condition: str, inbox: Inbox) -> "State":
        return self._replace(inboxes=self.inboxes | {condition: inbox})

    def with_count(self, what: str) -> "State":
        return self._replace(counts=self.counts | {what: self.counts.get(what, 0) + 1})
