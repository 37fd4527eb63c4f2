import gc
import json
import os
import re
import time
from dataclasses import dataclass

import pytest
from hypothesis import settings

from emrg_tick.__main__ import main
from emrg_tick.conditions.base import Condition
from tests.fakes import programs, system
from tests.fakes.bot import with_an_agent
from tests.fakes.daemon import Daemon
from tests.fakes.rig import Rig
from tests.fakes.sources import SOURCES

pytest.register_assert_rewrite("tests.fakes.crashes")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

OUTSIDE = (
    "EMRG_TICK_",
    "XDG_",
    "LARKSUITE_",
    "GH_",
    "GITHUB_TOKEN",
    "FORCE_COLOR",
    "GITHUB_ACTIONS",
    "COLUMNS",
)


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    for program in system.PROGRAMS:
        programs.stand_in(folder, program, "system.py", program)
    return folder


@pytest.fixture(autouse=True)
def user(tmp_path, stand_ins):
    """A temporary home folder, with stand-ins ahead of the system's programs on PATH."""
    before = dict(os.environ)
    home = tmp_path / "user"
    home.mkdir()
    for name in before:
        if name.startswith(OUTSIDE) or re.search("(?i)_proxy$|_cert_|_ca_", name):
            del os.environ[name]
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home)))
    system_path = os.path.dirname(before["COMSPEC"]) if programs.WINDOWS else "/usr/bin:/bin"
    os.environ.update(PATH=f"{stand_ins}{os.pathsep}{system_path}", TZ="UTC0", EMRG_TICK_DEBUG="1")
    (temporary := tmp_path / "TMPDIR").mkdir()
    os.environ["TMPDIR"] = str(temporary)
    tzset = getattr(time, "tzset", lambda: None)
    tzset()
    yield home
    os.environ.clear()
    os.environ.update(before)
    tzset()


@pytest.fixture(autouse=True)
def no_wait_for_a_fresh_task_file(monkeypatch):
    monkeypatch.setattr("emrg_tick.tasks.document.MOMENT", 0)


@pytest.fixture(autouse=True)
def no_coverage_of_repeated_processes(request, user):
    """Measuring doubles the cost of a process. These start many, on paths that others cover."""
    names = "install manual examples condition_examples contract init simulate idle bot_promises"
    if request.path.stem.removeprefix("test_") in names.split():
        os.environ.pop("COVERAGE_PROCESS_CONFIG", None)


@pytest.fixture(autouse=True)
def no_wait_for_the_disk(monkeypatch):
    """Only a power cut could show the difference. Ticks in other processes still wait."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def checks_in_line(monkeypatch):
    """That is quicker, and a test can watch the check. The installed command is not affected."""
    monkeypatch.setattr(Condition, "can_hang", False)


@pytest.fixture
def checks_apart(monkeypatch, checks_in_line):
    """Each check has a process of its own, as outside the tests."""
    monkeypatch.setattr(Condition, "can_hang", True)


def pytest_collection_finish():
    # Otherwise every full collection of garbage walks through all the collected tests.
    gc.freeze()


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path / "home")


@pytest.fixture
def real(rig):
    """The rig with real commands under real supervisors."""
    rig.scripted = None
    yield rig
    (rig.home / "hold").unlink(missing_ok=True)
    rig.settle()


@pytest.fixture
def start_daemon(rig):
    started = []

    def start(newer=False):
        started.append(Daemon(rig, newer))
        rig.options += ["--daemon-url", started[-1].url]
        return started[-1]

    yield start
    for daemon in started:
        daemon.server.shutdown()


@pytest.fixture(params=["older", "newer"])
def daemon(request, start_daemon):
    return start_daemon(newer=request.param == "newer")


@pytest.fixture
def open_source(rig):
    """Makes the thing that a condition reads, by the condition's name."""
    opened = []

    def make(name):
        opened.append(SOURCES[name](rig))
        return opened[-1]

    yield make
    for source in opened:
        source.close()


@pytest.fixture
def answering(real):
    """Makes a source with a task that has `agent`, by the condition's name."""
    opened = []

    def make(name, **options):
        opened.append(with_an_agent(name, real, **options))
        return opened[-1]

    yield make
    for source in opened:
        source.close()


@pytest.fixture
def bot(answering):
    return answering("telegram")


@dataclass
class Said:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def words(self):
        """Everything, whatever way it was wrapped."""
        return " ".join((self.out + self.err).split())


@pytest.fixture
def cli(rig, capsys):
    """The command line in this process, on the rig's home and at its time."""

    def call(*words):
        status = main(rig.argv(*words))
        return Said(status, *capsys.readouterr())

    return call
