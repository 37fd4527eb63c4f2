"""One record of the task file, turned into a Task or into everything that is wrong with it."""

import os
import re
import sys
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, TypeVar

from emrg_tick.conditions import CONDITIONS
from emrg_tick.tasks import values
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.record import WEEK, Task, Window
from emrg_tick.tasks.source import Source
from emrg_tick.text import LEGACY

T = TypeVar("T")

_SIMPLE: dict[str, Callable[[Node], Any]] = {
    "enabled": values.boolean,
    "interval": values.seconds,
    "timezone": values.zone,
    "timeout": partial(values.seconds, least=1),
    "max_wakes_per_day": values.whole,
}
_FIELDS = ("name", "schedule", "when", "config", "run", "cwd", *_SIMPLE)
# These were once free for a user's own notes, so a value of another type is still taken for one.
COMMAND_FIELDS = {"env": "a mapping", "env_file": "text", "stdin": "text", "confirm": "text"}
# Keys that other schedulers have, and what does their job here.
_FOREIGN_KEYS = {
    "run": ("command", "cmd", "script", "exec"),
    "interval": ("every", "frequency", "period"),
    "interval and schedule": ("cron", "crontab", "at"),
    "schedule": ("hours", "quiet_hours", "working_hours", "active_hours", "calendar"),
    "max_wakes_per_day": ("budget", "max_cost_per_day", "max_runs_per_day", "max_runs"),
    "enabled": ("disabled", "paused"),
    "timezone": ("tz",),
}
_FOREIGN = {key: field for field, keys in _FOREIGN_KEYS.items() for key in keys}
_FOREIGN_WITH_RUN = {
    "environment": "env",
    "dotenv": "env_file",
    "prompt_file": "stdin",
    "workdir": "cwd",
    "working_directory": "cwd",
}
_EMRG_FIELDS = ("type", "sandbox", "description", "extra_prompt", "last_run")
_AGENT_KEYS = ("agent", "project")
_WINDOW_FIELDS = ("days", "from", "to", "interval")
# A null here could as well mean on as off, or a command that was left out.
_NEVER_NULL = ("enabled", "interval", "run")
_CONDITIONS = ", ".join(sorted(CONDITIONS))


class Validator:
    def __init__(self, source: Source, record: Node) -> None:
        self.source = source
        self.record = record
        # Line and message.
        self.errors: list[tuple[int, str]] = []
        # What looks meant for the tick and is ignored. Every tick warns of these.
        self.warnings: list[tuple[int, str]] = []
        # What is probably the user's own, or the daemon's. Only `check` tells of these.
        self.remarks: list[tuple[int, str]] = []

    def refuse(self, node: Node, message: str) -> None:
        self.errors.append((node.line, message))

    def warn(self, node: Node, message: str) -> None:
        self.warnings.append((node.line, message))

    def wrong(self, path: str, node: Node, advice: object) -> None:
        self.refuse(node, f"{path} is {values.show(node)}; {advice}")

    def read(self, path: str, node: Node, reader: Callable[[Node], T]) -> T | None:
        try:
            return reader(node)
        except values.Invalid as advice:
            self.wrong(path, node, advice)
            return None

    def task(self) -> Task | None:
        """None if there are errors."""
        fields = self.record.value
        if not isinstance(fields, dict):
            self.wrong("the record", self.record, 'write fields such as "name: inbox"')
            return None
        for key in self.unknown_keys(self.record, "", (*_FIELDS, *COMMAND_FIELDS)):
            self.stray_key(key)
        if "name" not in fields:
            self.refuse(self.record, "name is missing")
        name = self.read("name", fields["name"], values.name) if "name" in fields else None
        given = {key: node for key, node in fields.items() if key in _NEVER_NULL or not node.null}
        found = {key: self.read(key, given[key], _SIMPLE[key]) for key in given if key in _SIMPLE}
        if "schedule" in given:
            found["schedule"] = self.schedule(given["schedule"])
        if "when" in given:
            found["when"] = self.when(given["when"])
        agent = self.agent(given["config"]) if "config" in given else None
        if not agent and "rant" in (found.get("when") or ()):
            self.misplaced_agent(given)
        found["agent"] = agent or name
        found |= self.command(given)
        arguments: dict[str, Any] = found
        return None if self.errors or not name else Task(name=name, **arguments)

    def unknown_keys(self, mapping: Node, path: str, fields: Collection[str]) -> list[str]:
        """Refuse those that would silently change the timing, and return the others."""
        strict = [field for field in fields if field not in COMMAND_FIELDS]
        others = []
        for key in mapping.fields:
            if key in fields or key in _EMRG_FIELDS:
                continue
            if values.near_miss(key, strict):
                meant = values.near_miss(key, fields)
                self.refuse(mapping.key(key), f'"{path}{key}" is not a field; write "{meant}"')
            elif key.strip() in CONDITIONS:
                self.refuse(mapping.key(key), f'"{key}" is a condition; indent it under "when"')
            elif not key.startswith("x-"):
                others.append(key)
        return others

    def stray_key(self, key: str) -> None:
        node, has_run = self.record.key(key), "run" in self.record.fields
        own = {field: field for field in COMMAND_FIELDS} | _FOREIGN_WITH_RUN
        alike = _FOREIGN | (own if has_run else {})
        match = values.near_miss(key, alike)
        # Short words are alike by chance: "corn" is a slip for "cron", and "icon" is not.
        if match and (len(match) > 4 or sorted(match) == sorted(key.lower())):
            self.warn(node, f'"{key}" is not a field, so it is ignored; use {alike[match]}')
        elif has_run:
            text = f'"{key}" is not a field; to keep it as a note of your own, name it "x-{key}"'
            self.remarks.append((node.line, text))

    def when(self, node: Node) -> dict[str, int | None]:
        if not isinstance(node.value, dict) or not node.value:
            self.wrong("when", node, f"write conditions ({_CONDITIONS}) and seconds: rant: 600")
            return {}
        for key in node.value:
            if key not in CONDITIONS:
                self.refuse(node.key(key), f"when.{key} is not a condition; known: {_CONDITIONS}")
        known = {key: value for key, value in node.value.items() if key in CONDITIONS}
        return {key: self.read(f"when.{key}", known[key], values.seconds) for key in known}

    def agent(self, config: Node) -> str | None:
        if not isinstance(config.value, dict):
            self.wrong("config", config, "write a mapping such as {agent: inbox}")
            return None
        if (when := config.fields.get("when")) and when.fields.keys() & CONDITIONS.keys():
            self.refuse(config.key("when"), '"when" is under "config"; indent it as "name" is')
        for key in config.fields.keys() & CONDITIONS.keys():
            self.warn(config.key(key), f'"config.{key}" is ignored; put it under "when"')
        for key in _AGENT_KEYS:
            node = config.value.get(key)
            if node and node.value and not node.null:
                self.certain(f"config.{key}", node)
                return self.read(f"config.{key}", node, values.text)
        return None

    def misplaced_agent(self, given: dict[str, Node]) -> None:
        """Falling back to the task's name would silently read the wrong rants."""
        if "agent" in given:
            self.refuse(self.record.key("agent"), '"agent" is not a field; put it under "config"')
        for key in given["config"].fields if "config" in given else ():
            if key not in _AGENT_KEYS and (meant := values.near_miss(key, _AGENT_KEYS)):
                self.refuse(
                    given["config"].key(key), f'"config.{key}" is not a field; write "{meant}"'
                )

    def command(self, given: dict[str, Node]) -> dict[str, Any]:
        if "run" not in given:
            for key in ("cwd", "timeout"):
                if key in given:
                    self.wrong(key, given[key], "it only works with run, so add that or remove it")
            for key in given.keys() & COMMAND_FIELDS.keys():
                text = f"{key} is ignored: it works only with run, as emrgd reads this record too"
                self.remarks.append((self.record.key(key).line, text))
            return {}
        self.certain("run", given["run"])
        run = self.read("run", given["run"], values.command) or ""
        if isinstance(run, str):
            found: dict[str, Any] = {"run": _for_system(run)}
        else:
            found = {"run": tuple(map(_for_system, (os.path.expanduser(run[0]), *run[1:])))}
        found["cwd"] = os.path.dirname(self.source.path)
        for key in ("cwd", *COMMAND_FIELDS):
            if key not in given or self.is_own_note(key, given[key]):
                continue
            self.certain(key, given[key])
            if key == "env":
                found[key] = self.env(given[key])
            elif key == "confirm":
                found[key] = self.read(key, given[key], values.closing_line)
            else:
                found[key] = self.path(key, given[key])
        return found

    def is_own_note(self, key: str, node: Node) -> bool:
        if key not in COMMAND_FIELDS or values.kind(node) == COMMAND_FIELDS[key]:
            return False
        text = f"{key} is {values.kind(node)}, so it is ignored; write {COMMAND_FIELDS[key]}"
        self.warn(node, f'{text}, or name it "x-{key}" if it is a note of your own')
        return True

    def path(self, key: str, node: Node) -> str:
        written = _for_system(self.read(key, node, values.text) or "")
        return os.path.join(os.path.dirname(self.source.path), os.path.expanduser(written))

    def env(self, node: Node) -> dict[str, str]:
        """No error quotes a value, since a secret may have been put here by mistake."""
        variables = {}
        for name, value in node.fields.items():
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                start = re.split(r"[=:]", name)[0]
                self.refuse(node.key(name), f'env has a bad name at "{start}"; write NAME: value')
            elif value.null or not isinstance(value.value, str) or "\0" in value.value:
                self.refuse(value, f'env.{name} is not text; write a value, or "" for none')
            else:
                variables[name] = _for_system(value.value)
        return variables

    def certain(self, path: str, node: Node) -> None:
        """A guessed encoding is good enough for comments, but not for text that is acted on."""
        if self.source.encoding in LEGACY and not str(node.data()).isascii():
            self.refuse(node, f"{path} is in an unknown encoding; save the file as UTF-8")

    def schedule(self, node: Node) -> tuple[Window, ...]:
        if not isinstance(node.value, list) or not node.value:
            self.wrong("schedule", node, "write a list of {days, from, to, interval}")
            return ()
        windows: list[Window] = []
        for number, item in enumerate(node.value):
            if not (window := self.window(f"schedule.{number}", item)):
                continue
            if other := next((other for other in windows if _overlap(window, other)), None):
                self.refuse(item, f"window {window.label} overlaps {other.label}; move one")
            else:
                windows.append(window)
        return tuple(windows)

    def window(self, path: str, node: Node) -> Window | None:
        if not isinstance(fields := node.value, dict):
            self.wrong(path, node, "write a mapping of days, from, to and interval")
            return None
        for key in self.unknown_keys(node, f"{path}.", _WINDOW_FIELDS):
            if key in _FIELDS and key != "name":
                self.warn(node.key(key), f'"{path}.{key}" is ignored; indent it as "name" is')

        def required(key: str, reader: Callable[[Node], int]) -> int | None:
            if key not in fields:
                self.refuse(node, f"{path}.{key} is missing")
                return None
            return self.read(f"{path}.{key}", fields[key], reader)

        start, end = required("from", values.time_of_day), required("to", values.time_of_day)
        interval = required("interval", values.seconds)
        days: tuple[int, ...] | None = tuple(range(7))
        label = "daily"
        if "days" in fields and not fields["days"].null:
            days = self.read(f"{path}.days", fields["days"], values.days)
            written = fields["days"].data()
            label = ",".join(written) if days and isinstance(written, list) else str(written)
        if start is None or end is None or interval is None or days is None:
            return None
        if not (length := end - start if end >= start else end + 1440 - start):
            self.wrong(
                f"{path}.to", fields["to"], 'it equals from; a whole day is 00:00 to "24:00"'
            )
            return None
        label += f" {values.hh_mm(start)}-{values.hh_mm(end)}"
        return Window(tuple(day * 1440 + start for day in days), length, interval, label)


def _overlap(one: Window, other: Window) -> bool:
    return any(
        (mine - theirs) % WEEK < other.length or (theirs - mine) % WEEK < one.length
        for mine in one.starts
        for theirs in other.starts
    )


def _for_system(text: str) -> str:
    """Under an ASCII locale, text reaches the system as its UTF-8 bytes."""
    return os.fsdecode(text.encode()) if sys.getfilesystemencoding() == "ascii" else text
