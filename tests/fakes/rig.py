"""A home, a clock that the test moves, a Feishu account, and ways to tick."""

import json
import math
import os
import sys
import textwrap
import time
from datetime import datetime
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from emrg_tick import options
from emrg_tick.cli.tick_json import as_json
from emrg_tick.conditions import traits_of
from emrg_tick.conditions.feishu import Feishu
from emrg_tick.engine.settings import resolve
from emrg_tick.engine.tick import tick, tick_and_alert
from emrg_tick.engine.world import real_world
from emrg_tick.model.instants import iso
from emrg_tick.model.reading import handle_of
from emrg_tick.model.run import ItemResult, Kind, Progress, Result, Run, Usage
from emrg_tick.model.runner import RunnerStatus, Started
from emrg_tick.runners import new_runner
from emrg_tick.runners.base import Runner
from emrg_tick.simulation.memory import MemoryDir
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
from emrg_tick.system import locks
from emrg_tick.system.processes import Done
from emrg_tick.tasks import load
from emrg_tick.tasks.document import Document
from tests.fakes import lark_cli, programs

# A Monday.
START = datetime.fromisoformat("2026-10-26T00:00:00+00:00").timestamp()
AGENT = json.dumps([sys.executable, "-S", str(programs.FAKES / "agent.py")])


def parse(text):
    return load.parse(Document(Path("tasks.yml"), text), traits_of())


def handles(run):
    return [handle_of(id) for ids in run.items.values() for id in ids]


def ran(started, ended=None, **result):
    """A run that has succeeded."""
    return Progress(Run("id", started), Result(Kind.SUCCEEDED, ended or started, **result))


class Played(NamedTuple):
    """A scripted run, with the result that it will have."""

    run: Run
    ended: float
    failure: str | None = None
    usage: Usage | None = None
    # The other attributes of its Result.
    more: dict = {}

    def __getattr__(self, name):
        return getattr(self.run, name)

    @property
    def result(self):
        kind = Kind.FAILED if self.failure else Kind.SUCCEEDED
        kind = Kind.TIMED_OUT if (self.failure or "").startswith("timed out") else kind
        result = Result(kind, self.ended, self.failure or "", usage=self.usage or Usage())
        return result._replace(**self.more)


class Scripted(Runner):
    """Runs that take simulated time, in place of real commands."""

    def __init__(self):
        self.runs = {}
        # The seconds that a task's nth run takes, and its failure if any.
        self.script = lambda name, number: (30, None)
        # A run fails if it has an item with one of these handles.
        self.bad = set()
        # Whether it then reports on each item, and fails only if it has done none.
        self.reports = False
        # Is given a run, and says whether it meets an outage.
        self.is_down = lambda run: False
        # A usage limit refuses every run until this instant, and names the reset that this gives.
        self.limited_until = 0
        self.reset = lambda now: self.limited_until

    def look(self, task, state, now):
        if not (runs := self.runs.get(task.name)):
            return RunnerStatus()
        if (last := runs[-1]).started <= now < last.ended:
            return RunnerStatus((Progress(last.run),), busy=True)
        return RunnerStatus((Progress(last.run, last.result),))

    def start(self, task, run):
        runs = self.runs.setdefault(task.name, [])
        runs.append(self.play(run, *self.script(task.name, len(runs))))
        return Started(Progress(run))

    def play(self, run, seconds, failure):
        if run.started < self.limited_until:
            more = {"kind": Kind.LIMITED, "reset": self.reset(run.started)}
            return Played(run, run.started + 1, "exit status 1: a limit", more=more)
        if self.is_down(run):
            return Played(run, run.started + 1, "exit status 1: 529", more={"kind": Kind.OUTAGE})
        if self.reports and not failure:
            results = {
                one: ItemResult(one not in self.bad, f"{one} is odd") for one in handles(run)
            }
            per_item = {
                name: {id: results[handle_of(id)] for id in ids} for name, ids in run.items.items()
            }
            failure = "it did none" if results and self.bad >= results.keys() else None
            return Played(run, run.started + seconds, failure, more={"per_item": per_item})
        is_spoilt = self.bad.intersection(handles(run))
        return Played(run, run.started + seconds, "exit status 9" if is_spoilt else failure)


class Ticked(dict):
    """A tick's JSON, with each task's part under its name."""

    def __init__(self, report, status):
        super().__init__({task["name"]: task for task in report["tasks"]})
        self.problems, self.status = report["problems"], status
        self.said = "\n".join(self.problems)


class Rig:
    def __init__(self, home):
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.file, self.state_dir = home, home / "tasks.yml", home / "wake-state"
        self.now = START
        self.options = ["--home", str(home)]
        self.account = {"messages": []}
        self.lark_calls = []
        # Called before lark-cli answers. It may return a Done of its own, or raise.
        self.during_poll = lambda argv: None
        # None for real commands under real supervisors.
        self.scripted = Scripted()
        self.memory = None
        # By name, stand-ins for the real conditions.
        self.conditions = {"feishu": Feishu(self.run_lark)}

    def write(self, text):
        self.file.write_text(textwrap.dedent(text).replace("AGENT", AGENT), encoding="utf-8")
        # A tick would wait for a file that has just been written to settle.
        os.utime(self.file, (0, time.time() - 10))

    def task(self, fields, name="inbox"):
        self.write(f"- {{name: {name}, {fields}}}")

    def keep_in_memory(self):
        """From now on the state stays in memory, which is quicker."""
        self.memory = MemoryDir()
        for path in self.state_dir.glob("*.json*"):
            self.memory.write(path.name, path.read_bytes())

    def rant(self, status="pending", agent="inbox"):
        row = {"timestamp": iso(START), "agent": agent, "status": status, "message": "fix it"}
        (self.home / "rants.jsonl").write_text(json.dumps(row) + "\n")

    def message(self, id, sender="ou_peer", kind="user", **fields):
        self.account["messages"].append(
            {
                "message_id": id,
                "at": self.now,
                "content": "the secret text",
                "sender": {"id": sender, "sender_type": kind},
                "mentions": [{"id": lark_cli.HOST}],
                "chat_type": "group",
            }
            | fields
        )

    def run_lark(self, argv, seconds=60, env=None):
        self.lark_calls.append(list(argv))
        if done := self.during_poll(argv):
            return done
        status, out, err = lark_cli.answer(list(argv[1:]), self.account)
        return Done(status, out.encode(), err.encode())

    def install_lark(self):
        """For commands that run the stand-in executable. Call again after changing the account."""
        account = self.home.parent / "account.json"
        account.write_text(json.dumps(self.account))
        program = programs.stand_in(self.home.parent, "lark", "lark_cli.py", account)
        if "--lark-cli" not in self.options:
            self.options += ["--lark-cli", str(program.with_suffix(""))]
        return account

    def world(self, *more):
        world = real_world(resolve(options.split([*self.options, *more])[0]))
        directory = self.memory or world.directory
        real = cache(partial(new_runner, world.settings._replace(now=self.now), directory))
        scripted = self.scripted
        return world._replace(
            runner=lambda kind: scripted if scripted and kind == "command" else real(kind),
            directory=directory,
            conditions={**world.conditions, **self.conditions},
            clock=lambda: self.now,
        )

    def records(self):
        return self.world().records()

    def tick(self, after=0, *more):
        """A tick in this process, so many seconds after the last."""
        self.now += after
        world = self.world(*more)
        self.report = tick(world)
        return Ticked(as_json(self.report, world.settings.dry_run), self.report.status)

    def whole_tick(self, *more):
        """With the alerts and the notes that a scheduled tick leaves."""
        return tick_and_alert(self.world(*more), fingerprint="")

    def minutes(self, number, *more):
        return [self.tick(60, *more) for _ in range(number)]

    def argv(self, *words):
        return [*map(str, words), *self.options, "--now", iso(self.now)]

    def installed(self, *words, **options):
        return programs.run(programs.command(), *self.argv(*words), **options)

    def starts(self, name="inbox"):
        """Seconds from the start at which scripted runs began."""
        return [run.started - START for run in self.scripted.runs.get(name, [])]

    def batches(self, name="inbox"):
        """The handles that each scripted run was given."""
        return list(map(handles, self.scripted.runs.get(name, [])))

    def pass_time(self, seconds, *more):
        """Every minute's tick that has something to do, for so long."""
        end = self.now + seconds
        while self.now < end:
            result = self.tick(60, *more)
            ends = [runs[-1].ended for runs in self.scripted.runs.values() if runs]
            quiet = min(self.report.quiet_until, end, *(at for at in ends if at > self.now))
            self.now += max(0, math.ceil((quiet - self.now) / 60) - 1) * 60
        return result

    def agent_runs(self, name="inbox"):
        """The process id and trigger id of each real run."""
        path = self.home / f"started-{name}"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(int(pid), trigger) for pid, trigger in map(str.split, lines)]

    def settle(self, task="*"):
        """Wait until no supervisor is left."""
        paths = (self.state_dir.glob(f"_{task}.{job}.lock") for job in ("run", "send"))
        for lock in chain.from_iterable(paths):
            with locks.lock(lock, wait=60):
                pass

    def state(self, name="inbox"):
        return TaskStore(self.memory or StateDir(self.state_dir), name).state

    def save(self, state, name="inbox"):
        directory = self.memory or StateDir(self.state_dir)
        with directory.writing():
            TaskStore(directory, name).save(state)

    def checked(self, name="inbox"):
        inboxes = self.state(name).inboxes.items()
        return {condition: inbox.checked for condition, inbox in inboxes if inbox.checked}

    def seen(self, name="inbox", condition="feishu"):
        """The ids that can wake nothing. None until the warm-up."""
        state = self.state(name)
        inbox, waiting = state.inbox(condition), state.waiting(condition)
        return [id for id in inbox.items if id not in waiting] if inbox.is_warm else None

    def shared(self, name="inbox"):
        return json.loads((self.state_dir / f"{name}.json").read_bytes())
