"""Reading one record of the task file, and gathering all that there is to say about it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

from emrg_tick.model.reading import Traits
from emrg_tick.tasks import values
from emrg_tick.tasks.document import Document
from emrg_tick.tasks.nodes import Node

T = TypeVar("T")


class Note(NamedTuple):
    line: int
    text: str


class RecordReader:
    def __init__(
        self, document: Document, record: Node, conditions: Mapping[str, Traits], year: int = 0
    ) -> None:
        self.document = document
        # The present one, around which a calendar is looked up.
        self.year = year
        self.record = record
        self.conditions = conditions
        # Each of these stops the task.
        self.errors: list[Note] = []

    @property
    def has_run(self) -> bool:
        return "run" in self.record.fields

    def refuse(self, node: Node, text: str) -> None:
        self.errors.append(Note(node.line, text))

    def refuse_value(self, path: str, node: Node, advice: object) -> None:
        if path.partition(".")[0] in ("interval", "schedule", "when") and values.holds_cron(node):
            advice = f"that goes in the field cron{'' if self.has_run else ', which needs run'}"
        self.refuse(node, f"{path} is {values.show(node)}; {advice}")

    def read(self, path: str, node: Node, read_value: Callable[[Node], T]) -> T | None:
        try:
            return read_value(node)
        except values.Invalid as advice:
            self.refuse_value(path, node, advice)
            return None

    def read_length(self, path: str, node: Node, least: int = 60) -> int | None:
        """A daemon takes only whole seconds."""
        read_value = values.length if self.has_run else values.seconds
        return self.read(path, node, partial(read_value, least=least))

    def need_known_encoding(self, path: str, node: Node) -> None:
        """A guessed encoding is good enough for comments, but not for text that is acted on."""
        if self.document.saved.is_guessed and not str(node.data()).isascii():
            self.refuse(node, f"{path} is in an unknown encoding; save the file as UTF-8")
