"""What happens in a seeded month: the work that arrives, and the faults."""

import random
from datetime import datetime
from typing import NamedTuple

HOUR, DAY = 3600, 86400
# A Monday morning. The machine sleeps from 23:00 to 07:00.
START = datetime.fromisoformat("2026-11-02T07:00:00+00:00").timestamp()
AWAKE = 16 * HOUR
# Work and faults come for so many days, and the ticks go on for two more.
DAYS, LAST_DAYS = 30, 2
END = START + (DAYS + LAST_DAYS) * DAY
# Each job's hour, and its weekday if it has one.
JOBS = {"nightly": (3, None), "standup": (9, None), "plan": (10, 0), "report": (16, 4)}
CHATS, STRANGER = range(1, 21), 666
# By task, the seconds between two checks.
PERIODS = {"files": 300, "mail": 300, "bot": 60, "drafts": 300}
# The tasks that send something, each to a destination of its own.
SENDING = ("bot", "drafts", "digest")
# How many steps a kill may let pass. A step changes a file, or talks to another process.
MOST_STEPS = {"tick": 40, "supervisor": 20, "sender": 6}


class Arrival(NamedTuple):
    at: float
    task: str
    # Who wrote it, for a message. Each sender has one conversation.
    sender: int = 0
    # Whether every run fails on it; and whether it only says thanks, which needs no reply.
    is_bad: bool = False
    is_thanks: bool = False


class Period(NamedTuple):
    start: float
    end: float

    def holds(self, at):
        return self.start <= at < self.end


class Kill(NamedTuple):
    # From this time on, the steps of such processes are counted.
    at: float
    process: str
    step: int


class Month(NamedTuple):
    seed: int
    # False if the commands report nothing on their items. The month then has only commands.
    reports: bool
    # An item is known by its place in this list.
    arrivals: list
    # While the agent is refused: by "limit", "outage" and "login".
    refusals: dict = {}
    # By task, while its destination is down.
    down: dict = {}
    kills: tuple = ()
    # The share of a batch's items that the agent skips, and of the sends that get 429 or 502.
    skip_rate: float = 0
    refusal_rate: float = 0

    def refusal(self, at):
        """The kind and period of the one that lasts longest, if the agent is refused then."""
        found = [(kind, one) for kind, own in self.refusals.items() for one in own if one.holds(at)]
        return max(found, key=lambda one: one[1].end, default=None)

    def first_chance(self, at):
        """The first instant from then on at which the machine is awake and the agent works."""
        while True:
            if not is_awake(at):
                at += DAY - (at - START) % DAY
            elif refusal := self.refusal(at):
                at = refusal[1].end
            else:
                return at


def is_awake(at):
    return (at - START) % DAY < AWAKE


def calm_month(seed, reports=True):
    chance = random.Random(seed)
    arrivals = _bursts(chance, 500, 5, lambda: (chance.choice(["files", "mail"]), 0))
    if reports:
        messages = _bursts(chance, 300, 3, lambda: ("bot", chance.choice(CHATS)))
        messages += _bursts(chance, 60, 1.2, lambda: ("drafts", chance.randrange(100, 115)))
        arrivals += [one._replace(is_thanks=chance.random() < 0.1) for one in messages]
        arrivals += _bursts(chance, 120, 1, lambda: ("digest", 0))
    return Month(seed, reports, sorted(arrivals))


def _bursts(chance, number, mean_length, whose):
    found = []
    while len(found) < number:
        found.append(Arrival(START + chance.uniform(60, DAYS * DAY), *whose()))
        while chance.random() > 1 / mean_length:
            found.append(found[-1]._replace(at=found[-1].at + chance.expovariate(1 / 30)))
    return found[:number]


def bad_month(seed, reports=True):
    """The same work as in the calm one, with the faults."""
    arrivals, chance = calm_month(seed, reports).arrivals, random.Random(f"faults {seed}")

    def period(hours, day=None):
        day = chance.randrange(DAYS - 1) if day is None else day
        start = START + day * DAY + chance.randrange(1, AWAKE // 600) * 600
        return Period(start, start + hours * HOUR)

    for_commands = [n for n, one in enumerate(arrivals) if one.task in ("files", "mail")]
    for number in chance.sample(for_commands, 5):
        arrivals[number] = arrivals[number]._replace(is_bad=True)
    days = [week + day for week in range(0, DAYS, 7) for day in chance.sample(range(7), 2)]
    refusals = {
        "limit": [period(5, day) for day in days if day < DAYS],
        "outage": [period(3), period(8)],
        "login": [period(12)],
    }
    processes = list(MOST_STEPS)[: 3 if reports else 2]
    kills = tuple(_kill(chance, arrivals, day, chance.choice(processes)) for day in range(DAYS))
    if not reports:
        return Month(seed, reports, arrivals, refusals, kills=kills)
    flood = period(0).start
    arrivals += [Arrival(flood + second, "bot", STRANGER) for second in range(500)]
    down = {task: period(24) for task in SENDING}
    return Month(seed, reports, sorted(arrivals), refusals, down, kills, 0.02, 0.1)


def _kill(chance, arrivals, day, process):
    """It comes just after some work, so that it does not hit a process with nothing to lose."""
    morning = START + day * DAY
    times = [one.at for one in arrivals if morning <= one.at < morning + AWAKE / 2]
    return Kill(chance.choice(times or [morning]), process, chance.randint(1, MOST_STEPS[process]))
