"""The options that every command shares, and the paths that they lead to.

An idle tick runs this module, so it imports nothing that a bare interpreter has not loaded.
"""

import os

# Name: (placeholder, or None for a flag; help). A name with a placeholder can also be set
# by its variable, unless it is in NO_VARIABLE.
OPTIONS: dict[str, tuple[str | None, str]] = {
    "home": ("DIR", "Folder of rants.jsonl and emrgd.token. Default: EMRG's, else ~/.emrg-tick."),
    "tasks": ("FILE", "The task file. Default: tasks.yml in the home."),
    "state-dir": ("DIR", "Where state is kept. Default: wake-state beside the task file."),
    "daemon-url": ("URL", "Where emrgd listens. Default: ws://127.0.0.1:56031."),
    "lark-cli": ("PATH", "Feishu's CLI. Default: lark-cli on PATH."),
    "check-timeout": ("SECONDS", "Limit for all of a tick's checks together. Default: 120."),
    "max-starts": ("N", "Start at most N runs a tick, longest-waiting first."),
    "max-running": ("N", "Let at most N runs go on at once, longest-waiting first."),
    "max-cost-per-day": ("USD", "Start nothing once runs have reported this much in 24 hours."),
    "on-problem": ("COMMAND", "Shell command that is given problems on its stdin."),
    "ping-url": ("URL", "Dead-man's switch to ping, at most every five minutes."),
    "env": ("NAME=VALUE", "Set a variable for the tick and what it starts. Repeatable."),
    "now": ("ISO", "Act as if it were this instant."),
    "dry-run": (None, "Explain what would happen, and change nothing."),
    "json": (None, "Print one JSON object."),
    "quiet": (None, "Print only problems: when new, then once a day."),
    "verbose": (None, "Explain every decision of a real tick."),
    "wait": (None, "Stay until the commands that were started have ended; exit 1 if one failed."),
    "version": (None, "Print the version."),
}
NO_VARIABLE = ("env", "now")

# Each option that was given, with all of its values. The last one counts, except for `env`.
Given = dict[str, list[str]]


def variable(name: str) -> str | None:
    if OPTIONS[name][0] is None or name in NO_VARIABLE:
        return None
    return "EMRG_TICK_" + name.upper().replace("-", "_")


def split(argv: list[str], variables: bool = True) -> tuple[Given, list[str]]:
    """Take the shared options out of a command line, wherever they stand in it, and add those
    that variables give. Importing argparse would alone use up an idle tick's time."""
    given: Given = {}
    rest: list[str] = []
    words = iter(argv)
    for word in words:
        name, equals, attached = word[2:].partition("=")
        if word == "--":
            rest += [word, *words]
        elif not word.startswith("--") or name not in OPTIONS:
            rest.append(word)
        elif OPTIONS[name][0] is None:
            if equals:
                rest.append(word)
            else:
                given[name] = [""]
        else:
            # An option in the value's place means that the value was left out. Taking it as
            # the value could turn `--tasks --dry-run` into a real tick.
            value = attached if equals else next(words, "")
            given.setdefault(name, []).append("" if value.startswith("--") else value)
    for name in OPTIONS if variables else ():
        if value := os.environ.get(variable(name) or "", ""):
            given.setdefault(name, [value])
    return given, rest


def locate(given: Given) -> tuple[str, str, str]:
    """The home, the task file and the state directory, as absolute paths."""

    def path(name: str) -> str:
        return os.path.abspath(os.path.expanduser(given[name][-1])) if name in given else ""

    home = path("home") or _default_home(path("tasks"))
    tasks = path("tasks") or os.path.join(home, "tasks.yml")
    folder, file = os.path.split(tasks)
    suffix = "" if file == "tasks.yml" else "-" + os.path.splitext(file)[0]
    return home, tasks, path("state-dir") or os.path.join(folder, "wake-state" + suffix)


def emrg_folder() -> str:
    return os.path.join(os.path.expanduser("~"), ".emrg")


def own_home() -> str:
    """Where `init` writes, for those who do not use EMRG."""
    return os.path.join(os.path.expanduser("~"), ".emrg-tick")


def _default_home(tasks: str) -> str:
    """A newer emrgd moves its files into global/ as it starts, so this is asked on every tick."""
    older = emrg_folder()
    homes = [os.path.join(older, "global"), older]
    # A crontab line that names its task file must go on finding EMRG's rants after an `init`.
    if not tasks or os.path.dirname(tasks) == own_home() or not os.path.exists(older):
        homes.append(own_home())
    return next((home for home in homes if os.path.exists(os.path.join(home, "tasks.yml"))), older)
