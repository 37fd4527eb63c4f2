"""What has been counted for each of an agent's sessions, since a resumed one reports its total.

It is kept for the whole directory, because two tasks in one folder can resume the same session.
Losing it only makes a cost too high.
"""

from collections.abc import Mapping
from contextlib import suppress

from emrg_tick.model.problems import Failure
from emrg_tick.model.run import Usage
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.system.locks import Contended

_FILE = "_sessions.json"
_MOST = 5000


def exchange(directory: StateDir, totals: Mapping[str, Usage]) -> dict[str, Usage]:
    """Record these totals, and return what was recorded before."""
    before: dict[str, Usage] = {}
    if not totals:
        return before
    with suppress(Failure, Contended), directory.writing():
        before = records.loads_or_none(directory.read(_FILE), dict[str, Usage]) or {}
        others = [(id, usage) for id, usage in before.items() if id not in totals]
        directory.write(_FILE, records.dumps(dict([*others, *totals.items()][-_MOST:])))
    return before
