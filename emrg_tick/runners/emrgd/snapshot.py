"""What emrgd last said about a task, which is all that this runner remembers."""

from msgspec import field

from emrg_tick.model.instants import Instant
from emrg_tick.model.state import State
from emrg_tick.model.value import Stored
from emrg_tick.state import records


class DaemonSnapshot(Stored):
    # A digest of the token, which tells one start of the daemon from the next.
    daemon: str = ""
    # `last_run_at` and `started_at`, verbatim: they are compared, not interpreted.
    recorded: str = ""
    started: str = ""
    timer: Instant | None = None
    slowed: bool = False
    # The path of the session's history. Whether that could not tell how the last run went, and
    # whether it had no line of that run at all.
    history: str = ""
    is_unjudged: bool = field(default=False, name="unjudged")
    was_traceless: bool = False
    # The messages that a newer daemon has marked as seen, and that no run is yet known to have.
    adopted: tuple[str, ...] = ()
    # The `since` of the shared file. It moves with each good poll.
    since: str | None = None


def remembered(state: State) -> DaemonSnapshot:
    try:
        return records.from_plain(state.runner_memory, DaemonSnapshot)
    except records.DAMAGE:
        return DaemonSnapshot()
