"""An issue or a pull request: its title, its text, its new comments and its diff."""

import re
from typing import Any

from emrg_tick.conditions.base import Order, Request
from emrg_tick.conditions.github.check import REVIEW
from emrg_tick.conditions.github.gh import SUBJECT, Gh, Refused, expecting
from emrg_tick.conditions.github.reply import MARK
from emrg_tick.model.content import Attachment, Fetched, Message, ReplyTo, Skip, gone, unfetched
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import handle_of
from emrg_tick.model.words import decoded, some_of

_DELETED = 410


def fetch(request: Request, order: Order) -> Fetched:
    gh, items, reply_to = Gh(request), dict[str, Message | Skip](), ReplyTo()
    with expecting("a user"):
        user = gh.get("user")["login"]
    for id, saved in order.items.items():
        saved = saved or Message("GitHub", "[a notification]")
        if not (subject := re.search(SUBJECT, handle_of(id))):
            items[id] = saved.without("its text, since only issues and pull requests are read")
            continue
        # A version ends with the time of its update, in a form that sorts as text.
        earlier = (one for one in order.done if handle_of(one) == handle_of(id))
        since = max((one.rpartition("@")[2] for one in earlier), default="")
        try:
            with expecting("an issue or a pull request"):
                thread = _Thread(gh, subject, user, since)
                reason = saved.facts.get("reason", "")
                items[id] = thread.why_no_run(reason) or thread.message(saved.sender, order)
                reply_to = ReplyTo(thread.address, takes_drafts=thread.is_a_pull)
        except Refused as refusal:
            is_deleted = refusal.status == _DELETED
            items[id] = gone("it has been deleted") if is_deleted else unfetched(str(refusal))
        except Failure as failure:
            # This raises Failure if the fault is GitHub's as a whole.
            gh.get("user")
            items[id] = unfetched(str(failure))
    return Fetched(items, reply_to)


def _author(plain: Any) -> str:
    return str((plain.get("user") or {}).get("login") or "someone")


def _time(comment: Any) -> str:
    """A pending review has none."""
    return str(comment.get("submitted_at") or comment.get("created_at") or "")


class _Thread:
    """`since` is the time of the last update that a run has dealt with, if any has."""

    def __init__(self, gh: Gh, subject: re.Match[str], user: str, since: str) -> None:
        self._gh, self._user, self._since, self._path = gh, user, since, subject[0][1:]
        self.is_a_pull, self._own = subject["kind"] == "pulls", gh.get(self._path)
        self._commit = str(self._own["head"]["sha"]) if self.is_a_pull else ""
        self.address = {
            "repo": subject["repo"],
            "number": subject["number"],
            "commit": self._commit,
        }
        lists = [f"repos/{subject['repo']}/issues/{subject['number']}/comments"]
        lists += [f"{self._path}/comments", f"{self._path}/reviews"] if self.is_a_pull else []
        self._comments: list[Any] = []
        self._left_out: list[str] = []
        for path in lists:
            try:
                self._comments += gh.get_all(path)
            except Refused as refusal:
                self._left_out.append(f"some comments, which could not be fetched: {refusal}")

    def _is_ours(self, comment: Any) -> bool:
        """Anyone could copy the mark."""
        return _author(comment) == self._user and MARK in str(comment.get("body"))

    def _new_comments(self) -> list[Any]:
        new = (one for one in self._comments if one.get("body") and _time(one) > self._since)
        return sorted((one for one in new if not self._is_ours(one)), key=_time)

    def why_no_run(self, reason: str) -> Skip | None:
        if reason == REVIEW and self._own.get("state") == "closed":
            return gone(f"it has been {'merged' if self._own.get('merged') else 'closed'}")
        others = (one for one in self._new_comments() if _author(one) != self._user)
        if not self._since or self._left_out or any(others) or not self._has_our_reply(reason):
            return None
        return gone("nothing is new since the last reply")

    def _has_our_reply(self, reason: str) -> bool:
        ours = list(filter(self._is_ours, self._comments))
        if not self.is_a_pull:
            return reason != "assign" and any(_time(one) >= self._since for one in ours)
        reviewers = (one["login"] for one in self._own.get("requested_reviewers") or ())
        if self._user in reviewers:
            # A review that was submitted ends a request, so this one has been made again.
            ours = [one for one in ours if not one.get("submitted_at")]
        return any(f"{self._commit} -->" in one["body"] for one in ours)

    def message(self, where: str, order: Order) -> Message:
        own, kind = self._own, "pull request" if self.is_a_pull else "issue"
        parts = [f"[The {kind} {where}, which is {own.get('state', 'open')}]", own.get("body")]
        for comment in self._new_comments():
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
            names = some_of(missing, len(missing), most=20)
            self._left_out.append(f"the changes to {names}, which are binary or too large")
        if (more := self._own.get("changed_files", 0) - len(changed)) > 0:
            self._left_out.append(f"{more:,} more changed files, which GitHub does not list")
        shown = (one for one in changed if one.get("patch"))
        return "".join(
            f"--- {one['filename']} ({one.get('status')})\n{one['patch']}\n" for one in shown
        )
