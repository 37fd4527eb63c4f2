"""The subcommands, and the Typer application that holds them."""

import inspect
from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from emrg_tick import options
from emrg_tick.cli import (
    answers,
    context,
    control,
    conversations,
    forecast,
    history,
    items,
    logs,
    outbox,
    setup,
    simulate,
    status,
    why,
)
from emrg_tick.model.settings import Settings
from emrg_tick.runners.command.environment import export

# Each takes the settings, then its own arguments, and returns the exit status.
COMMANDS: list[tuple[str, str, Callable[..., int]]] = [
    ("Set up", "init", setup.init),
    ("Set up", "install", setup.install),
    ("Set up", "uninstall", setup.uninstall),
    ("Set up", "check", setup.check),
    ("Set up", "simulate", simulate.simulate),
    ("Set up", "schema", setup.print_schema),
    ("Set up", "doctor", setup.doctor),
    ("Look", "status", status.status),
    ("Look", "why", why.why),
    ("Look", "answers", answers.answers),
    ("Look", "items", items.items),
    ("Look", "outbox", outbox.outbox),
    ("Look", "history", history.history),
    ("Look", "logs", logs.logs),
    ("Look", "forecast", forecast.forecast),
    ("Steer", "try", conversations.try_message),
    ("Steer", "forget", conversations.forget),
    ("Steer", "trigger", control.trigger),
    ("Steer", "stop", control.stop),
    ("Steer", "mark", items.mark),
    ("Steer", "pause", control.pause),
    ("Steer", "resume", control.resume),
    ("Steer", "set", control.set_fields),
    ("Steer", "unset", control.unset_fields),
]
# These need no state, or look for the installed entry themselves.
_SET_UP = {command for panel, _, command in COMMANDS if panel == "Set up"}
_HELP = """Run tasks on a cadence, and wake them early when something is waiting.

With no command, this is one tick. Options work before or after a command.

Example: emrg-tick --dry-run
"""


def _as_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help would show `<bool>` after a flag, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _as_flags(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _as_flags(super().get_params(ctx))


def run(settings: Settings, argv: list[str]) -> int:
    export(settings.env)
    app = typer.Typer(
        cls=_Group,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help=_HELP, subcommand_metavar="[COMMAND]")(_bound(_no_command, settings))
    for panel, name, command in COMMANDS:
        app.command(name, cls=_Command, rich_help_panel=panel)(_bound(command, settings))
    try:
        app(argv, prog_name="emrg-tick")
    except SystemExit as end:
        return int(end.code or 0)
    return 0


def _no_command(settings: Settings) -> int:
    return 0


def _bound(command: Callable[..., int], settings: Settings) -> Callable[..., None]:
    """The command as Typer needs it. The shared options have been taken off the command line
    already; they are declared here for help and completion."""
    own = list(inspect.signature(command).parameters.values())[1:]

    def call(**arguments: Any) -> None:
        given = {parameter.name: arguments[parameter.name] for parameter in own}
        own_settings = settings
        if command is not setup.init:
            own_settings = context.inside_a_run(settings, given.get("task"))
        if command not in (_no_command, items.mark, *_SET_UP):
            own_settings = context.with_entry(own_settings, is_a_tick=False)
        code = command(own_settings, **given)
        if code:
            raise typer.Exit(code)

    call.__doc__ = command.__doc__
    call.__signature__ = inspect.Signature([*own, *map(_shared, options.OPTIONS)])  # type: ignore[attr-defined]
    return call


def _shared(name: str) -> inspect.Parameter:
    placeholder, help = options.OPTIONS[name]
    option = typer.Option(
        None if placeholder else False,
        f"--{name}",
        help=help,
        metavar=placeholder,
        show_default=False,
        rich_help_panel="Shared options",
    )
    kind = str | None if placeholder else bool
    return inspect.Parameter(
        name.replace("-", "_"), inspect.Parameter.KEYWORD_ONLY, default=option, annotation=kind
    )
