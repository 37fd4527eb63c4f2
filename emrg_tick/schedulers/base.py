"""What `install`, `uninstall` and `doctor` need of a scheduler."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.schedulers.entry import ID, Entry
from emrg_tick.system import files, processes
from emrg_tick.system.faults import failing_as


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


def call(argv: Sequence[str], stdin: bytes = b"") -> processes.Done:
    """Run a program whose exit status the caller judges."""
    try:
        return processes.call(argv, 30, {**os.environ, "LC_ALL": "C"}, stdin)
    except OSError as error:
        raise Failure(f"cannot run {argv[0]}: {cause(error)}; try another --scheduler") from None


def require(argv: Sequence[str], stdin: bytes = b"") -> None:
    """Run a program that must succeed."""
    if (done := call(argv, stdin)).status:
        raise Failure(f"`{' '.join(argv)}` failed with {done.complaint}")


@contextmanager
def writing(texts: Mapping[str, str], encoding: str = "utf-8") -> Iterator[None]:
    """Write an entry's files. If the install then fails, they are put back as they were."""
    before = {path: _read_file(path) for path in map(Path, texts)}
    try:
        for path, text in zip(before, texts.values(), strict=True):
            with failing_as(f"cannot write {path}"):
                path.parent.mkdir(parents=True, exist_ok=True)
                files.replace(path, text.encode(encoding), path.with_name(f".{path.name}.tmp"))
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
    found = ((path.stem, _read_file(path)) for path in sorted(folder.glob(f"emrg-tick*{ending}")))
    return {id: data for id, data in found if data is not None and ID.fullmatch(id)}


def _read_file(path: Path) -> bytes | None:
    with failing_as(f"cannot read {path}"), suppress(FileNotFoundError):
        return files.read(path, 2**20)
    return None


def remove_file(path: Path) -> None:
    with failing_as(f"cannot remove {path}"):
        path.unlink(missing_ok=True)
