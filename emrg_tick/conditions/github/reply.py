"""Commenting, or leaving a pending review, which only the user sees.

Each text ends with a hidden mark, so that an attempt can tell whether an earlier one has arrived.
"""

import re
from typing import Any

from emrg_tick.conditions.base import Request
from emrg_tick.conditions.github.gh import Gh, Refused, expecting
from emrg_tick.conditions.texts import split
from emrg_tick.model.outbox import Fate, OutboxEntry, Outcome, Payload

MARK = "<!-- emrg-tick "
# GitHub takes 65,536 characters in a comment, and `_as_plain_text` can add half as many again.
_MOST_UNITS = 40_000


def send(request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
    if not (address := payload.address):
        return Outcome(Fate.REFUSED, "it is not about an issue or a pull request")
    gh = Gh(request)
    parts = [payload.text] if entry.is_draft else split(payload.text, _MOST_UNITS)
    mark = f"{MARK}{entry.run_id}-{entry.parts_sent} -->"
    text = f"{_as_plain_text(parts[entry.parts_sent])}\n\n{mark}"
    try:
        with expecting("a list of comments"):
            refusal = (_review if entry.is_draft else _comment)(gh, address, text, mark)
    except Refused as refused:
        refusal = str(refused)
    if refusal:
        return Outcome(Fate.REFUSED, refusal)
    return Outcome(Fate.PART_SENT if parts[entry.parts_sent + 1 :] else Fate.SENT)


def _as_plain_text(text: str) -> str:
    """An invisible space breaks each mention, picture and HTML tag, in prose and in code alike."""
    return re.sub(
        r"(?<![A-Za-z0-9])@(?=\w)|!(?=\[)|<(?=[A-Za-z/!?])|&(?=#|commat)", "\\g<0>\u200b", text
    )


def _comment(gh: Gh, address: dict[str, Any], text: str, mark: str) -> str | None:
    path = f"repos/{address['repo']}/issues/{address['number']}/comments"
    if not any(mark in str(one.get("body")) for one in gh.get_all(path)):
        gh.write("POST", path, {"body": text})
    return None


def _review(gh: Gh, address: dict[str, Any], text: str, mark: str) -> str | None:
    """Why it cannot be left, if so. A user can have one pending review for a pull request."""
    path = f"repos/{address['repo']}/pulls/{address['number']}/reviews"
    reviews = gh.get_all(path)
    if any(mark in str(one.get("body")) for one in reviews):
        return None
    pending = next((one for one in reviews if one.get("state") == "PENDING"), None)
    if not pending:
        # With no `event`, it stays pending.
        gh.write("POST", path, {"body": text, "commit_id": address["commit"]})
    elif MARK in str(pending.get("body")):
        both = f"{pending['body']}\n\n---\n\n{text}"
        gh.write("PUT", f"{path}/{int(pending['id'])}", {"body": both})
    else:
        return "you have a pending review of your own there; submit or delete that first"
    return None
