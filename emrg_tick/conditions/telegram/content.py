"""The content of some saved updates, with their photos and documents."""

import json
from pathlib import Path
from urllib.parse import quote

from emrg_tick.conditions.base import Order, Request
from emrg_tick.conditions.telegram import api, store
from emrg_tick.model.content import Attachment, Fetched, Message, ReplyTo, Skip, gone, unfetched
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Options
from emrg_tick.state.directory import StateDir
from emrg_tick.system import web

_SECONDS = 60


def fetch(request: Request, order: Order) -> Fetched:
    updates = store.read(StateDir(request.settings.state_dir), order.epoch).updates
    saved, address = {one.update.id: one for one in updates}, None
    items: dict[str, Message | Skip] = {}
    for id in order.items:
        if not (one := saved.get(id)):
            items[id] = unfetched("what was saved of it has been deleted")
        elif not one.message:
            items[id] = gone(one.update.why_left_out)
        else:
            items[id], address = _with_files(request.options, one.message, order), one.address
    return Fetched(items, ReplyTo(address))


def _with_files(options: Options, message: Message, order: Order) -> Message:
    fetched = []
    for attachment in message.attachments:
        path = order.path_for(attachment.name)
        try:
            why = _download(options, attachment, path)
        except Failure as failure:
            _require_telegram(options)
            why = str(failure)
        if why:
            message = message.without(f"{attachment.name}, which could not be fetched: {why}")
        else:
            fetched.append(attachment._replace(path=str(path)))
    return message._replace(attachments=tuple(fetched))


def _download(options: Options, attachment: Attachment, path: Path) -> str | None:
    """Why this file can never be had. Raises Failure for any other fault."""
    with web.get(api.url(options, f"getFile?file_id={quote(attachment.ref)}"), _SECONDS) as found:
        if found.status == 400:
            return "Telegram gives a bot no file over 20 MB, and none that has expired"
        api.require_success(found.status)
        with api.expecting_the_api():
            where = quote(json.load(found.body)["result"]["file_path"])
    with web.get(api.url(options, where, area="file/"), _SECONDS) as file:
        if file.status in (400, 404):
            return "Telegram no longer has it"
        api.require_success(file.status)
        path.write_bytes(file.body.read())
    return None


def _require_telegram(options: Options) -> None:
    """Tells a fault of one file's from one of the whole service."""
    with web.get(api.url(options, "getMe"), _SECONDS) as answer:
        api.require_success(answer.status)
