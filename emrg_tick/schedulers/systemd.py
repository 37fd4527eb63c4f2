"""systemd: a user timer and the service that it starts."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from emrg_tick.model.problems import Failure
from emrg_tick.schedulers.base import Scheduler, ask, order, read_file, remove_file, write_file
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
OnCalendar=minutely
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
            return ask([*_SYSTEMCTL, "show-environment"]).status == 0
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
        order([*_SYSTEMCTL, "daemon-reload"])
        for path, text in self.render(entry).items():
            write_file(Path(path), text)
        order([*_SYSTEMCTL, "daemon-reload"])
        order([*_SYSTEMCTL, "enable", "--now", f"{entry.id}.timer"])
        # Without lingering the timer stops at logout. `trouble` says so if this is refused.
        with suppress(Failure):
            ask(["loginctl", "--no-ask-password", "enable-linger"])

    def uninstall(self, id: str) -> None:
        ask([*_SYSTEMCTL, "disable", "--now", f"{id}.timer"])
        remove_file(_unit(id, "timer"))
        remove_file(_unit(id, "service"))
        ask([*_SYSTEMCTL, "daemon-reload"])

    def installed(self, id: str) -> list[str] | None:
        if (data := read_file(_unit(id, "service"))) is None:
            return None
        with suppress(ValueError):
            (line,) = re.findall(r"(?m)^ExecStart=(.*)$", data.decode())
            argv = [re.sub(r"([%$])\1", r"\1", word) for word in shlex.split(line)]
            return argv[len(_THROUGH_SHELL) :] if argv[:4] == _THROUGH_SHELL else argv
        return []

    def trouble(self, id: str) -> str | None:
        if ask([*_SYSTEMCTL, "is-active", f"{id}.timer"]).status:
            return f"{id}.timer is not active; run `emrg-tick install`"
        import getpass

        linger = ask(["loginctl", "show-user", getpass.getuser(), "--property=Linger"])
        if b"Linger=yes" not in linger.out:
            return "the timer stops when you log out; run `sudo loginctl enable-linger $USER`"
        return None


def _unit(id: str, kind: str) -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "systemd", "user", f"{id}.{kind}")


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./=:-]+", word, re.ASCII):
        return word
    return '"' + re.sub(r"([%$])", r"\1\1", re.sub(r'(["\\])', r"\\\1", word)) + '"'
