"""How `agent`, `reply` and their fields fit together, and the defaults that follow from them."""

import math
from typing import Any

from emrg_tick.model.content import ReplyMode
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
    """`found` is by the attribute of a Task."""
    if "agent" in found:
        _check_agent(reader, found)
        modes = (when.traits.default_reply for when in found.get("when", {}).values())
        reply = next(filter(None, modes), ReplyMode.NONE)
        found = {"reply": reply, "timeout": _AGENTS_TIMEOUT} | found
    else:
        _refuse(reader, ("prompt", "prompt_file"), found, "works only with agent; remove it")
    converses = found.get("reply") in (ReplyMode.SEND, ReplyMode.DRAFT)
    if not converses:
        why = "works only with `reply: send` or `reply: draft`; remove it"
        _refuse(reader, ("memory", "max_turns_per_hour"), found, why)
    if "reply" not in found:
        return found
    _check_sources(reader, found, converses)
    return found | {"items": found.get("items") or (math.inf if converses else _BATCH)}


def _refuse(reader: RecordReader, keys: tuple[str, ...], found: dict[str, Any], why: str) -> None:
    for key in found.keys() & keys:
        reader.refuse(reader.record.key(key), f"{key} {why}")


def _check_agent(reader: RecordReader, found: dict[str, Any]) -> None:
    record = reader.record
    for key in _NOT_WITH_AGENT.keys() & record.fields:
        reader.refuse(record.key(key), f"{key} cannot stand beside agent: {_NOT_WITH_AGENT[key]}")
    if "prompt" in found and "prompt_file" in found:
        reader.refuse(record.key("prompt_file"), "it has both prompt and prompt_file; keep one")
    elif "prompt" not in found and "prompt_file" not in found and "run" not in found:
        advice = "say what it is to do in prompt, or name a file in prompt_file"
        reader.refuse(record.key("agent"), f"agent has no prompt; {advice}")


def _check_sources(reader: RecordReader, found: dict[str, Any], converses: bool) -> None:
    record, key = reader.record, "agent" if "agent" in found else "reply"
    able = ", ".join(name for name, traits in reader.conditions.items() if traits.default_reply)
    for name, when in found.get("when", {}).items():
        if not when.traits.default_reply:
            advice = f"only {able} gives content, so use run without {key}"
            reader.refuse(record.fields["when"].key(name), f"when.{name} cannot work: {advice}")
    if converses and not found.get("when"):
        reader.refuse(record.key("reply"), f"reply has nobody to go to; add {able} under when")
