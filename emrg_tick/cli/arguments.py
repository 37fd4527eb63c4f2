"""Arguments that several commands take. The shell can complete TASK."""

from pathlib import Path
from typing import Annotated

import typer

from emrg_tick import options
from emrg_tick.conditions import traits_of
from emrg_tick.model.problems import Failure
from emrg_tick.tasks import document, load, values


def _task_names(context: typer.Context, incomplete: str) -> list[str]:
    typed = [
        f"--{name}={value}"
        for level in (context.find_root(), context)
        for name in ("home", "tasks")
        if (value := level.params.get(name))
    ]
    try:
        records = load.parse(
            document.read(Path(options.locate(options.split(typed)[0])[1])), traits_of()
        )
    except Failure:
        return []
    # Only well-formed names: the shell would evaluate anything else.
    names = (record.name for record in records if values.NAME.fullmatch(record.name))
    return [name for name in names if name.startswith(incomplete)]


TaskName = Annotated[
    str, typer.Argument(metavar="TASK", help="A task's name.", autocompletion=_task_names)
]
AnyTask = Annotated[
    str | None,
    typer.Argument(metavar="TASK", help="A task's name. Default: all.", autocompletion=_task_names),
]
Since = Annotated[
    str | None, typer.Option("--since", metavar="TIME", help="Such as 12h, 14:00 or a date.")
]
Lines = Annotated[
    int | None,
    typer.Option("--lines", "-n", min=0, metavar="N", help="How many of the last; 0 for all."),
]
