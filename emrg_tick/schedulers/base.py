"""What `install`, `uninstall` and `doctor` need of a scheduler."""

import os
from collections.abc import Sequence
from pathlib import Path

from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.schedulers.entry import Entry
from emrg_tick.system import files, processes


class Scheduler:
    """Every method raises Failure where the system refuses."""

    def usable(self) -> bool:
        return True

    def render(self, entry: Entry) -> dict[str, str]:
        """Each place that the entry goes, and its text there."""
        raise NotImplementedError

    def install(self, entry: Entry) -> None:
        """Add the entry, or replace the one with its id."""
        raise NotImplementedError

    def uninstall(self, id: str) -> None:
        raise NotImplementedError

    def installed(self, id: str) -> list[str] | None:
        """The argv of the entry with this id, which is empty if the entry is damaged."""
        raise NotImplementedError

    def trouble(self, id: str) -> str | None:
        """Why an installed entry will not run every minute, and how to mend that."""
        raise NotImplementedError


def ask(argv: Sequence[str], stdin: bytes = b"") -> processes.Done:
    try:
        return processes.call(argv, 30, {**os.environ, "LC_ALL": "C"}, stdin)
    except OSError as error:
        raise Failure(f"cannot run {argv[0]}: {cause(error)}; try another --scheduler") from None


def order(argv: Sequence[str], stdin: bytes = b"") -> None:
    if (done := ask(argv, stdin)).status:
        raise Failure(f"`{' '.join(argv)}` failed with {done.complaint}")


def write_file(path: Path, text: str, encoding: str = "utf-8") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        files.replace(path, text.encode(encoding), path.with_name(f".{path.name}.tmp"))
    except OSError as error:
        raise Failure(f"cannot write {path}: {cause(error)}") from None


def read_file(path: Path) -> bytes | None:
    try:
        return files.read(path, 2**20)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Failure(f"cannot read {path}: {cause(error)}") from None


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"cannot remove {path}: {cause(error)}") from None
