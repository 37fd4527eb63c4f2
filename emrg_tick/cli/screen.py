"""Rich output: in colour on a terminal, plain in a pipe, and never read as markup."""

import shutil
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from emrg_tick.model.words import plain

_STYLES = {
    "green": ("run", "holds", "ok", "succeeded"),
    "cyan": ("busy", "running", "started", "due"),
    "yellow": ("paused", "unknown", "warning", "deferred", "queued"),
    "red": ("invalid", "failed", "problem", "broken", "error"),
    "dim": ("disabled", "skipped", "withdrawn"),
}


def text(words: str, style: str = "") -> Text:
    return Text(plain(words), style)


def state(word: str, words: str | None = None) -> Text:
    """Words in the colour of an action, a verdict or a result."""
    style = next((style for style, known in _STYLES.items() if word in known), "")
    return text(word if words is None else words, style)


def table(
    rows: Iterable[Sequence[str | Text]], headers: Sequence[str] = (), indent: int = 0
) -> RenderableType:
    grid = Table(box=None, pad_edge=False, show_header=bool(headers), header_style="bold")
    cells = [[text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    for number, header in enumerate(headers or [""] * len(cells[0] if cells else "")):
        # Short columns keep their lines whole, and the long ones wrap.
        short = all(row[number].cell_len <= 18 for row in cells)
        grid.add_column(header, overflow="fold", no_wrap=short)
    for row in cells:
        grid.add_row(*row)
    return Padding(grid, (0, 0, 0, indent), expand=False)


def show(*parts: RenderableType, width: int | None = None, errors: bool = False) -> None:
    """Print within `width` columns, or the terminal's, with no spaces at the ends of lines."""
    if not (stream := sys.stderr if errors else sys.stdout):
        return
    columns = shutil.get_terminal_size().columns if stream.isatty() else 80
    console = Console(file=stream, width=max(40, min(columns, width or columns)))
    segments = []
    for part in parts:
        for line in console.render_lines(text(part) if isinstance(part, str) else part, pad=False):
            while line and not line[-1].text.strip():
                line.pop()
            segments += [
                *line[:-1],
                *(last._replace(text=last.text.rstrip()) for last in line[-1:]),
            ]
            segments.append(Segment.line())
    console.print(Segments(segments), crop=False)
