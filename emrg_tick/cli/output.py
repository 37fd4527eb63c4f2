"""Plain lines and JSON. Under a windowless launcher there are no streams, and these do nothing."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping

from emrg_tick.model.problems import Problem
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import plain
from emrg_tick.options import variable


def say(line: str, keep: str = "") -> None:
    if sys.stdout:
        print(plain(line, keep))


def complain(text: str) -> None:
    if sys.stderr:
        print(f"emrg-tick: {plain(text)}", file=sys.stderr)


def complain_of(problems: list[Problem]) -> int:
    """Returns the exit status that they earn."""
    for problem in problems:
        complain(problem.text)
    return int(max((problem.severity for problem in problems), default=0))


def emit_json(value: object) -> None:
    # Escaped to ASCII, which is the same JSON and holds nothing that a terminal could obey.
    say(json.dumps(value, indent=2), keep="\n")


def emit_rows(key: str, rows: Iterable[object], rest: Callable[[], Mapping[str, object]]) -> None:
    """One JSON object, printed as its rows come. `rest` then gives its other keys."""
    say(f'{{\n  "{key}": [', keep="\n")
    last = ""
    for row in rows:
        if last:
            say(last + ",")
        last = "    " + json.dumps(row)
    say(f"{last}\n  ],{json.dumps(rest(), indent=2)[1:]}".lstrip("\n"), keep="\n")


def completeness(is_partial: bool, problems: Iterable[Problem]) -> dict[str, object]:
    """The keys of every report that is read from a log."""
    return {"partial": is_partial, "problems": [problem.text for problem in problems]}


def on_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


def result(settings: Settings, value: object, text: str) -> None:
    """A command's answer, for a program or for a person."""
    if settings.json:
        emit_json(value)
    else:
        say(text, keep="\n\t")


def command(settings: Settings, words: str) -> str:
    """A command to suggest, with the options that make it mean the same task file."""
    paths = [
        f"--{name} {shlex.quote(os.path.abspath(os.path.expanduser(settings.given[name][-1])))}"
        for name in ("home", "tasks", "state-dir")
        if name in settings.given
        and settings.given[name][-1] != os.environ.get(variable(name) or "")
    ]
    return " ".join(["emrg-tick", words, *paths])
