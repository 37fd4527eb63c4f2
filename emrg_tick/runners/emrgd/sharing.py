"""`wake-state/<name>.json`, which a newer daemon keeps for a task with `when`.

Sharing it means one poll a period and one run a message, whoever saw it first. The daemon takes no
lock, so a race may repeat a wake. The tick's own ledger makes sure that none is lost.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from emrg_tick.decide import wall_time
from emrg_tick.model.inbox import Inbox, LastCheck, Verdict
from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.runner import RunnersCheck
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.value import Stored
from emrg_tick.runners.emrgd.snapshot import DaemonSnapshot, remembered
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir

# The one condition whose items the daemon keeps.
FEISHU = "feishu"
_RESERVED_ON_WINDOWS = r"(?i)con|prn|aux|nul|(com|lpt)\d"


class Shared(Stored):
    last_run: Instant | None = None
    checked: dict[str, Instant] = {}
    # None until the warm-up.
    seen: tuple[str, ...] | None = None
    since: str | None = None


def file_of(task: Task, directory: StateDir, home: Path) -> str | None:
    """None if no daemon keeps one for this task in this directory."""
    is_reserved = sys.platform == "win32" and re.fullmatch(_RESERVED_ON_WINDOWS, task.name)
    if not task.when or is_reserved:
        return None
    is_the_daemons = os.path.realpath(directory.path) == os.path.realpath(home / "wake-state")
    return f"{task.name}.json" if is_the_daemons else None


def read(directory: StateDir, file: str) -> tuple[Shared, dict[str, Any]]:
    """With all of its keys. The ledger has all that matters of a file that is damaged."""
    with suppress(*records.DAMAGE):
        plain = records.loads(directory.read(file) or b"{}", dict[str, Any])
        return records.from_plain(plain, Shared), plain
    return Shared(), {}


def checks(task: Task, shared: Shared, state: State, now: Instant) -> dict[str, RunnersCheck]:
    """A stamp that lies ahead was made by another clock, and counts for nothing."""
    times = {name: at for name, at in shared.checked.items() if at <= now + SLACK}
    found = {name: RunnersCheck(at) for name, at in times.items() if name in task.when}
    at, ours = times.get(FEISHU), state.inbox(FEISHU).last_check
    has_moved = shared.since not in (None, remembered(state).since, ours and ours.since)
    good = None
    if at and has_moved and (not ours or at > ours.at):
        good = LastCheck(Verdict.ABSENT, "emrgd made this poll", at, at, since=shared.since)
    return found | {FEISHU: RunnersCheck(at, good, shared.seen)}


def with_adopted(snapshot: DaemonSnapshot, shared: Shared, state: State) -> DaemonSnapshot:
    """What the daemon has marked as seen goes with its next run, to come back if that fails."""
    inbox, waiting, taken = state.inbox(FEISHU), state.waiting(FEISHU), state.taken(FEISHU)
    theirs = (id for id in shared.seen or () if id in waiting or id not in inbox.items)
    adopted = dict.fromkeys((*snapshot.adopted, *(theirs if inbox.is_warm else ())))
    return snapshot._replace(
        adopted=tuple(id for id in adopted if id not in taken), since=shared.since
    )


def updated(shared: Shared, task: Task, state: State, can_start: bool, now: Instant) -> Shared:
    """With all that the tick knows, and that the daemon can rely on."""
    checked, since = dict(shared.checked), shared.since
    for name in task.when:
        check, theirs = state.inbox(name).last_check, checked.get(name, 0)
        is_newer = check and (check.at > theirs or theirs > now + SLACK)
        if check and is_newer and _may_stand_in(task, check, can_start):
            checked[name], since = check.at, check.since or since
    return Shared(state.last_run, checked, _seen(state.inbox(FEISHU), state), since)


def _may_stand_in(task: Task, check: LastCheck, can_start: bool) -> bool:
    """The daemon skips its own check after ours, so ours must not hide what it would find."""
    if check.verdict is Verdict.HOLDS:
        return can_start and wall_time.is_within_hours(task, check.at)
    return check.verdict is Verdict.ABSENT


def _seen(inbox: Inbox, state: State) -> tuple[str, ...] | None:
    adopted = remembered(state).adopted
    may_wake = state.waiting(FEISHU).keys() - adopted
    ids = dict.fromkeys((*inbox.items, *adopted))
    return tuple(id for id in ids if id not in may_wake) if inbox.is_warm else None


def write(directory: StateDir, file: str, shared: Shared, plain: dict[str, Any]) -> None:
    """Keys that are not ours are kept."""
    merged = {"version": 1} | plain | records.to_plain(shared)
    directory.write(file, records.dumps(merged, is_indented=True))
