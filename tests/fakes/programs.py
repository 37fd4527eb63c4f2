"""Running the installed command, and making stand-in executables."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

FAKES = Path(__file__).parent
ROOT = FAKES.parent.parent
WINDOWS = sys.platform == "win32"
posix_only = pytest.mark.skipif(WINDOWS, reason="needs a POSIX feature")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a feature of Linux")


def command():
    """The one beside this Python, unless an installation elsewhere is being tried."""
    return os.environ.get("COMMAND_UNDER_TEST") or shutil.which(
        "emrg-tick", path=sysconfig.get_path("scripts")
    )


def run(*argv, env=None, **options):
    return subprocess.run(
        list(map(str, argv)),
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=200,
        **options,
    )


def stand_in(folder, name, script, *arguments):
    """An executable that runs a script. On Windows it is a .cmd file, as npm's launchers are."""
    argv = [sys.executable, "-S", str(FAKES / script), *map(str, arguments)]
    path = folder / (f"{name}.cmd" if WINDOWS else name)
    if WINDOWS:
        path.write_text(f"@{subprocess.list2cmdline(argv)} %*\n")
    else:
        path.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        path.chmod(0o755)
    return path


def until(condition):
    """Wait for another process. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def snapshot(folder):
    """Every name, byte and modification time below a folder."""
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def supervisor_of(pid):
    parents = psutil.Process(pid).parents()
    return next(p for p in parents if any(w.endswith(".supervisor") for w in p.cmdline()))


def capped():
    """For a child process: as after `ulimit -v` of 512 MB."""
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (512 * 2**20,) * 2)
