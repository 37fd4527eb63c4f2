"""What a source keeps from one poll to the next, such as an ETag. Losing it loses no item."""

from typing import Any

from emrg_tick.model.problems import Failure
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir


def name_of(condition: str, options_key: str) -> str:
    """What a source's memory, its lock and its note are called in the state directory."""
    return f"{condition}.{options_key}" if options_key else condition


def read(directory: StateDir, source: str) -> dict[str, Any]:
    try:
        return records.loads(directory.read(_file(source)) or b"{}", dict[str, Any])
    except (Failure, *records.DAMAGE):
        return {}


def write(directory: StateDir, source: str, memory: dict[str, Any]) -> None:
    """Only within `directory.writing()`."""
    if memory != read(directory, source):
        directory.write(_file(source), records.dumps(memory))


def _file(source: str) -> str:
    return f"_{source}.memory"
