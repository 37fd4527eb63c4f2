"""Whole-process times and peak memory of the installed command, taken side by side."""

import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field

import psutil

from emrg_tick.model.inbox import Inbox, LastCheck, Verdict
from emrg_tick.model.instants import iso
from emrg_tick.model.run import Kind, Progress, Result, Run
from emrg_tick.model.state import State
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
from tests.fakes import system
from tests.fakes.bot import with_an_agent
from tests.fakes.daemon import Daemon
from tests.fakes.programs import ROOT, stand_in, until
from tests.fakes.rig import Rig

RECORD = "- name: t{0}\n  interval: 14400\n  when:\n    {1}\n  run: [agent, --task, t{0}]\n"
CLOCKED = "  cron: '0 9 1 1 *'\n  calendar: CN\n  hours: [{days: workdays}, {days: holidays}]\n"
TROUBLED = "- {name: odd, interval: never, when: {files: {every: 1d, path: gone}}, run: x}\n"
RESIDENT = """
from apscheduler.schedulers.background import BackgroundScheduler
scheduler = BackgroundScheduler()
for _ in range(10):
    scheduler.add_job(print, "interval", hours=4)
scheduler.start()
__import__("time").sleep(0.2)
"""


@dataclass
class Case:
    argv: list
    # Called before each measurement, and after it with the finished process.
    before: object = lambda: None
    after: object = lambda done: None
    status: int = 0
    times: list = field(default_factory=list)
    megabytes: float = 0

    @property
    def ms(self):
        return statistics.median(self.times) * 1000

    def run(self, *wrapper):
        self.before()
        start = time.perf_counter()
        done = subprocess.run([*wrapper, *map(str, self.argv)], capture_output=True, text=True)
        seconds = time.perf_counter() - start
        assert done.returncode == self.status, done.stderr
        self.after(done)
        return seconds, done

    def weigh(self):
        # A child of this process would start with this process's peak.
        self.megabytes = int(self.run("/usr/bin/time", "-f", "%M")[1].stderr.split()[-1]) / 1024


def measure(cases, rounds):
    """In turn, so that a busy moment on the machine falls on every case alike."""
    for case in cases:
        case.weigh()
    for _ in range(rounds):
        for case in cases:
            case.times.append(case.run()[0])


class Bench:
    def __init__(self, scratch, rounds):
        self.scratch, self.rounds, self.homes = scratch, rounds, 0
        # An environment with no start-up hooks, which would flatter every ratio.
        uv, self.python = [sys.executable, "-m", "uv", "--quiet"], scratch / "venv/bin/python"
        subprocess.run([*uv, "venv", "--python", sys.executable, scratch / "venv"], check=True)
        install = ["pip", "install", "--compile-bytecode", "--reinstall-package", "emrg-tick"]
        subprocess.run([*uv, *install, "--python", self.python, ROOT], check=True)
        self.command = self.python.with_name("emrg-tick")
        # Commands look for an installed entry, which must not be the machine's own.
        (user := scratch / "user").mkdir()
        for program in system.PROGRAMS:
            stand_in(user, program, "system.py", program)
        os.environ.update(HOME=str(user), PATH=f"{user}{os.pathsep}{os.environ['PATH']}")

    def machine(self):
        system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
        return f"{system}, CPython {platform.python_version()}; medians of {self.rounds}."

    def home(self, tasks, often=0, when="rant: 60"):
        """Tasks that have run and been checked. The first `often` are checked every minute."""
        self.homes += 1
        rig = Rig(self.scratch / str(self.homes) / "home")
        # As in an installed entry.
        rig.options += ["--env", f"PATH={os.environ['PATH']}"]
        whens = [when] * often + ["rant: 86400"] * (tasks - often)
        rig.write("".join(RECORD.format(*record) for record in enumerate(whens)))
        rig.rant("completed")
        rig.now = now = float(int(time.time()))
        absent = LastCheck(Verdict.ABSENT, "no open rant", now, last_good=now)
        state = State(inboxes={"rant": Inbox(now, absent)}, counts={"run.cadence": 1})
        directory = StateDir(rig.state_dir)
        with directory.writing():
            for number in range(tasks):
                run = Run(os.urandom(12).hex(), now, ("cadence",))
                latest = Progress(run, Result(Kind.SUCCEEDED, now))
                TaskStore(directory, f"t{number}").save(state._replace(latest=latest))
        return rig

    def idle(self, tasks, more=""):
        """`more` is text for the end of the task file."""
        rig = self.home(tasks)
        rig.write(rig.file.read_text() + more)
        argv = [self.command, "install", "--print", "--json", *rig.options]
        entry = json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)["argv"]
        note, written = rig.state_dir / "_idle", []

        def leave_note():
            # Renewed well before it expires, so that no measured tick is a full one.
            while not note.exists() or float([*note.read_text().split(), 0][0]) < time.time() - 250:
                note.unlink(missing_ok=True)
                subprocess.run(entry, check=True, capture_output=True)
            written[:] = [note.read_bytes()]

        def was_idle(done):
            assert written == [note.read_bytes()]

        return Case(entry, leave_note, was_idle)

    def working(self, rig, due, condition="rant"):
        case = Case([])

        def next_minute():
            rig.now += 60
            case.argv = [self.command, *rig.argv("--quiet")]

        def has_checked(done):
            assert rig.state(f"t{due - 1}").inbox(condition).checked == rig.now

        case.before, case.after = next_minute, has_checked
        return case

    def starts(self, tasks):
        """So many tasks are due, each with a command that does nothing."""
        rig = self.home(0)
        rig.write(
            "".join(f"- {{name: t{n}, interval: 60, run: [sleep, '0']}}\n" for n in range(tasks))
        )
        case = self.working(rig, 0)

        def have_started(done):
            rig.settle()
            assert all(rig.state(f"t{n}").last_run == rig.now for n in range(tasks))

        case.after = have_started
        return case

    def beside_daemon(self):
        rig = self.home(10, 1)
        rig.write(re.sub(r"  run: .*", "  type: agent", rig.file.read_text()))
        daemon = Daemon(rig, newer=False)
        rig.options += ["--daemon-url", daemon.url]
        for number in range(10):
            daemon.add(f"t{number}", 14400)
        return self.working(rig, 1)

    def rants(self, rows):
        rig = self.home(10, 1)
        row = {
            "timestamp": iso(rig.now),
            "status": "completed",
            "message": "请修一下 the report " * 5,
        }
        lines = (json.dumps(row | {"agent": f"t{n % 10}"}, ensure_ascii=False) for n in range(rows))
        (rig.home / "rants.jsonl").write_text("\n".join(lines), "utf-8")
        return self.working(rig, 1)

    def folder(self, number, more=""):
        rig = self.home(0)
        rig.task(more + "interval: never, when: {files: {path: scans}}, run: [sleep, '0']", "t0")
        (rig.home / "scans").mkdir()
        for count in range(number):
            (path := rig.home / "scans" / f"扫描 {count:06}.pdf").touch()
            os.utime(path, (0, 0))
        return rig

    def files(self, number, is_refused=False):
        """A folder of so many files, which a run has taken on unless there are too many."""
        rig = self.folder(number)
        case = self.working(rig, 1, "files")
        for _ in range(2):
            case.run()
            rig.settle()
        assert len(rig.seen("t0", "files") or ()) == (0 if is_refused else number)
        return case

    def ten_with_files(self):
        rig = self.home(10, 1, "files: {path: scans}")
        (rig.home / "scans").mkdir()
        return self.working(rig, 1, "files")

    def backlog(self, number):
        """So many files wait, and each tick checks them and starts a run for ten."""
        rig = self.folder(number, "items: 10, ")
        case = self.working(rig, 1, "files")

        def has_taken_ten(done):
            rig.settle()
            state = rig.state("t0")
            assert (state.last_run, len(state.run.items["files"])) == (rig.now, 10)

        case.after = has_taken_ten
        case.run()
        return case

    def deliveries(self, number, at_once):
        return Case([sys.executable, "-m", "tests.bench.deliveries", number, at_once])

    def reply(self):
        """From a tick's start until Telegram has the reply, with an agent that answers at once."""
        rig = self.home(0)
        bot, case, arrived = with_an_agent("telegram", rig), Case([]), []
        # The stand-in agent is on PATH only now.
        rig.options += ["--env", f"PATH={os.environ['PATH']}"]
        bot.on_send = lambda message: arrived.append(time.perf_counter())
        for _ in range(self.rounds):
            bot.says(1, "hello")
            rig.now += 600
            start = time.perf_counter()
            subprocess.run([self.command, *rig.argv("--quiet")], check=True)
            until(lambda: len(arrived) > len(case.times))
            case.times.append(arrived[-1] - start)
            rig.settle()
        bot.close()
        return case

    def memory_at_rest(self):
        """Of the processes that the benchmark's ticks have left."""
        time.sleep(1)
        left = psutil.process_iter(["cmdline", "memory_info"])
        ours = (one.info for one in left if str(self.python) in (one.info["cmdline"] or ()))
        return sum(one["memory_info"].rss for one in ours) / 2**20

    def anacron(self):
        (self.scratch / "anacrontab").write_text("1 0 job true\n")
        (self.scratch / "job").write_text(time.strftime("%Y%m%d\n"))
        program = shutil.which("anacron", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "the benchmark needs anacron"
        return Case([program, "-d", "-q", "-t", self.scratch / "anacrontab", "-S", self.scratch])

    def simulation(self):
        """Every task has both conditions, and a message and a rant arrive every two hours."""
        rig = self.home(0)
        both = "feishu: 300\n    rant: 600"
        rig.write("".join(RECORD.format(number, both) for number in range(10)))
        events = "".join(
            f"- {{after: {hour}h, arrives: feishu}}\n"
            f"- {{after: {hour}h50m, arrives: rant, task: t{hour // 2 % 10}}}\n"
            for hour in range(1, 168, 2)
        )
        start = "start: 2026-10-26T00:00:00+08:00\nlength: 7d\nrun_time: 3m\n"
        (rig.home / "scenario.yml").write_text(f"{start}events:\n{events}")

        def has_played(done):
            assert "feishu was polled 2,016 times" in done.stdout

        return Case([self.command, "simulate", *rig.options], after=has_played)

    def forecast(self):
        rig = self.home(0)
        rig.task("cron: '* * * * *', run: agent")
        return Case([self.command, "forecast", *rig.options])

    def lark_calls(self):
        rig = self.home(50, 50, "feishu: 60")
        calls = rig.install_lark().with_suffix(".json.calls")
        self.working(rig, 50, "feishu").run()
        return len(calls.read_text().splitlines())

    def ticks(self):
        bare, compiled = Case([self.python, "-c", "pass"]), self.anacron()
        idle, idle_many = self.idle(10), self.idle(10_000)
        ten, daemon = self.working(self.home(10, 1), 1), self.beside_daemon()
        thousand, many = (self.working(self.home(tasks, 10), 10) for tasks in (1000, 10_000))
        rants, more_rants = self.rants(100_000), self.rants(400_000)
        resident = Case([sys.executable, "-c", RESIDENT])
        week = self.simulation()
        clocked, troubled = self.idle(10, CLOCKED), self.idle(10, TROUBLED)
        fifty = self.starts(50)
        timed = [bare, compiled, idle, idle_many, clocked, troubled, ten, daemon]
        files, more_files = self.files(10_000), self.files(100_000)
        timed += [thousand, many, rants, week, fifty, files, more_files]
        watching, forecast = self.ten_with_files(), self.forecast()
        backlog, more_backlog = self.backlog(10_000), self.backlog(100_000)
        measure([*timed, watching, forecast, backlog, more_backlog], self.rounds)
        sent, more_sent = self.deliveries(1000, 10), self.deliveries(10_000, 10)
        full = self.deliveries(1000, 1000)
        measure([sent, more_sent, full], 1)
        measure([resident, more_rants], 0)
        calls, reply = self.lark_calls(), self.reply().ms
        in_time = "yes" if reply < 2000 else "**no**"
        one_start = Case([], times=[seconds / 50 for seconds in fifty.times])
        one_start.megabytes = fifty.megabytes

        def row(name, case, base, base_name, most, megabytes):
            ratio = case.ms / base.ms
            met = "yes" if ratio <= most and case.megabytes <= megabytes else "**no**"
            target = f"{most} ×" + (f", {megabytes:.0f} MB" if megabytes < float("inf") else "")
            return [*plain(name, case)[:3], f"{ratio:.1f} × {base_name}", target, met]

        def plain(name, case):
            ms = f"{case.ms:,.1f} ms" if case.times else ""
            return [name, ms, f"{case.megabytes:.1f} MB", "", "", ""]

        return [
            ["Case", "Time", "Peak memory", "Result", "Target", "Met"],
            plain("`python -c pass` (bare)", bare),
            row("Idle tick, 10 tasks", idle, bare, "bare", 2, 16),
            row("Idle tick, 10,000 tasks", idle_many, bare, "bare", 2, 16),
            row("Idle tick, with `cron` and a calendar", clocked, bare, "bare", 2, 16),
            row("Idle tick, while a problem stands", troubled, bare, "bare", 2, 16),
            row("10 tasks, a rant check due", ten, bare, "bare", 14, 50),
            row("The same, asking emrgd", daemon, bare, "bare", 14, 50),
            row("10 tasks, a folder check due", watching, bare, "bare", 14, 50),
            row("1,000 tasks, 10 checks due", thousand, ten, "10 tasks", 3, float("inf")),
            row("10,000 tasks, 10 checks due", many, thousand, "1,000 tasks", 10, 100),
            row("Each of 50 starts in one tick", one_start, bare, "bare", 4, float("inf")),
            row("A rant check on 100,000 rows", rants, ten, "10 tasks", 3, 1.1 * ten.megabytes),
            plain("The same on 400,000 rows", more_rants),
            plain("A check of 10,000 files", files),
            row("A check of 100,000 files", more_files, files, "10,000 files", 10, 200),
            plain("Taking 10 of 10,000 waiting files", backlog),
            row("Taking 10 of 100,000", more_backlog, backlog, "10,000 files", 10, 200),
            ["From a tick's start to a bot's reply", f"{reply:,.1f} ms", "", "", "2 s", in_time],
            ["A bot between two ticks", "", f"{self.memory_at_rest():.1f} MB", "", "0 MB", ""],
            plain("1,000 deliveries", sent),
            row("10,000 deliveries", more_sent, sent, "1,000", 10, 100),
            plain("Emptying a full outbox", full),
            [
                "50 tasks with `feishu` due",
                "",
                "",
                f"{calls} calls",
                "3",
                "yes" if calls == 3 else "**no**",
            ],
            row("`simulate`, a week of 10 tasks", week, bare, "bare", 400, float("inf")),
            row("`forecast`, a run every minute", forecast, bare, "bare", 50, float("inf")),
            plain("anacron with nothing to do", compiled),
            plain("APScheduler, resident, 10 jobs", resident),
        ]

    def refusals(self):
        records = [RECORD.format(number, "rant: 60") for number in range(20_001)]
        flow = ",".join(f"{{name: t{n}, when: {{rant: 60}}, run: [a, b]}}" for n in range(20_001))
        aliases = "".join(f"  k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(20))
        texts = {
            "`tasks.yml` over 16 MB": "#" * (2**24 + 1),
            "20,001 tasks": "".join(records),
            "20,001 tasks in flow style": f"[{flow}]",
            "A million levels": "- " + "[" * 10**6,
            "3,000,000 values in a task": "- x-list: [" + "1," * 3 * 10**6 + "]",
            "Aliases that expand past 16 MB": "- k0: &k0 x\n" + aliases,
        }
        cases = {}
        for name, text in texts.items():
            rig = self.home(0)
            rig.write(text)
            cases[name] = Case([self.command, "--quiet", *rig.options], status=2)

        rig = self.home(1, 1)
        os.truncate(rig.home / "rants.jsonl", 2**28 + 1)
        cases["`rants.jsonl` over 256 MB"] = self.working(rig, 1)
        rig = self.home(1, 1, "feishu: 60")
        (flood := rig.home / "flood").write_text("#!/bin/sh\nexec yes\n")
        flood.chmod(0o755)
        rig.options += ["--lark-cli", str(flood)]
        cases["Endless `lark-cli` output"] = self.working(rig, 1, "feishu")

        cases["100,001 files"] = self.files(100_001, is_refused=True)

        measure(cases.values(), min(self.rounds, 5))
        rows = [
            [name, f"{c.ms / 1000:.2f} s", f"{c.megabytes:.0f} MB"] for name, c in cases.items()
        ]
        return [["Refusal", "Time", "Peak memory"], *rows]
