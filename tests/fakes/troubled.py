"""A condition that gets into trouble before it reads. A check's own process can import it."""

import os
import re
import signal
import time
from functools import partial
from pathlib import Path

from emrg_tick.conditions import CONDITIONS
from emrg_tick.conditions.base import MOST_MEMORY, Condition


class Troubled(Condition):
    can_hang = True

    def __init__(self, name, trouble):
        self.real, self.trouble = CONDITIONS[name], trouble
        self.traits, self.link = self.real.traits, self.real.link
        self.most_memory = MOST_MEMORY if trouble is hoard else None

    def read(self, request):
        self.trouble()
        return self.real.read(request)


def spin():
    re.match(r"(a+)+$", "a" * 99 + "b")


def hoard():
    return bytes(2 * MOST_MEMORY)


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def leave():
    os._exit(3)


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


def trouble(rig, name, how):
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
    rig.conditions[name] = Troubled(name, how)


def hold_until_started(rig, name, task):
    """The condition answers only once a run of the task has started."""
    started, start = rig.home / "has-started", rig.scripted.start
    rig.scripted.start = lambda one, run: (one.name == task and started.touch()) or start(one, run)
    trouble(rig, name, partial(wait_for, started))
