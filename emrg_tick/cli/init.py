"""`init`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from emrg_tick.cli import output, screen
from emrg_tick.engine.world import real_world
from emrg_tick.model.settings import Settings
from emrg_tick.operations.examples import EMRG, EXAMPLES
from emrg_tick.operations.init import Written, write_example
from emrg_tick.options import locate
from emrg_tick.runners.emrgd import compaction
from emrg_tick.runners.emrgd import folder as emrg

_CHOICES = "; ".join(f"{name}: {example.about}" for name, example in EXAMPLES.items())


def init(
    settings: Settings,
    example: Annotated[
        str,
        typer.Argument(metavar="EXAMPLE", help=f"{_CHOICES}.", autocompletion=lambda: [*EXAMPLES]),
    ] = "demo",
    add: Annotated[
        bool, typer.Option("--add", help="Add its tasks to the task file that you have.")
    ] = False,
) -> int:
    """Write a working task file, with its prompt and a scenario.

    It goes in ~/.emrg-tick, or in the home that you give. The example emrg goes into EMRG's own
    task file, and turns on the daemon's compaction of sessions. No file is overwritten.

    Example: emrg-tick init files --add
    """
    written = write_example(real_world(settings, read_only=True), example, add)
    own = _meaning(settings, written.tasks)
    commands = _next_commands(own, written, example, add)
    if settings.json:
        files = {"written": written.new, "kept": written.kept, "changed": written.changed}
        answer = {key: list(map(str, paths)) for key, paths in files.items()}
        output.emit_json({"tasks": str(written.tasks), **answer, "next": [*commands]})
        return 0
    sentences = list(_describe(written, settings))
    if example == EMRG and not emrg.config(settings.home).exists():
        sentences.append(
            "EMRG has no config.toml yet. The inbox needs compaction, so run this command again "
            "after you have given EMRG a model."
        )
    if locate(settings.given)[1] != str(written.tasks) and not settings.dry_run:
        sentences += [
            "",
            f"A command with no --home still uses {settings.tasks}. For the new file, give "
            "--home as below, or set EMRG_TICK_HOME.",
        ]
    screen.show(*sentences, "", f"{EXAMPLES[example].needs} Next:".strip(), width=screen.WIDTH)
    # As plain lines, so that each can be copied whole.
    widest = max(map(len, commands))
    for command, what in commands.items():
        line = f"  {command:{widest}}  # {what}"
        output.say(line if widest + 40 <= screen.WIDTH else f"  # {what}\n  {command}", keep="\n")
    return 0


def _describe(written: Written, settings: Settings) -> Iterator[str]:
    folder, is_dry = written.tasks.parent, settings.dry_run
    if not written.new and not written.changed:
        yield f"{written.tasks} has this example already. Nothing was changed."
        return
    for verb, paths in (
        ("Would write" if is_dry else "Wrote", written.new),
        ("Kept", written.kept),
    ):
        inside = [path.relative_to(folder).as_posix() for path in paths if folder in path.parents]
        if inside:
            yield f"{verb} in {folder}: {', '.join(inside)}."
        yield from (f"{verb} {path}." for path in paths if folder not in path.parents)
    for path in written.changed:
        if path == emrg.config(settings.home):
            yield (
                f"{'Would turn' if is_dry else 'Turned'} on compaction for all of EMRG's sessions, "
                f"with `{compaction.SETTING}` in {path}. Without it, the inbox's session grows "
                "until the model refuses every run."
            )
        else:
            yield f"{'Would add' if is_dry else 'Added'} to the end of {path}."


def _next_commands(settings: Settings, written: Written, example: str, add: bool) -> dict[str, str]:
    own = {"--dry-run": "what would run, and why"}
    own |= {} if add or example == EMRG else {"simulate": "rehearse a day"}
    own |= {"install": "tick every minute from now on"}
    commands = {output.command(settings, words): what for words, what in own.items()}
    has_changed = example == EMRG and (written.new or written.changed)
    if has_changed and emrg.needs_restart(settings.home):
        return {emrg.RESTART.strip("`"): "emrgd sees the changes only after this"} | commands
    return commands


def _meaning(settings: Settings, tasks: Path) -> Settings:
    """With the options that lead to the new file, if it is not the default one."""
    given = dict(settings.given)
    if "home" not in given and locate(given)[0] != str(tasks.parent) and not settings.dry_run:
        given["home"] = [str(tasks.parent)]
    return settings._replace(given=given)
