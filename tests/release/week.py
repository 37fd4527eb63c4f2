"""A seeded week of messages, rants, failures, pauses and edits, seen from outside.

It knows the product only by its command line, its receipts and the file that it shares with emrgd.
`python -m tests.release.week RUNNER SEED` prints a trace.
A trace holds decisions and no wording, so it changes only when behaviour does.
"""

import contextlib
import io
import json
import os
import random
import re
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import portalocker

from emrg_tick.__main__ import main
from tests.fakes import lark_cli, programs
from tests.fakes.daemon import Daemon

START = datetime.fromisoformat("2026-10-26T00:00:00+00:00").timestamp()
COMMAND = (
    "s=0; test -e fail-$EMRG_TICK_TASK && s=3; touch started-$EMRG_TICK_TRIGGER_ID; "
    "while [ -e hold-$EMRG_TICK_TASK ]; do sleep 0.02; done; exit $s"
)
TASKS = {
    "inbox": "interval: 14400, when: {feishu: 300, rant: 600}, max_wakes_per_day: 6",
    "notes": "interval: 43200, when: {rant: 120}",
    "plain": "interval: 28800, schedule: [{from: '09:00', to: '12:00', interval: 3600}]",
}
EDITS = [
    "inbox enabled=false",
    "inbox enabled=true",
    "inbox enabled=true when.feishu=120",
    "inbox enabled=true when.feishu=300",
    "notes interval=7200",
    "notes interval=43200",
]


def dated_by_its_start(event):
    """A command lasts for real seconds, so on a busy machine a held run ends in a later minute."""
    if event["kind"] not in ("succeeded", "failed"):
        return event
    # One second is added, since the row's time and its length are rounded apart.
    start = datetime.fromisoformat(event["at"]) - timedelta(seconds=int(event["seconds"] or 0) - 1)
    return event | {"at": start.isoformat()}


class Week:
    def __init__(self, home, runner, seed):
        self.home, self.now, self.chance = home, START, random.Random(seed)
        self.account = {"messages": []}
        self.options = ["--home", str(home), "--lark-cli", str(home / "lark")]
        self.options += ["--max-starts", "1"] if seed % 2 else []
        self.daemon = None if runner == "command" else Daemon(self, newer=bool(seed % 2))
        if self.daemon:
            self.options += ["--daemon-url", self.daemon.url]
            for name, fields in TASKS.items():
                self.daemon.add(name, int(re.search(r"\d+", fields)[0]))
        # The week passes in seconds, so a held run must not seem to be past its time-out.
        run = "" if self.daemon else f", timeout: 9999999, run: '{COMMAND}'"
        records = (f"- {{name: {name}, {fields}{run}}}\n" for name, fields in TASKS.items())
        (home / "tasks.yml").write_text("".join(records))
        programs.stand_in(home, "lark", "lark_cli.py", home / "account.json")

    def play(self):
        events = [self.message] * 6 + [self.rant] * 3 + [self.trouble] * 3
        events += [self.outage, self.pause, self.edit, self.trigger] + [lambda: None] * 25
        while self.now < START + 7 * 86400:
            self.chance.choice(events)()
            self.tick()
            self.now += self.chance.choice([60, 60, 60, 120, 300, 300, 900, 3600, 20000])
        for task in self.call("history", "--stats")[1]["tasks"]:
            self.say(json.dumps({key: task[key] for key in ("name", "runs", "failed", "checks")}))
        keys = "at", "task", "kind", "causes"
        events = self.call("history", "-n", "0")[1]["events"]
        if not self.daemon:
            events = list(map(dated_by_its_start, events))
        # Sorted, because runs that end in the same second do so in any order.
        for line in sorted(
            self.tidy(" ".join(str(event[key]) for key in keys)) for event in events
        ):
            self.say(line)

    def message(self):
        sender = {"id": "ou_peer", "sender_type": self.chance.choice(["user"] * 4 + ["app"])}
        id = f"om_{len(self.account['messages'])}"
        fields = {"mentions": [{"id": lark_cli.HOST}], "content": "", "chat_type": "group"}
        self.account["messages"].append(
            {"message_id": id, "at": self.now, "sender": sender} | fields
        )

    def rant(self):
        status = self.chance.choice(["pending", "completed", "completed"])
        row = {"agent": self.chance.choice(["inbox", "notes"]), "status": status}
        (self.home / "rants.jsonl").write_text(json.dumps(row) + "\n")

    def trouble(self):
        """From now on a task's runs fail, or go on for a long time, or do neither."""
        name = self.chance.choice(["inbox", "inbox", "notes"])
        kind = self.chance.choice(["fail", "hold", "", ""])
        if self.daemon:
            handler = self.daemon.tasks[name]
            handler.failing, handler.seconds = kind == "fail", 2000 if kind == "hold" else 30
            return
        for flag in ("fail", "hold"):
            (self.home / f"{flag}-{name}").unlink(missing_ok=True)
        self.settle()
        if kind:
            (self.home / f"{kind}-{name}").touch()

    def outage(self):
        self.account["over_quota"] = self.chance.random() < 0.4
        if self.daemon and self.chance.random() < 0.5:
            self.daemon.restart()

    def pause(self):
        self.steer(self.chance.choice(["pause inbox --for 2h", "pause --for 10m", "resume"]))

    def edit(self):
        self.steer(f"set {self.chance.choice(EDITS)}")

    def trigger(self):
        self.steer(f"trigger {self.chance.choice(list(TASKS))}")

    def steer(self, line):
        self.say(f"$ {line} -> {self.call(*line.split())[0]}")
        # A tick would wait for a file that has just been written to settle.
        os.utime(self.home / "tasks.yml", (0, 0))

    def tick(self):
        (self.home / "account.json").write_text(json.dumps(self.account))
        status, report = self.call()
        for task in report["tasks"]:
            checked = {
                name: c for name, c in task["conditions"].items() if c["verdict"] != "skipped"
            }
            if task["action"] != "wait" or task["trigger"] or checked:
                found = [f"{name} {c['verdict']}" for name, c in checked.items()]
                did = f"{task['action']} {task['trigger']} {'+'.join(task['causes'])}".strip()
                self.say(" | ".join([report["now"], task["name"], did, *found]))
            if task["trigger"] == "delivered" and task["name"] == "inbox":
                self.say(f"  {self.seen()}next {task['next_run']}")
        if report["problems"]:
            self.say(f"  problems: {len(report['problems'])}, exit {status}")

    def seen(self):
        """What a newer daemon would find."""
        if not self.daemon:
            return ""
        shared = json.loads((self.home / "wake-state" / "inbox.json").read_bytes())
        return f"seen {shared.get('seen', [])[-3:]}, "

    def call(self, *words):
        now = datetime.fromtimestamp(self.now, UTC).isoformat()
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(None):
            status = main([*words, *self.options, "--json", "--now", now])
        self.settle()
        return status, json.loads(out.getvalue())

    def settle(self):
        """Wait until each command has read its flags, and has ended unless it is held."""
        for receipt in self.home.glob("wake-state/_*.run.json"):
            mark = (
                self.home / f"started-{json.loads(receipt.read_bytes())['progress']['run']['id']}"
            )
            programs.until(mark.exists)
            if not (self.home / f"hold-{receipt.name[1:].split('.')[0]}").exists():
                with portalocker.Lock(
                    receipt.with_suffix(".lock"), timeout=60, check_interval=0.01
                ):
                    pass

    def say(self, line):
        print(self.tidy(line))

    def tidy(self, line):
        return re.sub(r"2026-(\d\d-\d\d)T(\d\d:\d\d):\d\d\+00:00", r"\1 \2", line)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, TZ="UTC0", PATH=scratch + ":/usr/bin:/bin")
        time.tzset()
        programs.stand_in(Path(scratch), "crontab", "system.py", "crontab")
        try:
            Week(Path(scratch), sys.argv[1], int(sys.argv[2])).play()
        finally:
            for flag in Path(scratch).glob("hold-*"):
                flag.unlink()
