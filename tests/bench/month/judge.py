"""Judging a month by what the stand-ins have logged, and by the alerts. It reads no state."""

import re
import time
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from tests.bench.month.script import (
    DAY,
    END,
    HOUR,
    JOBS,
    PERIODS,
    SENDING,
    START,
    STRANGER,
    is_awake,
)

REPEAT = "(This may be a repeat.)"
# How the alert begins for each kind of refusal.
REFUSALS = {"limit": "a usage limit", "outage": "an outage", "login": "a refused login"}


class Logs(NamedTuple):
    # Those that reached the model.
    calls: list
    # The time, task, recipient and text of all that reached a destination.
    sent: list
    # The time and text of each line that the notifier took.
    alerts: list
    # The time of each kill.
    kills: list


class Verdict(NamedTuple):
    # Each of these lists should be empty.
    undone: list
    unanswered: list
    sent_twice: list
    leaks: list
    bad_untold: list
    good_set_aside: list
    needless_alerts: list
    untold: list
    # These are counts.
    work: int
    messages: int
    held: int
    paid_runs: int
    kills: int
    alerts: int
    reminders: int
    # By task, the seconds from each item's first chance to the run that did it.
    waits: dict
    # For each chat message that got a reply, the seconds from its first chance to that.
    reply_waits: list


def judge(month, logs):
    items = {n: one for n, one in enumerate(month.arrivals) if one.sender != STRANGER}
    bad = {number for number, one in items.items() if one.is_bad}
    messages = {number for number, one in items.items() if one.task in SENDING}
    first_done = {n: call["at"] for call in reversed(logs.calls) for n in call["done"]}
    slots = {slot: _was_served(*slot, logs.calls) for slot in _slots()}
    arrived = {n: at for at, _, _, text in reversed(logs.sent) for n in _numbers(text)}
    silent = {n for call in logs.calls if call.get("is_silent") for n in call["done"]}
    held = _held(logs, arrived)
    alerts = _by_thing(month, logs.alerts)
    set_aside = {thing[1] for thing in alerts if thing[0] == "item"}
    return Verdict(
        undone=[*(items.keys() - bad - first_done.keys()), *(s for s in slots if not slots[s])],
        unanswered=[*(messages - arrived.keys() - silent - held)],
        sent_twice=_sent_twice(logs),
        leaks=list(_leaks(month, logs)),
        bad_untold=[*(bad - _set_aside_at_the_end(logs.alerts))],
        good_set_aside=[*(set_aside - bad)],
        needless_alerts=list(_needless(alerts)),
        untold=[thing for thing in _to_be_told(month, logs, arrived) if thing not in alerts],
        work=len(items) - len(bad) - len(messages) + len(slots),
        messages=len(messages),
        held=len(held),
        paid_runs=len(logs.calls),
        kills=len(logs.kills),
        alerts=len(alerts),
        reminders=sum(len(times) - 1 for times in alerts.values()),
        waits={task: _waits(month, task, first_done) for task in PERIODS},
        reply_waits=_waits(month, "bot", arrived),
    )


def _numbers(text):
    return list(map(int, re.findall(r"#(\d+)", text)))


def _slots():
    """Each job's name and time, with the end of the period that its run stands for."""
    for name, (hour, weekday) in JOBS.items():
        for day, midnight in enumerate(range(int(START) - 7 * HOUR, int(END) - DAY, DAY)):
            if weekday in (None, day % 7) and (at := midnight + hour * HOUR) >= START:
                yield name, at, at + (DAY if weekday is None else 7 * DAY)


def _was_served(name, start, end, calls):
    return any(call["task"] == name and start <= call["at"] < end for call in calls)


def _held(logs, arrived):
    """The messages whose answer an alert has named as held. It names that by its task and time, so
    each one that is named stands for one run of that minute."""
    pattern = r'problem: task "(\w+)": its answer of [-\w ]*?(\d\d:\d\d) .*is held: .*--send (\w+)'
    found = ((at, re.search(pattern, line)) for at, line in reversed(logs.alerts))
    named = {one[3]: (at, one[1], one[2]) for at, one in found if one}
    held = set()
    for at, *when in named.values():
        missing = (
            set(call["done"]) - arrived.keys() - held
            for call in logs.calls
            if [call["task"], time.strftime("%H:%M", time.gmtime(call["at"]))] == when
            and 0 <= at - call["at"] < 4 * DAY
            and not call.get("is_silent")
        )
        held |= next(filter(None, missing), set())
    return held


def _sent_twice(logs):
    texts = (text for *_, text in logs.sent if not text.startswith(REPEAT))
    times = Counter(number for text in texts for number in _numbers(text))
    return [number for number in times if times[number] > 1]


def _leaks(month, logs):
    """The calls and the texts that mix conversations, or hold a stranger's words."""

    def whose(numbers):
        return {(month.arrivals[n].task, month.arrivals[n].sender) for n in numbers}

    for call in logs.calls:
        if len(shown := whose(call["shown"])) > 1 or ("bot", STRANGER) in shown:
            yield call
    yield from (one for one in logs.sent if not whose(_numbers(one[3])) <= {one[1:3]})


def _item_named(line):
    found = re.search(
        r"the (?:file|message) \S*?(\d+)(?:\.pdf)? (?:from .*)?is (?:set|tried)", line
    )
    return found and int(found[1])


def _set_aside_at_the_end(alerts):
    is_standing = {_item_named(line): "problem:" in line for _, line in alerts}
    return {number for number in is_standing if is_standing[number]}


def _by_thing(month, alerts):
    """The times of the alerts, by what each is about."""
    times = defaultdict(list)
    for at, line in alerts:
        if text := line.partition("problem: ")[2]:
            times[_thing(month, at, text)].append(at)
    return times


def _thing(month, at, text):
    if (number := _item_named(text)) is not None:
        return "item", number
    if found := re.search(r"is held: .*--send (\w+)", text):
        return "held", found[1]
    for kind, start in REFUSALS.items():
        begun = [one for one in month.refusals.get(kind, ()) if one.start <= at]
        if text.startswith(start) and begun:
            return kind, max(begun)
    for task, period in month.down.items():
        if re.match(f'task "{task}": .* not been delivered', text) and period.start <= at:
            # The last wait for it can end some hours after it is back.
            return ("down", task) if at < period.end + 6 * HOUR else ("nothing", text)
    return "nothing", text


def _needless(alerts):
    """Those about nothing that needs the user, and reminders that come within a day of another."""
    # Bad items and held answers share one daily reminder, which can come soon after a new one.
    shared = set()
    for thing, times in alerts.items():
        if thing[0] == "nothing":
            yield from ((at, thing[1]) for at in times)
        elif thing[0] in ("item", "held"):
            shared.update(times[1:])
        else:
            yield from ((at, thing) for at in _too_early(times))
    yield from ((at, "the shared reminder") for at in _too_early(sorted(shared)))


def _too_early(times):
    return (later for at, later in pairwise(times) if later - at < DAY - 60)


def _to_be_told(month, logs, arrived):
    """The login, and each outage that has kept work back for two hours or an answer for twelve."""
    yield from (("login", period) for period in month.refusals.get("login", ()))
    for period in month.refusals.get("outage", ()):
        if _has_held_up_work(month, period):
            yield "outage", period
    for task, period in month.down.items():
        calls = (call for call in logs.calls if call["task"] == task and period.holds(call["at"]))
        if any(arrived.get(n, 0) > call["at"] + DAY / 2 for call in calls for n in call["done"]):
            yield "down", task


def _has_held_up_work(month, outage):
    """For two waking hours. An outage near another refusal does not count, since that hides it."""
    others = (one for own in month.refusals.values() for one in own if one != outage)
    if any(one.start < outage.end and outage.start < one.end + DAY / 2 for one in others):
        return False
    times = (one.at for one in month.arrivals if one.task in PERIODS and one.sender != STRANGER)
    return any(
        all(outage.holds(at) and is_awake(at) for at in (start, start + 2 * HOUR))
        for start in times
    )


def _waits(month, task, times):
    own = ((n, one) for n, one in enumerate(month.arrivals) if one.task == task and n in times)
    return [max(0, times[number] - month.first_chance(one.at)) for number, one in own]
