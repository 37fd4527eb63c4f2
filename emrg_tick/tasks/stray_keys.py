"""Keys that are not fields: near misses, fields at the wrong level, and other schedulers' words.

A task with `run` may have none. A task of emrgd's keeps those that look like nothing of ours,
since the daemon has more keys than the tick knows.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from emrg_tick.tasks import values, windows
from emrg_tick.tasks.document import Node
from emrg_tick.tasks.fields import AGENT_KEYS, EMRG_FIELDS, FIELDS
from emrg_tick.tasks.values import RecordReader

_WRITE_CRON = 'cron: "0 9 * * *"'
# What to write here, for the keys that other schedulers have.
_FOREIGN_KEYS = {
    '"run"': "command cmd script exec",
    _WRITE_CRON: "crontab at run_at start_at time times daily weekly monthly hourly weekdays days "
    "on_calendar cron_expression",
    "interval: 1d": "every each frequency freq period repeat rate run_every",
    "interval: never, and start it with `emrg-tick trigger`": "once one_shot oneshot manual",
    '"hours"': "quiet_hours working_hours active_hours",
    '"max_wakes_per_day"': "max_runs_per_day max_runs",
    '"max_cost_per_day"': "budget max_cost daily_budget",
    "enabled: false": "disabled paused",
    '"timezone"': "tz",
    '"retry"': "retries max_retries attempts",
    '"calendar"': "holidays",
    '"group"': "concurrency",
    '"env"': "environment",
    '"env_file"': "dotenv",
    '"cwd"': "workdir working_directory",
}
INSTEAD_OF = {key: words for words, keys in _FOREIGN_KEYS.items() for key in keys.split()}
_SHORT_WORD = 4


def check_keys(reader: RecordReader) -> None:
    record = reader.record
    for key in _unknown_keys(record, (*FIELDS, *EMRG_FIELDS)):
        if cure := _cure(reader, key, record.fields[key]):
            reader.refuse(record.key(key), f'"{key}" is not a field; {cure}')
    if config := record.fields.get("config"):
        _check_config(reader, config)
    schedule = record.fields.get("schedule")
    for number, window in enumerate(schedule.items if schedule else ()):
        for key in _unknown_keys(window, windows.KEYS):
            if cure := _cure_in_a_window(reader, key):
                reader.refuse(window.key(key), f'"schedule.{number}.{key}" is not a field; {cure}')


def _unknown_keys(mapping: Node, known: Collection[str]) -> list[str]:
    return [key for key in mapping.fields if key not in known and not key.startswith("x-")]


def _cure(reader: RecordReader, key: str, value: Node) -> str | None:
    """None if the key may be the daemon's."""
    condition = reader.conditions.get(key.strip())
    if condition and (reader.has_command or condition.known_to_daemons):
        return 'it is a condition, so indent it under "when"'
    # Every record of EMRG's has a type, so one with none was written for the tick.
    is_emrgs = not reader.has_command and "type" in reader.record.fields
    if not is_emrgs and values.holds_cron(value):
        return f"write {_WRITE_CRON}"
    if not is_emrgs and (words := INSTEAD_OF.get(key.lower().replace("-", "_"))):
        return f"write {words}"
    ours = [name for name, field in FIELDS.items() if not (is_emrgs and field.may_be_emrgs)]
    if meant := _misspelt_field(key, ours):
        if FIELDS[meant].needs_run and not reader.has_command:
            return f'remove it, since "{meant}" works only with run'
        return f'write "{meant}"'
    if reader.has_command and key in AGENT_KEYS:
        return 'put it under "config"'
    return _cure_for_any_key(key) if reader.has_command else None


def _cure_in_a_window(reader: RecordReader, key: str) -> str | None:
    if key in FIELDS and key != "name":
        return 'indent it as "name" is'
    if meant := _misspelt_field(key, windows.KEYS):
        return f'write "{meant}"'
    if _is_a_daemons_condition(reader, key.strip()):
        return 'it is a condition, so indent it under "when"'
    return _cure_for_any_key(key) if reader.has_command else None


def _cure_for_any_key(key: str) -> str:
    return f'remove it, or name it "x-{key}" if it is a note of your own'


def _misspelt_field(key: str, fields: Collection[str]) -> str | None:
    """Short words are alike by chance: "corn" is a slip for "cron", and "icon" is not."""
    meant, word = near_miss(key, fields), _letters_only(key.partition(":")[0])
    if meant and len(meant) <= _SHORT_WORD and len(word) == len(meant):
        return meant if word[0] == meant[0] else None
    return meant


def check_agent_keys(reader: RecordReader) -> None:
    """For a task that reads rants and names no agent: its own name may be the wrong one."""
    record = reader.record
    if not reader.has_command and "agent" in record.fields and not record.fields["agent"].null:
        reader.refuse(record.key("agent"), '"agent" is not a field; put it under "config"')
    if config := record.fields.get("config"):
        for key in config.fields:
            if key not in AGENT_KEYS and (meant := near_miss(key, AGENT_KEYS)):
                reader.refuse(config.key(key), f'"config.{key}" is not a field; write "{meant}"')


def _check_config(reader: RecordReader, config: Node) -> None:
    """The rest of it is EMRG's."""
    for key, node in config.fields.items():
        if key == "when" and any(_is_a_daemons_condition(reader, name) for name in node.fields):
            reader.refuse(config.key(key), '"when" is under "config"; indent it as "name" is')
        elif _is_a_daemons_condition(reader, key) and values.kind(node) is values.YamlType.NUMBER:
            reader.refuse(config.key(key), f'"config.{key}" is not a field; put it under "when"')


def _is_a_daemons_condition(reader: RecordReader, key: str) -> bool:
    return key in reader.conditions and reader.conditions[key].known_to_daemons


def near_miss(key: str, fields: Collection[str]) -> str | None:
    """The field that an unknown key was surely meant to be."""
    return _near_miss(key[:64], tuple(fields))


@cache
def _near_miss(key: str, fields: tuple[str, ...]) -> str | None:
    from difflib import get_close_matches

    word = _letters_only(key.partition(":")[0])
    alike = {_letters_only(field): field for field in fields}
    matches = get_close_matches(word, alike, cutoff=0.75)
    return next((alike[match] for match in matches if abs(len(match) - len(word)) <= 2), None)


def _letters_only(word: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word)).lower()
