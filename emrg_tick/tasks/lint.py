"""Warnings about valid tasks: what emrgd, YAML or the shell would read otherwise than was meant."""

import os
import re
import shlex
import stat
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from emrg_tick.decide import slots
from emrg_tick.model.instants import NEVER
from emrg_tick.model.task import WEEK, Task
from emrg_tick.options import locate, own_home
from emrg_tick.tasks import load, windows
from emrg_tick.tasks.document import Document, Node
from emrg_tick.tasks.load import Record
from emrg_tick.tasks.projects import has_newer_daemon
from emrg_tick.tasks.stray_keys import INSTEAD_OF
from emrg_tick.tasks.values import YamlType, hh_mm, kind, show, time_of_day

Note = tuple[Node, str]
_VARIABLE = r"\$[A-Z_]{2,}|\$\{\w+\}|%[A-Z_]{3,}%"
_NEWER_REFUSE = "newer daemons refuse"
_IGNORED_BY_DAEMONS = {
    "run": "emrgd ignores run and starts runs of its own; move the task to a file of its own",
    "timezone": "emrgd ignores timezone, and reads the windows in the machine's zone",
}
_QUOTE = "put the whole text in single quotes"

# A backslash with its character, a text in quotes, or a comment.
_NOT_SYNTAX = r"""\\.|(?<!\$)'[^']*'|"(?:\\.|[^"\\])*"|(?P<comment>(?<![^\s;&|])#[^\n]*)"""
_ONLY_BASH = r"""(?x) &>>? | \|& | >&\ ?[/a-z] | <<< | [<>]\( | \[\[\  | \$' | \w=\( | pipefail
    | (?<!\$)\{[^\s{}]*(,|\.\.)[^\s{}]*\} | \$\{\w+(/|:\d|\^|,)
    | \$(RANDOM|BASH\w*|PIPESTATUS) | \[\ [^]]*\ ==\x20
    | (?:^|[;&|(\n])\s*(?P<command>source|function|pushd|declare|shopt|echo\ -e)\ """


def warnings(document: Document, records: list[Record], home: Path) -> Iterator[str]:
    daemon_file = document.path.resolve() == (home / "tasks.yml").resolve()
    daemon_tasks = any(record.task and record.task.is_a_daemons for record in records)
    is_emrgs_default = str(home) == locate({})[0] and str(home) != own_home()
    daemon_home = is_emrgs_default or os.path.exists(home / "emrgd.token")
    daemon_reads = daemon_tasks or (daemon_file and daemon_home)
    if daemon_tasks and not daemon_file:
        theirs = home / "tasks.yml"
        yield f"{document.path.name}: tasks without run are emrgd's, which reads {theirs}"
    if warning := open_to_all(document.path, records):
        yield warning
    if daemon_reads and document.saved.encoding != "utf_8":
        yield f"{document.path.name}: emrgd reads only UTF-8; save the file as that"
    if daemon_reads and "\xa0" in document.text:
        line = document.text.count("\n", 0, document.text.index("\xa0")) + 1
        yield f"{document.where(line)}: emrgd does not take a no-break space for a space"
    for record, (node, _) in zip(records, document.records(), strict=True):
        if task := record.task:
            found = list(_conditions_that_never_wake(task, node))
            if daemon_reads:
                found += _misread_by_the_daemon(node)
            if daemon_reads and "max_wakes_per_day" in node.fields and has_newer_daemon(home):
                text = "this emrgd wakes tasks by itself too, and ignores max_wakes_per_day"
                found.append((node.fields["max_wakes_per_day"], text))
            found += _slots_outside_hours(task, node)
            if task.prompt_file and not os.path.isfile(task.prompt_file):
                found.append((node.key("prompt_file"), f"{task.prompt_file} is no file"))
            if not task.is_a_daemons:
                found += [*_unexpanded_variables(task, node), *_secrets_in_env(node)]
                for key, command in _commands(task, node).items():
                    found += _misread_command(document, key, command)
                    found += _items_not_given(task, key, command)
            for at, text in sorted(found, key=lambda note: note[0].line):
                yield f'{document.where(at.line)}: task "{task.name}": {text}'


def notes(records: list[Record], year: int) -> Iterator[str]:
    """What is no mistake, but is easily taken to do more than it does."""
    codes = {task.calendar.country.code for task in load.valid(records)}
    yield from (
        f"calendar: {windows.describe_calendar(code, year)}" for code in sorted(codes - {""})
    )
    for task in load.valid(records):
        if task.hours and task.is_a_daemons:
            yield (
                f'task "{task.name}": hours and calendar bind only the tick\'s checks and wakes; '
                "the cadence and emrgd's own wakes go on outside them"
            )
        if task.cron and task.hears_from_strangers and not task.collects:
            yield (
                f'task "{task.name}" runs for each new item, and also by its cron, even with no '
                'item. For one run with all the new items, write "collect" in place of "when"'
            )


def open_to_all(path: Path, records: list[Record]) -> str | None:
    """A warning, if any user could change the commands that the file runs."""
    if sys.platform == "win32" or not any(not task.is_a_daemons for task in load.valid(records)):
        return None
    for target in dict.fromkeys((path.resolve(), path.resolve().parent, path.parent)):
        mode = target.stat().st_mode
        if mode & stat.S_IWOTH and not (target.is_dir() and mode & stat.S_ISVTX):
            return (
                f"any user can write to {target}, and so run commands as you; "
                f"run `chmod o-w {shlex.quote(str(target))}`"
            )
    return None


def _conditions_that_never_wake(task: Task, record: Node) -> Iterator[Note]:
    has_a_default = task.interval < NEVER and "interval" not in record.fields
    if task.run and has_a_default and any(not one.is_collected for one in task.when.values()):
        text = "it has no interval, so it also runs every 30 minutes; `interval: never` stops that"
        yield record.key("when"), text
    weekly = (window for window in task.schedule if not window.day_kind)
    covered = sum(window.length * len(window.starts) for window in weekly) == WEEK
    longest = max([w.interval for w in task.schedule] + ([] if covered else [task.interval]))
    for name, when in task.when.items():
        if when.seconds >= longest and not when.is_collected:
            text = f"when.{name} is {when.seconds}, so it never comes before the cadence of"
            yield record.fields["when"].fields[name], f"{text} {longest:.0f}"


def _slots_outside_hours(task: Task, record: Node) -> Iterator[Note]:
    if task.cron and slots.first_from(task, time.time()) == NEVER:
        yield record.key("cron"), "every slot of cron is outside its hours, and so is skipped"


def _commands(task: Task, record: Node) -> dict[str, Node]:
    return {key: record.fields[key] for key in ("run", "on_success") if getattr(task, key)}


def _items_not_given(task: Task, key: str, run: Node) -> Iterator[Note]:
    if not task.items and any("EMRG_TICK_ITEMS" in str(word.value) for word in run.items or [run]):
        yield run, f"{key} uses EMRG_TICK_ITEMS, which is not set; add `items: true`"


def _unexpanded_variables(task: Task, record: Node) -> Iterator[Note]:
    """Only a shell expands variables, and none reads these."""
    fields = record.fields
    targets: list[tuple[str, Node]] = [
        (key, fields[key]) for key in ("cwd", "stdin", "env_file", "prompt_file") if key in fields
    ]
    for name, when in task.when.items():
        for key, node in fields[when.field].fields[name].fields.items():
            if re.search("path$|_file$", key):
                targets += [(f"{when.field}.{name}.{key}", one) for one in node.items or [node]]
    commands = _commands(task, record)
    targets += [(key, word) for key, command in commands.items() for word in command.items]
    if "env" in fields:
        targets += [(f"env.{name}", value) for name, value in fields["env"].fields.items()]
    for path, node in targets:
        # Further on in an argument it may be for a shell that the command starts.
        find = re.match if path in commands else re.search
        if isinstance(node.value, str) and (found := find(_VARIABLE, node.value)):
            yield node, f"{found[0]} is not expanded in {path}; write it out, or use ~ in a path"


def _secrets_in_env(record: Node) -> Iterator[Note]:
    for name, value in record.fields["env"].fields.items() if "env" in record.fields else ():
        if re.search(r"(?i)(^|_)(key|token|secret|password)$", name):
            cure = "move it to a file, and name that in env_file"
            yield value, f"env.{name} looks like a secret; {cure}"


def _misread_by_the_daemon(record: Node) -> Iterator[Note]:
    fields = {key: node for key, node in record.fields.items() if not node.null}
    if "type" not in fields:
        yield record, "it has no type: an older emrgd fails to start, and a newer one refuses it"
    name = fields["name"]
    if kind(name) is not YamlType.TEXT:
        yield name, f'emrgd does not read {name.value} as text; write "{name.value}"'
    if "enabled" in fields and kind(fields["enabled"]) is YamlType.TEXT:
        yield fields["enabled"], "emrgd takes any text as enabled; write true or false, unquoted"
    yield from ((fields[key], text) for key, text in _IGNORED_BY_DAEMONS.items() if key in fields)
    for key in fields.keys() & INSTEAD_OF.keys():
        text = f'"{key}" is left to emrgd, which may ignore it; for the tick, write'
        yield record.key(key), f"{text} {INSTEAD_OF[key]}"
    numbers = [
        fields.get("interval"),
        *(fields["when"].fields.values() if "when" in fields else ()),
    ]
    for window in fields["schedule"].items if "schedule" in fields else ():
        numbers.append(window.fields["interval"])
        yield from _window_misread_by_the_daemon(window)
    for number in numbers:
        if number and not number.bare:
            yield number, f"{_NEWER_REFUSE} a number in quotes; write {number.value}"


def _window_misread_by_the_daemon(window: Node) -> Iterator[Note]:
    start, end = window.fields["from"], window.fields["to"]
    for node in (start, end):
        if str(node.value).isdigit() or kind(node) is not YamlType.TEXT:
            meant = hh_mm(time_of_day(node))
            why = f"{_NEWER_REFUSE} {node.value}, which YAML reads as a number"
            yield node, f'{why}; write "{meant}"'
    if time_of_day(end) < time_of_day(start):
        yield window, f'{_NEWER_REFUSE} a window over midnight; split it at "24:00"'
    days = window.fields.get("days")
    if days and not days.null and (days.items or re.search(r"[A-Za-z]{4}", str(days.value))):
        yield days, f"{_NEWER_REFUSE} days as a list or in full; write them as mon-fri or mon,wed"


def _misread_command(document: Document, key: str, run: Node) -> Iterator[tuple[Node, str]]:
    if run.alias:
        return
    for word in run.items or [run]:
        if not word.alias and (why := _misread_word(document, key, word)):
            yield word, why
    if isinstance(run.value, str) and sys.platform != "win32":
        yield from ((run, why) for why in _misread_shell_line(document, key, run.value, run))
    if not run.bare:
        yield from _split_at_a_comma(document, key, run.items[1:])
    program = str(run.items[0].value) if len(run.items) == 1 else ""
    if " " in program and not os.path.dirname(program.partition(" ")[0]):
        yield run, f"{show(run.items[0])} is taken for one program's name; put commas between words"


def _misread_shell_line(document: Document, key: str, line: str, node: Node) -> Iterator[str]:
    # What follows the start of a here-document is text.
    line = re.split(r"(?<!<)<<-?\s*['\"]?\w", line)[0]
    syntax = re.sub(_NOT_SYNTAX, lambda found: "" if found["comment"] else "_", line)
    written = document.text[document.index_of(node.start) : document.index_of(node.end)]
    comments = [found["comment"] for found in re.finditer(_NOT_SYNTAX, line) if found["comment"]]
    if written.startswith(">") and any(one.strip() not in written for one in comments):
        yield f"`>` joins the lines of {key}, so its comment hides what follows; write `|`"
    elif written.startswith(">") and re.search(r"\\\r?\n", written):
        yield f"`>` joins the lines of {key}, so a backslash at a line's end is wrong; write `|`"
    elif not syntax.strip():
        yield f"{key} is only a comment, so it does nothing and succeeds"
    elif line.startswith("#!") and not re.match(r"#!\S*(/env +|/)sh\b", line):
        yield f"{key} is given to /bin/sh, which ignores its #! line; save it as a script"
    elif found := re.search(_ONLY_BASH, syntax):
        words = found["command"] or found[0].strip()
        yield f'{key} is given to /bin/sh, and "{words}" needs bash; write [bash, -c, "..."]'


def _misread_word(document: Document, key: str, word: Node) -> str | None:
    text, start, end = document.text, document.index_of(word.start), document.index_of(word.end)
    written, behind = text[start:end], text[end : end + 200]
    # A comment that is meant as one has a space after its #.
    if word.bare and (cut := re.match(r"[ \t]+(#[^\s#].*)", behind)):
        return f'YAML takes "{cut[1].rstrip()}" for a comment, and cuts {key} there; {_QUOTE}'
    if word.bare and (mark := re.match(r"!(?!!)\S*|&(\S+)", written)):
        is_used = mark[1] and f"*{mark[1]}" in text
        return None if is_used else f'YAML drops the "{mark[0]}" from {key}; {_QUOTE}'
    is_path = re.search(r"\b[A-Za-z]:\\[^\\\"]", written)
    if written.startswith('"') and (is_path or re.search("[\a\b\f\v]", str(word.value))):
        return f"within double quotes, YAML takes a backslash in {key} for an escape; {_QUOTE}"
    return None


def _split_at_a_comma(
    document: Document, key: str, arguments: list[Node]
) -> Iterator[tuple[Node, str]]:
    """Within brackets, a comma ends any word that is not in quotes."""
    text, at = document.text, document.index_of
    gaps = [text[at(one.end) : at(other.start)] for one, other in pairwise(arguments)]
    for (one, other), gap in zip(pairwise(arguments), gaps, strict=True):
        first, second = str(one.value), str(other.value)
        if not (one.bare and other.bare) or "-" in (first[:1], second[:1]):
            continue
        is_prose = " " in first or " " in second
        if is_prose or (gap == "," and ", " in gaps):
            split = f"{show(one)} and {show(other)}"
            yield other, f"YAML splits {key} at a comma, into {split}; if they are one, {_QUOTE}"
