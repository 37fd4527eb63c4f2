"""The files through which a run is given its items, and reports on each of them."""

import json
import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from emrg_tick.model.problems import ConfigError, Failure
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import BOOKED, ItemResult, Run
from emrg_tick.model.task import Task
from emrg_tick.model.words import cause, count, decoded, shorten
from emrg_tick.runners.answers import quoted
from emrg_tick.system import files, text

ITEMS_VARIABLE = "EMRG_TICK_ITEMS"
RESULTS_VARIABLE = "EMRG_TICK_RESULTS"
# Endings for `own_file`.
ITEMS = ".items.json"
RESULTS = ".results.jsonl"
_MAX_BYTES = 64 * 2**20
_NOTES = "notes"
_FORM = '{"handle": "...", "result": "done"}'
# The handles that a run has, by condition.
Handles = Mapping[str, Collection[str]]


class Reported(NamedTuple):
    # As in a Result. It is empty if the run has reported nothing, or had nothing to report on.
    per_item: dict[str, dict[str, ItemResult]] = {}
    # What was amiss in the file, by topic.
    flaws: dict[str, str] = {}


def items_file(task: Task, run: Run, notes: list[str]) -> dict[str, list[str]]:
    handles, names = _handles(run), (n for n, when in task.when.items() if not when.traits.is_level)
    given = {name: list(handles.get(name, ())) for name in names}
    return given | {_NOTES: notes} if notes else given


def _handles(run: Run) -> dict[str, dict[str, None]]:
    """A run is not told the handles of bookings, so those share its result."""
    found = {name: dict.fromkeys(map(handle_of, ids)) for name, ids in run.items.items()}
    return {name: handles for name, handles in found.items() if name != BOOKED}


def read(path: str, run: Run, secrets: Collection[str]) -> Reported:
    handles, by_handle, faults = _handles(run), {}, []
    try:
        saved = text.decode(files.read(path, _MAX_BYTES))
        lines = saved.text.split("\n") if saved else ["?"]
    except OSError as error:
        lines, faults = [], [f"its file cannot be read: {cause(error)}"]
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                condition, handle, result = _parse(line, handles, secrets)
                by_handle[condition, handle] = result
        except ConfigError as error:
            faults.append(f"line {number} {quoted(str(error), secrets)}")
    if not by_handle and not faults:
        return Reported()
    per_item = {
        name: {id: one for id in run.items[name] if (one := by_handle.get((name, handle_of(id))))}
        for name in handles
    }
    more = f", and so for {count(len(faults) - 1, 'more line')}" if faults[1:] else ""
    flaws = {"results": f"its run's results are amiss: {faults[0]}{more}"} if faults else {}
    return Reported(per_item, flaws)


def _parse(line: str, handles: Handles, secrets: Collection[str]) -> tuple[str, str, ItemResult]:
    """Raises ConfigError."""
    try:
        # Files that were joined can each begin with a byte-order mark.
        fields = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        fields = None
    match fields:
        case {"handle": str() | int() as handle, "result": str(word)}:
            if (word := word.strip().lower()) not in ("done", "failed"):
                raise ConfigError(f'has the result "{shorten(word, 40)}"; write done or failed')
            condition = _condition_of(str(handle), fields.get("condition"), handles)
            reason = quoted(str(fields.get("reason") or ""), secrets) or "it gave no reason"
            return (
                condition,
                str(handle),
                ItemResult(True) if word == "done" else ItemResult(False, reason),
            )
    raise ConfigError(f"is not JSON such as {_FORM}")


def _condition_of(handle: str, named: object, handles: Handles) -> str:
    """Raises ConfigError."""
    having = [name for name in handles if handle in handles[name] and named in (None, name)]
    if not having:
        raise ConfigError(f'names "{shorten(handle, 150)}", which is no item of this run')
    if having[1:]:
        raise ConfigError(f'names "{handle}" of both {" and ".join(having)}; give its condition')
    return having[0]


def mark(result: str, typed: str, reason: str | None, condition: str | None, is_dry: bool) -> str:
    """From inside a run, report on one of its items. Returns its handle. Raises Failure."""
    if not (path := os.environ.get(RESULTS_VARIABLE)):
        raise ConfigError("mark works only inside the run of a task that has `items`")
    try:
        handles = json.loads(files.read(os.environ.get(ITEMS_VARIABLE, ""), 4 * _MAX_BYTES))
        handles.pop(_NOTES, None)
        handle = _meant(typed, handles)
        line = {"handle": handle, "result": result, "reason": reason and decoded(reason)}
        line["condition"] = _condition_of(handle, condition, handles)
        if not is_dry:
            with open(files.open_regular(path, os.O_WRONLY | os.O_APPEND), "ab", 0) as file:
                # The line break before it keeps it apart from a line that has none at its end.
                file.write(f"\n{json.dumps(line)}\n".encode())
    except (OSError, ValueError) as error:
        raise Failure(f"cannot report to the run, which may have ended: {cause(error)}") from None
    except ConfigError as error:
        raise ConfigError(f"this command {error}") from None
    return handle


def _meant(typed: str, handles: Handles) -> str:
    """A file can be named by a relative path, also from a folder that was reached by a link."""
    known = [handle for own in handles.values() for handle in own]
    for handle in map(decoded, (typed, os.path.abspath(typed))):
        if handle in known:
            return handle
    name, real = os.path.basename(typed), os.path.realpath(typed)
    alike = (handle for handle in known if os.path.basename(handle) == name)
    return next((handle for handle in alike if os.path.realpath(handle) == real), decoded(typed))
