"""Which of the unread notifications count."""

import re
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from emrg_tick.conditions.base import Request, wants_content
from emrg_tick.conditions.github.gh import SUBJECT, Gh, Refused, expecting
from emrg_tick.model.content import About, Message
from emrg_tick.model.instants import DAY
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Items, Options, item_id
from emrg_tick.model.words import decoded

REVIEW = "review_requested"
# A thread keeps these reasons, whatever it is about later.
_STICKY = ("mention", "team_mention")
# What an issue or a pull request counts as until it has been fetched.
_SIZE = 4000


def unread(request: Request, memory: dict[str, Any]) -> Items:
    gh, options = Gh(request), request.options
    with expecting("a list of notifications"):
        listed, rest = _notifications(gh)
        threads = {_id(one): one for one in listed if one.get("unread") is not False}
        elsewhere = {id: None for id, one in threads.items() if _is_elsewhere(one, options)}
        reasons = {id: one["reason"] for id, one in threads.items() if id not in elsewhere}
        reasons |= _hidden_requests(gh, {id: threads[id] for id in reasons}, options, memory)
        wanted = {id: why for id, why in reasons.items() if why in options.get("reasons", [why])}
        left_out = {
            "for another reason": tuple(id for id in reasons if id not in wanted),
            "of another repository": tuple(elsewhere),
        }
        items = Items(tuple(wanted), left_out=left_out, rest=min(rest, DAY))
        if not wants_content(request):
            return items
        about = {id: _about(threads[id], reason) for id, reason in wanted.items()}
    others = (id for id in about if not about[id].conversation)
    return items._replace(about=about, unwanted=dict.fromkeys(others, "of a kind with no replies"))


def _notifications(gh: Gh) -> tuple[list[Any], int]:
    try:
        return gh.notifications()
    except Refused as refusal:
        advice = "; a fine-grained token cannot read notifications" if refusal.status == 403 else ""
        raise Failure(f"{refusal}{advice}") from None


def _url(thread: Any) -> str:
    """Some subjects, such as a discussion, have no URL. The thread's own stands in."""
    return str((thread.get("subject") or {}).get("url") or thread.get("url") or thread["id"])


def _id(thread: Any) -> str:
    return item_id(_url(thread), f"{thread['id']}@{thread['updated_at']}")


def _is_elsewhere(thread: Any, options: Options) -> bool:
    if "repos" not in options:
        return False
    name = thread["repository"]["full_name"].lower()
    return not any(fnmatchcase(name, wanted.lower()) for wanted in options["repos"])


def _hidden_requests(
    gh: Gh, threads: dict[str, Any], options: Options, memory: dict[str, Any]
) -> dict[str, str]:
    """The ids of review requests that show another reason. Each version is looked up once."""
    reasons = options.get("reasons", ())
    known = memory["requested"] = {
        id: answer for id, answer in memory.get("requested", {}).items() if id in threads
    }
    user = cache(lambda: gh.get("user")["login"])
    for id, thread in threads.items() if REVIEW in reasons else ():
        subject = re.search(SUBJECT, _url(thread))
        is_hidden = thread["reason"] in _STICKY and thread["reason"] not in reasons
        if is_hidden and id not in known and subject and subject["kind"] == "pulls":
            try:
                reviewers = gh.get(subject[0][1:]).get("requested_reviewers") or ()
                known[id] = any(one["login"] == user() for one in reviewers)
            except Refused:
                # It cannot be told, so it counts.
                known[id] = True
    return {id: REVIEW for id, is_requested in known.items() if is_requested}


def _about(thread: Any, reason: str) -> About:
    subject, found = thread.get("subject") or {}, re.search(SUBJECT, _url(thread))
    conversation = f"{found['repo']}#{found['number']}" if found else ""
    where = conversation or str((thread.get("repository") or {}).get("full_name"))
    text = f"[a notification of the kind {subject.get('type')}, for the reason {reason}]"
    facts = {"reason": str(reason)}
    saved = Message(decoded(where), decoded(text), decoded(str(subject.get("title"))), facts=facts)
    return About(conversation, saved.label, _SIZE, saved=saved)
