"""Reading state format 1, which releases 0.1 to 0.3 wrote. No other module knows of it.

A task had two files. `<name>.json` held its last run, the times of its checks and Feishu's done
ids, and the ledger held the rest. Each function here turns plain JSON into that of format 2.
"""

from collections.abc import Collection
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from emrg_tick.model import instants
from emrg_tick.model.run import NO_ANSWER, OWN_CAUSES, Kind
from emrg_tick.model.state import STRIKES_TO_BACK_OFF, State
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir

VERSION = 1
Plain = dict[str, Any]
_SHARED_KEYS = {"version", "last_run", "checked", "seen", "since"}


def read_state(directory: StateDir, task: str, ledger: Plain) -> tuple[State, list[str]]:
    """Also returns the files that format 2 has no use for. Raises one of `records.DAMAGE`."""
    file, shared = _shared_file(directory, task)
    try:
        state = records.from_plain(_state(ledger, shared), State)
    except (LookupError, AttributeError) as error:
        raise ValueError(f"a part is missing or of the wrong kind: {error}") from None
    is_a_daemons = shared.keys() - _SHARED_KEYS or "daemon" in (state.runner_memory or {})
    has_run_a_command = directory.read(f"_{task.lower()}.run.json") is not None
    return state, [file] if file and has_run_a_command and not is_a_daemons else []


def receipt(plain: Plain) -> Plain:
    """A supervisor that was started before an upgrade still writes its own format."""
    if "version" in plain:
        return plain
    try:
        return plain | {"version": VERSION, "progress": _progress(plain["run"])}
    except (LookupError, AttributeError) as error:
        raise ValueError(f"a part is missing or of the wrong kind: {error}") from None


def _shared_file(directory: StateDir, task: str) -> tuple[str | None, Plain]:
    """It had another name where a different program's file, or Windows, had taken the first."""
    twins = (name for name in directory.names() if name.lower() == f"{task.lower()}.json")
    for name in chain([f"_{task.lower()}.state.json"], twins):
        # The ledger has copies of all that matters in a file that is damaged.
        with suppress(*records.DAMAGE):
            if (plain := records.loads(directory.read(name) or b"", Plain)).keys() & _SHARED_KEYS:
                return name, plain
    return None, {}


def _renamed(plain: Plain, **old_names: str) -> Plain:
    """With each of these keys under its new name too. Keys that are not known are passed over."""
    return plain | {new: plain[old] for new, old in old_names.items() if plain.get(old) is not None}


def _state(ledger: Plain, shared: Plain) -> Plain:
    run, failed, failures = ledger.get("run") or {}, ledger.get("failed"), ledger.get("failures", 0)
    if not run and (last_run := shared.get("last_run") or ledger.get("own_last_run")):
        run = {"id": "", "started": last_run, "ended": last_run}
    latest = _progress(run) if run else None
    held = latest["run"]["items"] if latest and not latest["result"] else {}
    costs = [_renamed(cost, is_estimate="estimate") for cost in ledger.get("costs") or ()]
    renamed = {
        "cadence_anchor": "unwoken",
        "runner_memory": "watch",
        "is_cost_unknown": "cost_unknown",
    }
    return _renamed(ledger, **renamed) | {
        "trigger": ledger.get("trigger") and _trigger(ledger["trigger"]),
        "inboxes": _inboxes(ledger, shared, held),
        "latest": latest,
        "is_stopping": bool(latest and not latest["result"] and run.get("stopped")),
        "flaws": _flaws(ledger | {"delivering": run.get("delivering")}),
        "streak": {
            "failures": failures,
            "last": failed and _result(failed) | {"started": failed["started"]},
            "retries": ledger.get("retries", 0),
            "strikes": STRIKES_TO_BACK_OFF if failures else 0,
        },
        "hold": ledger.get("hold") and _hold(ledger["hold"], run),
        "slots": ledger.get("slots") and _renamed(ledger["slots"], last_missed="missed"),
        "costs": costs,
        "has_reported": bool(costs),
    }


def _trigger(trigger: Plain) -> Plain:
    """Of the conditions, only rants have no items to stand for them."""
    causes = trigger["causes"].items()
    requests = {cause: found for cause, found in causes if cause in (*OWN_CAUSES, "rant")}
    return _renamed(trigger, blocked_since="blocked") | {"requests": requests}


def _hold(hold: Plain, run: Plain) -> Plain:
    refused = run["ended"] or run["started"]
    return hold | {"kind": Kind.LIMITED, "refusals": 1, "began": refused, "since": refused}


def _progress(run: Plain) -> Plain:
    items = run.get("items", {}) | ({"feishu": run["ids"]} if run.get("ids") else {})
    return {"run": run | {"items": items}, "result": _result(run) if run.get("ended") else None}


def _result(run: Plain) -> Plain:
    reason = run.get("failure") or ""
    signs = {
        Kind.SUCCEEDED: not reason,
        Kind.STOPPED: run.get("stopped"),
        Kind.LIMITED: run.get("limited"),
        Kind.OUTAGE: run.get("outage"),
        Kind.TIMED_OUT: reason.startswith("timed out after"),
        Kind.LOST: reason == "it lost its supervisor",
    }
    return run | {
        "kind": next((kind for kind, sign in signs.items() if sign), Kind.FAILED),
        "reason": reason,
        "usage": run.get("usage") or {},
        "flaws": _flaws(run),
    }


def _flaws(plain: Plain) -> Plain:
    """Of a ledger or a run. Those releases had no outbox, and tried `on_success` only once."""
    flaws, why = {}, plain.get("undelivered")
    if denied := ", ".join(plain.get("denied", ())):
        flaws["denied"] = f"its agent was denied {denied}"
    if why or plain.get("delivering"):
        why = why["reason"] if isinstance(why, dict) else why or "on_success was still running"
        flaws[NO_ANSWER] = f"answers from before the upgrade may not have been delivered: {why}"
    return flaws


def _inboxes(ledger: Plain, shared: Plain, held: Plain) -> Plain:
    stored, checks = dict(ledger.get("inboxes", {})), ledger.get("answers", {})
    seen = shared.get("seen") if ledger.get("own_seen") is None else ledger["own_seen"]
    if seen is not None or ledger.get("unread"):
        stored["feishu"] = stored.get("feishu", {}) | {
            "seen": seen,
            "waiting": ledger.get("unread", {}),
        }
    inboxes = {}
    for name in shared.get("checked", {}) | checks | stored:
        check = checks.get(name)
        times = filter(None, [shared.get("checked", {}).get(name), check and check["at"]])
        inboxes[name] = _inbox(stored.get(name, {}), held.get(name, ())) | {
            "checked": max(times, key=instants.parse, default=None),
            "last_check": check and _last_check(check),
        }
    return inboxes


def _last_check(check: Plain) -> Plain:
    return _renamed(check, last_good="good", digest="mark", has_source="source", is_lapsed="lapsed")


def _inbox(stored: Plain, held: Collection[str]) -> Plain:
    """Its ids were in two lists. Their records and stamps followed in the same order."""
    waiting, given_back = stored.get("waiting", {}), set(stored.get("given_back", ()))
    ids, held = [*(stored.get("seen") or ()), *waiting], set(held)
    found = [
        one
        for alike in stored.get("records", ())
        for one in repeat(_item(alike["have"]), alike["ids"])
    ]
    if len(found) != len(ids):
        # Releases before 0.3 kept no records.
        found = [_unrecorded(waiting.get(id), id in given_back) for id in ids]
    items, stamps = dict(zip(ids, found, strict=True)), stored.get("stamps", ())
    for id, item in items.items():
        if id in held or item["status"] == "taken":
            items[id] = item | {"status": "waiting"} if id in held else {"status": "done"}
    return stored | {
        "items": items,
        "stamps": dict(zip(ids, stamps, strict=True)) if len(stamps) == len(ids) else {},
        "is_warm": stored.get("seen") is not None,
    }


def _unrecorded(found: str | None, is_given_back: bool) -> Plain:
    if not found:
        return {"status": "done"}
    record = {"status": "waiting", "found": found}
    return _item(record | {"given_back": True, "failures": 1} if is_given_back else record)


def _item(record: Plain) -> Plain:
    """Those releases could set a good item aside in an outage, so each gets one more try."""
    attempts = _renamed(record, has_seen_success="success")
    return _renamed(record, is_given_back="given_back", gone_since="gone") | {
        "attempts": attempts | {"is_owed_a_try": record["status"] == "set_aside"}
    }
