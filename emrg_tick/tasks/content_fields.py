"""How `agent`, `reply` and `collect` fit together, and the defaults that follow from them."""

import math
from typing import Any

from emrg_tick.model.content import ReplyMode
from emrg_tick.model.instants import NEVER
from emrg_tick.model.task import When
from emrg_tick.tasks.values import RecordReader

_AGENTS_TIMEOUT = 600
_BATCH = 10
_NOT_WITH_AGENT = {
    "run": "an agent has no tools, and a command acts; keep one of the two",
    "stdin": "write prompt_file",
    "cwd": "it starts in an empty folder, so remove it",
    "confirm": "its answer is checked against a schema, so remove it",
}


def with_defaults(reader: RecordReader, found: dict[str, Any]) -> dict[str, Any]:
    """`found` is by the attribute of a Task, but `collect` and `reply` become a part of `when`."""
    found = dict(found)
    conditions = found.get("when", {}) | _collected(reader, found)
    written = found.pop("reply", None)
    if "agent" in found:
        _check_agent(reader, found)
        found.setdefault("timeout", _AGENTS_TIMEOUT)
    else:
        _refuse(reader, ("prompt", "prompt_file"), found, "works only with agent; remove it")
    if written or "agent" in found:
        conditions = {name: _with_reply(when, written) for name, when in conditions.items()}
        _check_sources(reader, conditions, written)
        is_batched = any(not (one.converses or one.is_collected) for one in conditions.values())
        found["items"] = found.get("items") or (_BATCH if is_batched else math.inf)
        found["has_content"] = True
    if not any(when.converses for when in conditions.values()):
        why = "works only with `reply: send` or `reply: draft`; remove it"
        _refuse(reader, ("memory", "max_turns_per_hour"), found, why)
    return found | {"when": conditions}


def _refuse(reader: RecordReader, keys: tuple[str, ...], found: dict[str, Any], why: str) -> None:
    for key in found.keys() & keys:
        reader.refuse(reader.record.key(key), f"{key} {why}")


def _collected(reader: RecordReader, found: dict[str, Any]) -> dict[str, When]:
    collected: dict[str, When] = found.pop("collect", {})
    has_times = found.get("cron") or found.get("schedule") or found.get("interval", NEVER) < NEVER
    if collected and not has_times:
        cure = 'say when its items are taken, as in cron: "0 7 * * *"'
        reader.refuse(reader.record.key("collect"), f"collect needs cron or interval; {cure}")
    for name, when in collected.items():
        where = reader.record.fields["collect"].key(name)
        if name in found.get("when", ()):
            reader.refuse(where, f"{name} is under both when and collect; keep one")
        elif when.traits.is_level:
            reader.refuse(where, f"collect.{name} has no items to collect; put it under when")
        elif when.settle:
            reader.refuse(where, f"collect.{name} wakes nothing, so it needs no settle; remove it")
    return collected


def _with_reply(when: When, written: ReplyMode | None) -> When:
    default = when.traits.default_reply
    if written and default.converses:
        return when._replace(reply=written)
    return when._replace(reply=ReplyMode.NONE if when.is_collected else default)


def _check_agent(reader: RecordReader, found: dict[str, Any]) -> None:
    record = reader.record
    for key in _NOT_WITH_AGENT.keys() & record.fields:
        reader.refuse(record.key(key), f"{key} cannot stand beside agent: {_NOT_WITH_AGENT[key]}")
    if "prompt" in found and "prompt_file" in found:
        reader.refuse(record.key("prompt_file"), "it has both prompt and prompt_file; keep one")
    elif "prompt" not in found and "prompt_file" not in found and "run" not in found:
        advice = "say what it is to do in prompt, or name a file in prompt_file"
        reader.refuse(record.key("agent"), f"agent has no prompt; {advice}")


def _check_sources(
    reader: RecordReader, conditions: dict[str, When], written: ReplyMode | None
) -> None:
    record = reader.record
    for name, when in conditions.items():
        where, path = record.fields[when.field].key(name), f"{when.field}.{name}"
        if when.traits.is_level:
            reader.refuse(where, f"{path} has no content to give; use run, without agent or reply")
        for option in when.traits.options if when.reply is ReplyMode.SEND else ():
            if option.is_needed_to_send and option.name not in when.options:
                advice = option.advice or f"write {option.name}: {option.example}"
                reader.refuse(where, f"`reply: send` needs {path}.{option.name}; {advice}")
    if written and written.converses and not any(one.converses for one in conditions.values()):
        able = (name for name, one in reader.conditions.items() if one.default_reply.converses)
        advice = f"add one of {', '.join(able)} under when, or write `reply: none`"
        reader.refuse(record.key("reply"), f"reply has nobody to go to; {advice}")
