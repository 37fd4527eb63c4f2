"""The feishu condition: its items are mentions, @alls and direct messages to the host."""

import math
from collections.abc import Mapping

from emrg_tick.conditions.base import Condition, Order, Request, wants_content
from emrg_tick.conditions.feishu.lark import LOG_IN, SCOPES, Lark, RunProgram
from emrg_tick.model import instants
from emrg_tick.model.content import Fetched, ReplyMode
from emrg_tick.model.instants import DAY
from emrg_tick.model.outbox import OutboxEntry, Outcome, Payload
from emrg_tick.model.problems import Doubt, Failure
from emrg_tick.model.reading import Items, Reading, Traits
from emrg_tick.model.value import dig
from emrg_tick.model.words import clock, dotted, duration
from emrg_tick.system import processes

SEARCHES = 2
# A turn lists its chat, looks up the senders' names, and sends a reply or a draft.
CALLS_A_TURN = 3
# The first versions of lark-cli with which the searches work, and with which a chat can be listed.
_FOR_SEARCHES = (1, 0, 53)
_FOR_REPLIES = (1, 0, 77)
_TO_SPEAK_AS_THE_HOST = ("im:message", "im:message.send_as_user")
_UPDATE = "run `npm install -g @larksuite/cli`"
# API calls a month that free tenants have been reported to get, for all of their apps together.
FREE_QUOTAS = (10_000, 50_000)


def api_calls(hits: int) -> int:
    """What one search costs: pages of 20, fetches of 50, and a look-up of the conversations."""
    return math.ceil(hits / 20) + math.ceil(hits / 50) + 1


class Feishu(Condition):
    traits = Traits(
        "message",
        slow=True,
        reach=DAY,
        known_to_daemons=True,
        most_kept=2000,
        default_reply=ReplyMode.DRAFT,
        has_history=True,
    )
    link = "lark-cli"

    def __init__(self, run: RunProgram = processes.call) -> None:
        self._run = run

    def read(self, request: Request) -> Mapping[str, Reading]:
        lark = Lark(request.settings, request.seconds, self._run)
        items = _search(lark, lark.login().host, request)
        return {task.name: items for task in request.tasks}

    def diagnose(self, request: Request) -> str:
        lark, now = Lark(request.settings, request.seconds, self._run), request.now
        version = lark.version()
        name = f"lark-cli {dotted(version)}" if version else "lark-cli of an unknown version"
        if version and version < _FOR_SEARCHES:
            raise Failure(f"{name} is too old, as {dotted(_FOR_REPLIES)} is needed; {_UPDATE}")
        login = lark.login()
        if missing := ", ".join(scope for scope in SCOPES if scope not in login.scopes):
            raise Failure(f"the login lacks {missing}; {LOG_IN}")
        _search(lark, login.host, request)
        works = f"{name} is logged in as {login.host}, and both searches work; its bot is not tried"
        doubts = []
        if risky := ", ".join(scope for scope in _TO_SPEAK_AS_THE_HOST if scope in login.scopes):
            doubts.append(f"with {risky}, an agent that has tools can speak in your name")
        try:
            expires = instants.parse(login.expires)
        except ValueError:
            works += "; it does not say when the login expires"
        else:
            works += f"; the login expires {clock(expires, now)}, in {duration(expires - now)}"
            if expires - now < 2 * DAY:
                doubts.append(LOG_IN)
        if version and version < _FOR_REPLIES:
            doubts.append(f"reading a chat for a reply needs {dotted(_FOR_REPLIES)}, so {_UPDATE}")
        if doubts:
            raise Doubt("; ".join([works, *doubts]))
        return works

    def content(self, request: Request, order: Order) -> Fetched:
        from emrg_tick.conditions.feishu import content

        return content.fetch(request, order)

    def send(self, request: Request, entry: OutboxEntry, payload: Payload) -> Outcome:
        from emrg_tick.conditions.feishu import reply

        return reply.send(request, entry, payload)


def _search(lark: Lark, host: str, request: Request) -> Items:
    # Never a cursor: the index lags, and message times are only to the minute.
    since = instants.iso(int(request.now) - DAY)
    search = ("+messages-search", "--page-all", "--json", "--start", since)
    mentions = lark.messages(*search, "--at-chatter-ids", host)
    direct = lark.messages(*search, "--chat-type", "p2p")
    # Mentions are not tested again, because an @all has none.
    messages = {one["message_id"]: one for one in mentions.messages + direct.messages}
    from_apps = {id: None for id in messages if dig(messages[id], "sender", "sender_type") == "app"}
    senders = {id: dig(one, "sender", "id") for id, one in messages.items() if id not in from_apps}
    items = Items(
        tuple(id for id, sender in senders.items() if sender != host),
        left_out={
            "from an app": tuple(from_apps),
            "your own": tuple(id for id, sender in senders.items() if sender == host),
        },
        cut_off="lark-cli's answer was cut off" if mentions.has_more or direct.has_more else None,
        since=since,
        calls=api_calls(len(mentions.messages)) + api_calls(len(direct.messages)),
    )
    if not wants_content(request):
        return items
    from emrg_tick.conditions.feishu.messages import about

    in_direct_chats = {one["message_id"] for one in direct.messages}
    return items._replace(
        about={id: about(messages[id], id in in_direct_chats) for id in items.ids},
        unwanted={id: "recalled" for id in items.ids if messages[id].get("deleted") is True},
    )
