"""The commands for setting up: `init`, `install`, `uninstall`, `check`, `doctor` and `schema`."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from emrg_tick import schedulers
from emrg_tick.cli import output, screen
from emrg_tick.conditions import traits_of
from emrg_tick.doctor import examine
from emrg_tick.engine.world import real_world
from emrg_tick.model.problems import ConfigError, Failure, Health, Severity
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import count
from emrg_tick.operations.init import EMRG, EXAMPLES, Written, write_example
from emrg_tick.options import locate, variable
from emrg_tick.runners.command import env_file
from emrg_tick.runners.emrgd import compaction
from emrg_tick.runners.emrgd import folder as emrg
from emrg_tick.schedulers import SCHEDULERS, entry
from emrg_tick.schedulers.entry import Entry
from emrg_tick.state.directory import StateDir
from emrg_tick.tasks import document, lint, load
from emrg_tick.tasks.fields import schema

_CHOICES = "; ".join(f"{name}: {example.about}" for name, example in EXAMPLES.items())
SchedulerName = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="|".join(sorted(SCHEDULERS)),
        help="Default: the platform's.",
        autocompletion=lambda: sorted(SCHEDULERS),
    ),
]


def init(
    settings: Settings,
    example: Annotated[
        str,
        typer.Argument(metavar="EXAMPLE", help=f"{_CHOICES}.", autocompletion=lambda: [*EXAMPLES]),
    ] = "demo",
    add: Annotated[
        bool, typer.Option("--add", help="Add its tasks to the task file that you have.")
    ] = False,
    agent: Annotated[
        Literal["claude", "codex"] | None,
        typer.Option("--agent", help="The example's agent. The default is claude."),
    ] = None,
) -> int:
    """Write a working task file, with a scenario to rehearse it.

    It goes in ~/.emrg-tick, or in the home that you give. The example emrg goes into EMRG's own
    task file, and turns on the daemon's compaction of sessions. No file is overwritten.

    Example: emrg-tick init files --add
    """
    written = write_example(real_world(settings, read_only=True), example, add, agent)
    own = _leading_to(settings, written.tasks)
    commands = _next_commands(own, written, example, add)
    if settings.json:
        files = {"written": written.new, "kept": written.kept, "changed": written.changed}
        answer = {key: list(map(str, paths)) for key, paths in files.items()}
        output.emit_json({"tasks": str(written.tasks), **answer, "next": [*commands]})
        return 0
    sentences = list(_describe_written(written, settings))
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
    screen.show(*sentences, "", f"{EXAMPLES[example].needs} Next:".strip())
    # As plain lines, so that each can be copied whole.
    widest = max(map(len, commands))
    for command, what in commands.items():
        line = f"  {command:{widest}}  # {what}"
        output.say(line if widest + 40 <= screen.WIDTH else f"  # {what}\n  {command}", keep="\n")
    return 0


def _describe_written(written: Written, settings: Settings) -> Iterator[str]:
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


def _leading_to(settings: Settings, tasks: Path) -> Settings:
    """With the options that lead to the new file, if it is not the default one."""
    given = dict(settings.given)
    if "home" not in given and locate(given)[0] != str(tasks.parent) and not settings.dry_run:
        given["home"] = [str(tasks.parent)]
    return settings._replace(given=given)


def install(
    settings: Settings,
    scheduler: SchedulerName = None,
    only_print: Annotated[bool, typer.Option("--print", help="Show it; change nothing.")] = False,
) -> int:
    """Have the system run a tick every minute.

    The entry carries your PATH and the options that you give here. Installing again replaces it,
    and names each option that goes.

    Example: emrg-tick install --tasks ~/agents/tasks.yml --max-starts 2
    """
    named = _named_schedulers(scheduler)
    found = schedulers.entries_for(settings, named) or schedulers.entries_for(settings)
    old = found[0].argv if found else []
    if only_print or settings.dry_run:
        name, new = schedulers.plan(settings, scheduler)
        files = SCHEDULERS[name].render(new)
        text = "\n".join(
            f"# {file}\n{text}" if len(files) > 1 else text for file, text in files.items()
        )
        output.result(settings, _as_json(name, new) | {"installed": False}, text.rstrip("\n"))
        for doubt in entry.warnings_about(new.argv, os.environ):
            output.complain(doubt)
        if lost := entry.options_lost(old, new.argv):
            output.complain(f"this would take {_names_of(lost)} out of the installed entry")
        return 0
    problems = [problem.text for problem in load.errors(real_world(settings).records())]
    name, new = schedulers.install(settings, scheduler)
    if lost := entry.options_lost(old, new.argv):
        command = _command_that_keeps(settings, scheduler, lost)
        problems.append(f"the entry no longer has {_names_of(lost)}; to undo that, run `{command}`")
    problems += entry.warnings_about(new.argv, os.environ)
    try:
        SCHEDULERS[name].check(new.id)
    except Failure as trouble:
        problems.append(str(trouble))
    output.result(
        settings,
        _as_json(name, new) | {"installed": True, "problems": problems},
        f"Installed with {name}: a tick of {settings.tasks} every minute.\n"
        f"In a minute, `{output.command(settings, 'doctor')}` tries every link.",
    )
    for problem in problems:
        output.complain(problem)
    return 0


def _names_of(lost: dict[str, str]) -> str:
    return ", ".join(words.rstrip(" =") for words in lost)


def _command_that_keeps(settings: Settings, scheduler: str | None, lost: dict[str, str]) -> str:
    kept = [
        (f"--{name} ", value)
        for name, values in settings.given.items()
        if variable(name)
        for value in values[-1:]
    ]
    kept += [(f"--env {name}=", value) for name, value in settings.env.items()]
    words = [start + _quoted(settings, start, value) for start, value in (*kept, *lost.items())]
    return " ".join(
        ["emrg-tick install", *([f"--scheduler {scheduler}"] * bool(scheduler)), *words]
    )


def _quoted(settings: Settings, start: str, value: str) -> str:
    """A URL may hold a secret, so it goes into a private file, which the command reads."""
    if "://" not in value or start == "--daemon-url ":
        return shlex.quote(value)
    directory, name = StateDir(settings.state_dir), "_kept" + re.sub(r"\W+", "-", start[:-1])
    with directory.writing():
        directory.write(name, value.encode())
    return f'"$(cat {shlex.quote(directory.file(name))})"'


def uninstall(settings: Settings, scheduler: SchedulerName = None) -> int:
    """Remove the every-minute entry.

    State is kept, and runs in progress go on.

    Example: emrg-tick uninstall --tasks ~/agents/tasks.yml
    """
    named = _named_schedulers(scheduler)
    found = schedulers.entries_for(settings, named, is_strict=bool(named))
    if not settings.dry_run:
        schedulers.uninstall(found)
    id = found[0].id if found else entry.entry_id(settings)
    names = list(dict.fromkeys(one.scheduler for one in found))
    done = f"{'Would remove' if settings.dry_run else 'Removed'} the {' and '.join(names)} entry"
    text = f"{done if names else 'There is no entry'} for {settings.tasks}."
    output.result(settings, {"id": id, "removed": names}, text)
    return 0


def _as_json(name: str, new: Entry) -> dict[str, object]:
    return {
        "scheduler": name,
        "id": new.id,
        "argv": new.argv,
        "entry": SCHEDULERS[name].render(new),
    }


def _named_schedulers(name: str | None) -> list[str]:
    if name is not None and name not in SCHEDULERS:
        raise ConfigError(f'--scheduler is "{name}"; write one of {", ".join(sorted(SCHEDULERS))}')
    return [name] if name else []


def check(settings: Settings) -> int:
    """Validate the task file, and run nothing.

    Also warns of what emrgd would refuse or read differently. Exits 2 on errors.

    Example: emrg-tick check --tasks examples/emrg/tasks.yml
    """
    try:
        text = document.read(settings.tasks)
        records = real_world(settings).parse(text)
        errors = [problem.text for problem in load.errors(records)]
        warnings = list(lint.warnings(text, records, settings.home))
        for path in dict.fromkeys(task.env_file for task in load.valid(records)):
            warnings += env_file.doubtful_lines(path) if path else ()
    except ConfigError as error:
        records, errors, warnings = [], [str(error)], []
    names = [task.name for task in load.valid(records)]
    notes = list(lint.notes(records, time.localtime(settings.now).tm_year))
    if settings.json:
        output.emit_json({"tasks": names, "errors": errors, "warnings": warnings, "notes": notes})
    else:
        for kind, lines in (("error", errors), ("warning", warnings), ("note", notes)):
            for line in lines:
                output.say(f"{kind}: {line}")
        totals = count(len(names), "valid task"), count(len(errors), "error")
        output.say(f"{', '.join(totals)}, {count(len(warnings), 'warning')}.")
    return int(Severity.CONFIG) if errors else 0


def doctor(
    settings: Settings,
    notify: Annotated[
        bool, typer.Option("--notify", help="Send a test alert through --on-problem.")
    ] = False,
) -> int:
    """Try every link for real, and say how to mend what fails.

    It works in the environment of the installed entry, and triggers nothing. Exits 1 if
    something that the tasks need is broken.

    Example: emrg-tick doctor
    """
    checks = examine(settings, notify)
    broken = sum(check.result is Health.BROKEN for check in checks)
    if settings.json:
        output.emit_json({"ok": not broken, "checks": [check._asdict() for check in checks]})
    else:
        rows = [(screen.state(check.result), check.link, check.detail) for check in checks]
        verdict = f"{count(broken, 'link')} to mend." if broken else "Every link works."
        screen.show(screen.Listing(rows), "", verdict, is_wide=True)
    return int(Severity.FAILURE) if broken else 0


def print_schema(settings: Settings) -> int:
    """Print a JSON Schema of the task file, for editors.

    Example: emrg-tick schema > tasks.schema.json
    """
    output.emit_json(schema(traits_of()))
    return 0
