"""What `install`, `uninstall` and `doctor` need of a scheduler."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.schedulers.entry import ID, Entry
from emrg_tick.system import files, processes


class Scheduler(ABC):
    """Every method raises Failure where the system refuses."""

    def usable(self) -> bool:
        return True

    @abstractmethod
    def render(self, entry: Entry) -> dict[str, str]:
        """Each file that the entry goes into, and its text there."""

    @abstractmethod
    def install(self, entry: Entry) -> None:
        """Add the entry, or replace the one with its id."""

    @abstractmethod
    def uninstall(self, id: str) -> None:
        """Remove the entry with this id."""

    @abstractmethod
    def entries(self) -> dict[str, list[str]]:
        """The argv of each entry of ours by its id. It is empty if the entry is damaged."""

    @abstractmethod
    def check(self, id: str) -> None:
        """Raises Failure or Doubt, with the cure, if the entry may not run every minute."""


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


@contextmanager
def undone_on_failure(*paths: Path) -> Iterator[None]:
    """An install that is refused leaves these files as they were."""
    before = {path: read_file(path) for path in paths}
    try:
        yield
    except Failure:
        for path, data in before.items():
            with suppress(OSError):
                if data is None:
                    path.unlink(missing_ok=True)
                else:
                    path.write_bytes(data)
        raise


def files_of_ours(folder: Path, ending: str) -> dict[str, bytes]:
    """The content of each entry's file in a folder, by its id."""
    found = ((path.stem, read_file(path)) for path in sorted(folder.glob(f"emrg-tick*{ending}")))
    return {id: data for id, data in found if data is not None and ID.fullmatch(id)}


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
