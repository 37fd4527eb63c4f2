"""Runs the command line, and dies just before its nth step. With 0, it lists the steps.
With `--supervise FILE`, it runs a supervisor for the job in that file instead.

A step is whatever changes a file or talks to another process. They are found by watching the
interpreter, so one that is added to the product is covered without a change here.
"""

import os
import pickle
import sys

import portalocker  # noqa: F401
import websockets.sync.client  # noqa: F401

import emrg_tick.cli.tick
import emrg_tick.system.processes  # noqa: F401
from emrg_tick.__main__ import main

EVENTS = {"os.rename", "os.truncate", "os.utime", "subprocess.Popen", "socket.connect"}
CALLS = {"write", "fsync", "sendall", "close"}
DIED = 99
fatal, steps, pid = int(sys.argv[1]), [], os.getpid()


def step(name):
    # A check's process is a fork of this one, and changes nothing.
    if os.getpid() != pid:
        return
    steps.append(name)
    if len(steps) == fatal:
        os._exit(DIED)


def audit(event, arguments):
    if event in EVENTS or (event == "os.remove" and os.path.exists(arguments[0])):
        step(event)


def profile(frame, event, function):
    # Closing matters only for a pipe to another process.
    if event == "c_call" and function.__name__ in CALLS:
        caller = frame.f_globals["__name__"]
        if function.__name__ != "close" or caller.startswith("emrg_tick.runners"):
            step(function.__name__)


def supervise(argv):
    with open(argv[1], "rb") as job:
        Supervisor(pickle.load(job)).supervise()
    return 0


if sys.argv[2] == "--supervise":
    from emrg_tick.supervisor.__main__ import Supervisor

    main = supervise
sys.dont_write_bytecode = True
sys.addaudithook(audit)
sys.setprofile(profile)
status = main(sys.argv[2:])
sys.setprofile(None)
print(*steps, flush=True)
os._exit(status)
