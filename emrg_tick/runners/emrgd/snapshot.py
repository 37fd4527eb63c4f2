"""What emrgd last said about a task, which is all that this runner remembers."""

from typing import NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.model.state import State
from emrg_tick.state.codec import DAMAGE, FLAG, INSTANT, TEXT, optional, record


class DaemonSnapshot(NamedTuple):
    # A digest of the token, which tells one start of the daemon from the next.
    daemon: str = ""
    # `last_run_at` and `started_at`, verbatim: they are compared, not interpreted.
    recorded: str = ""
    started: str = ""
    timer: Instant | None = None
    slowed: bool = False
    # The path of the session's history, and whether that could not tell how the last run went.
    history: str = ""
    is_unjudged: bool = False


SNAPSHOT = record(
    DaemonSnapshot,
    {
        "daemon": ("daemon", TEXT),
        "recorded": ("recorded", TEXT),
        "started": ("started", TEXT),
        "timer": ("timer", optional(INSTANT)),
        "slowed": ("slowed", FLAG),
        "history": ("history", TEXT),
        "unjudged": ("is_unjudged", FLAG),
    },
)


def remembered(state: State) -> DaemonSnapshot:
    try:
        return SNAPSHOT.decode(state.runner_memory)
    except DAMAGE:
        return DaemonSnapshot()
