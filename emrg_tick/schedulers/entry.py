"""The command that a scheduler runs every minute.

Variables travel as `--env` options, because Task Scheduler has no other way to give them.
"""

import os
import re
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from emrg_tick.model.problems import ConfigError
from emrg_tick.model.settings import Settings
from emrg_tick.model.words import decoded
from emrg_tick.options import OPTIONS, Given, locate, own_home, split, variable

# -P keeps the scheduler's working folder off the import path.
LAUNCH = ("-P", "-m", "emrg_tick")
ID = re.compile(r"emrg-tick(-[a-z0-9-]*[0-9a-f]{8})?(-2)*")
_CARRIED = re.compile(r"LANG|LC_ALL|TZ|GH_HOST|GH_CONFIG_DIR|LARKSUITE_CLI_\w+")
# An entry shows in the list of processes, so what may hold a secret is left to the user.
_SECRET = re.compile(r"LARKSUITE_CLI_\w*(SECRET|TOKEN|KEY|PASSWORD|PROXY)\w*")
_NETWORK = re.compile(
    r"(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE"
)
# Folders that last only as long as a shell or a login, and those that a tool empties at will.
_PER_SHELL = re.compile(r"fnm_multishell|^/run/user/")
_CACHE = re.compile(
    r"(?i)[/\\](uv[/\\](cache[/\\])?(archive|environments)-v\d|\.?caches?[/\\]pipx|pipx[/\\]\.?cache)"
)


class Entry(NamedTuple):
    id: str
    argv: tuple[str, ...]


def entry_id(settings: Settings) -> str:
    """One for each task file. EMRG's own keeps its id when a newer daemon moves it."""
    path = os.path.normcase(os.path.realpath(settings.tasks))
    home, default, _ = locate({})
    if home != own_home() and path == os.path.normcase(os.path.realpath(default)):
        return "emrg-tick"
    stem = re.sub(r"[^a-z0-9]+", "-", settings.tasks.stem.lower())[:20]
    return re.sub("-+", "-", f"emrg-tick-{stem}-{zlib.crc32(os.fsencode(path)):08x}")


def ticks_task_file(id: str, argv: Sequence[str], settings: Settings) -> bool:
    """Whether an entry ticks this task file. That goes by the path in it, since a link's target,
    and so its id, can change."""
    theirs = locate(options_of(argv))[1]
    if argv and os.path.realpath(theirs) == os.path.realpath(settings.tasks):
        return True
    return id == entry_id(settings) and not (argv and os.path.exists(theirs))


def variables_of(argv: Sequence[str]) -> dict[str, str]:
    pairs = (word.partition("=") for word in options_of(argv).get("env", ()))
    return {name: value for name, _, value in pairs}


def warnings_about(argv: Sequence[str], shell: Mapping[str, str]) -> Iterator[str]:
    """What works in this shell, and may not from the entry."""
    carried = variables_of(argv)
    if _CACHE.search(argv[0]):
        yield (
            f"{argv[0]} is in the cache of uvx or pipx run, which may be emptied; use "
            "`uv tool install` or `pipx install`, then install again"
        )
    for folder in filter(_PER_SHELL.search, carried.get("PATH", "").split(os.pathsep)):
        yield f"{folder} on PATH will be gone after a reboot; install again from a PATH without it"
    relevant = (name for name in shell if _NETWORK.fullmatch(name) or _CARRIED.fullmatch(name))
    missing = [
        name for name in relevant if shell[name] and name not in (*carried, "LANG", "LC_ALL", "TZ")
    ]
    # Task Scheduler gives a task the user's own variables.
    if missing and sys.platform != "win32":
        options = " ".join(f'--env {name}="${name}"' for name in sorted(missing))
        yield f"the entry lacks variables of this shell; if it needs them, install with `{options}`"


def options_of(argv: Sequence[str]) -> Given:
    """The options that an installed entry gives its tick."""
    return split(list(argv[1 + len(LAUNCH) :]), variables=False)[0]


def options_lost(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """What the old entry had and the new one lacks, by the words that come before its value."""
    before, after = options_of(old), options_of(new)
    # A path that the new entry finds without being told is not lost.
    paths = dict(zip(("home", "tasks", "state-dir"), locate(after), strict=True))
    lost = {
        f"--{name} ": values[-1]
        for name, values in before.items()
        if variable(name) and name not in after and values[-1] != paths.get(name)
    }
    variables = variables_of(old).items()
    return lost | {
        f"--env {name}=": value for name, value in variables if name not in variables_of(new)
    }


def build(settings: Settings) -> tuple[str, ...]:
    """The argv. EMRG's default home is left out, so that each tick finds it anew. The tick's own
    is named, so that installing EMRG later does not change what the entry means."""
    lark, named = settings.lark_cli, set(settings.given)
    if str(settings.home) == own_home():
        named.add("home")
    absolute = {
        "home": str(settings.home),
        "tasks": str(settings.tasks),
        "state-dir": str(settings.state_dir),
        "lark-cli": os.path.abspath(lark) if os.path.dirname(lark) else lark,
    }
    argv = [sys.executable, *LAUNCH, "--quiet"]
    for name in OPTIONS:
        if name in named and variable(name):
            argv += [f"--{name}", absolute.get(name) or settings.given[name][-1]]
    shell = settings.environment
    env = {
        name: value
        for name, value in shell.items()
        if value and _CARRIED.fullmatch(name) and not _SECRET.fullmatch(name)
    } | settings.env
    folders = filter(None, shell.get("PATH", "").split(os.pathsep))
    env["PATH"] = os.pathsep.join(dict.fromkeys(map(_lasting_path, folders)))
    for name, value in env.items():
        argv += ["--env", f"{name}={value}"]
    words = tuple(map(decoded, argv))
    for word in words:
        if re.search("[\x00-\x1f\x7f\ufffd]", word):
            raise ConfigError(f"a scheduler cannot carry the control character in: {word}")
    return words


def _lasting_path(folder: str) -> str:
    """Other links are kept, since they are how an upgrade is followed."""
    return os.path.realpath(folder) if _PER_SHELL.search(folder) else os.path.abspath(folder)
