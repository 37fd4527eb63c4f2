"""A JSON Schema of the task file, for editors."""

from collections.abc import Mapping

from emrg_tick.model.reading import Traits
from emrg_tick.tasks import shapes
from emrg_tick.tasks.fields import EMRG_FIELDS, FIELDS
from emrg_tick.tasks.shapes import Shape


def schema(conditions: Mapping[str, Traits]) -> Shape:
    fields = {name: {"description": "EMRG's."} for name in EMRG_FIELDS}
    for name, field in FIELDS.items():
        shape = shapes.when(conditions) if name == "when" else field.shape
        fields[name] = {"description": field.about} | (
            shapes.or_null(shape) if field.may_be_null else shape
        )
    task = shapes.mapping(fields, "name") | {
        "patternProperties": {"^x-": {"description": "A note of your own."}},
        "if": {"required": ["run"]},
        "else": {"properties": _for_a_daemon(conditions)},
        "dependencies": {
            "late": ["cron"],
            "calendar": {"anyOf": [{"required": ["hours"]}, {"required": ["schedule"]}]},
        },
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "The task file of emrg-tick",
        "type": "array",
        "items": task,
    }


def _for_a_daemon(conditions: Mapping[str, Traits]) -> dict[str, Shape]:
    seconds = shapes.whole(60)
    known = {name: seconds for name, traits in conditions.items() if traits.known_to_daemons}
    needing_run = [name for name, field in FIELDS.items() if field.needs_run]
    unused: Shape = {"type": "null", "description": "It works only with run."}
    return {"interval": seconds, "when": shapes.or_null(shapes.mapping(known))} | dict.fromkeys(
        needing_run, unused
    )
