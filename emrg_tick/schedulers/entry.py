"""The command that a scheduler runs every minute.

Variables travel as `--env` options, because Task Scheduler has no other way to give them.
"""

import os
import re
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import decoded
from emrg_tick.options import OPTIONS, Given, locate, split, variable

# -P keeps the scheduler's working folder off the import path.
LAUNCH = ("-P", "-m", "emrg_tick")
_CARRIED = ("LANG", "LC_ALL", "TZ", "LARKSUITE_CLI_CONFIG_DIR")


@dataclass(frozen=True)
class Entry:
    id: str
    argv: tuple[str, ...]


def entry_id(settings: Settings) -> str:
    """One for each task file. EMRG's own keeps its id when a newer daemon moves it."""
    path = os.path.normcase(os.path.realpath(settings.tasks))
    if path == os.path.normcase(os.path.realpath(locate({})[1])):
        return "emrg-tick"
    stem = re.sub(r"[^a-z0-9]+", "-", settings.tasks.stem.lower())[:20]
    return re.sub("-+", "-", f"emrg-tick-{stem}-{zlib.crc32(os.fsencode(path)):08x}")


def options_of(argv: Sequence[str]) -> Given:
    """The options that an installed entry gives its tick."""
    return split(list(argv[1 + len(LAUNCH) :]), variables=False)[0]


def build(settings: Settings) -> Entry:
    """Only options that were given are carried, so a default home is found anew by each tick."""
    lark = settings.lark_cli
    absolute = {
        "home": str(settings.home),
        "tasks": str(settings.tasks),
        "state-dir": str(settings.state_dir),
        "lark-cli": os.path.abspath(lark) if os.path.dirname(lark) else lark,
    }
    argv = [sys.executable, *LAUNCH, "--quiet"]
    for name in OPTIONS:
        if name in settings.given and variable(name):
            argv += [f"--{name}", absolute.get(name, settings.given[name][-1])]
    env = {name: os.environ[name] for name in _CARRIED if os.environ.get(name)} | settings.env
    folders = (folder for folder in os.environ.get("PATH", "").split(os.pathsep) if folder)
    env["PATH"] = os.pathsep.join(dict.fromkeys(map(os.path.abspath, folders)))
    for name, value in env.items():
        argv += ["--env", f"{name}={value}"]
    words = tuple(map(decoded, argv))
    for word in words:
        if re.search("[\x00-\x1f\x7f\ufffd]", word):
            raise ConfigError(f"a scheduler cannot carry the control character in: {word}")
    return Entry(entry_id(settings), words)
