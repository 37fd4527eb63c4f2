"""A bot's updates, saved before they are confirmed. A bot has one store for all of its tasks."""

import time
from contextlib import ExitStack, suppress
from typing import Any

from emrg_tick.conditions.base import Request
from emrg_tick.conditions.telegram import api, messages
from emrg_tick.conditions.telegram.updates import (
    Page,
    Update,
    is_unlisted,
    number,
    read_update,
    trim,
    wanted_chats,
)
from emrg_tick.model.content import IdsInUse, Message
from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.problems import Failure
from emrg_tick.model.value import Stored
from emrg_tick.state import records
from emrg_tick.state.directory import StateDir
from emrg_tick.system.locks import Contended

# For an update that no task still has to do.
_KEPT_FOR = 7 * DAY
_MOST_LEFT_OUT = 10_000
# With so many in the store, the rest stay with Telegram.
_MOST = 50_000


class Saved(Stored):
    update: Update
    received: Instant
    # One that can never be a task's has none of the following.
    message: Message | None = None
    conversation: str = ""
    message_id: str = ""
    # The parameters that send a reply to its place.
    address: dict[str, Any] | None = None
    is_answered: bool = False


class Store(Stored):
    # Oldest first.
    updates: tuple[Saved, ...] = ()
    # What `read_update` remembers.
    memory: dict[str, Any] = {}

    @property
    def moved(self) -> dict[str, str]:
        return dict(self.memory.get("moved", {}))


def _name(bot: str) -> str:
    return f"telegram.{bot}.store"


def read(directory: StateDir, bot: str) -> Store:
    """From its file, or else from that file's copy. Raises Failure."""
    file, is_damaged = f"_{_name(bot)}", False
    for name in (file, f"{file}.copy"):
        if (data := directory.read(name)) is not None:
            with suppress(*records.DAMAGE):
                return records.loads(data, Store)
            is_damaged = True
    if is_damaged:
        raise Failure(
            f"{directory.file(file)} and its copy are damaged, so it cannot be told what messages "
            "they held; delete both to go on"
        )
    return Store()


def _write(directory: StateDir, bot: str, store: Store) -> None:
    data = records.dumps(store)
    with directory.writing():
        for ending in ("", ".copy"):
            directory.write(f"_{_name(bot)}{ending}", data)


def receive(request: Request, memory: dict[str, Any]) -> tuple[str, Store, str | None]:
    """The bot's id, its store with all that is new, and why there may be more. Raises Failure."""
    directory = StateDir(request.settings.state_dir)
    with api.expecting_the_api(), ExitStack() as held:
        bot = api.call(request, memory, "getMe")
        id = number(bot["id"])
        try:
            if request.may_save:
                held.enter_context(directory.lock(_name(id), wait=request.seconds / 2))
            return id, *_take_pages(request, memory, directory, bot)
        except Contended:
            raise Failure("another tick is saving this bot's updates") from None


def _take_pages(
    request: Request, memory: dict[str, Any], directory: StateDir, bot: Any
) -> tuple[Store, str | None]:
    id, offset, deadline = number(bot["id"]), None, time.monotonic() + request.seconds / 2
    on_disk = store = read(directory, id)
    while True:
        try:
            page = api.get_updates(request, memory, offset)
        except Failure as failure:
            if offset is None:
                raise
            return store, str(failure)
        store = _tidied(_with_page(store, page, bot, request.now), id, request)
        if not request.may_save:
            is_full = len(page) >= api.PAGE
            return store, f"only the oldest {api.PAGE} new updates can be seen" if is_full else None
        if store != on_disk:
            _write(directory, id, on_disk := store)
        if not page:
            return store, None
        if len(store.updates) >= _MOST or time.monotonic() > deadline:
            return store, "more updates are coming than one check can take"
        # This page is safe now, so the next call confirms it.
        offset = max(int(update["update_id"]) for update in page) + 1


def _with_page(store: Store, page: list[Any], bot: Any, now: Instant) -> Store:
    """A page comes again if the tick was killed before it confirmed that."""
    updates = {one.update.id: one for one in store.updates}
    memory = {key: dict(value) for key, value in store.memory.items()}
    for plain in (one for one in page if number(one["update_id"]) not in updates):
        saved = _as_saved(plain, read_update(plain, bot, memory), bot, now)
        if saved.message_id and messages.is_an_edit(plain):
            updates |= {id: _replaced(old) for id, old in updates.items() if _edits(saved, old)}
        updates[saved.update.id] = saved
    trim(memory)
    return Store(tuple(updates.values()), memory)


def _as_saved(plain: Any, update: Update, bot: Any, now: Instant) -> Saved:
    if update.why_left_out:
        return Saved(update, now)
    if not (place := messages.place_of(plain)):
        return Saved(update._replace(why_left_out="of a kind that takes no reply"), now)
    return Saved(update, now, messages.message_of(plain, bot), *place)


def _edits(edit: Saved, old: Saved) -> bool:
    return (old.conversation, old.message_id) == (edit.conversation, edit.message_id)


def _replaced(old: Saved) -> Saved:
    return Saved(old.update._replace(why_left_out="replaced by an edit"), old.received)


def _tidied(store: Store, bot: str, request: Request) -> Store:
    """It notes what has been answered, and lets go of what no task needs."""
    if request.kept is None:
        return store
    kept, updates = request.kept.get(bot, IdsInUse()), []
    for one in store.updates:
        if one.update.id in kept.open or request.now - one.received < _KEPT_FOR:
            updates.append(
                one._replace(is_answered=True) if one.update.id in kept.answered else one
            )
    chats = (chat for task in request.all_tasks for chat in task.when["telegram"].options["chats"])
    wanted, _ = wanted_chats(Page(bot, [], store.moved), chats)
    left_out = [
        one.update.id
        for one in updates
        if one.update.id not in kept.open and (not one.message or is_unlisted(one.update, wanted))
    ]
    surplus = set(left_out[:-_MOST_LEFT_OUT])
    return store._replace(updates=tuple(one for one in updates if one.update.id not in surplus))


def forget(directory: StateDir, bot: str, conversation: str) -> bool:
    with directory.lock(_name(bot)):
        store = read(directory, bot)
        left = tuple(one for one in store.updates if one.conversation != conversation)
        if left != store.updates:
            _write(directory, bot, store._replace(updates=left))
        return left != store.updates
