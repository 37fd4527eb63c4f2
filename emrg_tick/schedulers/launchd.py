"""launchd: a LaunchAgent in the user's login session."""

import os
import plistlib
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from emrg_tick.schedulers.base import Scheduler, ask, order, read_file, remove_file, write_file
from emrg_tick.schedulers.entry import Entry


class Launchd(Scheduler):
    def render(self, entry: Entry) -> dict[str, str]:
        agent = {
            "Label": entry.id,
            "ProgramArguments": list(entry.argv),
            # StartInterval is not aligned to the minute.
            "StartCalendarInterval": [{"Minute": minute} for minute in range(60)],
            # Runs outlive the tick that started them.
            "AbandonProcessGroup": True,
            "StandardErrorPath": str(Path.home() / "Library" / "Logs" / f"{entry.id}.log"),
        }
        return {str(_plist(entry.id)): plistlib.dumps(agent, sort_keys=False).decode()}

    def install(self, entry: Entry) -> None:
        path = _plist(entry.id)
        if ask(["launchctl", "bootout", f"{_domain()}/{entry.id}"]).status == 0:
            # It returns before the old job is gone, and until then the new one is refused.
            time.sleep(1)
        write_file(path, self.render(entry)[str(path)])
        ask(["launchctl", "enable", f"{_domain()}/{entry.id}"])
        order(["launchctl", "bootstrap", _domain(), str(path)])

    def uninstall(self, id: str) -> None:
        ask(["launchctl", "bootout", f"{_domain()}/{id}"])
        remove_file(_plist(id))

    def installed(self, id: str) -> list[str] | None:
        if (data := read_file(_plist(id))) is None:
            return None
        try:
            return list(map(str, plistlib.loads(data)["ProgramArguments"]))
        except (ValueError, KeyError, TypeError, ExpatError):
            return []

    def trouble(self, id: str) -> str | None:
        if ask(["launchctl", "print", f"{_domain()}/{id}"]).status:
            return f"launchd has not loaded {id}; run `emrg-tick install`"
        return None


def _plist(id: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{id}.plist"


def _domain() -> str:
    return f"gui/{getattr(os, 'getuid', int)()}"
