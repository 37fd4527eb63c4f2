"""State format 1: which key of which file holds each part of a task's state.

No key here may be renamed, and a new one needs a default.
"""

from typing import Any

from emrg_tick.model.inbox import Inbox, LastCheck, Verdict
from emrg_tick.model.item import DONE
from emrg_tick.model.run import Run, Trigger, Usage
from emrg_tick.model.state import Cost, Hold, SelfWakes, Slots, State, Undelivered
from emrg_tick.state.codec import (
    AMOUNT,
    COUNT,
    FLAG,
    INSTANT,
    OBJECT,
    TEXT,
    TEXTS,
    Codec,
    choice,
    list_of,
    map_of,
    not_empty,
    optional,
    record,
)
from emrg_tick.state.stored_inbox import STORED_INBOX, StoredInbox, from_stored, to_stored

VERSION = 1
# Newer daemons keep this condition's inbox too, so it has keys of its own, apart from the others.
SHARED_CONDITION = "feishu"

USAGE = record(
    Usage,
    {
        "cost_usd": ("cost_usd", optional(AMOUNT)),
        "input_tokens": ("input_tokens", optional(COUNT)),
        "output_tokens": ("output_tokens", optional(COUNT)),
    },
)
_TRIGGER = record(
    Trigger,
    {
        "causes": ("causes", not_empty(map_of(INSTANT))),
        "id": ("id", TEXT),
        "blocked": ("blocked_since", optional(INSTANT)),
        "put_off": ("put_off", FLAG),
        "put_off_for": ("put_off_for", TEXT),
        "sent_by": ("sent_by", TEXT),
    },
)
_LAST_CHECK = record(
    LastCheck,
    {
        "verdict": ("verdict", choice(Verdict)),
        "reason": ("reason", TEXT),
        "at": ("at", INSTANT),
        "good": ("last_good", optional(INSTANT)),
        "unknown_since": ("unknown_since", optional(INSTANT)),
        "since": ("since", optional(TEXT)),
        "gap": ("gap", COUNT),
        "mark": ("digest", TEXT),
        "wakes": ("wakes", COUNT),
        "calls": ("calls", COUNT),
        "holds_since": ("holds_since", optional(INSTANT)),
        "shared": ("is_shared", FLAG),
        "source": ("has_source", FLAG),
        "warning": ("warning", TEXT),
        "flaw": ("flaw", TEXT),
        "flaw_stays": ("flaw_stays", FLAG),
        "lapsed": ("is_lapsed", FLAG),
    },
)
_SLOTS = record(
    Slots,
    {
        "expressions": ("expressions", TEXTS),
        "since": ("since", INSTANT),
        "next": ("next", optional(INSTANT)),
        "zone": ("zone", TEXT),
        "missed": ("last_missed", optional(INSTANT)),
    },
)
_COST = record(
    Cost, {"at": ("at", INSTANT), "usd": ("usd", AMOUNT), "estimate": ("is_estimate", FLAG)}
)
_HOLD = record(
    Hold,
    {
        "seconds": ("seconds", AMOUNT),
        "reset": ("reset", optional(INSTANT)),
        "causes": ("causes", TEXTS),
    },
)
_UNDELIVERED = record(
    Undelivered,
    {"since": ("since", INSTANT), "number": ("number", COUNT), "reason": ("reason", TEXT)},
)
_RUN = record(
    Run,
    {
        "id": ("id", TEXT),
        "started": ("started", INSTANT),
        "ended": ("ended", optional(INSTANT)),
        "failure": ("failure", optional(TEXT)),
        "causes": ("causes", TEXTS),
        "items": ("items", map_of(TEXTS)),
        "usage": ("usage", optional(USAGE)),
        "denied": ("denied", TEXTS),
        "lead": ("lead", AMOUNT),
        "launched": ("launched", FLAG),
        "group": ("group", TEXT),
        "stopped": ("is_stopped", FLAG),
        "limited": ("is_limited", FLAG),
        "reset": ("reset", optional(INSTANT)),
        "outage": ("is_outage", FLAG),
        "answer": ("answer", TEXT),
        "session": ("session", TEXT),
        "delivering": ("is_delivering", FLAG),
        "undelivered": ("undelivered", TEXT),
    },
)


def _decode_run(raw: Any) -> Run:
    run = _RUN.decode(raw)
    ids = TEXTS.decode(raw.get("ids", []))
    return run._replace(items=run.items | {SHARED_CONDITION: ids}) if ids else run


def _encode_run(run: Run) -> Any:
    raw = _RUN.encode(run)
    raw["ids"] = raw["items"].pop(SHARED_CONDITION, [])
    return raw


RUN = Codec(_decode_run, _encode_run)

# <name>.json, which newer daemons write too.
SHARED_KEYS: dict[str, Codec[Any]] = {
    "last_run": optional(INSTANT),
    "checked": map_of(INSTANT),
    "seen": optional(TEXTS),
    "since": optional(TEXT),
}
# _<name>.ledger.json, which only the tick writes.
LEDGER_KEYS: dict[str, Codec[Any]] = {
    "trigger": optional(_TRIGGER),
    "unread": map_of(INSTANT),
    "inboxes": map_of(STORED_INBOX),
    "answers": map_of(_LAST_CHECK),
    "run": optional(RUN),
    "failures": COUNT,
    "failed": optional(RUN),
    "undelivered": optional(_UNDELIVERED),
    "denied": TEXTS,
    "wakes": list_of(INSTANT),
    "watch": optional(OBJECT),
    "counts": map_of(COUNT),
    "unwoken": optional(INSTANT),
    "set_back": map_of(INSTANT),
    "slots": optional(_SLOTS),
    "retries": COUNT,
    "hold": optional(_HOLD),
    "costs": optional(list_of(_COST)),
    "cost_unknown": FLAG,
    "reported": FLAG,
    "self_wakes": record(SelfWakes, {"number": ("number", COUNT), "handles": ("handles", TEXTS)}),
    "own_seen": optional(TEXTS),
    "own_last_run": optional(INSTANT),
}
# The ledger's copies of shared keys. A newer daemon trims `seen`, and may delete the whole file.
COPIES = {"seen": "own_seen", "last_run": "own_last_run"}
# The keys that hold one attribute of a State each. The others hold its inboxes between them.
_ATTRIBUTES = {
    "last_run": "last_run",
    "trigger": "trigger",
    "run": "run",
    "failures": "failures",
    "failed": "last_failed",
    "undelivered": "undelivered",
    "denied": "denied",
    "wakes": "wakes",
    "watch": "runner_memory",
    "counts": "counts",
    "unwoken": "unwoken",
    "set_back": "set_back",
    "slots": "slots",
    "retries": "retries",
    "hold": "hold",
    "costs": "costs",
    "cost_unknown": "is_cost_unknown",
    "reported": "has_reported",
    "self_wakes": "self_wakes",
}


def by_key(state: State) -> dict[str, Any]:
    """The value for each key of the two files."""
    inboxes = state.inboxes.items()
    stored = {
        name: to_stored(one) for name, one in inboxes if one.is_warm or one.items or one.places
    }
    shared = stored.pop(SHARED_CONDITION, StoredInbox())
    if any(alike.item != DONE for alike in shared.records):
        stored[SHARED_CONDITION] = StoredInbox(records=shared.records)
    return {key: getattr(state, attribute) for key, attribute in _ATTRIBUTES.items()} | {
        "checked": {name: inbox.checked for name, inbox in inboxes if inbox.checked},
        "answers": {name: inbox.last_check for name, inbox in inboxes if inbox.last_check},
        "seen": state.inbox(SHARED_CONDITION).seen,
        "own_seen": shared.seen,
        "own_last_run": state.last_run,
        "since": state.inbox(SHARED_CONDITION).since,
        "unread": shared.waiting,
        "inboxes": stored,
    }


def from_keys(values: dict[str, Any]) -> State:
    """The reverse of `by_key`. Any key may be missing."""
    attributes = {_ATTRIBUTES[key]: value for key, value in values.items() if key in _ATTRIBUTES}
    attributes["last_run"] = values.get("last_run") or values.get("own_last_run")
    state = State(**attributes)
    checked, checks = values.get("checked", {}), values.get("answers", {})
    inboxes = dict.fromkeys(checked | checks, Inbox())
    for name, stored in values.get("inboxes", {}).items():
        inboxes[name] = from_stored(stored, name, state.open_run)
    if (shared := _shared_inbox(values, state.open_run)) != Inbox():
        inboxes[SHARED_CONDITION] = shared
    return state._replace(
        inboxes={
            name: inbox._replace(checked=checked.get(name), last_check=checks.get(name))
            for name, inbox in inboxes.items()
        }
    )


def _shared_inbox(values: dict[str, Any], run: Run | None) -> Inbox:
    """Ours, and whatever a newer daemon has added to `seen`."""
    seen, own_seen = values.get("seen"), values.get("own_seen")
    stored = (
        values.get("inboxes", {})
        .get(SHARED_CONDITION, StoredInbox())
        ._replace(
            seen=seen if own_seen is None else own_seen,
            waiting=values.get("unread", {}),
            since=values.get("since"),
        )
    )
    inbox = from_stored(stored, SHARED_CONDITION, run)
    theirs = set(seen or ()).difference(stored.seen or ())
    adopted = (id for id in (seen or ()) if id in theirs)
    return inbox.with_items(
        {id: inbox.items.get(id, DONE)._replace(is_adopted=True) for id in adopted}
    )
