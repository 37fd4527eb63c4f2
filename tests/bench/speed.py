"""`python -m tests.bench.speed [ROUNDS]`: the installed command's times and peak memory."""

import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import psutil

from emrg_tick.model.inbox import Inbox, LastCheck, Verdict
from emrg_tick.model.instants import iso
from emrg_tick.model.run import Kind, Progress, Result, Run
from emrg_tick.model.state import State
from emrg_tick.state.directory import StateDir
from emrg_tick.state.store import TaskStore
from tests.bench.tables import met, table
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


def plain(name, case):
    return [
        name,
        f"{case.ms:,.1f} ms" if case.times else "",
        f"{case.megabytes:.0f} MB",
        "",
        "",
        "",
    ]


def row(name, case, base, base_name, most=None, megabytes=None):
    ratio, target = case.ms / base.ms, ["", ""]
    if most:
        target = [f"{most} ×, {megabytes} MB", met(ratio <= most and case.megabytes <= megabytes)]
    return [*plain(name, case)[:3], f"{ratio:.1f} × {base_name}", *target]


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

    def deliveries(self, number):
        return Case([sys.executable, "-m", "tests.bench.deliveries", number, 10])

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

    def small_ticks(self):
        bare = Case([self.python, "-c", "pass"])
        idle = {
            "Idle tick, 10 tasks": self.idle(10),
            "Idle tick, 10,000 tasks": self.idle(10_000),
            "Idle tick, with `cron` and a calendar": self.idle(10, CLOCKED),
            "Idle tick, while a problem stands": self.idle(10, TROUBLED),
        }
        working = {
            "10 tasks, a rant check due": self.working(self.home(10, 1), 1),
            "10 tasks, a folder check due": self.ten_with_files(),
        }
        daemon, compiled = self.beside_daemon(), self.anacron()
        measure([bare, compiled, *idle.values(), *working.values(), daemon], self.rounds)
        yield plain("`python -c pass` (bare)", bare)
        yield from (row(name, one, bare, "bare", 2, 16) for name, one in idle.items())
        yield from (row(name, one, bare, "bare", 14, 50) for name, one in working.items())
        yield row("A rant check, and asking emrgd", daemon, bare, "bare")
        yield plain("anacron with nothing to do", compiled)

    def bot(self):
        reply, at_rest = self.reply().ms, self.memory_at_rest()
        yield [
            "From a tick's start to a reply",
            f"{reply:,.0f} ms",
            "",
            "",
            "2 s",
            met(reply < 2000),
        ]
        yield ["A bot between two ticks", "", f"{at_rest:.0f} MB", "", "0 MB", met(not at_rest)]
        (resident := Case([sys.executable, "-c", RESIDENT])).weigh()
        yield plain("APScheduler, resident, 10 jobs", resident)

    def ten_times(self, name, make, number, megabytes, rounds):
        """`name` has a place for the number."""
        few, many = make(number), make(10 * number)
        measure([few, many], rounds)
        yield plain(name.format(f"{number:,}"), few)
        yield row(name.format(f"{10 * number:,}"), many, few, f"{number:,}", 10, megabytes)

    def large_ticks(self):
        rounds = min(self.rounds, 5)
        yield from self.ten_times("A check of {} files", self.files, 10_000, 200, rounds)
        yield from self.ten_times("Taking 10 of {} files", self.backlog, 10_000, 200, rounds)
        yield from self.ten_times(
            "{} tasks, 10 checks due",
            lambda n: self.working(self.home(n, 10), 10),
            1000,
            100,
            rounds,
        )
        yield from self.ten_times("{} deliveries", self.deliveries, 1000, 100, 1)
        cases = {
            "A rant check on 100,000 rows": self.rants(100_000),
            "10 starts in one tick": self.starts(10),
            "`simulate`, a week of 10 tasks": self.simulation(),
            "`forecast`, a run every minute": self.forecast(),
        }
        measure(cases.values(), rounds)
        yield from (plain(*one) for one in cases.items())
        calls = self.lark_calls()
        yield ["50 tasks with `feishu` due", "", "", f"{calls} calls", "3", met(calls == 3)]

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
        for name, case in cases.items():
            yield [name, f"{case.ms / 1000:.2f} s", f"{case.megabytes:.0f} MB"]


if __name__ == "__main__":
    # This process only sets the cases up, so it need not wait for the disk.
    os.fsync = lambda descriptor: None
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), rounds=int(sys.argv[1]) if sys.argv[1:] else 21)
        print(bench.machine(), end="\n\n")
        rows = chain(bench.small_ticks(), bench.bot(), bench.large_ticks())
        table(["Case", "Time", "Peak memory", "Result", "Target", "Met"], rows)
        table(["Refusal", "Time", "Peak memory"], bench.refusals())
