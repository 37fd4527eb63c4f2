"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from emrg_tick.cli import output, screen
from emrg_tick.engine.starter import EXAMPLES, write_example
from emrg_tick.model.settings import Settings
from emrg_tick.options import locate

_CHOICES = "; ".join(f"{name}: {example.about}" for name, example in EXAMPLES.items())
_NEXT = {
    "--dry-run": "what would run, and why",
    "simulate": "rehearse a day",
    "install": "tick every minute from now on",
}


def init(
    settings: Settings,
    example: Annotated[
        str,
        typer.Argument(metavar="EXAMPLE", help=f"{_CHOICES}.", autocompletion=lambda: [*EXAMPLES]),
    ] = "demo",
) -> int:
    """Write a working task file, with its prompt and a scenario.

    It goes in ~/.emrg-tick, or in the home that you give. Nothing is overwritten.

    Example: emrg-tick init claude
    """
    written = write_example(settings, example)
    folder, own = written.tasks.parent, _meaning(settings, written.tasks)
    commands = {output.command(own, words): what for words, what in _NEXT.items()}
    if settings.json:
        new, kept = (list(map(str, paths)) for paths in (written.new, written.kept))
        answer = {"tasks": str(written.tasks), "written": new, "kept": kept, "next": [*commands]}
        output.emit_json(answer)
        return 0
    wrote = "Would write" if settings.dry_run else "Wrote"
    for verb, paths in ((wrote, written.new), ("Kept what was already", written.kept)):
        if names := ", ".join(path.relative_to(folder).as_posix() for path in paths):
            screen.show(f"{verb} in {folder}: {names}.", width=screen.WIDTH)
    screen.show("", f"{EXAMPLES[example].needs} Next:".strip(), width=screen.WIDTH)
    # As plain lines, so that each can be copied whole.
    widest = max(map(len, commands))
    for command, what in commands.items():
        line = f"  {command:{widest}}  # {what}"
        output.say(line if widest + 35 <= screen.WIDTH else f"  # {what}\n  {command}", keep="\n")
    return 0


def _meaning(settings: Settings, tasks: Path) -> Settings:
    """With the options that lead to the new file, if it is not the default one."""
    given = dict(settings.given)
    if "home" not in given and locate(given)[0] != str(tasks.parent) and not settings.dry_run:
        given["home"] = [str(tasks.parent)]
    return settings._replace(given=given)
