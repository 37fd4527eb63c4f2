"""Everything that is remembered about a task."""

from dataclasses import dataclass, field
from enum import StrEnum

from emrg_tick.instants import Instant

# Causes, beside the names of conditions.
CADENCE = "cadence"
MANUAL = "manual"
# The condition whose message ids `seen` and `unread` hold.
MESSAGES = "feishu"
# More than the 1,600 that one poll can return, so an id outlasts its time in the searches.
MAX_IDS = 2000


class Verdict(StrEnum):
    HOLDS = "holds"
    ABSENT = "absent"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Trigger:
    # Each cause, with the time at which it was found.
    causes: dict[str, Instant]
    # Empty until the trigger is first saved.
    id: str = ""
    # Since when its runner has been out of reach.
    blocked: Instant | None = None
    # Whether the history already says that it was put off.
    put_off: bool = False

    def __post_init__(self) -> None:
        if not self.causes:
            raise ValueError("a trigger with no cause")

    @property
    def since(self) -> Instant:
        return min(self.causes.values())


@dataclass(frozen=True)
class Usage:
    """What a run's agent reported that it spent. None is unknown, which is not zero."""

    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True)
class Run:
    # Its trigger's id, if the tick started it.
    id: str
    started: Instant
    ended: Instant | None = None
    failure: str | None = None
    causes: tuple[str, ...] = ()
    # The message ids to give back if it fails.
    ids: tuple[str, ...] = ()
    usage: Usage | None = None
    # The tools that its agent was not allowed to use.
    denied: tuple[str, ...] = ()

    @property
    def result(self) -> str:
        if self.ended is None:
            return "running"
        return f"failed: {self.failure}" if self.failure else "ok"


@dataclass(frozen=True)
class Answer:
    """A condition's last answer."""

    verdict: Verdict
    reason: str
    at: Instant
    # The last check that could tell, and the first of the present series that could not.
    good: Instant | None = None
    unknown_since: Instant | None = None
    # The task's `since` as of this answer. It moves with each good poll, whoever makes it.
    since: str | None = None
    # Seconds without a good poll before this one, if messages fell out of reach in them.
    gap: int = 0
    # A digest of what the source held, and the wakes since that last changed.
    mark: str = ""
    wakes: int = 0
    # The API calls that the last good check cost.
    calls: int = 0


@dataclass(frozen=True)
class Watch:
    """What emrgd last said about the task."""

    # A digest of the token, which tells one start of the daemon from the next.
    daemon: str = ""
    # `last_run_at` and `started_at`, verbatim: they are compared, not interpreted.
    recorded: str = ""
    started: str = ""
    timer: Instant | None = None
    slowed: bool = False


@dataclass(frozen=True)
class State:
    # These four are in <name>.json, which newer daemons write too.
    last_run: Instant | None = None
    checked: dict[str, Instant] = field(default_factory=dict)
    seen: tuple[str, ...] | None = None
    since: str | None = None

    # The rest is the ledger, which only the tick writes.
    trigger: Trigger | None = None
    # Message ids that no run has started for, each with the time at which it was found.
    unread: dict[str, Instant] = field(default_factory=dict)
    run: Run | None = None
    # Failures in a row, and the last of them. They stand until a run succeeds.
    failures: int = 0
    failed: Run | None = None
    # The tools that the last run to end was denied.
    denied: tuple[str, ...] = ()
    wakes: tuple[Instant, ...] = ()
    answers: dict[str, Answer] = field(default_factory=dict)
    watch: Watch | None = None
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def open_run(self) -> Run | None:
        return self.run if self.run and self.run.ended is None else None

    @property
    def causes(self) -> dict[str, Instant]:
        return self.trigger.causes if self.trigger else {}

    def counted(self, what: str) -> dict[str, int]:
        return self.counts | {what: self.counts.get(what, 0) + 1}
