"""The feishu condition: its items are mentions, @alls and direct messages to the host."""

import math
from collections.abc import Mapping

from emrg_tick.conditions.base import Condition, Request
from emrg_tick.conditions.lark import LOG_IN, SCOPES, Lark, RunProgram, run_program
from emrg_tick.model import instants
from emrg_tick.model.diagnosis import Doubt
from emrg_tick.model.instants import DAY, Instant
from emrg_tick.model.problems import Failure
from emrg_tick.model.reading import Items, Reading, Traits
from emrg_tick.model.words import clock, duration

SEARCHES = 2
# The first versions of lark-cli with which the searches work, and the examples' prompt.
_FOR_SEARCHES = (1, 0, 53)
_FOR_PROMPTS = (1, 0, 77)
_UPDATE = "run `npm install -g @larksuite/cli`"
# API calls a month that free tenants have been reported to get, for all of their apps together.
FREE_QUOTAS = (10_000, 50_000)


def api_calls(hits: int) -> int:
    """What one search costs: pages of 20, fetches of 50, and a look-up of the conversations."""
    return math.ceil(hits / 20) + math.ceil(hits / 50) + 1


class Feishu(Condition):
    traits = Traits("message", slow=True, reach=DAY, known_to_daemons=True, most_kept=2000)
    link = "lark-cli"

    def __init__(self, run: RunProgram = run_program) -> None:
        self._run = run

    def read(self, request: Request) -> Mapping[str, Reading]:
        lark = Lark(request.settings, request.seconds, self._run)
        items = _search(lark, lark.login().host, request.now)
        return {task.name: items for task in request.tasks}

    def diagnose(self, request: Request) -> str:
        lark, now = Lark(request.settings, request.seconds, self._run), request.now
        version = lark.version()
        name = f"lark-cli {_dotted(version)}" if version else "lark-cli of an unknown version"
        if version and version < _FOR_SEARCHES:
            raise Failure(f"{name} is too old, as {_dotted(_FOR_PROMPTS)} is needed; {_UPDATE}")
        login = lark.login()
        if missing := ", ".join(scope for scope in SCOPES if scope not in login.scopes):
            raise Failure(f"the login lacks {missing}; {LOG_IN}")
        _search(lark, login.host, now)
        works = f"{name} is logged in as {login.host} with every scope, and both searches work"
        doubts = []
        try:
            expires = instants.parse(login.expires)
        except ValueError:
            works += "; it does not say when the login expires"
        else:
            works += f"; the login expires {clock(expires, now)}, in {duration(expires - now)}"
            if expires - now < 2 * DAY:
                doubts.append(LOG_IN)
        if version and version < _FOR_PROMPTS:
            doubts.append(f"the examples' prompt needs {_dotted(_FOR_PROMPTS)}, so {_UPDATE}")
        if doubts:
            raise Doubt("; ".join([works, *doubts]))
        return works


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _search(lark: Lark, host: str, now: Instant) -> Items:
    # Never a cursor: the index lags, and message times are only to the minute.
    since = instants.iso(int(now) - DAY)
    mentions = lark.search(since, ["--at-chatter-ids", host])
    direct = lark.search(since, ["--chat-type", "p2p"])
    # Mentions are not tested again, because an @all has none.
    messages = {message.id: message for message in mentions.messages + direct.messages}
    from_apps = tuple(id for id, message in messages.items() if message.sender_type == "app")
    from_people = [message for message in messages.values() if message.sender_type != "app"]
    own = tuple(message.id for message in from_people if message.sender == host)
    return Items(
        tuple(message.id for message in from_people if message.sender != host),
        left_out={"from an app": from_apps, "your own": own},
        cut_off="lark-cli's answer was cut off" if mentions.has_more or direct.has_more else None,
        since=since,
        calls=api_calls(len(mentions.messages)) + api_calls(len(direct.messages)),
    )
