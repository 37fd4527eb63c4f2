"""Keys that are not fields: near misses, fields at the wrong level, and other schedulers' words."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from emrg_tick.tasks import values, windows
from emrg_tick.tasks.fields import AGENT_KEYS, EMRG_FIELDS, FIELDS, Scope
from emrg_tick.tasks.nodes import Node
from emrg_tick.tasks.reader import RecordReader

# What does the job here of keys that other schedulers have.
_FOREIGN_KEYS = {
    "run": ("command", "cmd", "script", "exec"),
    "interval": ("every", "frequency", "period"),
    "interval and schedule": ("crontab", "at"),
    "hours": ("quiet_hours", "working_hours", "active_hours"),
    "max_wakes_per_day": ("budget", "max_runs_per_day", "max_runs"),
    "enabled": ("disabled", "paused"),
    "timezone": ("tz",),
}
_MEANT = {key: field for field, keys in _FOREIGN_KEYS.items() for key in keys}
_MEANT |= {
    name: name for name, field in FIELDS.items() if field.scope is Scope.ONCE_FREE_FOR_ANY_TASK
}
_ONCE_FREE = [name for name, field in FIELDS.items() if field.scope.was_free]
_MEANT_WITH_RUN = {
    **_MEANT,
    **{name: name for name in _ONCE_FREE},
    **dict.fromkeys(_FOREIGN_KEYS["interval and schedule"], "cron"),
    **dict.fromkeys(("budget", "max_cost", "daily_budget"), "max_cost_per_day"),
    **dict.fromkeys(("retries", "max_retries", "attempts"), "retry"),
    "holidays": "calendar",
    "concurrency": "group",
    "environment": "env",
    "dotenv": "env_file",
    "prompt_file": "stdin",
    "workdir": "cwd",
    "working_directory": "cwd",
}
_TIMING_KEYS = {
    "cron": "at run_at start_at time times daily weekly monthly hourly weekdays days on_calendar",
    "interval": "every each frequency freq period repeat rate run_every",
    "never": "once one_shot oneshot manual",
}
_TIMING_CURES = {
    "cron": 'cron: "0 9 * * *"',
    "interval": "interval: 1d",
    "never": "interval: never, and start it with `emrg-tick trigger`",
}


def check_keys(reader: RecordReader) -> None:
    record = reader.record
    refused = _refuse_other_timing(reader)
    for key in _refuse_near_misses(reader, record, "", FIELDS, passed_over=refused):
        _warn_of_foreign_key(reader, key)
    if config := record.fields.get("config"):
        _check_config(reader, config)
    for number, window in enumerate(
        record.fields["schedule"].items if "schedule" in record.fields else ()
    ):
        path = f"schedule.{number}."
        for key in _refuse_near_misses(reader, window, path, windows.KEYS):
            if key in FIELDS and key != "name":
                reader.warn(window.key(key), f'"{path}{key}" is ignored; indent it as "name" is')


def _refuse_other_timing(reader: RecordReader) -> list[str]:
    """A command with neither `interval` nor `cron` runs at once and then every 30 minutes, so a
    key that was meant to say when it runs must not be passed over. Returns such keys."""
    given = {key: node for key, node in reader.record.fields.items() if not node.null}
    if not reader.has_run or "interval" in given or "cron" in given:
        return []
    unknown = (key for key in given if key not in (*FIELDS, *EMRG_FIELDS))
    meant = {key: field for key in unknown if (field := _timing_meant(key, given[key]))}
    for key, field in meant.items():
        text = f'"{key}" is not a field, so the task would run every 30 minutes'
        reader.refuse(reader.record.key(key), f"{text}; write {_TIMING_CURES[field]}")
    return list(meant)


def _timing_meant(key: str, node: Node) -> str | None:
    if key.startswith("x-"):
        return None
    word = key.lower().replace("-", "_")
    is_slip = len(word) > 2 and word[0] in "cr" and set(word) <= set("cron")
    if is_slip or word.startswith("cron") or values.holds_cron(node):
        return "cron"
    return next((field for field, keys in _TIMING_KEYS.items() if word in keys.split()), None)


def check_agent_keys(reader: RecordReader) -> None:
    """For a task that reads rants and names no agent: its own name may be the wrong one."""
    record = reader.record
    if "agent" in record.fields and not record.fields["agent"].null:
        reader.refuse(record.key("agent"), '"agent" is not a field; put it under "config"')
    if config := record.fields.get("config"):
        for key in config.fields:
            if key not in AGENT_KEYS and (meant := near_miss(key, AGENT_KEYS)):
                reader.refuse(config.key(key), f'"config.{key}" is not a field; write "{meant}"')


def _refuse_near_misses(
    reader: RecordReader,
    mapping: Node,
    path: str,
    fields: Collection[str],
    passed_over: Collection[str] = (),
) -> list[str]:
    """Ignoring these would silently change the timing. Returns the other unknown keys."""
    others = []
    for key in mapping.fields:
        if key in fields or key in EMRG_FIELDS or key in passed_over:
            continue
        if near_miss(key, [field for field in fields if field not in _ONCE_FREE]):
            meant = near_miss(key, fields)
            timing = not path and meant == "run" and _timing_meant(key, mapping.fields[key])
            cure = _TIMING_CURES[timing] if timing else f'"{meant}"'
            reader.refuse(mapping.key(key), f'"{path}{key}" is not a field; write {cure}')
        elif _daemons_conditions(reader, [key.strip()]):
            reader.refuse(mapping.key(key), f'"{key}" is a condition; indent it under "when"')
        elif not key.startswith("x-"):
            others.append(key)
    return others


def _warn_of_foreign_key(reader: RecordReader, key: str) -> None:
    node, meant = reader.record.key(key), _MEANT_WITH_RUN if reader.has_run else _MEANT
    match = near_miss(key, meant)
    if reader.has_run and key in reader.conditions:
        reader.warn(node, f'"{key}" is ignored; if it is the condition, indent it under "when"')
    # Short words are alike by chance: "corn" is a slip for "cron", and "icon" is not.
    elif match and (len(match) > 4 or sorted(match) == sorted(key.lower())):
        reader.warn(node, f'"{key}" is not a field, so it is ignored; use {meant[match]}')
    elif reader.has_run:
        advice = f'to keep it as a note of your own, name it "x-{key}"'
        reader.remark(node, f'"{key}" is not a field; {advice}')


def _check_config(reader: RecordReader, config: Node) -> None:
    if (when := config.fields.get("when")) and _daemons_conditions(reader, when.fields):
        reader.refuse(config.key("when"), '"when" is under "config"; indent it as "name" is')
    for key in _daemons_conditions(reader, config.fields):
        reader.warn(config.key(key), f'"config.{key}" is ignored; put it under "when"')


def _daemons_conditions(reader: RecordReader, keys: Collection[str]) -> list[str]:
    """The names of the others, such as "mail", have always been free for a user's own keys."""
    return [key for key in keys if (one := reader.conditions.get(key)) and one.known_to_daemons]


def near_miss(key: str, fields: Collection[str]) -> str | None:
    """The field that an unknown key was surely meant to be."""
    return _near_miss(key[:64], tuple(fields))


@cache
def _near_miss(key: str, fields: tuple[str, ...]) -> str | None:
    from difflib import get_close_matches

    word, alike = _letters(key.partition(":")[0]), {_letters(field): field for field in fields}
    matches = get_close_matches(word, alike, cutoff=0.75)
    return next((alike[match] for match in matches if abs(len(match) - len(word)) <= 2), None)


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word)).lower()
