"""The process in which a month's ticks run, and in which they and their supervisors are killed.

It has the real engine, supervisors, sources and state files. Only what costs time and decides
nothing is cut short: see `_cut_short`.
"""

import ctypes
import gc
import json
import multiprocessing
import os
import signal
import ssl
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import SimpleNamespace

from emrg_tick import options
from emrg_tick.conditions.base import Condition
from emrg_tick.conditions.mail import content as mail_content
from emrg_tick.decide import check_times
from emrg_tick.engine.settings import resolve
from emrg_tick.engine.tick import tick_and_alert
from emrg_tick.engine.world import World, real_world
from emrg_tick.model.instants import NEVER, iso
from emrg_tick.runners.command import launcher
from emrg_tick.supervisor import sender
from emrg_tick.supervisor.__main__ import Supervisor

STEPS = {"os.rename", "subprocess.Popen", "socket.connect", "os.fork"}
SET_CHILD_SUBREAPER = 36
# Each supervisor would otherwise import these anew.
LOADED_LATE = (
    *("supervisor.conversing", "supervisor.on_success", "conditions.mail.reply"),
    *("conditions.telegram.content", "conditions.telegram.reply"),
)


class Machine:
    """Make it before any thread starts, since it forks."""

    def __init__(self, argv):
        self._argv, self._process = argv, "tick"
        # The steps that are left before the next kill. With 0, none is to come.
        self._steps_left = multiprocessing.RawValue("i", 0)
        self._victim = None
        self._pipe, theirs = multiprocessing.Pipe()
        if not (pid := os.fork()):
            try:
                self._pipe.close()
                self._serve(theirs)
            except Exception:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(0)
        self._pid = pid
        theirs.close()

    @property
    def is_armed(self):
        return self._steps_left.value > 0

    def arm(self, kill):
        self._victim, self._steps_left.value = kill.process, kill.step

    def tick(self, now):
        """Returns once all that it started has ended, with the time until which a tick has nothing
        to do but check its sources."""
        self._pipe.send((now, self._victim if self.is_armed else None))
        return self._pipe.recv()

    def close(self):
        self._pipe.send(None)
        os.waitpid(self._pid, 0)

    def _serve(self, pipe):
        # What a killed process leaves running becomes a child of this one.
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        _cut_short()
        launcher.launch = self._fork_a_supervisor
        while order := pipe.recv():
            now, self._victim = order
            if self._victim != "tick":
                quiet_until = self._tick(now)
            else:
                quiet_until = now
                self._fork(lambda: self._tick(order[0]))
            with suppress(ChildProcessError):
                while True:
                    os.wait()
            pipe.send(quiet_until)

    def _tick(self, now):
        given, _ = options.split([*self._argv, "--now", iso(now)])
        report, _, next_alert = tick_and_alert(real_world(resolve(given)), fingerprint="")
        return now if report.has_open_run else min(report.quiet_until, next_alert)

    def _fork(self, work, stdout=None):
        if os.fork():
            return
        try:
            gc.freeze()
            os.setsid()
            if stdout:
                os.dup2(stdout, 1)
            # The tick's locks must not stay held by a copy.
            os.closerange(3, 256)
            self._process = "supervisor" if stdout else "tick"
            if self._victim:
                sys.addaudithook(self._count_a_step)
            work()
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(0)

    def _fork_a_supervisor(self, job, tag, env):
        reading, writing = os.pipe()
        self._fork(lambda: Supervisor(job).supervise(), stdout=writing)
        os.close(writing)
        with open(reading, "rb") as reply:
            line = reply.readline()
        return launcher.Handshake(**json.loads(line)) if line else None

    def _count_a_step(self, event, arguments):
        if event in STEPS and self.is_armed and self._doing() == self._victim:
            self._steps_left.value -= 1
            if not self.is_armed:
                os.kill(os.getpid(), signal.SIGKILL)

    def _doing(self):
        frame = sys._getframe()
        while frame and frame.f_code is not sender.Sender.send.__code__:
            frame = frame.f_back
        return "sender" if frame else self._process


def _cut_short():
    """No new Python starts, no check has a process of its own, the task file is parsed once, and a
    sender does not sleep."""
    for name in LOADED_LATE:
        import_module(f"emrg_tick.{name}")
    Condition.can_hang = False
    mail_content.apart = lambda work, *limits: work()
    ssl.create_default_context = cache(ssl.create_default_context)
    sender.time = SimpleNamespace(sleep=lambda seconds: None)
    parse, parsed = World.parse, []
    World.parse = lambda *both: parsed or parsed.extend(parse(*both)) or parsed
    # Only the time until which a tick is quiet is worked out from this.
    check_times.next_of_any = lambda *all_three: NEVER
