"""The feishu condition: holds when a new mention, @all or direct message needs the host."""

import math
import time
from collections.abc import Sequence

from emrg_tick.conditions.base import Finding, Judge, Sources
from emrg_tick.instants import DAY, iso
from emrg_tick.state.model import State, Verdict
from emrg_tick.tasks.record import Task
from emrg_tick.words import count

SEARCHES = 2
# API calls a month that free tenants have been reported to get, for all of their apps together.
FREE_QUOTAS = (10_000, 50_000)


def api_calls(hits: int) -> int:
    """What one search costs: pages of 20, fetches of 50, and a look-up of the conversations."""
    return math.ceil(hits / 20) + math.ceil(hits / 50) + 1


def read(sources: Sources, tasks: Sequence[Task]) -> Judge:
    deadline = time.monotonic() + sources.seconds
    host = sources.lark.login(deadline).host
    # Never a cursor: the index lags, and message times are only to the minute.
    since = iso(int(sources.now) - DAY)
    mentions, more_mentions = sources.lark.search(since, ["--at-chatter-ids", host], deadline)
    direct, more_direct = sources.lark.search(since, ["--chat-type", "p2p"], deadline)
    calls = api_calls(len(mentions)) + api_calls(len(direct))
    cut_off = more_mentions or more_direct
    # Mentions are not tested again, because an @all has none.
    candidates = dict.fromkeys(
        id for id, sender, kind in mentions + direct if kind != "app" and sender != host
    )

    def judge(task: Task, state: State) -> Finding:
        if state.seen is None:
            reason = f"warm-up: {count(len(candidates), 'earlier message')} recorded as seen"
            reason += "; the answer was cut off, so others may still wake it" * cut_off
            return Finding(
                Verdict.ABSENT, reason, tuple(candidates), warm_up=True, since=since, calls=calls
            )
        seen = set(state.seen)
        new = tuple(id for id in candidates if id not in seen)
        if number := len({*new, *state.unread}):
            reason = f"{count(number, 'new message')} need{'s' * (number == 1)} you"
            return Finding(Verdict.HOLDS, reason, new, since=since, calls=calls)
        if cut_off:
            reason = "lark-cli's answer was cut off, with nothing new in the part that came"
            return Finding(Verdict.UNKNOWN, reason)
        return Finding(Verdict.ABSENT, "no new message needs you", since=since, calls=calls)

    return judge
