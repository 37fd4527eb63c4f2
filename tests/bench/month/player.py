"""Playing one month: the task file, the stand-ins that it talks to, and a tick each minute."""

import json
import os
import random
import re
import shlex
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.month.judge import Logs, judge
from tests.bench.month.machine import Machine
from tests.bench.month.script import CHATS, END, JOBS, PERIODS, START, is_awake
from tests.fakes.programs import ROOT
from tests.fakes.rig import Rig
from tests.fakes.sources import Feed, Mail, Telegram, parse_mail

RECORDED = json.loads((ROOT / "tests/runners/recorded/refusals-claude.json").read_bytes())
RECORDINGS = {"limit": "limit json", "outage": "529 json", "login": "401-token json"}
# Every check has come round once after so many seconds.
ROUND = max(PERIODS.values())


def play_and_judge(month, **how):
    """Give it a process of its own, whose environment it replaces."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        os.environ.clear()
        os.environ.update(HOME=scratch, TMPDIR=scratch, PATH=os.defpath, TZ="UTC0")
        # A fault of the product's own then ends the month.
        os.environ["EMRG_TICK_DEBUG"] = "1"
        time.tzset()
        return judge(month, Player(month, Path(scratch, "home")).play(**how))


def logging_to(file):
    """A command that adds the time and its input to a file."""
    return f'printf "%s %s\\0" "$(cat now)" "$(cat)" >> {file}'


class Player:
    def __init__(self, month, folder):
        self.month, self.rig, self.home = month, Rig(folder), folder
        agent = [sys.executable, "-S", str(Path(__file__).with_name("agent.py")), str(folder)]
        self.machine = Machine([*self.rig.options, "--quiet", "--on-problem", logging_to("alerts")])
        self.mail, self.letters = Mail(self.rig), Mail(self.rig)
        self.bot, self.feed = Telegram(self.rig), Feed(self.rig)
        self.bot.on_send, self.letters.server.on_append = self.on_reply, self.on_draft
        self.chance, self.sent, self.kills = random.Random(month.seed), [], []
        (folder / "scans").mkdir()
        for name in ("calls.jsonl", "alerts", "digests"):
            (folder / name).touch()
        version = '[ "$1" = --version ] && exec echo 2.1.358'
        (folder / "claude").write_text(f'#!/bin/sh\n{version}\nexec {shlex.join(agent)} "$@"\n')
        (folder / "claude").chmod(0o755)
        self.rig.write(json.dumps(self.tasks(agent)))

    def tasks(self, command):
        def when(name, task, options):
            return {"when": {name: options | {"every": PERIODS[task]}}}

        batches = {"items": 10, "run": command}
        tasks = {
            "files": when("files", "files", {"path": "scans"}) | batches,
            "mail": when("mail", "mail", self.mail.options) | batches,
        }
        for name, (hour, day) in JOBS.items():
            cron = f"0 {hour} * * {'*' if day is None else day + 1}"
            tasks[name] = {"cron": cron, "retry": 7, "run": command}
        agent = {"agent": {"use": "claude", "program": "./claude"}, "prompt": "Answer."}
        if self.month.reports:
            tasks["bot"] = when("telegram", "bot", self.bot.options | {"chats": [*CHATS]}) | agent
            tasks["drafts"] = when("mail", "drafts", self.letters.options | {"user": "me@a.test"})
            tasks["drafts"] |= agent
            tasks["digest"] = agent | {
                "cron": "0 8 * * *",
                "collect": {"feed": self.feed.options | {"every": "1h"}},
                "on_success": f"test ! -e down && {logging_to('digests')}",
            }
        return [{"name": name} | fields for name, fields in tasks.items()]

    def play(self, end=END, plays_every_tick=False):
        """Unless it plays every tick, it leaves out rounds in which a tick would only find that no
        source has anything new. A round is played whole, so that checks keep their rhythm."""
        coming, kills = list(enumerate(self.month.arrivals)), list(self.month.kills)
        busy_until = quiet_until = START
        for now in filter(is_awake, range(int(START), int(end), 60)):
            next_work = next((one.at for _, one in coming if one.task in PERIODS), END)
            begins_a_round = (now - START) % ROUND == 0
            if begins_a_round and next_work < now + ROUND:
                busy_until = max(now, next_work) + ROUND + 60
            is_needed = now <= busy_until or quiet_until <= now
            is_needed |= begins_a_round and (quiet_until < now + ROUND or not is_awake(now - 60))
            if not is_needed and not plays_every_tick:
                continue
            while coming and coming[0][1].at <= now:
                busy_until = max(busy_until, coming[0][1].at + ROUND + 60)
                self.arrive(*coming.pop(0))
            if kills and kills[0].at <= now and not self.machine.is_armed:
                self.machine.arm(kills.pop(0))
            was_armed = self.machine.is_armed
            self.set_the_scene(now)
            quiet_until = self.machine.tick(now)
            if was_armed and not self.machine.is_armed:
                self.kills.append(now)
                quiet_until = now
        self.machine.close()
        return self.logs()

    def arrive(self, number, arrival):
        text = f"#{number} {'thanks' if arrival.is_thanks else 'hello'}"
        if arrival.task == "files":
            (path := self.home / "scans" / f"{number}.pdf").touch()
            os.utime(path, (0, arrival.at))
        elif arrival.task == "mail":
            self.mail.numbers = iter([number])
            self.mail.add()
        elif arrival.task == "bot":
            self.bot.says(arrival.sender, text)
        elif arrival.task == "drafts":
            self.letters.text = text
            self.letters.add(f"{arrival.sender}@b.test", header=f"References: <{arrival.sender}@b>")
        else:
            self.feed.text = text
            self.feed.add()
            del self.feed.links[:-30]

    def set_the_scene(self, now):
        self.rig.now, month = now, self.month
        scene = {"now": now, "reports": month.reports, "skip_rate": month.skip_rate}
        scene["bad"] = [number for number, one in enumerate(month.arrivals) if one.is_bad]
        scene["refusal"] = (refusal := month.refusal(now)) and as_printed(*refusal)
        (self.home / "scene.json").write_text(json.dumps(scene))
        (self.home / "now").write_text(str(now))
        self.letters.refuse_replies(self.is_down("drafts"))
        down = self.home / "down"
        down.touch() if self.is_down("digest") else down.unlink(missing_ok=True)

    def is_down(self, task):
        return task in self.month.down and self.month.down[task].holds(self.rig.now)

    def on_reply(self, message):
        if self.is_down("bot"):
            return self.bot.refusal(502)
        if self.chance.random() < self.month.refusal_rate:
            waits = (self.bot.refusal(429, "Too Many Requests", retry_after=n) for n in (5, 90))
            return self.chance.choice([self.bot.refusal(502), *waits])
        return self.sent.append((self.rig.now, "bot", message["chat_id"], message["text"]))

    def on_draft(self):
        draft = parse_mail(self.letters.server.drafts()[-1])
        sender = int(draft["To"].partition("@")[0])
        self.sent.append((self.rig.now, "drafts", sender, draft.get_content()))

    def logs(self):
        def entries(name):
            written = (self.home / name).read_text().split("\0")[:-1]
            return [(int(at), text) for at, _, text in (one.partition(" ") for one in written)]

        calls = list(map(json.loads, (self.home / "calls.jsonl").read_text().splitlines()))
        sent = self.sent + [(at, "digest", 0, text) for at, text in entries("digests")]
        alerts = [(at, line) for at, text in entries("alerts") for line in text.splitlines()]
        return Logs(calls, sent, alerts, self.kills)


def as_printed(kind, period):
    reset = time.strftime("%I:%M%p", time.gmtime(period.end)).lstrip("0").lower()
    return re.sub(r"(?<=resets )\S+", reset, RECORDED[RECORDINGS[kind]]["stdout"][-1])
