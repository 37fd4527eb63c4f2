"""Rich output: in colour on a terminal, plain in a pipe, and never read as markup."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from rich.cells import cell_len, chop_cells
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from emrg_tick.model.words import plain

# Sentences are hard to read in longer lines, however wide the terminal is.
WIDTH = 80
_LONGEST_NAME = 32
# Chinese has no spaces, so a line may break before any character but a closing mark.
_WORD = r"(?:`[^`]*`|\S)(?:`[^`]*`|[^\s\u2e80-\ud7ff]|[、。》」』】])*"
_STYLES = {
    "green": ("run", "holds", "ok", "succeeded", "resumed", "enabled", "delivered"),
    "cyan": ("busy", "running", "started", "due", "taken", "again", "booked"),
    "yellow": (
        "item_failed",
        "paused",
        "unknown",
        "warning",
        "deferred",
        "queued",
        "gap",
        "missed",
    ),
    "red": ("invalid", "failed", "problem", "broken", "error", "set_aside", "undelivered", "held"),
    "dim": ("disabled", "skipped", "unchecked", "withdrawn", "removed", "dropped"),
}


Cell = str | Text


def text(words: str, style: str = "") -> Text:
    return Text(plain(words), style)


def unbroken(words: str) -> Text:
    """For what is to be copied."""
    return Text(plain(words), no_wrap=True)


def state(word: str, words: str | None = None) -> Text:
    """Words in the colour of an action, a verdict or a result."""
    style = next((style for style, known in _STYLES.items() if word in known), "")
    return text(word if words is None else words, style)


def table(rows: Iterable[Sequence[Cell]], headers: Sequence[str]) -> RenderableType:
    grid = Table(box=None, pad_edge=False, header_style="bold")
    cells = [[text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    for number, header in enumerate(headers):
        # Short columns keep their lines whole, and the long ones wrap.
        short = all(row[number].cell_len <= (18 if number else _LONGEST_NAME) for row in cells)
        grid.add_column(header, overflow="fold", no_wrap=short)
    for row in cells:
        grid.add_row(*row)
    return grid


class Listing:
    """Rows of short labels and a sentence. A `command` in the sentence is never broken, so that it
    can be copied: one that is too long runs past the edge."""

    def __init__(self, rows: Iterable[Sequence[Cell]], indent: int = 0) -> None:
        self._rows = [
            [text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        ]
        self._indent = indent

    def lines(self, width: int) -> Iterator[Text]:
        widths = [
            max(cell.cell_len for cell in cells) + 2 for cells in zip(*self._rows, strict=True)
        ]
        margin = self._indent + sum(widths[:-1])
        for *labels, sentence in self._rows:
            start = Text(" " * self._indent)
            for label, column in zip(labels, widths, strict=False):
                start = Text.assemble(start, label, " " * (column - label.cell_len))
            breaks = () if sentence.no_wrap else _breaks(sentence.plain, width - margin)
            for part in sentence.divide(breaks):
                yield Text.assemble(start, part)
                start = Text(" " * margin)


def labelled(rows: Iterable[tuple[str, str | Text]]) -> Listing:
    """The facts that stand under a heading."""
    return Listing(((text(label.ljust(8), "dim"), words) for label, words in rows), indent=2)


class Passage(Listing):
    """Someone else's text, indented. Every line fits, even if a word has to be cut for that. Past
    `most` lines, the middle is left out for a line that ends in `advice`."""

    def __init__(self, words: str, most: int | None = None, advice: str = "") -> None:
        self._lines = words.replace("\r\n", "\n").expandtabs(4).strip("\n").split("\n")
        self._most, self._advice = most, advice

    def lines(self, width: int) -> Iterator[Text]:
        lines = [part for line in self._lines for part in _wrapped(plain(line), width - 2)]
        if not self._most or len(lines) <= self._most:
            return (Text("  " + line) for line in lines)
        half = self._most // 2
        note = f"[{len(lines) - 2 * half + 1:,} more lines; {self._advice}]"
        ends = [Text("  " + line) for line in (*lines[:half], *lines[1 - half :])]
        ends[half:half] = Listing([[text(note, "dim")]], indent=2).lines(width)
        return iter(ends)


def _wrapped(line: str, width: int) -> Iterator[str]:
    for start, end in pairwise((0, *_breaks(line, width), len(line))):
        part = line[start:end].rstrip()
        yield from chop_cells(part, width) if cell_len(part) > width else [part]


def _breaks(sentence: str, width: int) -> Iterator[int]:
    """Where each line after the first begins."""
    start, cells = 0, len if sentence.isascii() else cell_len
    for word in re.finditer(_WORD, sentence) if cells(sentence) > width else ():
        if word.start() > start and cells(sentence[start : word.end()]) > width:
            yield (start := word.start())


Part = RenderableType | Listing


def show(*parts: Part, is_wide: bool = False, errors: bool = False) -> None:
    """Print with no spaces at the ends of lines. What `is_wide` may fill the terminal."""
    if not (stream := sys.stderr if errors else sys.stdout):
        return
    columns = shutil.get_terminal_size().columns if stream.isatty() else 80
    console = Console(file=stream, width=max(40, columns if is_wide else min(columns, WIDTH)))
    segments = []
    for part in parts:
        for line in _lines(console, Listing([[part]]) if isinstance(part, str | Text) else part):
            while line and not line[-1].text.strip():
                line.pop()
            segments += [
                *line[:-1],
                *(last._replace(text=last.text.rstrip()) for last in line[-1:]),
            ]
            segments.append(Segment.line())
    console.print(Segments(segments), crop=False)


def _lines(console: Console, part: Part) -> list[list[Segment]]:
    if isinstance(part, Listing):
        return [list(line.render(console)) for line in part.lines(console.width)]
    return console.render_lines(part, pad=False)
