"""The github condition: its items are unread notifications. The other modules load on demand."""

from typing import Any

from emrg_tick.conditions.base import ItemSource, Order, Request
from emrg_tick.model.content import Fetched, ReplyMode
from emrg_tick.model.outbox import OutboxEntry, Outcome, Payload
from emrg_tick.model.reading import Form, Items, Option, Traits

_REASONS = (
    "approval_requested|assign|author|ci_activity|comment|invitation|manual|"
    "member_feature_requested|mention|review_requested|security_advisory_credit|security_alert|"
    "state_change|subscribed|team_mention"
)


class GitHub(ItemSource):
    traits = Traits(
        "notification",
        slow=True,
        lists_waiting=True,
        default_reply=ReplyMode.DRAFT,
        options=(
            Option(
                "reasons",
                Form.TEXT,
                _REASONS.replace("|", ", "),
                is_many=True,
                pattern=_REASONS,
                identifies_source=False,
            ),
            Option(
                "repos",
                Form.TEXT,
                "owner/name or owner/*",
                is_many=True,
                pattern=r"[\w.*-]+/[\w.*-]+",
                identifies_source=False,
            ),
            Option("host", Form.TEXT, "github.example.com", pattern=r"[\w.-]+(:[0-9]+)?"),
        ),
    )
    link = "gh"
    libraries = ("emrg_tick.conditions.github.check",)

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        from emrg_tick.conditions.github import check

        return check.unread(request, memory)

    def content(self, request: Request, order: Order) -> Fetched:
        from emrg_tick.conditions.github import content

        return content.fetch(request, order)

    def send(self, request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
        from emrg_tick.conditions.github import reply

        return reply.send(request, entry, payload)
