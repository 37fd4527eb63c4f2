"""A seeded bad month, played by the real tick, and judged from the agent's log and the alerts.

It drives the product by its command line, so it can play any release.
`python -m tests.bench.month POLICY bad|calm` prints the outcome for the one that it imports.
"""

import contextlib
import io
import json
import os
import random
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import portalocker

from emrg_tick.__main__ import main
from emrg_tick.conditions.base import Condition
from tests.fakes.servers import AUTHORITY, Imap

HOUR, DAY = 3600, 86400
# A Monday morning. The machine sleeps from 23:00 to 07:00.
START = datetime.fromisoformat("2026-11-02T07:00:00+00:00").timestamp()
AWAKE = 16 * HOUR
# Items arrive for so many days, and the ticks go on for one more.
DAYS = 30
ITEMS, MEAN_BURST = 500, 5
# Each job's hour, and its weekday if it has one.
JOBS = {"nightly": (3, None), "standup": (9, None), "plan": (10, 0), "report": (16, 4)}


class Arrival(NamedTuple):
    at: float
    source: str
    is_bad: bool


class Month(NamedTuple):
    arrivals: list
    # Each is a start and an end.
    limits: list
    outages: list


def seeded_month(has_faults, seed):
    """With no faults it has the same arrivals, and the same nights."""
    chance, found = random.Random(seed), []
    while len(found) < ITEMS:
        at, source = START + chance.uniform(60, DAYS * DAY), chance.choice(["files", "mail"])
        found.append((at, source))
        while chance.random() > 1 / MEAN_BURST:
            found.append((at := at + chance.expovariate(1 / 30), source))
    bad = chance.sample(range(ITEMS), ITEMS // 100) if has_faults else ()
    arrivals = [Arrival(*one, number in bad) for number, one in enumerate(sorted(found[:ITEMS]))]
    if not has_faults:
        return Month(arrivals, [], [])

    def period(day, hours):
        start = START + day * DAY + chance.randrange(AWAKE // 600) * 600
        return start, start + hours * HOUR

    days = [week + day for week in range(0, DAYS, 7) for day in chance.sample(range(7), 2)]
    limits = [period(day, 5) for day in days if day < DAYS]
    return Month(arrivals, limits, [period(chance.randrange(DAYS), hours) for hours in (3, 8)])


def task_file(policy, port):
    agent = {"run": [sys.executable, "-S", str(Path(__file__).with_name("month_agent.py"))]}
    mail = {"host": "localhost", "port": port, "ca_file": str(AUTHORITY), "user": "me"}
    sources = {"files": {"path": "scans"}, "mail": mail | {"password_file": "password"}}
    tasks = [{"name": "everything", "interval": "15m"}]
    if policy != "interval":
        woken = {"interval": "never", "items": {"batches": 10, "all": True}[policy]}
        tasks = [
            {"name": name, "when": {name: {"every": "5m"} | options}} | woken
            for name, options in sources.items()
        ]
    for name, (hour, day) in JOBS.items():
        cron = f"0 {hour} * * {'*' if day is None else day + 1}"
        tasks.append({"name": name, "cron": cron, "retry": 7})
    return json.dumps([task | agent for task in tasks])


class Player:
    def __init__(self, home, policy, month):
        self.home, self.month, self.imap = home, month, Imap("secret")
        # By handle, the items that have arrived.
        self.arrived = {}
        (home / "scans").mkdir()
        (home / "password").write_text("secret")
        (home / "tasks.yml").write_text(task_file(policy, self.imap.port))
        os.utime(home / "tasks.yml", (0, 0))
        for name in ("runs.jsonl", "alerts"):
            (home / name).touch()
        self.runs, self.log = [], (home / "runs.jsonl").open()
        self.open = []

    def play(self):
        coming = list(self.month.arrivals)
        for minute in range(0, (DAYS + 1) * DAY, 60):
            if minute % DAY < AWAKE:
                while coming and coming[0].at <= START + minute:
                    self.arrive(coming.pop(0))
                self.tick(START + minute)

    def arrive(self, arrival):
        number = len(self.arrived) + 1
        if arrival.source == "mail":
            self.imap.unread["INBOX"][number], handle = "peer@example.com", str(number)
        else:
            Path(handle := str(self.home / "scans" / f"{number}.pdf")).touch()
            os.utime(handle, (0, arrival.at))
        self.arrived[handle] = arrival
        self.open.append(handle)

    def tick(self, now):
        scene = {
            "now": now,
            "limit_ends": next((end for at, end in self.month.limits if at <= now < end), None),
            "is_down": any(at <= now < end for at, end in self.month.outages),
            "bad": [handle for handle, one in self.arrived.items() if one.is_bad],
            "open": self.open,
        }
        (self.home / "scene.json").write_text(json.dumps(scene))
        options = ["--home", str(self.home), "--quiet", "--env", f"PATH={os.environ['PATH']}"]
        options += ["--on-problem", "{ cat; echo ---; } >> alerts"]
        with contextlib.redirect_stderr(io.StringIO()) as said:
            status = main([*options, "--now", datetime.fromtimestamp(now, UTC).isoformat()])
        assert status == 0, said.getvalue()
        # Every run ends within its minute.
        for path in self.home.glob("wake-state/*.run.lock"):
            with portalocker.Lock(path, "rb", timeout=60, check_interval=0.005):
                pass
        for run in map(json.loads, self.log.readlines()):
            self.runs.append(run)
            if run["result"] == "ok":
                self.open = [handle for handle in self.open if handle not in run["items"]]


def slots_of(hour, weekday):
    """The times of a job in the month, each with the end of the period that it stands for."""
    times = (START - 7 * HOUR + day * DAY + hour * HOUR for day in range(DAYS + 1))
    due = [at for day, at in enumerate(times) if weekday in (None, day % 7)]
    return [(at, at + (DAY if weekday is None else 7 * DAY)) for at in due if at >= START]


def judge(arrived, runs, alerts):
    good_runs = [run for run in runs if run["result"] == "ok"]
    done = Counter(handle for run in good_runs for handle in run["items"])
    first_done = {handle: run["at"] for run in reversed(good_runs) for handle in run["items"]}
    good = [handle for handle, one in arrived.items() if not one.is_bad]
    bad = arrived.keys() - good
    jobs = [
        sum(run["task"] == name and at <= run["at"] < end for run in good_runs)
        for name, time_of_week in JOBS.items()
        for at, end in slots_of(*time_of_week)
    ]
    messages = [message for message in alerts.split("---\n") if "problem:" in message]
    named = set(
        re.findall(r"problem: .*?the (?:file|message) (\S+) (?:is set aside|has failed)", alerts)
    )
    return {
        "items": len(good),
        "items_done": sum(handle in done for handle in good),
        "jobs": len(jobs),
        "jobs_done": sum(map(bool, jobs)),
        "twice": sum(number > 1 for number in (*done.values(), *jobs)),
        "bad": len(bad),
        "bad_reported": len(bad & named),
        "paid_runs": sum(run["result"] != "refused" for run in runs),
        "median_wait": statistics.median(at - arrived[one].at for one, at in first_done.items())
        / 60,
        "alerts": len(messages),
    }


if __name__ == "__main__":
    # A process for each of 12,000 checks would take half an hour, and change no decision.
    Condition.can_hang = False
    policy, kind, seed = [*sys.argv[1:], "2026"][:3]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        os.environ.update(HOME=scratch, TZ="UTC0")
        time.tzset()
        player = Player(Path(scratch), policy, seeded_month(kind == "bad", int(seed)))
        player.play()
        alerts = (player.home / "alerts").read_text()
        print(json.dumps(judge(player.arrived, player.runs, alerts)))
