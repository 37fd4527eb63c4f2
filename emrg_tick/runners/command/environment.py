"""A command's variables and input, and keeping one run's variables out of the next."""

import json
import os
from collections.abc import Mapping
from io import StringIO
from typing import NamedTuple

from emrg_tick.model.problems import Failure
from emrg_tick.model.words import cause
from emrg_tick.runners.command.job import Job
from emrg_tick.system import files
from emrg_tick.system.text import decode

TASK_VARIABLE = "EMRG_TICK_TASK"
TRIGGER_VARIABLE = "EMRG_TICK_TRIGGER_ID"
ITEMS_VARIABLE = "EMRG_TICK_ITEMS"
_ORIGIN_VARIABLE = "EMRG_TICK_ORIGIN"
_MAX_ENV_FILE = 2**20


class Origin(NamedTuple):
    """What an `emrg-tick` that runs inside a run knows of that run."""

    options: dict[str, str]
    # Each variable that the run set, with the value that it had before, if any.
    replaced: dict[str, str | None]


def origin(env: Mapping[str, str]) -> Origin | None:
    try:
        return Origin(**json.loads(env[_ORIGIN_VARIABLE]))
    except (KeyError, ValueError, TypeError):
        return None


def for_command(job: Job, secrets: dict[str, str], items_file: str | None) -> dict[str, str]:
    own = secrets | job.env | {"PWD": os.path.abspath(job.cwd)}
    own |= {TASK_VARIABLE: job.task, TRIGGER_VARIABLE: job.trigger_id}
    own |= {ITEMS_VARIABLE: items_file} if items_file else {}
    if os.name == "nt":
        # Windows ignores the case of names, and `os.environ` holds them in capitals.
        own = {name.upper(): value for name, value in own.items()}
    this_run = Origin(job.options, {name: os.environ.get(name) for name in own})
    return {**os.environ, **own, _ORIGIN_VARIABLE: json.dumps(this_run._asdict())}


def outside_any_run(env: Mapping[str, str]) -> dict[str, str]:
    """A task that another triggers must get neither that run's secrets nor its marks."""
    replaced = found.replaced if (found := origin(env)) else {}
    marks = dict.fromkeys((TASK_VARIABLE, TRIGGER_VARIABLE, ITEMS_VARIABLE, _ORIGIN_VARIABLE))
    restored = {**env, **replaced, **marks}
    return {name: value for name, value in restored.items() if value is not None}


def open_stdin(path: str) -> int:
    """Raises Failure."""
    try:
        return files.open_regular(path)
    except OSError as error:
        raise Failure(f"cannot read stdin {path}: {cause(error)}") from None


def read_env_file(path: str) -> dict[str, str]:
    """Raises Failure. No message quotes the file, since any part of it may be a secret."""
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    try:
        saved = decode(files.read(path, _MAX_ENV_FILE))
    except OSError as error:
        raise Failure(f"cannot read env_file {path}: {cause(error)}") from None
    if not saved or saved.is_guessed:
        raise Failure(f"env_file {path} is in an unknown encoding; save it as UTF-8")
    text = saved.text
    # The library passes over a line that it cannot read, which would leave a key silently unset.
    for line in parse_stream(StringIO(text, newline=None)):
        written = line.original.string
        has_no_value = line.key is not None and line.value is None
        if line.error or has_no_value or "\0" in written:
            blank_lines = written[: -len(written.lstrip())].count("\n")
            number = line.original.line + blank_lines
            raise Failure(f"line {number} of env_file {path} is not NAME=VALUE; mend or remove it")
    values = dotenv_values(stream=StringIO(text, newline=None))
    return {name: value or "" for name, value in values.items()}
