"""launchd: a LaunchAgent in the user's login session."""

import os
import plistlib
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from emrg_tick.model.problems import Failure
from emrg_tick.schedulers.base import Scheduler, call, files_of_ours, remove_file, require, writing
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
            # With any other type, the job and its runs are throttled.
            "ProcessType": "Interactive",
            "StandardErrorPath": str(Path.home() / "Library" / "Logs" / f"{entry.id}.log"),
        }
        return {str(_plist(entry.id)): plistlib.dumps(agent, sort_keys=False).decode()}

    def install(self, entry: Entry) -> None:
        if call(["launchctl", "print", _domain()]).status:
            raise Failure(
                "launchd runs a user's agents only while that user is logged in at the screen; "
                "log in there, or use --scheduler cron"
            )
        if call(["launchctl", "bootout", f"{_domain()}/{entry.id}"]).status == 0:
            # It returns before the old job is gone, and until then the new one is refused.
            time.sleep(1)
        with writing(self.render(entry)):
            call(["launchctl", "enable", f"{_domain()}/{entry.id}"])
            require(["launchctl", "bootstrap", _domain(), str(_plist(entry.id))])

    def uninstall(self, id: str) -> None:
        call(["launchctl", "bootout", f"{_domain()}/{id}"])
        remove_file(_plist(id))

    def entries(self) -> dict[str, list[str]]:
        return {id: _argv(data) for id, data in files_of_ours(_plist("").parent, ".plist").items()}

    def check(self, id: str) -> None:
        if call(["launchctl", "print", f"{_domain()}/{id}"]).status:
            raise Failure(f"launchd has not loaded {id}; run `emrg-tick install`")


def _argv(plist: bytes) -> list[str]:
    try:
        return list(map(str, plistlib.loads(plist)["ProgramArguments"]))
    except (ValueError, KeyError, TypeError, ExpatError):
        return []


def _plist(id: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{id}.plist"


def _domain() -> str:
    return f"gui/{getattr(os, 'getuid', int)()}"
