"""Reading a bot, and which of its updates are each task's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from emrg_tick.conditions.base import Request, wants_content
from emrg_tick.conditions.telegram import api, store
from emrg_tick.conditions.telegram.updates import (
    ANYONE,
    Page,
    Update,
    is_unlisted,
    number,
    read_update,
    trim,
    wanted_chats,
)
from emrg_tick.model.content import About
from emrg_tick.model.problems import Doubt, Failure
from emrg_tick.model.reading import Items, Options, Reading
from emrg_tick.model.task import Task
from emrg_tick.model.words import count, some_of

_FULL = (
    f"the answer stops at the oldest {api.PAGE} unconfirmed updates (have your command confirm "
    "them, or give the task `agent` or `reply`, so that the tick does)"
)


def read(request: Request) -> Mapping[str, Reading]:
    memory = {} if request.memory is None else request.memory
    if not wants_content(request):
        page = _unconfirmed(request, memory)
        return {task.name: _items(page, _options(task)["chats"]) for task in request.tasks}
    bot, saved, cut_off = store.receive(request, memory)
    return {task.name: _with_content(bot, saved, cut_off, task, request) for task in request.tasks}


def diagnose(request: Request) -> str:
    if wants_content(request):
        bot, saved, _ = store.receive(request, {})
        page = Page(bot, [one.update for one in saved.updates if not one.is_answered], saved.moved)
    else:
        page = _unconfirmed(request, {})
    chats = [chat for task in request.tasks for chat in _options(task)["chats"]]
    items, (wanted, _) = _items(page, chats), wanted_chats(page, chats)
    found = f"it can be read, and lists {count(len(items.ids), 'message')}"
    unlisted = (one.chats[0] for one in page.updates if is_unlisted(one, wanted))
    # The newest come first, since a new user has just written to the bot.
    if others := list(dict.fromkeys(map(str, reversed(list(unlisted))))):
        ids = some_of(others, most=20)
        found += f"; other chats have written, the latest first, so add yours to chats: {ids}"
    if amiss := items.warning or items.cut_off:
        raise Doubt(f"{found}; {amiss}")
    return found


def _options(task: Task) -> Options:
    return task.when["telegram"].options


def _converses(task: Task) -> bool:
    return "telegram" in task.when and task.when["telegram"].converses


def _unconfirmed(request: Request, memory: dict[str, Any]) -> Page:
    with api.expecting_the_api():
        bot = api.call(request, memory, "getMe")
        updates = [read_update(one, bot, memory) for one in api.get_updates(request, memory)]
        trim(memory)
        cut_off = _FULL if len(updates) >= api.PAGE else None
        return Page(number(bot["id"]), updates, memory.get("moved", {}), cut_off)


def _items(page: Page, chats: Iterable[str]) -> Items:
    wanted, moved = wanted_chats(page, chats)
    ids_by_reason: dict[str, list[str]] = defaultdict(list)
    for update in page.updates:
        why = update.why_left_out
        if is_unlisted(update, wanted):
            why = f"in chat {update.chats[0]}, which is not in chats"
        ids_by_reason[why].append(update.id)
    return Items(
        tuple(ids_by_reason.pop("", ())),
        cut_off=page.cut_off,
        left_out={why: tuple(ids) for why, ids in ids_by_reason.items()},
        epoch=page.bot,
        warning="; ".join(
            f"the Telegram group {old} has become a supergroup; write its new id, {new}, in chats"
            for old, new in moved.items()
        ),
    )


def _with_content(
    bot: str, saved: store.Store, cut_off: str | None, task: Task, request: Request
) -> Items:
    """A message gets one reply, even if its chat moves to another task, or two tasks name that
    chat in different ways."""
    page = Page(bot, [], saved.moved, cut_off)
    earlier = _earlier_repliers(task, request.all_tasks) if _converses(task) else []
    theirs, _ = wanted_chats(page, (chat for one in earlier for chat in _options(one)["chats"]))

    def as_listed(one: store.Saved) -> Update:
        if _converses(task) and one.is_answered:
            return one.update._replace(why_left_out="answered already")
        if theirs and not is_unlisted(one.update, theirs):
            return one.update._replace(why_left_out="for another task")
        return one.update

    page = page._replace(updates=list(map(as_listed, saved.updates)))
    about = {
        one.update.id: About(one.conversation, one.message.sender, one.message.size)
        for one in saved.updates
        if one.message and not one.is_answered
    }
    return _items(page, _options(task)["chats"])._replace(about=about)


def _bot_of(task: Task) -> str:
    """A token begins with its bot's id. One that cannot be read is reported by the check."""
    options = _options(task)
    with suppress(Failure):
        return f"{options['api'].rstrip('/')} {api.token(options).partition(':')[0]}"
    return str(options["token_file"])


def _earlier_repliers(task: Task, tasks: Sequence[Task]) -> list[Task]:
    names = [one.name for one in tasks]
    before = tasks[: names.index(task.name)] if task.name in names else []
    repliers = (one for one in before if one.enabled and _converses(one))
    return [one for one in repliers if _bot_of(one) == _bot_of(task)]


def conflicts(tasks: Sequence[Task]) -> dict[str, str]:
    found = {}
    for task in (one for one in tasks if one.has_content and tasks[1:]):
        chats = {chat.lower() for chat in _options(task)["chats"]}
        for other in _earlier_repliers(task, tasks) if _converses(task) else ():
            theirs = {chat.lower() for chat in _options(other)["chats"]}
            if both := sorted(chats | theirs if ANYONE in chats | theirs else chats & theirs):
                where = "any chat" if ANYONE in both else f"the chat {both[0]}"
                found[task.name] = (
                    f'it and "{other.name}" would both reply in {where}; give each chats of its own'
                )
        for other in (one for one in tasks if not one.has_content):
            if _bot_of(other) == _bot_of(task):
                found[task.name] = (
                    f'the command of "{other.name}" reads this bot itself, and would miss what the '
                    "tick confirms; give that task `reply`, or give each a bot of its own"
                )
    return found
