"""What values look like, as parts of a JSON Schema. The readers are stricter."""

from collections.abc import Mapping, Sequence
from typing import Any

from emrg_tick.model.reading import Form, Option, Traits

Shape = dict[str, Any]

# YAML makes a number or a boolean of some words, and the readers take them as written.
TEXT: Shape = {"type": ["string", "number", "boolean"]}
NAME: Shape = {
    "type": ["string", "integer", "boolean"],
    "pattern": "^[A-Za-z0-9][A-Za-z0-9-]{0,31}$",
}
FLAG: Shape = {
    "type": ["boolean", "string"],
    "pattern": "^([Tt]rue|[Ff]alse|[Yy]es|[Nn]o|[Oo]n|[Oo]ff)$",
}
FLAG_OR_NUMBER: Shape = {
    "type": ["boolean", "integer", "string"],
    "minimum": 1,
    "pattern": FLAG["pattern"] + "|^[1-9][0-9]*$",
}
DOLLARS: Shape = {"type": ["number", "string"], "exclusiveMinimum": 0, "pattern": "[0-9]"}
COMMAND: Shape = {"type": ["string", "boolean", "array"], "minItems": 1, "items": TEXT}
VARIABLES: Shape = {"type": "object", "additionalProperties": TEXT}
_TIME: Shape = {"type": ["string", "integer"], "pattern": "^[0-9]{1,2}:[0-5][0-9]$"}
# It has no type, since some YAML readers make a date of it and some leave it as text.
_DATE: Shape = {"pattern": "^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}$"}


def whole(least: int) -> Shape:
    return {"type": ["integer", "string"], "minimum": least, "pattern": "^[0-9]+$"}


def length(least: int = 60, word: str = "") -> Shape:
    """Seconds, or a time with units; or else this word."""
    pattern = "[0-9]+|( *[0-9]+ *[wdhmsWDHMS])+" + (f"|{word}" if word else "")
    return whole(least) | {"pattern": f"^({pattern})$"}


def one_or_many(shape: Shape) -> Shape:
    return {"if": {"type": "array"}, "then": {"items": shape}, "else": shape}


def mapping(properties: Mapping[str, Shape], *required: str) -> Shape:
    shape = {"type": "object", "properties": dict(properties), "additionalProperties": False}
    return shape | ({"required": list(required)} if required else {})


def agent(names: Sequence[str]) -> Shape:
    use: Shape = {"enum": list(names)}
    in_full = mapping({"use": use, "model": TEXT, "program": TEXT}, "use")
    return {"if": {"type": "object"}, "then": in_full, "else": use}


def or_null(shape: Shape) -> Shape:
    return {"if": {"type": "null"}, "else": shape}


def _window(properties: Mapping[str, Shape], *required: str) -> Shape:
    times = {"days": or_null(one_or_many({"type": "string"})), "from": _TIME, "to": _TIME}
    return mapping({**times, **properties}, *required)


_SCHEDULED = _window({"interval": length()}, "from", "to", "interval")
SCHEDULE: Shape = {"type": "array", "minItems": 1, "items": _SCHEDULED}
HOURS = one_or_many(_window({})) | {"minItems": 1}
_DATES = one_or_many(_DATE)
CALENDAR: Shape = {
    "if": {"type": "object"},
    "then": mapping({"country": TEXT, "days_off": _DATES, "workdays": _DATES}),
    "else": TEXT,
}


def when(conditions: Mapping[str, Traits]) -> Shape:
    return mapping({name: _condition(traits) for name, traits in conditions.items()})


def _condition(traits: Traits) -> Shape:
    required = [
        option.name for option in traits.options if option.is_required and not option.or_else
    ]
    options = {option.name: _option(option) for option in traits.options}
    settle = {} if traits.is_level else {"settle": length(least=1)}
    with_options = mapping({"every": length(), **settle, **options}, *required)
    for option in (one for one in traits.options if one.or_else):
        with_options["oneOf"] = [{"required": [name]} for name in (option.name, option.or_else)]
    if required:
        return with_options
    return {"if": {"type": "object"}, "then": with_options, "else": length()}


def _option(option: Option) -> Shape:
    shape = {Form.PORT: whole(1), Form.FLAG: FLAG, Form.COMMAND: COMMAND}.get(option.form, TEXT)
    if option.pattern:
        shape = shape | {"pattern": f"^({option.pattern})$"}
    shape = one_or_many(shape) if option.is_many else shape
    return shape | {"description": f"For example: {option.example}"}
