"""The mail condition: its items are the unread messages of one IMAP folder.

The other modules are loaded on demand.
"""

from typing import Any

from emrg_tick.conditions.base import MOST_MEMORY, ItemSource, Order, Request
from emrg_tick.model.content import Fetched, ReplyMode
from emrg_tick.model.outbox import OutboxEntry, Outcome, Payload
from emrg_tick.model.reading import Form, Items, Option, Traits

_ANYONE = "anyone"
_LOCAL_PART = r"""[^\s@<>(),;:"*]*"""
_DOMAIN = r"""[^\s@<>(),;:"*./]+(\.[^\s@<>(),;:"*./]+)+"""


def _of_access(name: str, form: Form, example: str, **more: Any) -> Option:
    return Option(name, form, example, identifies_source=False, **more)


class Mail(ItemSource):
    traits = Traits(
        "message",
        slow=True,
        lists_waiting=True,
        renumbers=True,
        default_reply=ReplyMode.DRAFT,
        may_repeat=False,
        most_sent_a_day=5,
        options=(
            Option("host", Form.TEXT, "imap.example.com", is_required=True, pattern=r"[\w.-]+"),
            Option("port", Form.PORT, "993", default=993),
            _of_access("ca_file", Form.PATH, "ca.pem"),
            Option("user", Form.TEXT, "me@example.com", is_required=True),
            _of_access(
                "password_file",
                Form.PATH,
                "~/.mail-password",
                is_required=True,
                or_else="password_command",
            ),
            _of_access("password_command", Form.COMMAND, "[pass, show, mail]"),
            _of_access("oauth2", Form.FLAG, "true"),
            _of_access("starttls", Form.FLAG, "true"),
            Option("folder", Form.TEXT, "INBOX", default="INBOX"),
            _of_access(
                "from",
                Form.TEXT,
                "example.com",
                is_many=True,
                pattern=f"({_LOCAL_PART}@)?{_DOMAIN}|{_ANYONE}",
                advice=(
                    "write a whole address (bob@example.com) or a whole domain (example.com), "
                    f"or from: {_ANYONE}"
                ),
                wildcard=_ANYONE,
                is_needed_to_send=True,
            ),
            _of_access(
                "smtp",
                Form.TEXT,
                "smtp.example.com:465",
                pattern=r"[\w.-]+:[0-9]{1,5}",
                is_needed_to_send=True,
            ),
            _of_access("address", Form.TEXT, "me@example.com", pattern=f"{_LOCAL_PART}@{_DOMAIN}"),
        ),
    )
    link = "mail"
    most_memory = MOST_MEMORY
    libraries = ("emrg_tick.conditions.mail.check",)

    def fetch(self, request: Request, memory: dict[str, Any]) -> Items:
        from emrg_tick.conditions.mail import check

        return check.unread(request, memory)

    def diagnose(self, request: Request) -> str:
        from emrg_tick.conditions.mail import reply

        return "; ".join((super().diagnose(request), *reply.diagnose(request)))

    def content(self, request: Request, order: Order) -> Fetched:
        from emrg_tick.conditions.mail import content

        return content.fetch(request, order)

    def send(self, request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
        from emrg_tick.conditions.mail import reply

        return reply.send(request, entry, payload)
