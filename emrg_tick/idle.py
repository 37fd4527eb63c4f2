"""The note that lets a tick with nothing to do stop before it imports anything.

A full tick writes down until when nothing is due, and a digest of all that this depended on.
Any doubt leads to a full tick. The note's modification time is the time of the last tick.
"""

import os
import sys
import time
import zlib

from emrg_tick import __version__
from emrg_tick.options import Given, locate

FILE = "_idle"
# No mistake in a note can silence the tick for longer.
_LIFETIME = 600
# More seconds than this between two ticks are a gap, which a full tick must put in the history.
GAP = 305
_FLAGS = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def fingerprint(given: Given, now: float) -> str:
    """Everything outside the state directory that a tick's decisions depend on."""
    home, tasks, state_dir = locate(given)
    options = sorted((name, values) for name, values in given.items() if name != "now")
    zone = os.environ.get("TZ"), time.tzname, time.timezone, time.localtime(now).tm_gmtoff
    # The token is new whenever the daemon is, and this file whenever the package is.
    stamps = _stamp(os.path.join(home, "emrgd.token")), _stamp(__file__), _stamp("/etc/localtime")
    return ascii((__version__, options, home, tasks, state_dir, zone, stamps, _digest(tasks)))


def status_if_nothing_due(given: Given, now: float) -> int | None:
    """The exit status of an idle tick, which is recorded as having happened. Else None."""
    state_dir = locate(given)[2]
    path = os.path.join(state_dir, FILE)
    try:
        descriptor = os.open(path, os.O_RDONLY | _FLAGS)
        try:
            note, last_tick = os.read(descriptor, 200), os.fstat(descriptor).st_mtime
        finally:
            os.close(descriptor)
        start, until = map(float, note.split()[:2])
        status = int(note.split()[2])
        if not max(start, last_tick - 1) <= now < min(until, start + _LIFETIME, last_tick + GAP):
            return None
        if note != _note(start, until, status, fingerprint(given, now), state_dir):
            return None
        os.utime(path, (now, now))
    except (OSError, ValueError, IndexError):
        return None
    return status


def leave(
    state_dir: str, descriptor: int, now: float, until: float, status: int, fingerprint: str
) -> None:
    """Record a full tick, and that nothing is due before `until`. Raises OSError.

    The descriptor is the note's, emptied. It is written in place, because a rename would change
    the directory. A torn note fails its check.
    """
    with open(descriptor, "wb") as file:
        if until > now:
            # Set back, so that even a change within this same second gives it another time.
            found = os.stat(state_dir)
            if time.time() - found.st_mtime < 4:
                os.utime(state_dir, (found.st_atime, found.st_mtime - 4))
            file.write(_note(now, min(until, now + _LIFETIME), status, fingerprint, state_dir))
    os.utime(os.path.join(state_dir, FILE), (now, now))


def last_tick(state_dir: str) -> float | None:
    try:
        return os.stat(os.path.join(state_dir, FILE)).st_mtime
    except OSError:
        return None


def have_stopped(last: float, now: float) -> bool:
    """Longer than a scheduler that does not overlap ticks can leave between two."""
    return now - last > 300


def _note(start: float, until: float, status: int, fingerprint: str, state_dir: str) -> bytes:
    times = f"{start:.3f} {until:.3f} {status}"
    rest = f"{times} {fingerprint} {_stamp(state_dir)} {sys.version}".encode()
    return f"{times} {zlib.crc32(rest):08x}{zlib.adler32(rest):08x}\n".encode()


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ino, found.st_size


def _digest(path: str) -> tuple[int, int] | None:
    """By content, since an edit can keep a file's size and time."""
    checksum = size = 0
    try:
        if os.path.isfile(path):
            with open(path, "rb", buffering=0) as file:
                while size <= 2**24 and (chunk := file.read(2**16)):
                    checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
    except OSError:
        return None
    return checksum, size
