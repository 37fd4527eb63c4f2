"""The content of some saved updates, with their photos and documents."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from emrg_tick.conditions.telegram import api
from emrg_tick.conditions.telegram.store import Store
from emrg_tick.model.content import Attachment, Fetched, Message
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Options

_SECONDS = 60


def fetch(options: Options, store: Store, ids: Sequence[str], folder: Path) -> Fetched:
    saved = {one.update.id: one for one in store.updates}
    messages, address = {}, None
    for one in (saved[id] for id in ids if id in saved):
        if one.message:
            messages[one.update.id] = _with_files(options, one.message, folder / one.update.id)
            address = one.address
    return Fetched(messages, address)


def _with_files(options: Options, message: Message, start: Path) -> Message:
    fetched = []
    for number, attachment in enumerate(message.attachments):
        # A sender chooses the name, so only its ending is used.
        ending = re.fullmatch(r"\.[A-Za-z0-9]{1,8}", os.path.splitext(attachment.name)[1])
        path = start.with_name(f"{start.name}-{number}{ending[0] if ending else ''}")
        if why := _download(options, attachment, path):
            message = message.without(f"{attachment.name}, which could not be fetched: {why}")
        else:
            fetched.append(attachment._replace(path=str(path)))
    return message._replace(attachments=tuple(fetched))


def _download(options: Options, attachment: Attachment, path: Path) -> str | None:
    """Why this one file cannot be had. Raises Failure if Telegram as a whole cannot."""
    from emrg_tick.system import web

    with web.get(api.url(options, f"getFile?file_id={quote(attachment.ref)}"), _SECONDS) as found:
        if found.status == 400:
            return "Telegram gives a bot no file over 20 MB, and none that has expired"
        _require_success(found.status)
        with api.expecting_the_api():
            where = quote(json.load(found.body)["result"]["file_path"])
    with web.get(api.url(options, where, area="file/"), _SECONDS) as file:
        if file.status in (400, 404):
            return "Telegram no longer has it"
        _require_success(file.status)
        path.write_bytes(file.body.read())
    return None


def _require_success(status: int) -> None:
    if status != 200:
        raise Failure(f"{api.CURES.get(status, 'Telegram failed')} (status {status})")
