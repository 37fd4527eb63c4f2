"""The file that remembers which alerts have been sent."""

import re
from typing import NamedTuple

from emrg_tick.model.instants import Instant
from emrg_tick.model.problems import SentAlert
from emrg_tick.state.codec import FLAG, INSTANT, TEXT, map_of, optional, record
from emrg_tick.state.directory import StateDir

_FILE = "_alerts.json"


class AlertLog(NamedTuple):
    # Each of the mappings is by the problem's key.
    printed: dict[str, SentAlert] = {}
    notified: dict[str, SentAlert] = {}
    # One-off problems that the notifier has yet to take.
    unsent: dict[str, str] = {}
    pinged: Instant | None = None
    # Whether a problem has yet to reach the switch, and whether the last ping was a failure's.
    owes_failure: bool = False
    pinged_failure: bool = False
    # The last failure of the notifier or the ping, until it next works.
    faults: dict[str, SentAlert] = {}


_SENT = map_of(
    record(
        SentAlert,
        {
            "at": ("at", INSTANT),
            "text": ("text", TEXT),
            "task": ("task", optional(TEXT)),
            "gone_since": ("gone_since", optional(INSTANT)),
            "flapping": ("is_flapping", FLAG),
        },
    )
)
_LOG = record(
    AlertLog,
    {
        "printed": ("printed", _SENT),
        "notified": ("notified", _SENT),
        "unsent": ("unsent", map_of(TEXT)),
        "pinged": ("pinged", optional(INSTANT)),
        "owes_failure": ("owes_failure", FLAG),
        "pinged_failure": ("pinged_failure", FLAG),
        "faults": ("faults", _SENT),
    },
)


def read(directory: StateDir) -> AlertLog:
    """Raises Failure, or one of the codec's DAMAGE."""
    log = _LOG.loads(directory.read(_FILE) or b"{}")
    return log._replace(printed=_with_tasks(log.printed), notified=_with_tasks(log.notified))


def write(directory: StateDir, log: AlertLog) -> None:
    directory.write(_FILE, _LOG.dumps(log))


def _with_tasks(sent: dict[str, SentAlert]) -> dict[str, SentAlert]:
    """Release 0.1 named an alert's task only in its text."""
    named = {key: re.match(r'task "([\w-]+)": ', alert.text) for key, alert in sent.items()}
    return sent | {key: sent[key]._replace(task=found[1]) for key, found in named.items() if found}
