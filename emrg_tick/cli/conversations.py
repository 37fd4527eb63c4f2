"""`try` and `forget`."""

import shlex
from typing import Annotated

import typer
from msgspec.structs import asdict

from emrg_tick.cli import output, screen
from emrg_tick.cli.arguments import TaskName
from emrg_tick.engine.world import real_world
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import count, dollars

_ACTIONS = {
    "reply": "It would reply:",
    "draft": "It would leave this draft for you:",
    "ignore": "It would send no reply, because:",
    "failed": "It would fail, because:",
    "answer": "It would answer:",
}


def try_message(
    settings: Settings,
    task: TaskName,
    text: Annotated[str, typer.Option("--text", metavar="TEXT", help="A made-up message.")],
) -> int:
    """Show what a task's agent would answer to a made-up message, and what that costs.

    It sends nothing and changes no state. With --dry-run it shows the command and its input.

    Example: emrg-tick try desk --text "When do you open?"
    """
    from emrg_tick.operations import conversations

    tried = conversations.try_message(real_world(settings, read_only=True), task, text)
    if settings.dry_run:
        instructions, given = tried.question.instructions, tried.question.text
        shown = f"{shlex.join(tried.argv)}\n\nInstructions:\n{instructions}\nInput:\n{given}"
        value = {"argv": tried.argv, "instructions": instructions, "input": given}
        output.result(settings, value, shown)
    elif settings.json:
        output.emit_json({"action": tried.action, "text": tried.text} | asdict(tried.usage))
    else:
        usage = tried.usage
        tokens = count((usage.input_tokens or 0) + (usage.output_tokens or 0), "token")
        cost = tokens if usage.cost_usd is None else dollars(usage.cost_usd)
        parts = _ACTIONS[tried.action], "", screen.Passage(tried.text), ""
        screen.show(*parts, f"This cost {cost}. Nothing was sent.")
    return int(tried.action == "failed")


def forget(
    settings: Settings,
    task: TaskName,
    chat: Annotated[
        str, typer.Option("--chat", metavar="ID", help="A conversation, as `answers` shows it.")
    ],
) -> int:
    """Erase all that a task has kept of one conversation.

    Its messages and replies that still wait go too, and so does the task's log.

    Example: emrg-tick forget desk --chat 123456789
    """
    from emrg_tick.operations import conversations

    name = conversations.forget(real_world(settings), task, chat).name
    text = f"{'Would erase' if settings.dry_run else 'Erased'} the conversation {chat} of {name}."
    output.result(settings, {"name": name, "forgotten": chat}, text)
    return 0
