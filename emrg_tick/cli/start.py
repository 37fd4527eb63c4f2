"""From a command line to an exit status, with no traceback on the way."""

import signal
import sys
from io import TextIOWrapper

from emrg_tick import __version__
from emrg_tick.cli import context, output
from emrg_tick.engine.settings import resolve
from emrg_tick.model.problems import Failure
from emrg_tick.options import Given
from emrg_tick.system.faults import unexpected
from emrg_tick.system.locks import Contended


def start(given: Given, rest: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            # Schedulers give no locale, and what reads a pipe expects UTF-8.
            keep = stream.isatty() and stream.encoding.lower() != "ascii"
            stream.reconfigure(encoding=None if keep else "utf-8", errors="backslashreplace")
    # Unwinding ends a check's processes, which would otherwise outlive a tick that is stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        return _run(given, rest)
    except Failure as failure:
        output.complain(str(failure))
        if "json" in given:
            output.emit_json({"problems": [str(failure)]})
        return int(failure.severity)
    except Contended:
        output.complain("another tick is at work; try again in a moment")
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        pass
    except Exception as error:
        output.complain(unexpected(error))
    return 1


def _run(given: Given, rest: list[str]) -> int:
    if "version" in given:
        output.say(f"emrg-tick {__version__}")
        return 0
    # Help must work whatever the options are, since it is how they get mended.
    settings = resolve({} if {"--help", "-h"} & set(rest) else given)
    if rest:
        # Typer takes longer to load than a whole tick takes, so a plain tick goes without it.
        from emrg_tick.cli import app

        return app.run(settings, rest)
    from emrg_tick.cli import tick

    settings = context.inside_a_run(settings)
    return tick.run(context.with_entry(settings, is_a_tick=not settings.dry_run))
