"""The content of a file is the file, which stays where it is."""

import mimetypes
import os
import re
from pathlib import Path

from emrg_tick.conditions.base import Order, Request
from emrg_tick.model.content import Attachment, Fetched, Message, Skip, gone, unfetched
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import handle_of
from emrg_tick.model.words import cause
from emrg_tick.system import files


def fetch(request: Request, order: Order) -> Fetched:
    roots = [_root(Path(pattern)).resolve() for pattern in request.options["path"]]
    return Fetched({id: _content(handle_of(id), roots) for id in order.items})


def _root(pattern: Path) -> Path:
    """The part of it that the user has named, and no wildcard has."""
    is_named = not re.search(r"[*?[]", str(pattern)) or os.path.lexists(pattern)
    return pattern if is_named or pattern == pattern.parent else _root(pattern.parent)


def _content(handle: str, roots: list[Path]) -> Message | Skip:
    path = Path(os.fsdecode(handle.encode()))
    try:
        os.close(files.open_regular(path))
    except FileNotFoundError:
        if not path.parent.is_dir():
            # It may be on a drive that is not there now. The next check tells.
            raise Failure(f"there is no folder {os.path.dirname(handle)}") from None
        return gone("it has been deleted")
    except OSError as error:
        return unfetched(f"it cannot be read: {cause(error)}")
    # Whoever can put a link into the folder could otherwise have any of the user's files read.
    if not any(map(path.resolve().is_relative_to, roots)):
        return unfetched("it is a link to a file in another folder; put the file itself there")
    name = os.path.basename(handle)
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return Message("", f"[a file: {name}]", handle, (Attachment(name, kind, path=str(path)),))
