"""The entry point. It imports only what the job in hand needs: for an idle tick, nothing."""

import gc
import os
import sys
import time

from emrg_tick import idle, options

# With any of these a tick has something to say, even when it has nothing to do.
_TALKATIVE = ("dry-run", "json", "verbose", "version")


def main(argv: list[str]) -> int:
    given, rest = options.split(argv)
    if "_EMRG_TICK_COMPLETE" in os.environ:
        rest = ["--"]
    if not rest and (status := _status_if_idle(given)) is not None:
        return status
    from emrg_tick.cli import start

    return start.start(given, rest)


def _status_if_idle(given: options.Given) -> int | None:
    # Inside a run, the task file is the run's own, which the note of this one knows nothing of.
    if any(name in given for name in _TALKATIVE) or "EMRG_TICK_ORIGIN" in os.environ:
        return None
    if "quiet" not in given and sys.stdout and sys.stdout.isatty():
        return None
    if "now" not in given:
        return idle.status_if_nothing_due(given, time.time())
    from emrg_tick.model import instants

    try:
        return idle.status_if_nothing_due(given, instants.parse(given["now"][-1]))
    except ValueError:
        return None


def run() -> None:
    # Collecting garbage and taking the interpreter apart are a fifth of a tick's time. Leaving
    # at once also means that a check stuck in the kernel cannot keep the process alive.
    gc.disable()
    status = main(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream:
                stream.flush()
        except OSError:
            continue
    os._exit(status)


if __name__ == "__main__":
    run()
