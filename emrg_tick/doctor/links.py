"""Each link that tasks depend on. A try returns what it found, or raises Failure with the cure."""

import os
import re
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from emrg_tick import idle, processes
from emrg_tick.conditions import rant
from emrg_tick.conditions.lark import LOG_IN, SCOPES, Lark
from emrg_tick.instants import DAY, Instant, iso, parse
from emrg_tick.problems import Failure
from emrg_tick.runners import emrgd_rounds
from emrg_tick.runners.command import environment
from emrg_tick.runners.emrgd_client import Away, Client
from emrg_tick.settings import Settings
from emrg_tick.state import files, pauses
from emrg_tick.state.folder import Folder
from emrg_tick.state.store import Stored
from emrg_tick.tasks import load
from emrg_tick.tasks.record import Task
from emrg_tick.words import cause, clock, count, duration

_ON_PATH = "give its full path, or run `emrg-tick install` from a shell where it works"


@dataclass(frozen=True)
class Check:
    link: str
    # ok, warning or broken.
    result: str
    detail: str


class Doubt(Failure):
    """Worth knowing, but the tasks can run."""


def attempt(link: str, trial: Callable[[], str]) -> Check:
    try:
        return Check(link, "ok", trial())
    except Failure as failure:
        return Check(link, "warning" if isinstance(failure, Doubt) else "broken", str(failure))


def examine(settings: Settings) -> list[Check]:
    """Only the links that the enabled tasks need."""
    tasks: list[Task] = []

    def task_file() -> str:
        records = load.load(settings.tasks)
        tasks.extend(task for task in load.valid(records) if task.enabled)
        if problems := [problem.text for problem in load.problems(records)]:
            raise Failure("; ".join(problems))
        return f"{count(len(records), 'task')} in {settings.tasks}"

    checks = [attempt("last tick", lambda: _last_tick(settings)), attempt("task file", task_file)]
    trials = {"state": partial(_state, settings, tasks)}
    if daemon_tasks := [task for task in tasks if task.run is None]:
        trials["emrgd"] = partial(_daemon, settings, daemon_tasks)
    if any("feishu" in task.when for task in tasks):
        trials["lark-cli"] = partial(_lark, settings)
    if any("rant" in task.when for task in tasks):
        trials["rants"] = partial(_rants, settings)
    for task in tasks:
        if task.run:
            trials[f"run {task.name}"] = partial(_task_command, task)
    if settings.on_problem:
        trials["notifier"] = partial(_command, settings.on_problem, str(settings.tasks.parent))
    return checks + [attempt(link, trial) for link, trial in trials.items()]


def launcher(argv: Sequence[str]) -> str:
    if why := processes.failure_of([*argv, "--version"], 30):
        raise Failure(f"{argv[0]} cannot run emrg-tick ({why}); run `emrg-tick install`")
    return f"{argv[0]} starts"


def _last_tick(settings: Settings) -> str:
    now: Instant = settings.clock()
    if (last := idle.last_tick(str(settings.state_dir))) is None:
        raise Failure("no tick has finished yet; the first comes within a minute of `install`")
    words = f"{clock(last, now)}, {duration(now - last)} ago"
    if idle.have_stopped(last, now):
        raise Failure(f"{words}: ticks have stopped; mend the scheduler, task file or state")
    return words


def _state(settings: Settings, tasks: list[Task]) -> str:
    path, folder = settings.state_dir, Folder(settings.state_dir)
    try:
        nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(b"probe")
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        why = f"cannot write in {path}: {cause(error)}"
        raise Failure(f"{why}; mend that, or give --state-dir") from None
    damaged = [file for task in tasks for file in Stored(folder, task.name).damaged]
    if damaged:
        raise Doubt(f"the next tick will set aside what is damaged: {', '.join(damaged)}")
    if paused := pauses.read(folder, settings.clock()):
        names = "every task" if pauses.ALL in paused else ", ".join(paused)
        raise Doubt(f"paused: {names}; `emrg-tick resume` ends that")
    return f"{path} can be written"


def _daemon(settings: Settings, tasks: list[Task]) -> str:
    try:
        with ExitStack() as closing:
            rows = Client(settings.daemon_url, settings.home, closing).rows()
    except Away as away:
        advice = "" if away.level else "; start or restart it, and check --daemon-url and --home"
        raise Failure(f"{away}{advice}") from None
    if unknown := [task.name for task in tasks if not emrgd_rounds.serves(rows.get(task.name, {}))]:
        raise Failure(
            f"it does not know {', '.join(unknown)}; run `emrg-tick check`, or restart it"
        )
    return f"it accepts the token and knows {count(len(tasks), 'task')}"


def _lark(settings: Settings) -> str:
    lark, deadline = Lark(settings.lark_cli), time.monotonic() + settings.check_timeout
    login, now = lark.login(deadline), settings.clock()
    if missing := ", ".join(scope for scope in SCOPES if scope not in login.scopes):
        raise Failure(f"the login lacks {missing}; {LOG_IN}")
    for narrow in (["--at-chatter-ids", login.host], ["--chat-type", "p2p"]):
        lark.search(iso(int(now) - DAY), narrow, deadline)
    works = f"logged in as {login.host} with every scope, and both searches work"
    try:
        expires = parse(login.expires)
    except ValueError:
        return f"{works}; it does not say when the login expires"
    works += f"; the login expires {clock(expires, now)}, in {duration(expires - now)}"
    if expires - now < 2 * DAY:
        raise Doubt(f"{works}; {LOG_IN}")
    return works


def _rants(settings: Settings) -> str:
    path = settings.home / rant.FILE
    try:
        tally = rant.scan(path, (), settings.check_timeout)
    except Failure as failure:
        raise Failure(f"{failure}; mend or remove the file") from None
    if tally is None:
        raise Doubt(f"there is no {path} yet; if rants are elsewhere, give --home")
    if tally.bad:
        raise Doubt(f"{path}: {tally.skipped}")
    return f"{count(tally.rows, 'row')} in {path}"


def _task_command(task: Task) -> str:
    assert task.run
    env = (environment.read_env_file(task.env_file) if task.env_file else {}) | task.env
    try:
        if task.stdin:
            os.close(files.open_regular(task.stdin))
    except OSError as error:
        raise Failure(f"cannot read stdin {task.stdin}: {cause(error)}") from None
    return _command(task.run, task.cwd, env.get("PATH"))


def _command(run: processes.Command, cwd: str, path: str | None = None) -> str:
    """Looks for the program and its interpreter. Running it would be a run."""
    if not os.path.isdir(cwd):
        raise Failure(f"its folder {cwd} does not exist; create it, or change cwd")
    program = _first_word(run) if isinstance(run, str) else run[0]
    if program is None:
        return "a shell line that only running it could check"
    if not (found := processes.find_program(program, cwd, path)):
        if isinstance(run, str) and _shell_knows(program):
            return f"the shell knows {program}"
        raise Failure(f"{program} is not found, or is not executable; {_ON_PATH}")
    with suppress(OSError), open(found, "rb") as file:
        script = re.match(rb"#! *(?:\S*/env +)?([^\s-]\S*)", file.read(200))
        if (
            script
            and sys.platform != "win32"
            and not processes.find_program(os.fsdecode(script[1]), path=path)
        ):
            raise Failure(f"{found} needs {os.fsdecode(script[1])}, which is not found; {_ON_PATH}")
    return found


def _first_word(line: str) -> str | None:
    """The program of a shell line, if it is named without any expansion."""
    with suppress(ValueError, IndexError):
        word = shlex.split(line, posix=sys.platform != "win32")[0].strip('"')
        if re.fullmatch(r"[\w ./\\:+-]+", word):
            return word
    return None


def _shell_knows(word: str) -> bool:
    if sys.platform == "win32":
        return word.lower() in ("call", "cd", "echo", "for", "if", "set", "start", "type")
    return processes.call(f"command -v {shlex.quote(word)}", 10).status == 0 and "/" not in word
