"""systemd: a user timer and the service that it starts."""

import getpass
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from emrg_tick.model.problems import Failure
from emrg_tick.schedulers.base import Scheduler, call, files_of_ours, remove_file, require, writing
from emrg_tick.schedulers.entry import Entry

_SERVICE = """\
[Unit]
Description=One tick of {id}

[Service]
Type=oneshot
ExecStart={command}
# Runs outlive the tick that started them.
KillMode=process
"""
_TIMER = """\
[Unit]
Description=A tick of {id} every minute

[Timer]
# In local time it would not fire for an hour as the clocks go back.
OnCalendar=*-*-* *:*:00 UTC
AccuracySec=1s

[Install]
WantedBy=timers.target
"""
_SYSTEMCTL = ("systemctl", "--user")
# systemd allows quotes and backslashes in arguments, but not in the program's own path.
_THROUGH_SHELL = ["/bin/sh", "-c", 'exec "$@"', "sh"]


class Systemd(Scheduler):
    def usable(self) -> bool:
        with suppress(Failure):
            return call([*_SYSTEMCTL, "show-environment"]).status == 0
        return False

    def render(self, entry: Entry) -> dict[str, str]:
        awkward = re.search(r"""["'\\$]""", entry.argv[0])
        command = " ".join(map(_quoted, [*(_THROUGH_SHELL if awkward else ()), *entry.argv]))
        return {
            str(_unit(entry.id, "service")): _SERVICE.format(id=entry.id, command=command),
            str(_unit(entry.id, "timer")): _TIMER.format(id=entry.id),
        }

    def install(self, entry: Entry) -> None:
        # First, so that nothing is left behind where there is no user manager.
        require([*_SYSTEMCTL, "daemon-reload"])
        units = self.render(entry)
        with writing(units):
            # The manager may not share this shell's XDG_CONFIG_HOME. If it does, this does nothing.
            require([*_SYSTEMCTL, "link", *units])
            require([*_SYSTEMCTL, "daemon-reload"])
            require([*_SYSTEMCTL, "enable", "--now", f"{entry.id}.timer"])
        # Without lingering the timer stops at logout. `check` says so if this is refused.
        with suppress(Failure):
            call(["loginctl", "--no-ask-password", "enable-linger"])

    def uninstall(self, id: str) -> None:
        units = [_unit(id, kind) for kind in ("timer", "service")]
        # Not `disable --now`, which takes a linked timer away and then cannot stop it.
        call([*_SYSTEMCTL, "stop", f"{id}.timer"])
        call([*_SYSTEMCTL, "disable", *(path.name for path in units)])
        for path in units:
            remove_file(path)
        call([*_SYSTEMCTL, "daemon-reload"])

    def entries(self) -> dict[str, list[str]]:
        found = (files_of_ours(folder, ".service") for folder in _folders())
        return {id: _argv(data) for files in found for id, data in files.items()}

    def check(self, id: str) -> None:
        if call([*_SYSTEMCTL, "is-active", f"{id}.timer"]).status:
            raise Failure(f"{id}.timer is not active; run `emrg-tick install`")
        linger = call(["loginctl", "show-user", getpass.getuser(), "--property=Linger"]).out
        if b"Linger=yes" not in linger:
            raise Failure(
                "the timer stops when you log out; run `sudo loginctl enable-linger $USER`"
            )


def _argv(service: bytes) -> list[str]:
    with suppress(ValueError):
        (line,) = re.findall(r"(?m)^ExecStart=(.*)$", service.decode())
        argv = [re.sub(r"([%$])\1", r"\1", word) for word in shlex.split(line)]
        return argv[len(_THROUGH_SHELL) :] if argv[:4] == _THROUGH_SHELL else argv
    return []


def _folders() -> list[Path]:
    configs = filter(None, (os.environ.get("XDG_CONFIG_HOME"), str(Path.home() / ".config")))
    return [Path(config, "systemd", "user") for config in configs]


def _unit(id: str, kind: str) -> Path:
    """Where it is already, behind any link; else where this shell would put it."""
    paths = [folder / f"{id}.{kind}" for folder in _folders()]
    found = next(filter(Path.exists, paths), paths[0])
    return found.resolve() if found.is_symlink() else found


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./=:-]+", word, re.ASCII):
        return word
    return '"' + re.sub(r"([%$])", r"\1\1", re.sub(r'(["\\])', r"\\\1", word)) + '"'
