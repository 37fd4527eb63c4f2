"""An issue or a pull request: its title, its text, its new comments and its diff."""

import json
import re
from typing import Any, NamedTuple

from emrg_tick.conditions.base import Order, Request
from emrg_tick.conditions.github.check import REVIEW
from emrg_tick.conditions.github.gh import SUBJECT, Gh, Refused, expecting
from emrg_tick.conditions.github.reply import MARK
from emrg_tick.model.content import Attachment, Fetched, Message, ReplyTo, Skip, gone, unfetched
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import digest, handle_of
from emrg_tick.model.words import decoded, some_of

_DELETED = 410


class _Seen(NamedTuple):
    """What a run has been given of a thread. It holds digests, and no text."""

    # Of its title, its text and its commit.
    itself: str = ""
    comments: list[str] = []
    # Which of its lists named the user.
    asking: list[str] = []


def fetch(request: Request, order: Order) -> Fetched:
    gh, items, seen, reply_to = Gh(request), dict[str, Message | Skip](), {}, ReplyTo()
    with expecting("a user"):
        user = gh.get("user")["login"]
    for id, saved in order.items.items():
        saved = saved or Message("GitHub", "[a notification]")
        if not (subject := re.search(SUBJECT, handle_of(id))):
            items[id] = saved.without("its text, since only issues and pull requests are read")
            continue
        try:
            with expecting("an issue or a pull request"):
                before = _Seen(*json.loads(order.seen.get(handle_of(id), "[]")))
                thread = _Thread(gh, subject, user, before)
                skip = (
                    None if id in order.asked_for else thread.why_no_run(saved.facts.get("reason"))
                )
                items[id], seen[id] = skip or thread.message(saved.sender, order), thread.seen()
                reply_to = ReplyTo(thread.address, takes_drafts=thread.is_a_pull)
        except Refused as refusal:
            is_deleted = refusal.status == _DELETED
            items[id] = gone("it has been deleted") if is_deleted else unfetched(str(refusal))
        except Failure as failure:
            # This raises Failure if the fault is GitHub's as a whole.
            gh.get("user")
            items[id] = unfetched(str(failure))
    return Fetched(items, reply_to, seen=seen)


def _author(plain: Any) -> str:
    return str((plain.get("user") or {}).get("login") or "someone")


def _time(comment: Any) -> str:
    return str(comment.get("submitted_at") or comment.get("created_at") or "")


def _key(comment: Any) -> str:
    return digest(f"{comment.get('id')} {_author(comment)} {_time(comment)}")[:10]


class _Thread:
    def __init__(self, gh: Gh, subject: re.Match[str], user: str, before: _Seen) -> None:
        self._gh, self._user, self._before, self._path = gh, user, before, subject[0][1:]
        self.is_a_pull, self._own = subject["kind"] == "pulls", gh.get(self._path)
        commit = str(self._own["head"]["sha"]) if self.is_a_pull else ""
        self.address = {"repo": subject["repo"], "number": subject["number"], "commit": commit}
        self._itself = digest(f"{commit} {self._own['title']} {self._own.get('body')}")
        self._left_out: list[str] = []
        lists = [f"repos/{subject['repo']}/issues/{subject['number']}/comments"]
        lists += [f"{self._path}/comments", f"{self._path}/reviews"] if self.is_a_pull else []
        self._new = self._new_comments(lists)

    def _new_comments(self, lists: list[str]) -> list[Any]:
        found = []
        for path in lists:
            try:
                found += self._gh.get_all(path)
            except Refused as refusal:
                self._left_out.append(f"some comments, which could not be fetched: {refusal}")
        # What the user has not submitted is private.
        pending = [one.get("id") for one in found if one.get("state") == "PENDING"]
        known = set(self._before.comments)

        def counts(comment: Any) -> bool:
            review = comment.get("pull_request_review_id")
            is_pending = comment.get("state") == "PENDING" or (review and review in pending)
            is_ours = _author(comment) == self._user and MARK in str(comment.get("body"))
            return bool(comment.get("body")) and not (
                is_pending or is_ours or _key(comment) in known
            )

        return sorted(filter(counts, found), key=_time)

    def _asking(self) -> list[str]:
        lists = ((name, self._own.get(name) or ()) for name in ("assignees", "requested_reviewers"))
        return [name for name, users in lists if any(one["login"] == self._user for one in users)]

    def seen(self) -> str:
        comments = [*self._before.comments, *map(_key, self._new)]
        return json.dumps(_Seen(self._itself, comments, self._asking()))

    def why_no_run(self, reason: str | None) -> Skip | None:
        if reason == REVIEW and self._own.get("state") == "closed":
            return gone(f"it has been {'merged' if self._own.get('merged') else 'closed'}")
        has_changed = self._itself != self._before.itself
        asks_anew = not set(self._asking()) <= set(self._before.asking)
        has_comments = self._left_out or any(_author(one) != self._user for one in self._new)
        return None if has_changed or asks_anew or has_comments else gone("nothing is new in it")

    def message(self, where: str, order: Order) -> Message:
        own, kind = self._own, "pull request" if self.is_a_pull else "issue"
        parts = [f"[The {kind} {where}, which is {own.get('state', 'open')}]", own.get("body")]
        for comment in self._new:
            place = (
                f" on {comment['path']}, line {comment.get('line')}" if "path" in comment else ""
            )
            # Each of its lines is marked, so that it cannot pose as someone else's comment.
            quoted = re.sub(r"(?m)^", "> ", comment["body"])
            parts.append(f"[A new comment by {_author(comment)}{place}]\n{quoted}")
        parts[1] = re.sub(r"(?m)^", "> ", parts[1]) if parts[1] else "[It has no description.]"
        attachments = []
        if self.is_a_pull:
            (path := order.path_for("a.diff")).write_bytes(decoded(self._diff()).encode())
            attachments.append(Attachment("changes.diff", "text/x-diff", path=str(path)))
        text, title = decoded("\n\n".join(parts)), decoded(str(own["title"]))
        return Message(_author(own), text, title, tuple(attachments), tuple(self._left_out))

    def _diff(self) -> str:
        """GitHub refuses the diff of a large pull request, but gives most of its files."""
        try:
            return self._gh.diff(self._path)
        except Failure:
            changed = self._gh.get_all(f"{self._path}/files")
        if missing := [decoded(str(one["filename"])) for one in changed if not one.get("patch")]:
            names = some_of(missing, most=20)
            self._left_out.append(f"the changes to {names}, which are binary or too large")
        if (more := self._own.get("changed_files", 0) - len(changed)) > 0:
            self._left_out.append(f"{more:,} more changed files, which GitHub does not list")
        shown = (one for one in changed if one.get("patch"))
        return "".join(
            f"--- {one['filename']} ({one.get('status')})\n{one['patch']}\n" for one in shown
        )
